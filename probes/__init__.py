"""The remote side: how to ask a database, and what to learn from its answers."""

"""The use cases: the only layer that does both I/O and decisions."""

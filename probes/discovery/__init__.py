"""From a URL to a working source: what engine it is, what it holds, and how to read it."""

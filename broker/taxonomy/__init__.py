"""The tree of categories: its shape, reading it from files, learning it from samples."""

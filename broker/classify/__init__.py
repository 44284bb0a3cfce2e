"""Placing a sampled database in the taxonomy."""

"""Placing one catalog's items in another's categories (Agrawal and Srikant, 2001)."""

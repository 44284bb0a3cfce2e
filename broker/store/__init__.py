"""Durable state in SQL, and what Redis caches of it."""

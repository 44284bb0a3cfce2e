"""From a query to the databases worth asking, and from their replies to one list."""

"""The requests and replies of the HTTP API. The server and the client share these definitions."""

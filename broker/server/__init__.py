"""The HTTP API, the web pages and MCP: thin views of the service layer."""

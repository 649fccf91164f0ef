"""Sessions that outlast one question: a conversation, and the MCP server."""

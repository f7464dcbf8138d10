"""`fupan mcp`: the library as tools of the Model Context Protocol."""

"""The demo workspaces."""

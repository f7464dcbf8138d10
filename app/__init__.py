"""The command line: protocol and display, no logic."""

"""Words to requests."""

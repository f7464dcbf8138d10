"""What a workspace remembers: runs, their sections and the query log."""

"""Data checks and reconciliation."""

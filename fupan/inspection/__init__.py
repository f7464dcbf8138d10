"""Watching tables, metrics and jobs, and grouping what is wrong into incidents."""

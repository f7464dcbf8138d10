"""Anomalies in series of hours or days."""

"""Findings as HTML, Markdown and JSON."""

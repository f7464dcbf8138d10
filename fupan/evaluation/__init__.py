"""Keeping answers right: cases, scores, CI for the dictionary, and tuning."""

"""Judgements on findings. Each has an answer by rule."""

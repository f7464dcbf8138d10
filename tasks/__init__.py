"""Prefect tasks, one per step: typed value in, typed value out."""

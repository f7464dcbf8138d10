"""Prefect flows: the order of steps and nothing else."""

from fupan.flows.retrospectives import retrospective, verify

__all__ = ["retrospective", "verify"]

"""Prefect flows: the order of steps and nothing else."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fupan.flows.diagnoses import diagnosis
    from fupan.flows.evaluations import dictionary_change, evaluation
    from fupan.flows.inspections import digest, inspection
    from fupan.flows.questions import ask
    from fupan.flows.retrospectives import retrospective, verify
    from fupan.flows.reviews import follow_up, review

__all__ = [
    "ask",
    "diagnosis",
    "dictionary_change",
    "digest",
    "evaluation",
    "follow_up",
    "inspection",
    "retrospective",
    "review",
    "verify",
]

# Loaded on first use, so that one flow does not wait for another's imports.
_HOMES = {
    "ask": "questions",
    "diagnosis": "diagnoses",
    "dictionary_change": "evaluations",
    "digest": "inspections",
    "evaluation": "evaluations",
    "follow_up": "reviews",
    "inspection": "inspections",
    "retrospective": "retrospectives",
    "review": "reviews",
    "verify": "retrospectives",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fupan.flows' has no attribute {name!r}")
    return getattr(import_module(f"fupan.flows.{_HOMES[name]}"), name)

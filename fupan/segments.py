"""Comparing segments. Values compare as text, since YAML may write the number 7 for the code "7"."""

from fupan.settings.fields import Segment, Value


def may_overlap(first: Segment, second: Segment) -> bool:
    """False only if some dimension tells the two apart."""
    return all(_texts(first[name]) & _texts(second[name]) for name in first.keys() & second.keys())


def lies_within(inner: Segment, outer: Segment) -> bool:
    """True only if their own dimensions show it."""
    return all(name in inner and _texts(inner[name]) <= _texts(values) for name, values in outer.items())


def _texts(values: list[Value]) -> set[str | None]:
    return {None if value is None else str(value) for value in values}

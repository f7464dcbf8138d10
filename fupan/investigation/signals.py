"""The other metrics that could serve as evidence."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import islice

from fupan.errors import InputError
from fupan.investigation.soundness import is_reviewable
from fupan.semantic.dictionary import Dictionary, Measure
from fupan.warehouse.door import Warehouse

MOST_SIGNALS = 12


def find_signals(warehouse: Warehouse, measures: Sequence[Measure], evidence: Collection[str]) -> list[str]:
    others = (name for name in bystanders(warehouse.dictionary, measures) if name not in evidence)
    return list(islice((name for name in others if is_reviewable(warehouse, name)), MOST_SIGNALS))


def bystanders(dictionary: Dictionary, measures: Sequence[Measure]) -> list[str]:
    """Those of other tables first, then those that share most dimensions.

    A metric's own parts move with it by arithmetic, as does whatever is made of it, so they prove nothing.
    """
    names = {measure.name for measure in measures}
    parts = {other for name in names for other in dictionary.related(name)}
    tables = {table for measure in measures for table in measure.tables}
    dimensions = {name for measure in measures for name in dictionary.dimensions(measure)}
    ranks = {}
    for name in dictionary.metrics:
        with suppress(InputError):
            other = dictionary.measure(name)
            if name not in parts and names.isdisjoint(dictionary.related(name)):
                shared = dimensions.intersection(dictionary.dimensions(other))
                ranks[name] = not tables.isdisjoint(other.tables), -len(shared)
    return sorted(ranks, key=ranks.__getitem__)

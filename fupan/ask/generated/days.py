"""The days of a query over tables that have a time, held against those of its question."""

import re

from sqlglot import exp

from fupan.ask.generated import words
from fupan.ask.generated.briefing import Briefing
from fupan.ask.generated.candidates import Note
from fupan.ask.generated.schema import field_of


def is_timed(briefing: Briefing, tree: exp.Query) -> bool:
    return any(briefing.schema.tables[name].time for name in briefing.schema.read_by(tree))


def reads_time(briefing: Briefing, tree: exp.Query) -> bool:
    """A table's time, any other date, or a column such as `month`. `tree` is qualified."""
    schema = briefing.schema
    return any(
        schema.columns[field.table][field.name].startswith(("DATE", "TIME"))
        or words.holds(schema.tables[field.table].time or "", field.name)
        or words.cue("dating", field.name)
        for field in filter(None, map(field_of, tree.find_all(exp.Column)))
    )


def chosen_days(briefing: Briefing, tree: exp.Query) -> list[Note]:
    """A partitioned table needs a range of time, so a model makes one up for a question that has none."""
    if re.search(r"\d{4}", briefing.said) or any(words.cue(kind, briefing.said) for kind in ("relative", "calendar")):
        return []
    tables = briefing.schema.read_by(tree)
    return [("chosen_days", {"table": name}) for name in tables if briefing.warehouse.table(name).partition]

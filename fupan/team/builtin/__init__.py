"""The operations and checks that specialists' folders name with `builtin`."""

from collections.abc import Callable, Iterator
from typing import Any

from fupan.evidence import Assignment
from fupan.team.builtin import metrics, quality
from fupan.team.builtin.looking import Found, Rows
from fupan.workspace import Workspace

OPERATIONS: dict[str, Callable[[Workspace, dict[str, Any]], Rows]] = {
    "query": metrics.query,
    "drill_down": metrics.drill_down,
    "past_cases": metrics.past_cases,
    "definition": metrics.definition,
    "freshness": quality.freshness,
    "checks": quality.checks,
    "schema_changes": quality.schema_changes,
}
CHECKS: dict[str, Callable[[Workspace, Assignment], Iterator[Found]]] = {
    "metrics": metrics.check_metrics,
    "tables": quality.check_tables,
}

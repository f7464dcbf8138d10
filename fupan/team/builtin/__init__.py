"""The operations and checks that specialists' folders name with `builtin`."""

from collections.abc import Callable, Iterator
from typing import Any

from fupan.evidence import Assignment, Evidence
from fupan.workspace import Workspace

Rows = list[dict[str, Any]]

OPERATIONS: dict[str, Callable[[Workspace, dict[str, Any]], Rows]] = {}
CHECKS: dict[str, Callable[[Workspace, Assignment], Iterator[tuple[Evidence, Rows]]]] = {}

"""What `specialist.yaml` may say."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from fupan.errors import InputError, suggest
from fupan.settings.fields import Block, Language, Names, listed
from fupan.team.specialists.expressions import names_in
from fupan.team.specialists.parameters import Parameter
from fupan.warehouse.activity import DIALECTS, parameters_in

PLACEHOLDER = re.compile(r"\{(\w+)\}")
ALWAYS_KNOWN = {"zone", "language"}
KNOWN_IN_CHECKS = {"clue", "start", "end", "now", *ALWAYS_KNOWN}

Wording = Annotated[
    dict[Language, str],
    BeforeValidator(lambda text: {"en": text} if isinstance(text, str) else text),
    Field(min_length=1),
]


class Paging(Block):
    parameter: str
    """Goes in the body where there is one, and else in the query."""
    next: str | None = None
    """Its value for the next page, from the `reply`. By default it is an offset: the count of rows so far."""


class Operation(Block):
    id: str = Field(pattern=r"^\w+$")
    description: str
    rare: bool = False
    """Described to a model only on request."""
    parameters: dict[str, Parameter] = {}
    builtin: str | None = None
    sql: dict[str, str] = {}
    """By the kind of warehouse."""
    get: str | None = Field(None, pattern=r"^(/[\w.~{}:@-]*)+$")
    post: str | None = Field(None, pattern=r"^(/[\w.~{}:@-]*)+$")
    query: dict[str, Any] = {}
    body: dict[str, Any] | None = None
    paging: Paging | None = None
    again_while: str | None = None
    """What a reply that is not ready looks like."""
    empty_on: list[int] = []
    """HTTP statuses that mean no rows."""
    rows: str = "reply"
    columns: dict[str, str] = {}
    most_rows: int = Field(200, ge=1, le=5000)

    @property
    def path(self) -> str | None:
        return self.get or self.post

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if sum(map(bool, (self.builtin, self.sql, self.get, self.post))) != 1:
            raise InputError("an operation needs one of get, post and sql, and no more.")
        if self.body is not None and not self.post:
            raise InputError("only `post` takes a body.")
        used = set(PLACEHOLDER.findall(str([self.path, self.query, self.body])))
        for kind, sql in self.sql.items():
            _require_known(kind, DIALECTS, "kind of warehouse")
            used |= parameters_in(sql, kind)
        for name in sorted(used):
            _require_known(name, self.parameters, "parameter")
        for name in {"service", "connection"} & self.parameters.keys() if not self.builtin else ():
            raise InputError(f'fupan itself adds the parameter "{name}". Choose another name.')
        _require_names([self.rows, self.again_while, self.paging and self.paging.next], {"reply", *ALWAYS_KNOWN})
        _require_names(list(self.columns.values()), {"row", "reply", *ALWAYS_KNOWN})
        return self


class Step(Block):
    """Calls an operation, and gives each of its rows a name in turn."""

    operation: str
    name: str = Field("row", pattern=r"^[A-Za-z_]\w*$")
    given: dict[str, str] = {}
    where: str | None = None
    latest: str | None = None
    """Keeps only the row for which this is greatest."""

    def require_names(self, known: set[str]) -> set[str]:
        _require_names(list(self.given.values()), known)
        _require_names([self.where, self.latest], known | {self.name})
        return known | {self.name}


Steps = Annotated[list[Step], BeforeValidator(listed)]


class Finding(Block):
    kind: str
    when: str | None = None
    read: Steps = []
    least: int = Field(1, ge=1)
    """How many rows it takes."""
    fault: bool = True
    statement: Wording
    next_step: Wording | None = None
    at: str | None = None
    upstream: dict[str, str] = {}
    """For each kind of clue, a name or a list of them."""
    tables: str | None = None
    """Text that names the warehouse's tables that it concerns. It is blamed for no others."""
    mentions: Step | None = None
    """Rows to search for other specialists' patterns, besides those that were found."""

    def require_names(self, known: set[str]) -> None:
        _require_names([self.when], known)
        for step in self.read:
            known = step.require_names(known)
        if self.mentions:
            self.mentions.require_names(known)
        _require_names([self.at, self.tables, *self.upstream.values()], known)
        _require_names([], {*known, "count"}, [*self.statement.values(), *(self.next_step or {}).values()])


class Check(Block):
    takes: Names = Field(min_length=1)
    builtin: str | None = None
    pattern: re.Pattern[str] | None = None
    """How to know such a clue in another service's log."""
    live: bool = False
    """The service shows only its present state, so a diagnosis as of an earlier time gets no verdict."""
    find: Step | None = None
    """What the clue names. Each row is checked."""
    findings: list[Finding] = []
    healthy: Wording | None = None

    def steps(self) -> Iterator[Step]:
        for step in (self.find, *(step for each in self.findings for step in (*each.read, each.mentions))):
            if step:
                yield step

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if not self.builtin and not (self.findings and any(self.steps())):
            raise InputError("a check needs `findings`, and an operation to `find` or `read`.")
        known = self.find.require_names(KNOWN_IN_CHECKS) if self.find else KNOWN_IN_CHECKS
        for finding in self.findings:
            finding.require_names(known)
        _require_names([], known, list((self.healthy or {}).values()))
        return self


class Folder(Block):
    remit: str
    service: str | None = None
    """The kind of entry under `services` that it reads."""
    operations: list[Operation] = Field(min_length=1)
    checks: list[Check] = []

    @field_validator("operations")
    @classmethod
    def _of_one_kind(cls, operations: list[Operation], info: ValidationInfo) -> list[Operation]:
        if len({operation.id for operation in operations}) < len(operations):
            raise InputError("two operations have the same id. Rename one.")
        if any(operation.sql if info.data.get("service") else operation.path for operation in operations):
            raise InputError("`get` and `post` need a `service`, and `sql` takes none. Make a folder for each.")
        return operations

    @field_validator("checks")
    @classmethod
    def _call_the_operations(cls, checks: list[Check], info: ValidationInfo) -> list[Check]:
        operations = {operation.id: operation for operation in info.data.get("operations", [])}
        for step in (step for check in checks for step in check.steps() if operations):
            _require_known(step.operation, operations, "operation")
            for name in step.given:
                _require_known(name, operations[step.operation].parameters, f"parameter of {step.operation}")
            for name, parameter in operations[step.operation].parameters.items():
                if parameter.required and name not in step.given:
                    raise InputError(f'operation {step.operation} needs "{name}". Add it under `given`.')
        return checks


def _require_known(name: str, known: Any, what: str) -> None:
    if name not in known:
        raise InputError(f'"{name}" is no {what}. {suggest(name, known)}')


def _require_names(expressions: list[Any], known: set[str], templates: list[str] | None = None) -> None:
    for template in [*(f"{{{{ {each} }}}}" for each in expressions if each), *(templates or [])]:
        for name in sorted(names_in(template)):
            _require_known(name, sorted(known), "name that is known here")

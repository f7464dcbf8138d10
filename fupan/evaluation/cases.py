"""Confirmed cases: the YAML files under `evaluation/`, which live in git beside the dictionary."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from fupan.errors import InputError, suggest
from fupan.periods import Grain
from fupan.replies import LONGEST_QUESTION
from fupan.rows import Row
from fupan.settings.fields import Block, Days, Names, Text, Values, listed
from fupan.workspace import Workspace
from fupan.yaml_files import position, read_yaml
from fupan.yaml_values import MOST_BYTES

FOLDER = "evaluation"
MOST_ROWS = 500

Section = Literal["questions", "retrospectives"]


def _rows(value: Any) -> Any:
    """A row may be a mapping, a list or one value, and so may a result of one row."""
    rows = [row if isinstance(row, dict) else dict(enumerate(listed(row), 1)) for row in listed(value)]
    if len({frozenset(row) for row in rows}) > 1:
        raise InputError("the rows differ in their columns. Give each row the same ones.")
    if any(not row or any(isinstance(cell, dict | list) for cell in row.values()) for row in rows):
        raise InputError("a row holds plain values. Write rows such as [[EWR, 12], [JFK, 7]].")
    return [{name: cell.isoformat() if isinstance(cell, date) else cell for name, cell in row.items()} for row in rows]


Rows = Annotated[list[Row], BeforeValidator(_rows), Field(max_length=MOST_ROWS)]


class Query(Block):
    """As `fupan query` takes it."""

    metrics: Names = Field(min_length=1)
    by: Names = []
    grain: Grain | None = None
    period: Days | None = None
    where: dict[str, Values] = {}


class Subject(Block):
    """As `fupan retro` takes it."""

    metric: str
    period: Days | None = None
    baseline: Text | None = None
    where: dict[str, Values] = {}
    campaign: str | None = None

    @model_validator(mode="after")
    def _has_days(self) -> Self:
        if not (self.period or self.campaign):
            raise InputError("it has no days to review. Add `period` or `campaign`.")
        return self


class QuestionCase(Block):
    question: str = Field(min_length=1, max_length=LONGEST_QUESTION)
    after: Names = []
    today: date
    role: str | None = None
    sql: str | None = None
    query: Query | None = None
    why: Subject | None = None
    says: Names = []
    refuse: bool = False
    ordered: bool = False
    tolerance: float | None = Field(None, ge=0, lt=1)
    rows: Rows | None = None
    definitions: str | None = None
    """A digest of the definitions under which the reference gave `rows`."""
    by: str | None = None

    @property
    def has_reference(self) -> bool:
        return bool(self.sql or self.query)

    @property
    def has_rows(self) -> bool:
        return self.has_reference or self.rows is not None

    @property
    def settled(self) -> bool:
        return self.has_rows or bool(self.why or self.says or self.refuse)


class RetrospectiveCase(Subject):
    role: str | None = None
    verdict: Literal["moved", "steady", "unclear", "blocked"] | None = None
    causes: Annotated[list[dict[str, Values]], BeforeValidator(listed)] | None = None
    lift: float | None = None
    by: str | None = None

    @property
    def settled(self) -> bool:
        return any(each is not None for each in (self.verdict, self.causes, self.lift))


class CaseFile(Block):
    questions: dict[str, QuestionCase] = {}
    retrospectives: dict[str, RetrospectiveCase] = {}

    @field_validator("questions", "retrospectives", mode="before")
    @classmethod
    def _emptied(cls, cases: Any) -> Any:
        return {} if cases is None else cases


@dataclass(frozen=True)
class Filed:
    name: str
    case: QuestionCase | RetrospectiveCase
    file: str
    place: str
    """The file with the line."""


def load_cases(workspace: Workspace, only: Collection[str] = ()) -> list[Filed]:
    """A caller with a limited role gets only the cases of that role."""
    found: dict[str, Filed] = {}
    for path in sorted(path for path in (workspace.root / FOLDER).rglob("*") if path.suffix in (".yaml", ".yml")):
        file = path.relative_to(workspace.root).as_posix()
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{file} is larger than the limit of {MOST_BYTES:,} bytes. Split it.")
        for filed in read_cases(workspace, file, path.read_bytes()):
            if other := found.get(filed.name):
                raise InputError(f'{filed.place}: {other.place} has a case "{filed.name}" too. Rename one.')
            found[filed.name] = filed
    caller = workspace.caller
    found = {name: each for name, each in found.items() if caller.sees_all or each.case.role == caller.role}
    for name in only:
        if name not in found:
            raise InputError(f'there is no case "{name}" under {FOLDER}/. {suggest(name, found)}')
    return [filed for name, filed in found.items() if not only or name in only]


def read_cases(workspace: Workspace, file: str, text: bytes) -> list[Filed]:
    entries = [line for line in text.splitlines() if line.strip() and not line.lstrip().startswith(b"#")]
    if not entries:
        return []
    if entries[0].startswith(b"- "):
        raise InputError(f"{file}:1: expected `questions:` or `retrospectives:`, and under it a name for each case.")
    read, lines = read_yaml(file, text, CaseFile)
    found = []
    for section, cases in read:
        for name, case in cases.items():
            place = position(file, lines, (section, name))
            if problem := _problem(workspace, case):
                raise InputError(f"{place}: case {name} {problem}")
            found.append(Filed(name, case, file, place))
    return found


def section_of(case: QuestionCase | RetrospectiveCase) -> Section:
    return "questions" if isinstance(case, QuestionCase) else "retrospectives"


def _problem(workspace: Workspace, case: QuestionCase | RetrospectiveCase) -> str | None:
    roles = workspace.settings.roles
    if case.role is not None and case.role not in roles:
        return f'has the role "{case.role}", which is not in fupan.yaml. {suggest(case.role, roles)}'
    if isinstance(case, RetrospectiveCase):
        if case.lift is not None and not case.campaign:
            return "expects a lift, which only a campaign has. Add `campaign`."
        return None if case.settled else "expects nothing. Add `verdict`, `causes` or `lift`."
    if not case.settled:
        return "expects nothing. Add `sql`, `query`, `rows`, `why`, `says` or `refuse: true`."
    if (case.sql and case.query) or sum(map(bool, (case.has_rows or case.says, case.why, case.refuse))) > 1:
        return "expects two different things. Keep one of `sql`, `query`, `why` and `refuse`."
    return None

"""A specialist's standard checks: from clues to evidence, with no model."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from fupan.errors import FupanError, Refusal, ServiceError
from fupan.evidence import Assignment, Clue, Evidence
from fupan.periods import HOUR
from fupan.settings.fields import listed
from fupan.team import builtin
from fupan.team.specialists.expressions import compared_fields, evaluate, render
from fupan.team.specialists.folder import Check, Finding, Step, Wording
from fupan.team.specialists.operations import Row, Rows, as_json, builtin_named, read
from fupan.team.specialists.roster import Specialist, find_specialists, specialist_of
from fupan.team.specialists.tables import affected
from fupan.wording import phrases
from fupan.workspace import Workspace

MOST_MENTIONS, MOST_FIELDS = 3, 20
Names = dict[str, Any]
Shown = tuple[Evidence, list[Row]]


def standard_checks(
    workspace: Workspace, specialist: Specialist | str, assignment: Assignment, run: str | None = None
) -> Iterator[Shown]:
    """Evidence with the rows that show it. A check that cannot be made gives `unknown` evidence, and raises nothing.

    A clue that depends on something in the specialist's service gives a `fact` whose `upstream` names that thing.
    """
    specialist = specialist_of(workspace, specialist)
    for fed, source, service in specialist.feeds:
        if fed in assignment.clues:
            text = _say(workspace, "fed", name=fed.name, source=source.name, service=service)
            link = {"operation": "feeds", "state": "fact", "kind": "depends", "statement": text, "upstream": [source]}
            yield Evidence.model_validate({"specialist": specialist.name, "subject": fed, **link}), []
    for check in specialist.checks:
        if not (clues := [clue for clue in assignment.clues if clue.kind in check.takes]):
            continue
        if check.builtin:
            yield from builtin_named(builtin.CHECKS, check.builtin)(workspace, assignment)
            continue
        for clue in clues:
            yield from _Examination(workspace, specialist, assignment, check, clue, run).evidence()


class _Examination:
    """One check of one clue. An operation is performed once for the same parameters."""

    def __init__(
        self,
        workspace: Workspace,
        specialist: Specialist,
        assignment: Assignment,
        check: Check,
        clue: Clue,
        run: str | None,
    ) -> None:
        self.workspace, self.specialist, self.assignment = workspace, specialist, assignment
        self.check, self.clue, self.run, self.now = check, clue, run, assignment.now or assignment.end
        self._read: dict[str, Rows] = {}

    def evidence(self) -> Iterator[Shown]:
        find, found, failures = self.check.find, False, []
        if self.check.live and self._places() and datetime.now(UTC) - self.now > HOUR:
            yield self._evidence("unknown", "past", _say(self.workspace, "past", name=self.clue.name)), []
            return
        for place in (places := self._places()):
            names = self._names(place)
            try:
                for subject in self._joined([find], names) if find else [names]:
                    found = True
                    yield from self._judged(subject)
            except FupanError as error:
                failures.append(self._unknown(error))
                continue
            if found and find:
                return
        yield from failures
        if places and not found and not failures:
            text = _say(self.workspace, "missing", name=self.clue.name, services=", ".join(places))
            yield self._evidence("unknown", "missing", text, next_step=_say(self.workspace, "find")), []

    def _places(self) -> list[str]:
        if self.clue.kind == "connection" and self.specialist.connections:
            return [name for name in self.specialist.connections if name == self.clue.name]
        named = [service for _, source, service in self.specialist.feeds if source == self.clue]
        return list(dict.fromkeys(named or self.specialist.services or self.specialist.connections or [""]))

    def _names(self, place: str) -> Names:
        settings, asked = self.workspace.settings, self.assignment
        times = {"start": asked.start, "end": asked.end, "now": self.now}
        known = {"clue": self.clue.name, "place": place, "zone": settings.zone, "language": settings.language}
        return known | {name: time.astimezone(settings.zone) for name, time in times.items()}

    def _judged(self, names: Names) -> Iterator[Shown]:
        """The first fault of the whole ends the check. Those of single tables do not."""
        states, said = set(), set()
        for finding in self.check.findings:
            try:
                found = list(self._found(finding, names))
            except FupanError as error:
                found = [self._unknown(error)]
            for evidence, rows in found:
                states.add(evidence.state)
                if evidence.statement not in said:
                    said.add(evidence.statement)
                    yield evidence, rows
                if evidence.state == "fault" and evidence.affects is None:
                    return
        if states <= {"fact"}:
            own = self.check.healthy and self._worded(self.check.healthy, names)
            text = own or _say(self.workspace, "healthy", name=self.clue.name)
            yield self._evidence("healthy", "healthy", text), self._shown([names], [])

    def _found(self, finding: Finding, names: Names) -> Iterator[Shown]:
        if finding.when and not evaluate(finding.when, names):
            return
        groups: dict[tuple[Clue, ...] | None, list[Names]] = defaultdict(list)
        for match in self._joined(finding.read, names):
            text = finding.tables and str(evaluate(finding.tables, match))
            groups[None if text is None else affected(self.workspace, names["place"], text)].append(match)
        for affects, matches in groups.items():
            if len(matches) < finding.least:
                continue
            first, rows = matches[0] | {"count": len(matches)}, self._shown(matches, finding.read)
            named = [
                Clue(kind=kind, name=str(name))
                for kind, source in finding.upstream.items()
                for name in listed(evaluate(source, first))
                if name
            ]
            mentioned = self._mentioned(finding, first, rows) if finding.fault else []
            evidence = self._evidence(
                "fault" if finding.fault else "fact",
                finding.kind,
                self._worded(finding.statement, first),
                operation=finding.read[-1].operation if finding.read else None,
                at=finding.at and evaluate(f"({finding.at}) | time", first),
                upstream=[clue for clue in dict.fromkeys([*mentioned, *named]) if clue != self.clue],
                next_step=(finding.next_step and self._worded(finding.next_step, first)) or None,
                affects=affects,
            )
            yield evidence, rows

    def _mentioned(self, finding: Finding, names: Names, rows: list[Row]) -> list[Clue]:
        if not self._patterns:
            return []
        more = []
        with suppress(ServiceError):  # The fault stands, even if its log cannot be read.
            more = self._rows(finding.mentions, names).rows if finding.mentions else []
        text = "\n".join(str(value) for row in [*rows, *more] for value in row.values())
        return [
            Clue(kind=check.takes[0], name=name)
            for check in self._patterns
            if check.pattern
            for name in [*dict.fromkeys(m[m.lastindex or 0] for m in check.pattern.finditer(text))][:MOST_MENTIONS]
        ]

    @cached_property
    def _patterns(self) -> list[Check]:
        others = [each for each in find_specialists(self.workspace).values() if each.name != self.specialist.name]
        return [check for other in others for check in other.checks if check.pattern]

    def _joined(self, steps: Sequence[Step], names: Names) -> list[Names]:
        if not steps:
            return [names]
        step, found = steps[0], self._rows(steps[0], names)
        # A misspelt field equals nothing, which would read as healthy.
        fields = sorted({field for row in found.rows for field in row})
        for field in compared_fields(step.where, step.name) if step.where and fields else ():
            if field not in fields:
                known = ", ".join(fields[:MOST_FIELDS])
                raise Refusal(_say(self.workspace, "no_field", operation=step.operation, field=field, known=known))
        each = [names | {step.name: row} for row in found.rows]
        each = [names for names in each if not step.where or evaluate(step.where, names)]
        if found.cut and not each:
            raise Refusal(_say(self.workspace, "cut", operation=step.operation, rows=len(found.rows)))
        if step.latest:
            keys = [(evaluate(step.latest, names), names) for names in each]
            dated = [pair for pair in keys if pair[0] is not None]
            each = [max(dated, key=lambda pair: pair[0])[1]] if dated else each[:1]
        return [match for names in each for match in self._joined(steps[1:], names)]

    def _rows(self, step: Step, names: Names) -> Rows:
        given = {name: evaluate(source, names) for name, source in step.given.items()}
        if names["place"]:
            key = "connection" if self.specialist.connections else "service"
            operation = self.specialist.operations.get(step.operation)
            # Its SQL is for another kind of warehouse.
            if not operation or names["place"] not in operation.parameters[key].choices:
                return Rows([])
            given[key] = names["place"]
        if (call := json.dumps([step.operation, as_json(given)])) not in self._read:
            self._read[call] = read(self.workspace, self.specialist, step.operation, given, self.run)
        return self._read[call]

    def _shown(self, matches: list[Names], steps: Sequence[Step]) -> list[Row]:
        """A row for each match, of the rows that were joined for it."""
        steps = steps or ([self.check.find] if self.check.find else [])
        rows = [{key: value for step in steps for key, value in names[step.name].items()} for names in matches]
        return [as_json(row) for row in rows if row]

    def _worded(self, wording: Wording, names: Names) -> str:
        return render(wording.get(self.workspace.settings.language) or next(iter(wording.values())), names)

    def _unknown(self, error: FupanError) -> Shown:
        text = _say(self.workspace, "unknown", name=self.clue.name, reason=error)
        step = _say(self.workspace, "by_hand", name=self.clue.name)
        return self._evidence("unknown", "unchecked", text, next_step=step), []

    def _evidence(self, state: str, kind: str, statement: str, operation: str | None = None, **more: Any) -> Evidence:
        known = {"specialist": self.specialist.name, "operation": operation or next(self.check.steps()).operation}
        return Evidence.model_validate(
            {**known, "subject": self.clue, "state": state, "kind": kind, "statement": statement, **more}
        )


def _say(workspace: Workspace, key: str, **values: object) -> str:
    return str(phrases(workspace.settings.language)[f"specialist.{key}"]).format(**values)

"""Evaluations, drafts and tunings on a terminal, or as JSON."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date

import click
from pydantic_core import to_json

from fupan.claims import Claim
from fupan.evaluation.attempts import Attempt
from fupan.evaluation.cases import Filed, QuestionCase
from fupan.evaluation.changes import Changes
from fupan.evaluation.drafts.gathering import Gathered
from fupan.evaluation.evaluating import Evaluation
from fupan.evaluation.notices import cell, describe_case, describe_failure, summarise
from fupan.evaluation.tuning.snapshots import Tuning
from fupan.evaluation.values import MetricChange
from fupan.rows import Row
from fupan.settings.fields import Value
from fupan.voice import Voice
from fupan.wording import printable
from fupan.workspace import Workspace

MOST_LISTED, MOST_ROWS = 20, 5


@dataclass(frozen=True)
class Display:
    workspace: Workspace
    as_json: bool

    @property
    def voice(self) -> Voice:
        return Voice(self.workspace.settings, date.today().year)

    def say(self, key: str, /, **values: object) -> str:
        return self.voice.say(f"evaluation.{key}", **values)

    def evaluation(self, result: Evaluation) -> int:
        """With the exit status."""
        goal, steps = self.workspace.settings.evaluation, []
        if not (result.cases or result.broken):
            steps.append(self.say("next_draft"))
        if result.drafts:
            steps.append(self.say("next_drafts", count=result.drafts))
        if any(each.section == "questions" and each.failure != "definition" for each in result.failures):
            steps.append(self.say("next_tune"))
        lines = [*self._failures(result.failures), *result.broken, *summarise(self.voice, result)]
        lines += [self.say("unsteady", cases=self.voice.listed(result.unsteady, MOST_LISTED))] * bool(result.unsteady)
        if result.cases:
            lines.append(self.say("passed" if result.passed else "failed", target=goal.target, wrong=goal.wrong))
        error = {"error": " ".join(result.undelivered)} if result.undelivered else {}
        self._show(dict(result) | error, [*lines, *result.undelivered], steps)
        return 3 if result.undelivered else int(not result.passed)

    def changes(self, result: Changes) -> int:
        lines = [line for change in result.metrics for line in self._metric(change)]
        for each in result.answers:
            was = self.voice.say(f"score.{each.before}") if each.before else "–"
            mark = self.say("regression") if each.regression else self.say("altered")
            lines += [f"{mark} {was} → {line}" if not at else line for at, line in enumerate(self._attempt(each.after))]
        for asked in result.asked:
            lines += [f"{self.say('asked')} {asked.question}", f"    - {asked.before}", f"    + {asked.after}"]
        counts = {"metrics": len(result.metrics), "answers": len(result.answers), "cases": result.cases}
        verdict = self.say("compared", ref=result.against, regressions=result.regressions, **counts)
        steps = [] if result.cases else [self.say("next_draft")]
        if any(each.regression and each.change == "altered" for each in result.metrics):
            steps.append(self.say("next_vouch"))
        self._show(dict(result), [*lines, *result.broken, verdict], steps)
        return int(not result.passed)

    def drafts(self, gathered: Gathered) -> None:
        lines = []
        for draft in gathered.drafts:
            lines.append(f"{draft.name}  [{self.voice.say(f'drafted_from.{draft.origin}')}]  {draft.title}")
            rows = draft.case.rows if isinstance(draft.case, QuestionCase) else None
            details = [draft.note, *describe_case(self.voice, draft.case)]
            details += [] if rows is None else [self._rows("expected", rows, len(rows), len(rows))]
            lines += [f"    {line}" for line in details if line]
        for each in gathered.skipped:
            reason = self.voice.say(f"undrafted.{each.reason}", detail=each.detail)
            lines += [f"{each.file}: {reason}", f"    {' '.join(each.sql.split())[:200]}"]
        lines.append(self.say("drafted", added=gathered.added, count=len(gathered.drafts)))
        self._show(dict(gathered), lines, [self.say("next_confirm" if gathered.drafts else "next_draft")])

    def confirmed(self, cases: Sequence[Filed]) -> None:
        lines = []
        for each in cases:
            rows = each.case.rows if isinstance(each.case, QuestionCase) else None
            lines += [
                f"{each.place}: {each.name}",
                *([f"    {self._rows('expected', rows, len(rows))}"] if rows else []),
            ]
        self._show({"confirmed": cases}, lines, [self.say("next_commit")])

    def rejected(self, names: Sequence[str]) -> None:
        self._show({"rejected": names}, [self.say("rejected", count=len(names))], [])

    def tuning(self, result: Tuning) -> None:
        voice, lines = self.voice, [*self._failures(result.remaining), *result.broken]
        if kinds := [f"{voice.say(f'failure_kind.{kind}')} {count}" for kind, count in result.failures.items()]:
            lines.append(voice.say("tuning.failures", kinds=voice.listed(kinds)))
        for each in result.proposals:
            verdict = "harms" if each.verdict == "conflicts" and each.cases else each.verdict
            what = voice.say(f"tuning.{each.kind}", target=each.target, text=each.text)
            lines.append(f"{what} · {voice.say(f'tuning.{verdict}', cases=voice.listed(each.cases, 5))}")
        for round in result.rounds:
            seen, unseen = (voice.say("tuning.tally", **dict(part)) for part in (round.seen, round.unseen))
            lines.append(voice.say("tuning.round", number=round.number, seen=seen, unseen=unseen))
        lines += [voice.say("tuning.unanswered", count=count, reason=why) for why, count in result.unanswered.items()]
        lines += [voice.say(f"tuning.{result.stopped}"), *result.diff.splitlines()]
        if result.diff:
            steps = [voice.say("tuning.next", run=result.run, file=result.diff_file)]
        else:
            steps = [voice.say("tuning.unchanged") if result.run else self.say("next_draft")]
        self._show(dict(result), lines, steps)

    def decided(self, result: Tuning) -> None:
        line = self.voice.say("tuning.approved" if result.approved_by else "tuning.restored", run=result.run)
        self._show(dict(result), [line], [])

    def _show(self, document: dict[str, object], lines: Iterable[str], steps: list[str]) -> None:
        if self.as_json:
            return click.echo(to_json(document | {"next": steps}, indent=2))
        return click.echo("\n".join(map(printable, [*lines, *steps])))

    def _failures(self, failures: Sequence[Attempt]) -> Iterator[str]:
        for attempt in failures[:MOST_LISTED]:
            yield from self._attempt(attempt)
        if len(failures) > MOST_LISTED:
            yield self.say("more", count=len(failures) - MOST_LISTED)

    def _attempt(self, attempt: Attempt) -> Iterator[str]:
        yield f"{self.voice.say(f'score.{attempt.outcome}')}  {attempt.case} ({attempt.place})  {attempt.asked}"
        if not attempt.failure:
            return
        details = [describe_failure(self.voice, attempt), attempt.said * (not attempt.actual)]
        if attempt.expected or attempt.actual:
            details.append(self._rows("expected", attempt.expected, attempt.expected_count))
            details.append(self._rows("actual", attempt.actual, attempt.actual_count) * bool(attempt.actual))
        details += [self.say("trace", step=attempt.step or "–", run=attempt.trace)] * bool(attempt.trace)
        yield from (f"    {line}" for line in details if line)

    def _metric(self, change: MetricChange) -> Iterator[str]:
        before, after = self._figures(change.metric, change.before, change.after)
        figures = {"before": before, "after": after, "error": change.error or ""}
        said = self.voice.say(f"metric_change.{change.change}", metric=change.metric, **figures)
        yield f"{self.say('regression')} {said}" if change.regression else said
        for split in change.splits:
            pairs = ((cell(e.key), *self._figures(change.metric, e.before, e.after)) for e in split.examples)
            examples = "; ".join(f"{key}: {was} → {now}" for key, was, now in pairs)
            yield "    " + self.voice.say("metric_change.split", **dict(split) | {"examples": examples})
        if change.lost:
            yield "    " + self.voice.say("metric_change.lost", dimensions=self.voice.listed(change.lost))

    def _figures(self, name: str, before: Value, after: Value) -> tuple[str, str]:
        """As a report writes them, unless its rounding would hide the change."""
        metric = self.workspace.settings.metrics.get(name)
        was, now = (
            self.voice.number(Claim(value=value, style="value", unit=metric.unit if metric else None, method="rows"))
            if isinstance(value, int | float)
            else cell(value)
            for value in (before, after)
        )
        return (cell(before), cell(after)) if was == now and before != after else (was, now)

    def _rows(self, label: str, rows: Sequence[Row], count: int, most: int = MOST_ROWS) -> str:
        shown = [", ".join(map(cell, row.values())) for row in rows[:most]] + [f"… ({count})"] * (count > most)
        return self.say("line", name=self.say(label), text=" | ".join(shown) or self.say("no_rows"))

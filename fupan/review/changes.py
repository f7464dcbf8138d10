"""A reviewer's changes, and how they merge with those that others have saved since the reviewer read the draft."""

from collections.abc import Iterable, Sequence
from typing import Self

from fupan.cases import Decision, Review, Revision
from fupan.claims import Frozen
from fupan.errors import InputError, Refusal, suggest
from fupan.findings import Findings
from fupan.prose import Prose
from fupan.report.editing import plain_text, read_edit
from fupan.review.people import one_line
from fupan.review.sheet import Sheet, Verdict, sheet_of


class Conflict(Refusal):
    """Someone else has changed what this person meant to change or sign. Nothing was saved."""


class Ruling(Frozen):
    verdict: Verdict
    note: str = ""
    """For a correction, the true cause."""


class Changes(Frozen):
    """With the version that it was read at, a whole form may be sent: what it leaves as it was is no change."""

    causes: dict[str, Ruling] = {}
    texts: dict[str, str | None] = {}
    """Empty drops a text, and None brings back the draft's."""

    @classmethod
    def of(
        cls,
        confirm: Iterable[str] = (),
        reject_cause: Iterable[str] = (),
        correct: Iterable[str] = (),
        edit: Iterable[str] = (),
        drop: Iterable[str] = (),
        reset: Iterable[str] = (),
    ) -> Self:
        """From the command's options, each of them KEY or KEY=TEXT."""
        rulings: dict[Verdict, Iterable[str]] = {"confirmed": confirm, "rejected": reject_cause, "corrected": correct}
        causes = [(key, Ruling(verdict=v, note=note)) for v, given in rulings.items() for key, note in _pairs(given)]
        texts: list[tuple[str, str | None]] = list(_pairs(edit))
        if empty := next((key for key, text in texts if not text), None):
            raise InputError(f'--edit {empty} has no text. Write --edit "{empty}=TEXT", or --drop {empty}.')
        texts += [(key, "") for key in drop]
        for key in reset:
            if key.partition(":")[0] in ("conclusion", "finding", "advice"):
                texts.append((key, None))
            else:
                causes.append((key, Ruling(verdict="undecided")))
        keys = [key for key, _ in (*causes, *texts)]
        if twice := next((key for key in keys if keys.count(key) > 1), None):
            raise InputError(f'"{twice}" is given twice. Say one thing about it.')
        return cls(causes=dict(causes), texts=dict(texts))


def merge(
    findings: Findings, history: Sequence[Revision], changes: Changes, by: str, version: int | None
) -> tuple[Review, list[str]]:
    """The review with the changes, and the keys that they really touch."""
    now, review = sheet_of(findings), findings.review or Review()
    if version is not None and not 0 <= version <= now.version:
        raise InputError(f"run {now.run} has no version {version}. Its review is at version {now.version}.")
    sheets = [now]
    if version is not None and version < now.version:
        earlier = history[version - 1].review if version else None
        sheets.append(sheet_of(findings.model_copy(update={"review": earlier})))
    # Like the sheet now, it is saved already. Like the sheet that was read, it was left alone.
    causes = {key: new for key, new in changes.causes.items() if all(_alters(findings, s, key, new) for s in sheets)}
    texts = {key: new for key, new in changes.texts.items() if all(_rewords(findings, s, key, new) for s in sheets)}
    touched = [*causes, *texts]
    if now.signature:
        return review, touched
    for revision in reversed(unseen(history, by, version)):
        if clash := next((key for key in touched if key in revision.touched), None):
            raise conflict(now.run, now.version, f"{revision.by} has changed {clash}")

    decisions = {(decision.metric, decision.cause): decision for decision in review.decisions}
    for candidate in now.causes:
        if ruling := causes.get(candidate.key):
            decisions.pop(place := (candidate.metric, candidate.cause), None)
            if ruling.verdict != "undecided":
                note = read_edit(findings, text, by) if (text := one_line(ruling.note, candidate.key)) else None
                decisions[place] = Decision(metric=place[0], cause=place[1], verdict=ruling.verdict, note=note, by=by)
    edits = {key: edit for key, edit in review.edits.items() if key not in texts}
    for key, new in texts.items():
        if new is not None:
            text = one_line(new, key)
            edits[key] = read_edit(findings, text, by) if text else Prose(pieces=[], author="reviewer", by=by)
    return Review(version=review.version + bool(touched), decisions=list(decisions.values()), edits=edits), touched


def unseen(history: Sequence[Revision], by: str, version: int | None) -> list[Revision]:
    """Someone who gives no version is taken to know the plain draft, and their own changes."""
    return [each for each in history if (each.by != by if version is None else each.review.version > version)]


def conflict(run: str, version: int, what: str) -> Conflict:
    return Conflict(f"{what}, so nothing was saved. Read it with `fupan review {run}`, then add --version {version}.")


def _alters(findings: Findings, sheet: Sheet, key: str, ruling: Ruling) -> bool:
    candidates = {candidate.key: candidate for candidate in sheet.causes}
    if key not in candidates:
        raise InputError(f'run {sheet.run} has no cause "{key}". {suggest("", candidates)}')
    if ruling.verdict == "corrected" and not one_line(ruling.note, key):
        raise InputError(f'a correction says what the true cause is. Write --correct "{key}=TEXT".')
    if ruling.verdict != candidates[key].verdict:
        return True
    return ruling.verdict != "undecided" and not _same(findings, candidates[key].note, ruling.note, key)


def _rewords(findings: Findings, sheet: Sheet, key: str, text: str | None) -> bool:
    slots = {slot.key: slot for slot in sheet.texts}
    if key not in slots:
        raise InputError(f'run {sheet.run} has no text "{key}". {suggest("", slots)}')
    return slots[key].by is not None if text is None else not _same(findings, slots[key].text, text, key)


def _same(findings: Findings, shown: str, typed: str, key: str) -> bool:
    """A number that is bound to a claim may be shown otherwise than it was typed."""
    shown, typed = " ".join(shown.split()), one_line(typed, key)
    if shown == typed or not (shown and typed):
        return shown == typed
    return shown == " ".join(plain_text(findings, read_edit(findings, typed, "")).split())


def _pairs(options: Iterable[str]) -> list[tuple[str, str]]:
    return [(key.strip(), text.strip()) for key, _, text in (option.partition("=") for option in options)]

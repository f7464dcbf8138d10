"""Drafts from what people asked, and from the retrospectives that they approved."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from difflib import SequenceMatcher
from itertools import islice, takewhile

from pydantic import ValidationError

from fupan.ask.certified import by_dictionary
from fupan.brief import Brief
from fupan.errors import InputError, Refusal
from fupan.evaluation.cases import MOST_ROWS, Query, QuestionCase, RetrospectiveCase, Subject
from fupan.evaluation.drafts.proposed import Draft, Origin, Pile, draft_of, name_of
from fupan.evaluation.grading import recent_grades
from fupan.evaluation.questions import reply_to
from fupan.evaluation.references import pinned
from fupan.evaluation.suite import Desk
from fupan.evaluation.uptake import LATELY, MOST_EXCHANGES
from fupan.findings import Findings
from fupan.replies import Reply
from fupan.rows import same_rows
from fupan.store.database import connect
from fupan.store.evaluations import past_runs
from fupan.store.exchanges import Exchange, recent_exchanges
from fupan.store.runs import load_findings
from fupan.warehouse.door import Warehouse
from fupan.workspace import Workspace

REPHRASED_WITHIN = timedelta(minutes=5)
LEAST_LIKENESS = 0.5
MOST_TURNS = 3
MOST_REVIEWS = 50


def from_use(desk: Desk, pile: Pile) -> Iterator[Draft]:
    workspace, since = desk.workspace, datetime.now(UTC) - LATELY
    with connect(workspace) as store:
        exchanges = recent_exchanges(store, MOST_EXCHANGES, since)[::-1]
        with store.begin():
            past = past_runs(store, ["ask", "retrospective"], since)
        roles = _roles(workspace)
        role_of = {each.run: roles[each.access] for each in past if each.access in roles}
        approved = [each.run for each in past if each.status == "approved" and each.run in role_of][-MOST_REVIEWS:]
        briefs = (load_findings(store, run, workspace.root, brief_only=True).brief for run in approved)
        fresh = [brief.run for brief in briefs if _is_wanted(pile, brief, role_of[brief.run])]
        reviewed = [load_findings(store, run, workspace.root) for run in fresh]
    for findings in reviewed:
        run = findings.brief.run
        yield from (draft_of(case, "review", run) for case in _reviewed(findings, role_of[run]))
    # A grade says what a thumb does.
    thumbs = {each.run: "up" if each.correct == "yes" else "down" for each in recent_grades(workspace, since)}
    exchanges = [each.model_copy(update={"thumb": thumbs.get(each.run, each.thumb)}) for each in exchanges]
    threads: dict[tuple[str, str], list[Exchange]] = defaultdict(list)
    for at, exchange in enumerate(exchanges):
        before = (thread := threads[exchange.conversation, exchange.user])[-MOST_TURNS:]
        thread.append(exchange)
        # Beside a report, a question may lean on what the page shows.
        if exchange.run not in role_of or exchange.about or not (origin := _origin(exchange)):
            continue
        role = role_of[exchange.run]
        later = (each for each in islice(exchanges, at + 1, None) if role_of.get(each.run, "") == role)
        better = None if origin == "up" else _rephrasing(exchange, later)
        origin = "rephrased" if better else origin
        alone = QuestionCase(question=exchange.question, today=date.fromisoformat(exchange.today), role=role)
        case = alone.model_copy(update={"after": [each.question for each in before]})
        if not all(pile.wants(name_of(each), origin) for each in (alone, case)):
            continue
        if before and _stands_alone(desk(role), alone, exchange.reply):
            case = alone
        if better or origin in ("up", "empty"):
            case = expecting(desk(role), case, (better or exchange).reply)
        yield draft_of(case, origin, exchange.run, better.question if better else exchange.reply.sentence)


def expecting(warehouse: Warehouse, case: QuestionCase, reply: Reply) -> QuestionCase:
    """The case that this reply passes. Where a reference gives its rows, the case will follow the data."""
    if reply.tier == "rejected":
        return case.model_copy(update={"refuse": True})
    if why := reply.why:
        with suppress(ValidationError, IndexError):
            asked = {"period": why.period, "baseline": why.baseline, "where": why.scope, "campaign": why.campaign}
            return case.model_copy(update={"why": Subject.model_validate({"metric": why.metrics[0], **asked})})
    case = case.model_copy(update={"says": [source.title for source in reply.sources[:1]]})
    if not reply.sql or reply.cut or len(reply.rows) > MOST_ROWS:
        return case
    with suppress(InputError, Refusal, ValidationError):
        if (lookup := reply.lookup) and reply.tier == "metric":
            asked = {**lookup.model_dump(include={"metrics", "by", "grain", "period"}), "where": lookup.scope}
            referring = case.model_copy(update={"query": Query.model_validate(asked)})
        else:
            referring = case.model_copy(update={"sql": reply.written})
        referring = pinned(warehouse, referring)
        if referring.has_reference and same_rows(reply.rows, referring.rows or [], warehouse.workspace.settings.zone):
            return referring
    return case.model_copy(update={"rows": reply.rows})


def _origin(exchange: Exchange) -> Origin | None:
    reply = exchange.reply
    if reply.tier == "diagnosis":
        return None
    if exchange.thumb or exchange.verified_by:
        return exchange.thumb or "up"
    if reply.tier == "rejected":  # A question back is a proper answer to an ambiguity.
        return None if reply.lack in ("choice", None) else "error" if reply.lack in ("service", "query") else "refused"
    return "empty" if reply.sql and all(cell is None for row in reply.rows for cell in row.values()) else None


def _rephrasing(exchange: Exchange, later: Iterable[Exchange]) -> Exchange | None:
    soon = takewhile(lambda each: each.at - exchange.at < REPHRASED_WITHIN, later)
    for each in islice((each for each in soon if each.user == exchange.user), MOST_TURNS):
        likeness = SequenceMatcher(None, exchange.question.casefold(), each.question.casefold()).ratio()
        answered = each.reply.why or (each.reply.rows and each.reply.rows != exchange.reply.rows)
        if answered and _origin(each) in (None, "up") and likeness >= LEAST_LIKENESS:
            return each
    return None


def _stands_alone(warehouse: Warehouse, case: QuestionCase, reply: Reply) -> bool:
    alone = reply_to(warehouse, case, by_dictionary)
    if reply.tier == "rejected":
        return alone.unknown == reply.unknown
    return reply.tier == "metric" and (alone.lookup, alone.why) == (reply.lookup, reply.why)


def _roles(workspace: Workspace) -> dict[str, str | None]:
    """By the rights that a run records. A run of a role that has changed since cannot be repeated."""
    caller = workspace.caller
    roles = {name: workspace.acting(name).caller.access for name in workspace.settings.roles}
    named = {role.model_dump_json(exclude_defaults=True): name for name, role in roles.items() if role}
    return (
        {**named, "{}": None} if caller.sees_all else {key: name for key, name in named.items() if name == caller.role}
    )


def _is_wanted(pile: Pile, brief: Brief, role: str | None) -> bool:
    """Most were drafted by an earlier evaluation, and their findings are slow to load."""
    names = (name_of(_subject(brief, metric, role)) for metric in brief.metrics)
    return not brief.filtered and any(pile.wants(name, "review") for name in names)


def _subject(brief: Brief, metric: str, role: str | None) -> RetrospectiveCase:
    windows, days = brief.windows, brief.windows.baseline_calendar
    baseline = f"{days[0]}..{days[-1]}" if windows.baseline == "given" else windows.baseline
    return RetrospectiveCase(
        metric=metric,
        period=windows.period,
        baseline=None if baseline == "weekdays" else baseline,
        where={} if brief.campaign else brief.scope,
        campaign=brief.campaign_name,
        role=role,
    )


def _reviewed(findings: Findings, role: str | None) -> Iterator[RetrospectiveCase]:
    """A cause that was corrected is known only in words, so the causes of its metric are left open."""
    if findings.checks_with("blocked"):
        return
    for metric, trend in (findings.trends or {}).items():
        decided = [(cause, findings.decision(metric, at)) for at, cause in enumerate(findings.causes_of(metric))]
        verdicts = [decision.verdict if decision else None for _, decision in decided]
        kept = [cause.segment for (cause, _), verdict in zip(decided, verdicts, strict=True) if verdict != "rejected"]
        found = {"verdict": trend.verdict, "causes": None if "corrected" in verdicts else kept}
        yield RetrospectiveCase.model_validate(dict(_subject(findings.brief, metric, role)) | found)

"""The form that asks for a retrospective, and the page that waits for it."""

import re
from functools import partial
from secrets import token_hex
from urllib.parse import urlsplit
from uuid import UUID

from fastapi import APIRouter, HTTPException, Response
from pydantic import ValidationError

from fupan.app.web.visit import Reviewer, Viewer, Visit
from fupan.ask.questions import Question
from fupan.ask.requests import describe
from fupan.brief import Request
from fupan.errors import (
    DiskError,
    FupanError,
    InputError,
    PrefectError,
    Refusal,
    ServiceError,
    StoreError,
    WarehouseError,
)
from fupan.investigation.cookbook import find_recipes
from fupan.semantic.restriction import restricted
from fupan.settings import Settings

router = APIRouter(prefix="/requests")

MOST_REMEMBERED = 200
_KINDS = (InputError, Refusal, ServiceError, DiskError, PrefectError, StoreError, WarehouseError)


@router.get("")
def form(visit: Reviewer) -> Response:
    return _form(visit)


@router.post("")
def start(visit: Reviewer) -> Response:
    caller = restricted(visit.workspace).caller  # This refuses someone with no data role.
    try:
        visit.spend("work")
        request = _request(visit).model_copy(update={"role": caller.role, "user": caller.name})
        # A double click sends the form twice. After Back, the same form may ask for something else.
        once = f"{visit['once'][:40]} {hash(request.model_dump_json())}"
        flow_run, read = visit.service.request_retrospective(request, once)
    except Question as question:
        return _form(visit, question=question)
    except FupanError as error:
        return visit.refusing(error, partial(_form, visit))

    visit.request.app.state.readings.append((flow_run, read))
    return visit.redirect(f"/requests/{flow_run}")


@router.get("/{flow_run}")
def progress(visit: Viewer, flow_run: UUID) -> Response:
    if (found := visit.service.progress(flow_run)) is None:
        raise HTTPException(404)
    if found["state"] == "completed" and found["report"]:
        return visit.redirect(f"/reports/{urlsplit(found['report']).path.rpartition('/')[2]}")
    understood, voice = None, visit.voice
    read, caller = dict(visit.request.app.state.readings.copy()).get(flow_run), visit.workspace.caller
    if read and (caller.sees_all or read.role == caller.role):  # A scope names values of the data.
        shown = read.model_copy(update={"language": None, "metrics": [voice.listed(voice.metrics(read.metrics))]})
        understood = voice.with_ranges(describe(shown, voice.settings)).splitlines()
    return visit.page(
        "progress",
        state=found["state"],
        ended=found["state"] in ("completed", "failed", "crashed", "cancelled"),
        message=_reason(visit, found["message"] or "") if found["state"] == "failed" else visit.say("request.stopped"),
        understood=understood,
    )


def _reason(visit: Visit, message: str) -> str:
    """Of the error, Prefect keeps only the name of its class and its text."""
    name, text = re.findall(r"(?s)^(?:Flow run encountered an exception: (?:(\w+): )?)?(.*)", message)[0]
    kind = next((each for each in _KINDS if each.__name__ == name), FupanError)
    return visit.explain(kind(text))


def _request(visit: Visit) -> Request:
    if visit["choice"]:
        try:
            return Request.model_validate_json(visit["choice"])
        except ValidationError:
            raise HTTPException(400) from None
    if words := visit["words"].strip():
        return Request.of(metrics=[words], language=visit["language"] or None)
    fields = {name: visit[name].strip() or None for name in ("baseline", "campaign", "recipe", "style", "language")}
    metrics, settings = _metrics(visit), restricted(visit.workspace).settings
    where = [_filter(line, settings) for line in visit["where"].splitlines() if line.strip()]
    period = "..".join(filter(None, [visit["first"], visit["last"]])) or None
    if not (fields["campaign"] or fields["recipe"] or (metrics and period)):
        raise InputError(visit.say("request.incomplete"))
    return Request.of(metrics=metrics, period=period, where=where, **fields)


def _filter(line: str, settings: Settings) -> str:
    """Reports show a dimension by its label, and a Chinese keyboard types full-width signs."""
    word, *rest = re.split("[=＝]", line, maxsplit=1)
    names = {label: name for name, label in settings.labels.items() if label not in settings.labels}
    values = [text if '"' in text else text.replace("，", ",") for text in rest]
    return "=".join([names.get(word.strip(), word), *values])


def _form(visit: Visit, status: int = 200, problem: str | None = None, question: Question | None = None) -> Response:
    workspace = restricted(visit.workspace)
    return visit.page(
        "request",
        status,
        problem=problem,
        settings=workspace.settings,
        question=question,
        once=token_hex(8),
        recipes=list(find_recipes(visit.workspace.root)),
        chosen=_metrics(visit),
        dimensions=_fields(workspace.settings),
    )


def _metrics(visit: Visit) -> list[str]:
    return list(dict.fromkeys(filter(None, (str(name).strip() for name in visit.form.getlist("metrics")))))


def _fields(settings: Settings) -> list[str]:
    """From the tables, since compiling thousands of metrics would take seconds."""
    names = dict.fromkeys(name for table in settings.tables.values() for name in (*table.dimensions, *table.attributes))
    return [f"{name} ({settings.labels[name]})" if name in settings.labels else name for name in names]

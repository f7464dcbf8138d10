"""The retrospectives that the calendar asks for: campaigns' checkpoints, and scheduled reports."""

import csv
from collections.abc import Collection, Iterator
from datetime import UTC, date, datetime, timedelta
from io import StringIO

from fupan.brief import Request
from fupan.claims import Frozen
from fupan.errors import InputError, suggest
from fupan.investigation.confirm import confirm
from fupan.investigation.cookbook import open_recipe
from fupan.investigation.windows import Plan
from fupan.periods import DAY, Period, parse_duration, relative_period
from fupan.semantic.dictionary import Dictionary
from fupan.settings import Settings
from fupan.settings.calendar import Campaign
from fupan.settings.fields import Value
from fupan.warehouse.door import open_warehouse
from fupan.workspace import Workspace
from fupan.yaml_values import Place

LONG_AGO = timedelta(days=30)
MOST_FROM_LONG_AGO = 3


class Appointment(Frozen):
    """A retrospective that is to happen once."""

    key: str
    request: Request
    notify: list[str]
    parameters: dict[str, str]
    """Those of the flow that keeps it."""
    deadline: datetime | None = None
    """When it stops waiting for data."""


def checkpoint_of(settings: Settings, name: str, checkpoint: str) -> Appointment:
    if (campaign := settings.campaigns.get(name)) is None:
        raise InputError(f'campaign "{name}" is not in fupan.yaml. {suggest(name, settings.campaigns)}')
    if checkpoint not in campaign.checkpoints:
        raise InputError(f'campaign {name} has no checkpoint "{checkpoint}". {suggest("", campaign.checkpoints)}')
    period = _period(campaign, checkpoint)
    return Appointment(
        key=f"campaign/{name}/{period}",
        request=Request(campaign=name, period=str(period)),
        notify=campaign.notify,
        parameters={"campaign": name, "checkpoint": checkpoint},
    )


def due_checkpoints(settings: Settings, today: date, kept: Collection[str]) -> Iterator[list[Appointment]]:
    """For each campaign, the checkpoints that the clock has passed and no later one has overtaken, latest first."""
    campaigns = {name: campaign for name, campaign in settings.campaigns.items() if campaign.checkpoints}
    # A workspace may list years of campaigns. Those are history, and not a backlog.
    old = [name for name, campaign in campaigns.items() if campaign.period.last + LONG_AGO < today]
    history = sorted(old, key=lambda name: campaigns[name].period.last)[:-MOST_FROM_LONG_AGO]
    for name, campaign in campaigns.items():
        by_end = {_period(campaign, checkpoint).last: checkpoint for checkpoint in campaign.checkpoints}
        due: list[Appointment] = []
        for last in sorted(by_end):
            appointment = checkpoint_of(settings, name, by_end[last])
            if appointment.key in kept:
                due.clear()
            elif last < today:
                due.insert(0, appointment)
        if due and name not in history:
            yield due


def report_at(settings: Settings, name: str, at: datetime) -> Appointment:
    if (report := settings.reports.get(name)) is None:
        raise InputError(f'report "{name}" is not in fupan.yaml. {suggest(name, settings.reports)}')
    local = (at.astimezone(settings.zone) if at.tzinfo else at.replace(tzinfo=settings.zone)).replace(microsecond=0)
    return Appointment(
        key=f"report/{name}/{local.astimezone(UTC).isoformat()}",
        request=Request(
            role=report.role,
            metrics=report.metrics,
            period=str(relative_period(report.period, local.date())),
            baseline=report.baseline if "baseline" in report.model_fields_set else None,
            recipe=report.recipe,
            where=[_filter(dimension, values) for dimension, values in report.where.items()],
        ),
        notify=report.notify,
        parameters={"report": name, "at": local.isoformat()},
        deadline=local.astimezone(UTC) + parse_duration(report.wait),
    )


def is_ready(workspace: Workspace, appointment: Appointment) -> bool:
    """Whether every table is loaded to the period's end, or the time to wait for that is over."""
    if appointment.deadline and appointment.deadline <= datetime.now(UTC):
        return True
    with open_warehouse(workspace) as warehouse:
        brief = confirm(warehouse, appointment.request)
    end = brief.windows.period.span[1]
    # A table that stopped months ago has no usual days to miss, and so would pass for loaded.
    return all(loading.through >= end and any(loading.rows.values()) for loading in brief.loadings.values())


def require_schedules(dictionary: Dictionary) -> None:
    """Check, without a query, every name that a run of `fupan serve` would stumble on."""
    workspace, settings = dictionary.workspace, dictionary.workspace.settings

    def require_metrics(place: Place, words: Collection[str], dimensions: Collection[str]) -> None:
        with dictionary.blaming(place, ".".join(map(str, place))):
            for measure in [dictionary.measure(dictionary.find(word)) for word in words]:
                for dimension in dimensions:
                    dictionary.require_dimension(measure, dimension)

    for name in settings.metrics:
        dictionary.measure(name)
    for name, campaign in settings.campaigns.items():
        require_metrics(("campaigns", name), campaign.metrics + campaign.guardrails, campaign.treated | campaign.scope)
    for name, monitor in settings.monitors.items():
        require_metrics(("monitors", name), [monitor.metric], [*monitor.by, *monitor.where])
    for name, report in settings.reports.items():
        require_metrics(("reports", name), report.metrics, report.where)
        if report.recipe:
            with dictionary.blaming(("reports", name, "recipe"), f"reports.{name}"):
                open_recipe(workspace.root, report.recipe)
        with dictionary.blaming(("reports", name, "baseline"), f"reports.{name}"):
            Plan.of(relative_period(report.period, date.today()), report.baseline)
    for section in ("campaigns", "reports", "monitors", "jobs", "chains"):
        for name, entry in getattr(settings, section).items():
            if unknown := next((channel for channel in entry.notify if channel not in settings.channels), None):
                message = f'{section}.{name} notifies "{unknown}", which is not in `channels`.'
                raise workspace.error((section, name, "notify"), f"{message} {suggest(unknown, settings.channels)}")


def _period(campaign: Campaign, checkpoint: str) -> Period:
    first, last = campaign.period.first, campaign.period.last
    return Period(first, last if checkpoint == "end" else min(last, first + parse_duration(checkpoint) - DAY))


def _filter(dimension: str, values: list[Value]) -> str:
    line = StringIO()
    texts = [str(value).lower() if isinstance(value, bool) else value for value in values]
    csv.writer(line, quoting=csv.QUOTE_ALL, lineterminator="").writerow(texts)
    return f"{dimension}={line.getvalue()}"

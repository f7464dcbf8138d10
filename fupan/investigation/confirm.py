"""Step 1: from a request to a brief. Whatever is wrong with the input shows here, before anything is written."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime
from importlib.metadata import version
from secrets import token_hex

from fupan.brief import Brief, Loading, Request, touching
from fupan.errors import InputError, suggest
from fupan.investigation.loading import local_now, survey
from fupan.investigation.occasions import find_occasions
from fupan.investigation.scope import parse_filters, resolve_segment
from fupan.investigation.soundness import campaign_measures, require_campaign, require_event, require_metric
from fupan.investigation.windows import Plan, settle_windows
from fupan.periods import Period, runs
from fupan.settings import Campaign
from fupan.warehouse.door import Warehouse

LONGEST_PERIOD = 732


def confirm(warehouse: Warehouse, request: Request) -> Brief:
    dictionary, settings = warehouse.dictionary, warehouse.workspace.settings
    campaign = _campaign(warehouse, request)
    words = request.metrics
    if request.campaign and not words:
        words = [measure.name for measure in campaign_measures(warehouse, request.campaign)]
    if not words:
        raise InputError(f"name a metric, or a campaign with --campaign. {suggest('', dictionary.metrics)}")
    measures = [dictionary.measure(name) for name in dict.fromkeys(map(dictionary.find, words))]
    plan = Plan.of(_period(request, campaign), request.baseline or "weekdays")
    warehouse.require_bounded([run.span for run in runs({*plan.period.days, *plan.context})])
    needed = [other for measure in measures for other in require_metric(warehouse, measure.name)]

    scope = resolve_segment(warehouse, measures, parse_filters(request.where))
    if campaign and request.campaign:
        campaign = require_campaign(warehouse, request.campaign, measures)
        scope = campaign.scope | scope
    for name in settings.events:
        require_event(warehouse, name)

    now = local_now(warehouse)
    tables = dict.fromkeys(table for measure in measures for table in measure.tables)
    loadings = {table: survey(warehouse, table, plan.period, plan.context, now) for table in tables}
    language = request.language or settings.language
    frozen = settings.model_copy(
        update={
            "language": language,
            "metrics": {name: settings.metrics[name] for name in needed},
            "campaigns": {request.campaign: campaign} if campaign else {},
        }
    )
    occasions = find_occasions(replace(warehouse.workspace, settings=frozen), {*plan.period.days, *plan.context})
    through = _loaded_through(list(loadings.values()), plan.period)
    windows = settle_windows(plan, through, _absent_days(list(loadings.values()), plan), occasions)
    return Brief(
        run=f"{now:%Y%m%d-%H%M%S}-{token_hex(2)}",
        created_at=now.replace(tzinfo=settings.zone),
        version=version("fupan"),
        metrics=[measure.name for measure in measures],
        scope=scope,
        windows=windows,
        campaign_name=request.campaign,
        occasions=tuple(touching(occasions, [*windows.days, *windows.baseline_days])),
        loadings=loadings,
        settings=frozen,
        root=warehouse.workspace.root,
    )


def _campaign(warehouse: Warehouse, request: Request) -> Campaign | None:
    campaigns = warehouse.workspace.settings.campaigns
    if request.campaign is not None and request.campaign not in campaigns:
        raise InputError(f'campaign "{request.campaign}" is not in fupan.yaml. {suggest(request.campaign, campaigns)}')
    return campaigns.get(request.campaign or "")


def _period(request: Request, campaign: Campaign | None) -> Period:
    if request.period is not None:
        period = Period.parse(request.period)
    elif campaign:
        period = campaign.period
    else:
        raise InputError("a retrospective needs a period. Add --period 2026-03-02..2026-03-08, with your own days.")
    if campaign and period.first not in campaign.period:
        raise InputError(f"period {period} does not start within the campaign ({campaign.period}). Leave --period out.")
    if len(period) > LONGEST_PERIOD:
        raise InputError(f"period {period} is longer than the limit of {LONGEST_PERIOD} days. Review it in pieces.")
    return period


def _loaded_through(loadings: Sequence[Loading], period: Period) -> datetime:
    """The period ends where its slowest table does. A table with nothing of it blocks its metrics instead."""
    start, end = period.span
    return min((loading.through for loading in loadings if loading.through > start), default=end)


def _absent_days(loadings: Sequence[Loading], plan: Plan) -> set[date]:
    first = min((loading.first_day for loading in loadings if loading.first_day), default=date.max)
    gaps = {
        day
        for loading in loadings
        if loading.through > plan.period.span[0]
        for day in loading.busy_days
        if not loading.rows[day] or (loading.first_day and day < loading.first_day)
    }
    return {day for day in plan.context if day < first or day in gaps}

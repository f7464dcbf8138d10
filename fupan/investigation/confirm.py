"""Step 1: from a request to a brief. Whatever is wrong with the input shows here, before anything is written."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime
from importlib.metadata import version
from itertools import product

from fupan.brief import Brief, Loading, Occasion, Request, Understood, Windows, touching
from fupan.errors import InputError, suggest
from fupan.investigation.cookbook import open_recipe
from fupan.investigation.loading import find_extent, local_now, survey
from fupan.investigation.occasions import find_occasions
from fupan.investigation.recipes import fill_in, seasoned
from fupan.investigation.scope import parse_filters, resolve_segment
from fupan.investigation.signals import find_signals
from fupan.investigation.soundness import campaign_measures, require_campaign, require_event, require_metric
from fupan.investigation.steps import loaded_in_steps, plan_steps, settle_steps
from fupan.investigation.windows import Plan, settle_windows
from fupan.periods import DAY, Period, relative_period, runs
from fupan.segments import may_overlap
from fupan.semantic.dictionary import Measure
from fupan.settings.calendar import Campaign
from fupan.settings.fields import Segment
from fupan.store.runs import new_run
from fupan.warehouse.door import Warehouse
from fupan.warehouse.probes import require_dimension

LONGEST_PERIOD, MOST_METRICS = 732, 50


def confirm(warehouse: Warehouse, request: Request) -> Brief:
    dictionary, settings = warehouse.dictionary, warehouse.workspace.settings
    recipe = open_recipe(warehouse.workspace.root, request.recipe) if request.recipe else None
    request = fill_in(warehouse, recipe, request) if recipe else request
    read = request if isinstance(request, Understood) else Understood()
    campaign = _campaign(warehouse, request)
    words = request.metrics
    if request.campaign and not words:
        words = [measure.name for measure in campaign_measures(warehouse, request.campaign)]
    if not words:
        raise InputError(f"name a metric, or a campaign with --campaign. {suggest('', dictionary.metrics)}")
    if (count := len(set(words))) > MOST_METRICS:
        raise InputError(f"{count} metrics are more than one retrospective's limit of {MOST_METRICS}. Run several.")
    measures = [dictionary.measure(name) for name in dict.fromkeys(map(dictionary.find, words))]
    plan = Plan.of(_period(warehouse, measures[0], request, campaign), request.baseline or "weekdays")
    plan = replace(plan, treated_since=campaign.period.first) if campaign else plan
    warehouse.require_bounded([run.span for run in runs({*plan.period.days, *plan.context})])
    needed = [other for measure in measures for other in require_metric(warehouse, measure.name)]

    scope = resolve_segment(warehouse, measures, parse_filters(request.where)) | read.scope
    for measure, name in product(measures, read.scope):
        require_dimension(warehouse, measure, name)
    if campaign and request.campaign:
        campaign = require_campaign(warehouse, request.campaign, measures)
        scope = _within_campaign(scope, campaign)
    for name in settings.events:
        require_event(warehouse, name)

    if recipe:
        settings = seasoned(warehouse, recipe, measures)
    evidence = [other for measure in measures for other in settings.metrics[measure.name].evidence]
    signals = find_signals(warehouse, measures, evidence) if settings.model else []
    needed += [other for name in (*evidence, *signals) for other in dictionary.related(name)]

    now = local_now(warehouse)
    tables = dict.fromkeys(table for measure in measures for table in measure.tables)
    loadings = {table: _survey(warehouse, table, plan, now) for table in tables}
    plans = plan_steps(warehouse, plan, measures, loadings)
    loadings |= {table: _survey(warehouse, table, own, now) for table, own in plans.items() if own != plan}
    language = request.language or settings.language
    frozen = settings.model_copy(
        update={
            "language": language,
            "metrics": {name: settings.metrics[name] for name in needed},
            "campaigns": {request.campaign: campaign} if campaign else {},
        }
    )
    days = set(plan.period.days).union(*(own.context for own in plans.values()))
    occasions = find_occasions(replace(warehouse.workspace, settings=frozen), days)
    occasions = [occasion for occasion in occasions if may_overlap(occasion.scope, scope)]
    if request.campaign and plan.treated:
        occasions.append(Occasion(kind="event", name=request.campaign, period=plan.treated))
    windows = {
        each.name: _windows(plans[each.tables[0]], [loadings[table] for table in each.tables], occasions)
        for each in measures
    }
    first = windows[measures[0].name]
    return Brief(
        run=new_run(now),
        created_at=now.replace(tzinfo=settings.zone),
        version=version("fupan"),
        metrics=[measure.name for measure in measures],
        scope=scope,
        windows=first,
        other_windows={name: own for name, own in windows.items() if own != first},
        filtered=campaign is not None and scope != campaign.scope,
        campaign_name=request.campaign,
        occasions=tuple(
            touching(
                occasions, {day for own in windows.values() for day in own.calendar([*own.days, *own.baseline_days])}
            )
        ),
        loadings=loadings,
        signals=signals,
        words=read.words,
        read_by=read.read_by,
        constraints=read.constraints,
        recipe=request.recipe,
        style=request.style or "full",
        caller=warehouse.workspace.caller,
        settings=frozen,
        root=warehouse.workspace.root,
    )


def _campaign(warehouse: Warehouse, request: Request) -> Campaign | None:
    campaigns = warehouse.workspace.settings.campaigns
    if request.campaign is not None and request.campaign not in campaigns:
        raise InputError(f'campaign "{request.campaign}" is not in fupan.yaml. {suggest(request.campaign, campaigns)}')
    return campaigns.get(request.campaign or "")


def _period(warehouse: Warehouse, measure: Measure, request: Request, campaign: Campaign | None) -> Period:
    if request.period is not None:
        period = Period.parse(request.period)
    elif campaign:
        period = campaign.period
    else:
        raise InputError(f"a retrospective needs a period. Add one, such as --period {_last_week(warehouse, measure)}.")
    if campaign and period.first not in campaign.period:
        raise InputError(f"the campaign ran {campaign.period}. Start the period on one of those days.")
    if len(period) > LONGEST_PERIOD:
        raise InputError(f"period {period} is longer than the limit of {LONGEST_PERIOD} days. Review it in pieces.")
    return period


def _last_week(warehouse: Warehouse, measure: Measure) -> Period:
    """The last whole week that has passed, in the data and on the clock."""
    now, table = local_now(warehouse), measure.tables[0]
    last = find_extent(warehouse, table, now).last if warehouse.dictionary.tables[table].time else None
    return relative_period("last week", min((last or now) + DAY, now).date())


def _within_campaign(filters: Segment, campaign: Campaign) -> Segment:
    for setting, segment in (("scope", campaign.scope), ("treated", campaign.treated)):
        if not may_overlap(filters, segment):
            raise InputError(f"--where leaves nothing of the campaign's `{setting}`. Widen it, or leave it out.")
    both = {name: [v for v in values if v in campaign.scope.get(name, values)] for name, values in filters.items()}
    return campaign.scope | both


def _survey(warehouse: Warehouse, table: str, plan: Plan, now: datetime) -> Loading:
    loading = survey(warehouse, table, plan.period, plan.context, now)
    return loading if plan.step == "day" else loaded_in_steps(loading, plan, now)


def _windows(plan: Plan, loadings: Sequence[Loading], occasions: Sequence[Occasion]) -> Windows:
    """A metric's period ends where its slowest table does. A table that has nothing of it blocks the metric instead."""
    start, end = plan.period.span
    through = min((loading.through for loading in loadings if loading.through > start), default=end)
    if plan.step != "day":
        return settle_steps(plan, through, loadings, occasions)
    return settle_windows(plan, through, _absent_days(loadings, plan), occasions)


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

"""What happens when: campaigns, events and schedules."""

import re
from datetime import date, datetime
from typing import Annotated, Self

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from fupan.errors import InputError
from fupan.periods import relative_period
from fupan.settings.fields import Block, Days, Duration, Names, Text, Values, listed


def _checked_cron(text: str) -> str:
    remedy = 'Write minute, hour, day, month and weekday, such as "17 9 * * mon".'
    if len(text.split()) != 5:
        raise InputError(f'"{text}" is not a cron schedule. {remedy}')
    try:
        CronSim(text, datetime.now())
    except CronSimError as error:
        raise InputError(f'"{text}" has a {str(error).lower()}. {remedy}') from None
    return text


def _checked_checkpoint(text: str) -> str:
    if not re.fullmatch(r"end|[1-9]\d{0,2}[dw]", text):
        raise InputError(f'"{text}" is not a checkpoint. Write `end`, or days or weeks from the start, such as 3d.')
    return text


def _checked_period(text: str) -> str:
    relative_period(text, date.today())
    return text


Cron = Annotated[str, AfterValidator(_checked_cron)]
Checkpoints = Annotated[list[Annotated[str, AfterValidator(_checked_checkpoint)]], BeforeValidator(listed)]


class Campaign(Block):
    period: Days = Field(description="When it ran.")
    metrics: Names = Field(min_length=1, description="What it was meant to move.")
    treated: dict[str, Values] = Field({}, description="Where it ran. Everywhere else is a control.")
    scope: dict[str, Values] = Field({}, description="Limits treated and controls alike.")
    guardrails: Names = Field([], description="Metrics that must not get worse.")
    goal: str = Field("", description="What it was for.")
    cost: float | None = Field(None, ge=0, description="Gives the cost per extra unit.")
    checkpoints: Checkpoints = Field(
        ["3d", "end"],
        description="When `fupan serve` reviews it: `end`, or days or weeks from its start. `[]` for never.",
    )
    notify: Names = Field([], description="The channels that hear of each checkpoint.")


class Event(Block):
    period: Days = Field(description="When it happened. These days are kept out of the default baseline.")
    scope: dict[str, Values] = Field({}, description="Where it happened. By default, everywhere.")


class ScheduledReport(Block):
    metrics: Names = Field([], description="What it reviews. By default, the recipe's metrics.")
    recipe: str | None = Field(None, description="Gives it metrics, drill order, evidence, a baseline and a style.")
    cron: Cron = Field("17 9 * * mon", description="When it runs, in local time.")
    period: Annotated[Text, AfterValidator(_checked_period)] = Field(
        "last week",
        description="Seen from the scheduled day: `yesterday`, `last week` (Monday to Sunday), `last month`, "
        "`month to date` or `last N days`.",
    )
    baseline: Text = Field("weekdays", description="`weekdays`, `previous`, `last-year`, or a period.")
    where: dict[str, Values] = Field({}, description="Review only these rows: `{city: [杭州, 苏州]}`.")
    role: str | None = Field(
        None, description="Compute it under this data role, so that those who have it can read it."
    )
    wait: Duration = Field(
        "6h", description="How long it waits for late data. Then it reviews what is in, and says so."
    )
    notify: Names = Field([], description="The channels that get its summary and link.")

    @model_validator(mode="after")
    def _has_subject(self) -> Self:
        if not self.metrics and not self.recipe:
            raise InputError("it has nothing to review. Add `metrics` or `recipe`.")
        return self


class Serve(Block):
    inspection: Cron = Field("7 * * * *", description="When inspections run, as cron in local time.")
    digest: Cron = Field("13 9 * * *", description="When the digest is sent, as cron in local time.")

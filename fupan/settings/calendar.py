"""What happens when: campaigns, events and schedules."""

from pydantic import Field

from fupan.settings.fields import Block, Days, Names, Values


class Campaign(Block):
    period: Days = Field(description="When it ran.")
    metrics: Names = Field(min_length=1, description="What it was meant to move.")
    treated: dict[str, Values] = Field({}, description="Where it ran. Everywhere else is a control.")
    scope: dict[str, Values] = Field({}, description="Limits treated and controls alike.")
    guardrails: Names = Field([], description="Metrics that must not get worse.")
    goal: str = Field("", description="What it was for.")
    cost: float | None = Field(None, ge=0, description="Gives the cost per extra unit.")
    checkpoints: Names = Field(["3d", "end"], description="When `fupan serve` reviews it.")
    notify: Names = Field([], description="The channels that hear of each checkpoint.")


class Event(Block):
    period: Days = Field(description="When it happened. These days are kept out of the default baseline.")
    scope: dict[str, Values] = Field({}, description="Where it happened. By default, everywhere.")


class ScheduledReport(Block):
    metrics: Names = Field(min_length=1, description="What it reviews.")


class Serve(Block):
    inspection: str = Field("7 * * * *", description="When inspections run, as cron in local time.")

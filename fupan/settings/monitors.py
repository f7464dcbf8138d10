"""What inspections watch."""

from typing import Literal, Self

from pydantic import Field, model_validator

from fupan.errors import InputError
from fupan.settings.fields import Block, Names, Values


class Monitor(Block):
    metric: str = Field(description="A name or synonym from the dictionary.")
    by: Names = Field([], description="Also watch each value of these dimensions, and each combination of them all.")
    where: dict[str, Values] = Field({}, description="Watch only these rows: `{city: [杭州, 苏州]}`.")
    grain: Literal["hour", "day"] | None = Field(
        None, description="`hour` or `day`. By default, hours if the rows have a time of day."
    )
    direction: Literal["up", "down", "both"] | None = Field(
        None, description="`up`, `down` or `both`. By default, the opposite of the metric's `better`, or else both."
    )
    above: float | None = Field(
        None, description="A fixed rule, in place of the learned baseline. A rate is a fraction."
    )
    below: float | None = Field(None, description="The same, for the other side.")
    min_volume: float = Field(
        0, ge=0, description="Skip a bucket with a smaller denominator, or with fewer rows both now and usually."
    )
    urgency: Literal["now", "digest"] | None = Field(None, description="`now` or `digest`, in place of triage.")
    notify: Names = Field([], description="The channels that hear of its incidents.")

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if self.fixed and self.direction:
            raise InputError("`above` and `below` give the direction. Remove `direction`.")
        if self.above is not None and self.below is not None and self.above < self.below:
            raise InputError("every value is above the one limit or below the other. Swap `above` and `below`.")
        return self

    @property
    def fixed(self) -> bool:
        return self.above is not None or self.below is not None


class Chain(Block):
    steps: Names = Field(
        min_length=1,
        description="Jobs, tables and metrics, upstream first. Write `job:NAME`, `table:NAME` or `metric:NAME` where "
        "two share a name.",
    )
    notify: Names = Field([], description="The channels that hear of its faults, and get its health in the digest.")

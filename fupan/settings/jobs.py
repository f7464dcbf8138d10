"""Prefect flows that inspections watch."""

from typing import Any

from pydantic import Field, model_validator

from fupan.settings.fields import Block, Duration, Names


class Job(Block):
    deployment: Names = Field(
        [],
        description="`flow/deployment` or a deployment's name; `*` and `?` match many. With no `deployment`, `flow` or "
        "`tags`, the entry's own name is looked up as either.",
    )
    flow: Names = Field([], description="Flows, by name or pattern: each of their deployments, and their direct runs.")
    tags: Names = Field([], description="Only the jobs that have all of these tags.")
    late_after: Duration = Field("15m", description="How long a scheduled run may wait to start.")
    stuck_after: Duration | None = Field(None, description="How long a run may go on. By default, from its history.")
    slow_after: Duration | None = Field(None, description="How long a finished run may have taken. Likewise.")
    slow_factor: float = Field(2, gt=1, description="How many times its usual length makes a run slow.")
    notify: Names = Field([], description="The channels that hear of its faults.")

    @model_validator(mode="before")
    @classmethod
    def _may_be_empty(cls, entry: Any) -> Any:
        return {} if entry is None else entry

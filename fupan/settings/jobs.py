"""Prefect flows that inspections watch."""

from pydantic import Field

from fupan.settings.fields import Block, Names


class Job(Block):
    notify: Names = Field([], description="The channels that hear of its faults.")

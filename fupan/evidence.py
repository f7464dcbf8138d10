"""What the specialists of a diagnosis are asked, and what they find."""

from datetime import datetime
from typing import Literal

from fupan.claims import Frozen


class Clue(Frozen):
    """Something to look at. A specialist says which kinds it takes."""

    kind: str
    """Such as `metric`, `table`, `job`, `flow_run`, `spark_application`, `flink_job` or `connection`."""
    name: str


class Assignment(Frozen):
    specialist: str
    question: str
    start: datetime
    end: datetime
    clues: list[Clue]


class Evidence(Frozen):
    specialist: str
    operation: str
    subject: Clue
    state: Literal["fault", "healthy", "unknown", "fact"]
    """`unknown` is a check that could not be made, which a person must make."""
    kind: str
    """What is wrong or was ruled out, such as `late`, `failed` or `locked`."""
    statement: str
    at: datetime | None = None
    """When it happened, for the timeline."""
    upstream: list[Clue] = []
    """Where its cause may lie."""
    next_step: str | None = None
    result: str | None = None
    """The handle of the stored output that shows it."""

"""How much one diagnosis may do."""

from pydantic import Field

from fupan.settings.fields import Block


class Diagnosing(Block):
    calls: int = Field(200, ge=1, description="The most tool calls: standard checks, and whatever a model chooses.")
    seconds: float = Field(600, gt=0, description="After so long no call is begun, and the findings so far stand.")
    query_seconds: float = Field(60, gt=0, description="The longest that one query may wait, as it does on a lock.")
    steps: int = Field(6, ge=0, description="The most tool calls that a model chooses in one task. 0 leaves it none.")

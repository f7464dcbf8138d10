"""The services that specialists read."""

from typing import Any

from pydantic import Field, model_validator

from fupan.settings.fields import Block, Names


class Service(Block):
    url: str = Field(
        repr=False,
        description="Such as `http://user:${PASSWORD}@flink:8081`. `flink: URL` is short for this.",
    )
    kind: str | None = Field(
        None, description="`prefect`, `spark`, `flink`, or a specialist's own `service`. By default, the entry's name."
    )
    headers: dict[str, str] = Field(
        {}, repr=False, description='Sent with every request: `{Authorization: "Bearer ${TOKEN}"}`.'
    )
    feeds: dict[str, Names] = Field(
        {}, description="`{table or job: name}`: the Flink job, Spark application or the like that it depends on."
    )
    seconds: float = Field(20, gt=0, description="The longest that one operation may take, with all its pages.")

    @model_validator(mode="before")
    @classmethod
    def _from_url(cls, value: Any) -> Any:
        return {"url": value} if isinstance(value, str) else value

"""The model that judges and words, if there is one."""

from pydantic import Field

from fupan.settings.fields import Block


class Model(Block):
    base_url: str = Field(description="Any endpoint that speaks OpenAI's chat completions. There is no default.")
    name: str = Field(description="The model.")
    api_key: str | None = Field(None, description="Write it as `${NAME}`.")


class Tracing(Block):
    endpoint: str = Field(description="Where to export OpenTelemetry spans.")

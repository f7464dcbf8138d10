"""The model that judges and words, if there is one, and where traces go."""

from typing import Any, Literal

from pydantic import Field

from fupan.settings.fields import Block

PROMPT_TOKENS = 4000

Output = Literal["schema", "json", "text"]
"""How a provider is held to the reply's shape, from the firmest to the loosest."""


class Budget(Block):
    calls: int = Field(24, ge=0, description="The most requests in one run, retries included.")
    tokens: int = Field(100_000, ge=0, description="The most tokens in one run, sent and received.")
    seconds: float = Field(600, gt=0, description="The longest that one run waits for the model, in all.")


class Model(Block):
    base_url: str = Field(description="Any endpoint that speaks OpenAI's chat completions. There is no default.")
    name: str = Field(description="The model.")
    api_key: str | None = Field(None, repr=False, description="Write it as `${NAME}`.")
    headers: dict[str, str] = Field({}, repr=False, description="More headers, for a gateway. Values take `${NAME}`.")
    output: Literal["auto", "schema", "json", "text"] = Field(
        "auto", description="A JSON schema, JSON mode, or neither. `auto` takes the first that the provider does."
    )
    seconds: float = Field(90, gt=0, description="The longest that one reply may take. Past it, rules finish the run.")
    attempts: int = Field(3, ge=1, le=10, description="How often one judgement is asked for, before rules answer.")
    prompt_tokens: int = Field(PROMPT_TOKENS, ge=1000, description="The largest prompt.")
    reply_tokens: int = Field(2000, ge=16, description="The largest reply. A model's reasoning counts towards it.")
    parameters: dict[str, Any] = Field({}, description="More fields for each request: `{reasoning_effort: low}`.")
    budget: Budget = Field(default_factory=Budget, description="When it is spent, rules finish the run.")


class Tracing(Block):
    endpoint: str | None = Field(None, description="An OTLP/HTTP collector. `/v1/traces` is added if it is missing.")
    headers: dict[str, str] = Field({}, repr=False, description="For the collector. Values take `${NAME}`.")
    content: bool = Field(True, description="Whether prompts and replies are exported too. They hold figures.")

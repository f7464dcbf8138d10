"""Warehouses."""

from typing import Any

from pydantic import Field, model_validator

from fupan.settings.fields import Block


class Connection(Block):
    url: str = Field(
        repr=False,
        description="Such as `postgresql://reader@host/dwh`. Write it as `${NAME}`. `dwh: URL` is short for this.",
    )

    @model_validator(mode="before")
    @classmethod
    def _from_url(cls, value: Any) -> Any:
        return {"url": value} if isinstance(value, str) else value

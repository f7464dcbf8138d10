"""Warehouses."""

from pydantic import Field

from fupan.settings.fields import Block


class Connection(Block):
    url: str = Field(description="Such as `postgresql://reader@host/dwh`. Write it as `${NAME}`.")

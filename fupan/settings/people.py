"""Who owns what."""

from pydantic import Field

from fupan.settings.fields import Block, Names


class Owner(Block):
    notify: Names = Field([], description="The channels that reach them.")

"""Who owns what."""

from pydantic import Field

from fupan.settings.fields import Block, Names, Values


class Owner(Block):
    segment: dict[str, Values] = Field({}, description="They take the actions that lie within it: `{region: 华东}`.")
    metrics: Names = Field([], description="They take the actions on these metrics; with `segment`, only there.")
    members: Names = Field([], description="The people who may sign for them, where the owner is a team.")
    notify: Names = Field([], description="The channels that reach them.")

"""Where messages go."""

from pydantic import Field

from fupan.settings.fields import Block, Language


class Channel(Block):
    kind: str = Field(description="The service.")
    url: str = Field(description="Its address. Write it as `${NAME}`.")
    secret: str | None = Field(None, description="What messages are signed with.")
    language: Language | None = Field(None, description="The language of its messages, if not the workspace's.")

"""Where messages go."""

from typing import Annotated, Any, Literal, get_args

from pydantic import BeforeValidator, Field

from fupan.errors import InputError, suggest
from fupan.settings.fields import Block, Language

Kind = Literal["feishu", "lark", "dingtalk", "wecom", "slack", "webhook", "email", "apprise"]


def _known_kind(name: Any) -> Any:
    if name not in get_args(Kind):
        remedy = suggest(str(name), get_args(Kind))
        raise InputError(f"this is not a kind of channel. {remedy} For another service, use `apprise`.")
    return name


class Channel(Block):
    kind: Annotated[Kind, BeforeValidator(_known_kind)] = Field(
        description="`feishu`, `lark`, `dingtalk`, `wecom`, `slack`, `webhook`, `email` or `apprise`."
    )
    url: str = Field(repr=False, description="The webhook, or an apprise URL. It is a secret: write it as `${NAME}`.")
    secret: str | None = Field(
        None, repr=False, description="What Feishu, Lark, DingTalk and `webhook` messages are signed with."
    )
    role: str | None = Field(None, description="Its data role. Once there are `roles`, one without hears of no data.")
    language: Language | None = Field(None, description="The language of its messages, if not the workspace's.")

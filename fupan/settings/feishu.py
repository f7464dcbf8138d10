"""The Feishu app that answers questions."""

from pydantic import Field

from fupan.settings.fields import Block


class Sender(Block):
    name: str = Field(description="Who is logged as asking.")
    role: str | None = Field(None, description="Their data role. Once there are `roles`, one without is refused.")


class Group(Block):
    role: str = Field(description="The data role that everyone in the group may have.")


class FeishuApp(Block):
    app_id: str = Field(description="Such as `cli_a1b2`.")
    app_secret: str = Field(repr=False, description="Write it as `${NAME}`.")
    encrypt_key: str = Field(repr=False, description="Events are signed and encrypted with it. Write it as `${NAME}`.")
    verification_token: str = Field(repr=False, description="Write it as `${NAME}`.")
    base_url: str = Field("https://open.feishu.cn", description="For Lark, `https://open.larksuite.com`.")
    senders: dict[str, Sender] = Field({}, description="By `open_id`. Anyone else is refused, and told their id.")
    groups: dict[str, Group] = Field(
        {}, description="By `chat_id`. Once there are `roles`, a question in any other group is answered in private."
    )
    history_minutes: int = Field(
        30, ge=0, le=1440, description="How far back a group's messages give a question its subject. 0 reads none."
    )

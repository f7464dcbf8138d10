"""One attempt to send: where to, how it can fail, and keeping the address out of what is said about it."""

import re
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import unquote

from fupan.settings.channels import Kind
from fupan.wording import printable

LONGEST_REASON = 200

Trouble = Literal["unreachable", "silent", "busy", "throttled", "refused", "content", "partly"]
"""`silent`: it may have arrived. `refused`: the channel or the message is wrong. `content`: the message is.
`partly`: it has arrived, but not for every recipient."""


class Failure(Exception):
    def __init__(self, trouble: Trouble, reason: str, pause: float | None = None) -> None:
        super().__init__(reason)
        self.trouble, self.pause = trouble, pause


@dataclass(frozen=True)
class Address:
    kind: Kind
    url: str = field(repr=False)
    secret: str = field(repr=False)

    @property
    def route(self) -> Literal["direct", "mail", "others"]:
        """The module that sends to it."""
        if self.kind == "email" and self.url.lower().startswith("mailto"):
            return "mail"
        # apprise posts to Slack's own host alone, and does not pass on its Retry-After.
        by_apprise = self.kind in ("email", "apprise") or (self.kind == "slack" and self.url.startswith("slack://"))
        return "others" if by_apprise else "direct"

    def quote(self, said: object) -> str:
        """What a service or a library said, without any part of the address."""
        scheme, _, rest = self.url.partition("://")
        pieces = {piece for piece in re.findall(r"[^/?&=:@#]+(?![^/?&=:@#]*=)", rest) if len(piece) > 4}
        passwords = re.findall(r"^[^/:]*:([^/]+)@", rest)
        parts = {self.url, self.secret, *pieces, *passwords} - {"", scheme}
        text = str(said)
        for part in sorted(parts | set(map(unquote, parts)), key=len, reverse=True):
            text = text.replace(part, "…")
        return printable(re.sub(r"\w+://\S+", "…", text[:2000]))[:LONGEST_REASON].strip().rstrip(".")

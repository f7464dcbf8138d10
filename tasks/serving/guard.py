"""Keeping other sites' pages out. A browser lets any of them send requests to a loopback address."""

from dataclasses import dataclass
from ipaddress import ip_address

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Pages load nothing from elsewhere, and nobody else may frame them.
POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'self'"


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


@dataclass
class Guard:
    app: ASGIApp
    has_password: bool

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(
                    {"Content-Security-Policy": POLICY, "X-Content-Type-Options": "nosniff"}
                )
            await send(message)

        if scope["type"] == "lifespan" or not (refusal := self._refusal(Headers(scope=scope))):
            await self.app(scope, receive, with_policy)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await PlainTextResponse(refusal, 403)(scope, receive, send)

    def _refusal(self, headers: Headers) -> str | None:
        host = headers.get("host", "")
        name, _, port = host.rpartition(":")
        # Another site can point its own name at 127.0.0.1. It cannot know the password.
        if not (self.has_password or is_loopback(name if port.isdigit() else host)):
            return "Without a password, fupan answers only as localhost. Set PREFECT_API_AUTH_STRING=USER:PASSWORD."
        if "origin" in headers and headers["origin"].partition("://")[2] != host:
            return "fupan takes no request from another site's page. A proxy must pass the Host header on."
        return None

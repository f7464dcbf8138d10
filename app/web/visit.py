"""One request: who makes it, whether they may, and how they are answered.

Every route of a page takes one of the types at the end of this file, which is all that admits a request.
"""

import re
from base64 import b64encode
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, cached_property, partial
from hashlib import sha256
from secrets import compare_digest, token_urlsafe
from typing import Annotated, Any, Literal, cast, get_args
from urllib.parse import quote, urlencode, urlsplit

from fastapi import Depends, HTTPException, Path, Query, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.datastructures import FormData

from fupan.app.web.assets import link_to
from fupan.errors import Busy, FupanError, Refusal
from fupan.replies import LONGEST_QUESTION
from fupan.review.accounts import SESSION, WINDOW_MINUTES, Declined, session_of
from fupan.review.desk import find_run
from fupan.settings.fields import Language
from fupan.store.users import Role, Session, User
from fupan.tasks.serving.service import Service
from fupan.voice import Voice
from fupan.wording import explained, phrases

PAGE = 20
MOST_FIELDS = 5000
_STATUS = {1: 422, 2: 400, 3: 503}
"""By an error's exit status."""


@dataclass
class Visit:
    request: Request
    form: FormData = field(default_factory=FormData)
    session: Session | None = None

    def __post_init__(self) -> None:
        self.service: Service = self.request.app.state.service
        # Read once, so that a change of settings falls between two requests.
        self.workspace = self.service.workspace
        self.public = urlsplit(self.workspace.settings.public_url or "")
        # A proxy may serve the site under a path, which it takes off.
        self.root = self.public.path.rstrip("/") if self.public.netloc == self.request.headers.get("host") else ""

    def __getitem__(self, name: str) -> str:
        return str(self.form.get(name, ""))

    @property
    def user(self) -> User:
        assert self.session
        return self.session.user

    @property
    def wants_page(self) -> bool:
        return "text/html" in self.request.headers.get("accept", "")

    @property
    def here(self) -> str:
        query = urlencode([pair for pair in self.request.query_params.multi_items() if pair[0] != "done"])
        return quote(self.request.scope["path"]) + (f"?{query}" if query else "")

    @cached_property
    def csrf(self) -> str:
        """Before there is a session, a cookie holds the token."""
        return self.session.csrf if self.session else self.cookie("form") or token_urlsafe(32)

    @property
    def address(self) -> str:
        return self.request.client.host if self.request.client else ""

    @cached_property
    def language(self) -> Language:
        chosen = self.cookie("language")
        return cast(Language, chosen) if chosen in get_args(Language) else self.workspace.settings.language

    @cached_property
    def voice(self) -> Voice:
        settings = self.workspace.settings
        return Voice(settings.speaking(self.language), datetime.now(settings.zone).year)

    @property
    def limits(self) -> str:
        """What a data role keeps from the reader, who would otherwise take a part for the whole."""
        caller = self.workspace.caller
        if not caller.access:
            return self.say("access.none_admin" if self.user.may("admin") else "access.none", name=caller.name)
        if caller.access.rows:
            return self.say("access.rows", role=caller.role, scope=self.voice.segment(caller.access.rows))
        return "" if caller.sees_all else self.say("access.part", role=caller.role)

    def say(self, key: str, **values: object) -> str:
        return self.voice.say(f"web_{key}", **values)

    def step(self, name: str) -> str | None:
        """Only some steps have words."""
        said: str | None = phrases(self.language).get(f"web_step.{name.partition(':')[0]}")
        return said

    def explain(self, error: FupanError) -> str:
        if type(error) is Refusal and not self.workspace.caller.access:
            return self.limits
        return error.worded(self.language) if isinstance(error, Declined) else explained(error, self.language)

    def refusing(self, error: FupanError, page: Callable[[int, str], Response]) -> Response:
        """The page is given the error's status and its words."""
        seconds = error.seconds if isinstance(error, Busy) else None
        if isinstance(error, Declined) and error.reason == "too_many":
            seconds = 60 * WINDOW_MINUTES
        response = page(429 if seconds else _STATUS[error.exit_status], self.explain(error))
        if seconds:
            response.headers["Retry-After"] = str(seconds)
        return response

    def spend(self, kind: Literal["request", "work"]) -> None:
        """A whole office, or everyone behind a proxy, may have one address. So users and programs are counted apart.

        A wrong password counts with the right one, or else guessing it would have no limit.
        """
        visitor = "program" if "authorization" in self.request.headers else "stranger"
        who = f"user {self.user.name}" if self.session and self.user.name else f"{visitor} {self.address}"
        self.request.app.state.rates[kind].spend(who, self.language)

    def cookie(self, kind: str) -> str:
        return self.request.cookies.get(self._cookie_name(kind), "")

    def keep(self, response: Response, kind: str, value: str, seconds: float = SESSION.total_seconds()) -> Response:
        # Strict would have every link from a chat message ask for the password again.
        secure = self.public.scheme == "https"
        response.set_cookie(self._cookie_name(kind), value, int(seconds), secure=secure, httponly=True, samesite="lax")
        return response

    def page(self, template: str, status: int = 200, problem: str | None = None, **values: Any) -> Response:
        zone = self.workspace.settings.zone
        shared = {
            "visit": self,
            "user": self.session and self.session.user,
            "voice": self.voice,
            "t": self.say,
            "asset": link_to,
            "longest_question": LONGEST_QUESTION,
            "find_run": partial(find_run, self.workspace),
            "here": self.here,
            "problem": problem,
            "done": phrases(self.language).get(f"web_done.{self.request.query_params.get('done')}"),
            "when": lambda moment: f"{moment.astimezone(zone):%Y-%m-%d %H:%M}",
        }
        response = HTMLResponse(_templates().get_template(f"{template}.jinja").render(shared | values), status)
        return response if self.session else self.keep(response, "form", self.csrf)

    def redirect(self, path: str, done: str | None = None) -> Response:
        """Only ever to this site. Browsers read a backslash as a slash, and skip tabs and line breaks."""
        if not re.fullmatch(r"/(?!/)[!-\[\]-~]{0,2000}", path):
            path = "/"
        news = f"{'&' if '?' in path else '?'}done={done}" if done else ""
        return RedirectResponse(self.root + path + news, 303)

    def _cookie_name(self, kind: str) -> str:
        """A host's ports share their cookies, and may serve several workspaces."""
        return f"fupan-{sha256(self.service.addresses.name.encode()).hexdigest()[:8]}-{kind}"


@dataclass(frozen=True)
class Paging:
    page: Annotated[int, Query(ge=1, le=10_000)] = 1

    @property
    def skip(self) -> int:
        return (self.page - 1) * PAGE

    def shown(self, rest: Sequence[object]) -> dict[str, Any]:
        """For a template, from the rows that start at this page. One row past it tells that there are more."""
        return {"rows": rest[:PAGE], "page": self.page, "more": len(rest) > PAGE}


def same(given: str, wanted: str) -> bool:
    return bool(wanted) and compare_digest(given.encode(errors="replace"), wanted.encode())


def is_operator(request: Request) -> bool:
    password = request.app.state.service.password
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    return bool(password) and scheme.lower() == "basic" and same(given, b64encode(password.encode()).decode())


async def _form(request: Request) -> FormData:
    return await request.form(max_files=0, max_fields=MOST_FIELDS)


@dataclass(frozen=True)
class Admit:
    role: Role | None

    def __call__(self, request: Request, form: Annotated[FormData, Depends(_form)]) -> Visit:
        visit = request.state.visit = Visit(request, form)
        reads = request.method in ("GET", "HEAD")
        if token := visit.cookie("session"):
            visit.session = session_of(visit.workspace, token)
        if visit.session:
            visit.workspace = visit.workspace.read_by(visit.user.name, visit.user.data_role)
        visit.spend("request")
        if self.role and not visit.session:
            if not (reads and is_operator(request)):
                raise HTTPException(401)
            # A program that started a run may fetch its report. It is nobody, so it can sign nothing.
            visit.session = Session(user=User(name="", role="viewer"), csrf="")
        if self.role and not visit.user.may(self.role):
            raise HTTPException(403, visit.say("error.role", role=visit.say(f"role.{self.role}")))
        if not (reads or same(visit["csrf"], visit.csrf)):
            raise HTTPException(403, visit.say("error.token"))
        return visit


@cache
def _templates() -> Environment:
    loader = PackageLoader("fupan.templates", "web")
    return Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)


Paged = Annotated[Paging, Depends()]
Run = Annotated[str, Path(pattern=r"^\w[\w.+-]{0,79}$")]

Anyone = Annotated[Visit, Depends(Admit(None))]
Viewer = Annotated[Visit, Depends(Admit("viewer"))]
Reviewer = Annotated[Visit, Depends(Admit("reviewer"))]
Approver = Annotated[Visit, Depends(Admit("approver"))]
Admin = Annotated[Visit, Depends(Admit("admin"))]

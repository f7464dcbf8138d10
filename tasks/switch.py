"""The one switch between Prefect and running in process.

With a Prefect server configured, or `fupan serve` running for the workspace, flows and steps are ordinary Prefect flows
and tasks. Otherwise they are plain calls, because a temporary server takes 7 to 15 s to start and forgets the run, and
Prefect is not even imported, which takes another second.
"""

import logging
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, wraps
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, TypeVar

from fupan.llm.tracing import span, traced
from fupan.workspace import Workspace, serving

if TYPE_CHECKING:
    from prefect import Flow

P = ParamSpec("P")
R = TypeVar("R")

progress = logging.getLogger("fupan.progress")


class Switched(Generic[P, R]):
    """A flow, which takes the route that fits when it is called."""

    def __init__(self, body: Callable[P, R], name: str | None = None) -> None:
        @wraps(body)
        def run(*args: P.args, **kwargs: P.kwargs) -> R:
            with traced(name or body.__name__):
                return body(*args, **kwargs)

        self.in_process, self._name = run, name

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        if "prefect" in sys.modules or _server_is_named() or serving(folder_of(self.in_process, args, kwargs)):
            return self.prefect(*args, **kwargs)
        return self.in_process(*args, **kwargs)

    @cached_property
    def prefect(self) -> "Flow[P, R]":
        from fupan.tasks.orchestration import as_flow

        return as_flow(self.in_process, self._name)


def flow(body: Callable[P, R], name: str | None = None) -> Switched[P, R]:
    return Switched(body, name)


def step(body: Callable[P, R]) -> Callable[P, R]:
    @wraps(body)
    def run(*args: P.args, **kwargs: P.kwargs) -> R:
        progress.info(body.__name__)
        with span(body.__name__):
            if not on_prefect():
                return body(*args, **kwargs)
            from fupan.tasks.orchestration import run_task

            return run_task(body, *args, **kwargs)

    return run


def on_prefect() -> bool:
    if "prefect" not in sys.modules:
        return False
    from prefect.context import FlowRunContext

    return FlowRunContext.get() is not None


def leave_artifacts(key: str, summary: str, workspace: Workspace, report: Path | None = None) -> None:
    """Show a summary in Markdown, and the report's link, on the run's page if it has one."""
    if on_prefect():
        from fupan.tasks.orchestration import create_artifacts

        create_artifacts(key, summary, workspace, report)


def folder_of(body: Callable[..., Any], args: Any, kwargs: Any) -> Path:
    """The workspace that a flow is called with."""
    return Path(signature(body).bind_partial(*args, **kwargs).arguments.get("workspace", ".")).expanduser()


def _server_is_named() -> bool:
    """Whether any source of Prefect's settings may hold an address. If so, Prefect itself is asked."""
    variables = {name.upper(): value for name, value in os.environ.items()}
    home = variables.get("PREFECT_HOME", "~/.prefect")
    profiles = variables.get("PREFECT_PROFILES_PATH", f"{home}/profiles.toml")
    signs = {".env": b"prefect_", "prefect.toml": b"", "pyproject.toml": b"tool.prefect", profiles: b"api_url"}
    for file, sign in signs.items():
        with suppress(OSError):
            if sign in Path(file).expanduser().read_bytes().lower():
                return True
    return bool(variables.get("PREFECT_API_URL") or variables.get("PREFECT_PROFILE"))

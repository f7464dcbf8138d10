"""The switch's other side: flows and steps as Prefect's own, and what its server may be told."""

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from datetime import UTC, datetime
from functools import cache, wraps
from pathlib import Path
from queue import Empty
from typing import Any, ParamSpec, TypeVar, cast

from filelock import FileLock
from httpx import HTTPError, HTTPStatusError, InvalidURL
from prefect import Flow, Task
from prefect.artifacts import create_link_artifact, create_markdown_artifact
from prefect.cache_policies import NO_CACHE
from prefect.client.orchestration import get_client
from prefect.client.schemas import State, TaskRun
from prefect.events.worker import EventsWorker
from prefect.runtime import flow_run
from prefect.settings import get_current_settings, temporary_settings
from prefect.utilities.annotations import quote

from fupan.errors import FupanError, InputError, PrefectError, ServiceError
from fupan.tasks.serving.keeper import LOG_BYTES
from fupan.tasks.switch import folder_of, on_prefect
from fupan.wording import phrases, printable
from fupan.workspace import Workspace, serving

P = ParamSpec("P")
R = TypeVar("R")

RETRY_SECONDS = 5
IMPATIENT: dict[Any, int] = {"client.max_retries": 2}
"""Prefect's own five retries make each request to a server that has gone take a minute."""
LIVES = Path(".fupan/serve/runs")
WITHHELD = "it failed. The reason is under this run's id in .fupan/errors.log."

_discreet: ContextVar[Path | None] = ContextVar("discreet", default=None)
"""The workspace of the flow run, if it has data roles."""
_results: ContextVar[list[object]] = ContextVar("results")
"""What flows have returned. Prefect drops a result when it cannot tell its server of it."""


class SwitchedFlow(Flow[P, R]):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        folder = folder_of(self.fn, args, kwargs)
        configured, served = get_current_settings().api.url, serving(folder)
        if api := configured or (served and served.api):
            with temporary_settings({"api.url": api}):
                # Prefect has no users, and a run's parameters can hold values of the data. Jobs are still read there.
                if _has_roles(folder):
                    return self.fn(*args, **kwargs)
                if configured and not on_prefect():
                    require_server()
                # A `fupan serve` that wants a password which this shell lacks is no reason to refuse the work.
                if configured or not server_problem():
                    with _blaming_the_server():
                        return super().__call__(*args, **kwargs)
        return self.fn(*args, **kwargs)


def as_flow(body: Callable[P, R], name: str | None) -> Flow[P, R]:
    @wraps(body)
    def run(*args: P.args, **kwargs: P.kwargs) -> R:
        return cast(R, _run_flow(body, args, kwargs))  # `serve` pickles this function, and could not a ContextVar.

    run.__module__ = "fupan.flows"  # A deployment's entrypoint is made of this, and there its name means this flow.
    return SwitchedFlow(run, name=name, persist_result=False)


def run_task(body: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
    # Unquoted, a cube would be walked cell by cell in search of futures.
    return cast(R, _task(body)(*map(quote, args), **kwargs))


def create_artifacts(key: str, summary: str, workspace: Workspace, report: Path | None) -> None:
    if workspace.settings.roles:
        summary = report.stem if report else key
    # The work is stored by now, and must not fail for this. A server that has gone shows when the flow ends.
    with suppress(HTTPError):
        # The cards on a run's page show only descriptions.
        create_markdown_artifact(f"{summary}\n\n`{report}`" if report else summary, key=key, description=summary)
        if report and (link := workspace.link(report)):
            text = phrases(workspace.settings.language)["appointment.open"]
            create_link_artifact(link, text, key=f"{key}-report", description=f"[{text}]({link})")


def server_problem() -> str | None:
    try:
        # Unlike the health check, this needs the password.
        with temporary_settings({"client.max_retries": 0}), get_client(sync_client=True) as client:
            client.hello()
    except (HTTPError, InvalidURL) as error:
        return fault_of(error)
    return None


def require_server() -> None:
    if (problem := server_problem()) in ("status 401", "status 403"):
        raise PrefectError("the Prefect server refuses this client. Set PREFECT_API_AUTH_STRING or PREFECT_API_KEY.")
    if problem:
        raise PrefectError(
            f"the Prefect server does not answer ({problem}). Start it, or unset PREFECT_API_URL to run without one."
        )


def fault_of(error: Exception) -> str:
    """Not the error's own words, which hold the server's address and so perhaps a password."""
    return f"status {error.response.status_code}" if isinstance(error, HTTPStatusError) else type(error).__name__


def without_login(url: str) -> str:
    return re.sub("//[^/]*@", "//", url)


def _run_flow(body: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    folder = folder_of(body, args, kwargs)
    token = _discreet.set(folder if on_prefect() and _has_roles(folder) else None)
    try:
        with _showing_life(folder), _discreetly():
            _results.get([]).append(result := body(*args, **kwargs))
    finally:
        _discreet.reset(token)
    return result


def _showing_life(folder: Path) -> AbstractContextManager[object]:
    """No worker watches a command. If this lock is free before the run is over, `fupan serve` knows it was killed."""
    return FileLock(folder / LIVES / str(flow_run.id)) if on_prefect() and serving(folder) else nullcontext()


@contextmanager
def _blaming_the_server() -> Iterator[None]:
    token = _results.set(results := list[object]())
    try:
        with temporary_settings(set_defaults=IMPATIENT):
            yield
    except HTTPError as error:
        if (fault := fault_of(error)) in ("status 413", "status 422") and not results:
            raise InputError("the Prefect server refuses the parameters. Its limit is 512 KB; give less.") from None
        _forget_events()
        failure = PrefectError(f"the Prefect server failed during the run ({fault}). Check that it runs, and its log.")
        if results:
            report = getattr(results[-1], "report", None)
            failure.add_note(f"The work itself is done and stored{f': {report}' if report else '.'}")
        raise failure from None
    finally:
        _results.reset(token)


def _forget_events() -> None:
    """At exit Prefect would try for 7 s to send each event that is still queued, and it has no call to drop them."""
    queue = EventsWorker.instance()._queue
    with suppress(Empty):
        while queue.get_nowait():
            queue.task_done()


@cache
def _task(body: Callable[..., Any]) -> Task[..., Any]:
    return Task(
        _discreetly()(body),
        cache_policy=NO_CACHE,
        persist_result=False,
        retries=2,
        retry_delay_seconds=RETRY_SECONDS,
        retry_condition_fn=_may_pass,
    )


def _may_pass(task: Task[..., Any], task_run: TaskRun, state: State) -> bool:
    """Bad input stays bad; a service may come back."""
    return isinstance(state.result(raise_on_failure=False), ServiceError)


def _has_roles(folder: Path) -> bool:
    return bool(Workspace.open(folder).settings.roles)


@contextmanager
def _discreetly() -> Iterator[None]:
    """Where there are data roles, Prefect learns that something failed, and the workspace's own log why."""
    try:
        yield
    except Exception as error:
        if not (folder := _discreet.get()) or error.args == (WITHHELD,):
            raise
        # On a full disk this error would reach Prefect's log, with the other as its context.
        with suppress(OSError):
            _note(folder / ".fupan" / "errors.log", error)
        raise (ServiceError if isinstance(error, ServiceError) else FupanError)(WITHHELD) from None


def _note(file: Path, error: Exception) -> None:
    """Not by logging's rotating handler, which prints the error in hand when it cannot write."""
    with suppress(FileNotFoundError):  # There is none yet, or another run has just moved it.
        if file.stat().st_size > LOG_BYTES:
            file.replace(f"{file}.1")
    with file.open("a", encoding="utf-8") as log:
        log.write(f"{datetime.now(UTC):%F %TZ} {flow_run.id} {type(error).__name__}: {printable(str(error))}\n")

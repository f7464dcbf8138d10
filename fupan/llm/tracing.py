"""Following a run through its steps."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import UTC, datetime
from secrets import token_hex
from threading import Lock
from time import monotonic
from typing import Any

from fupan.errors import FupanError
from fupan.llm.budget import Habits, Spending
from fupan.llm.wording import encodable
from fupan.store.database import connect
from fupan.store.traces import Span, save_spans
from fupan.workspace import Workspace

MOST_ERROR_CHARACTERS = 2000
COLLECTOR_VARIABLES = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")

log = logging.getLogger("fupan.tracing")


@dataclass
class Trace:
    spending: Spending = field(default_factory=Spending)
    habits: dict[tuple[str, str], Habits] = field(default_factory=dict)
    outer: "Trace | None" = None
    home: tuple[Workspace, str] | None = None
    spans: list[Span] = field(default_factory=list)
    stored: int = 0
    lock: Lock = field(default_factory=Lock)

    def add(self, *spans: Span) -> None:
        with self.lock:
            self.spans += spans
            if not self.home or self.stored == len(self.spans):
                return
            workspace, run = self.home
            try:
                with connect(workspace) as store:
                    save_spans(store, run, self.spans[self.stored :])
                self.stored = len(self.spans)
            except (FupanError, OSError) as error:
                # They go with the next span. Raised here, this would hide the step's own result or error.
                log.info("the trace was not stored: %s", error)

    def close(self) -> None:
        if self.home:
            workspace, run = self.home
            if _has_collector(workspace):
                from fupan.llm.export import export

                export(workspace, run, self.spans)
        elif self.outer:
            self.outer.add(*self.spans)


def _has_collector(workspace: Workspace) -> bool:
    if (tracing := workspace.settings.tracing) and tracing.endpoint:
        return True
    off = os.environ.get("OTEL_SDK_DISABLED", "").lower() == "true" or os.environ.get("OTEL_TRACES_EXPORTER") == "none"
    return not off and any(map(os.environ.get, COLLECTOR_VARIABLES))


_trace: ContextVar[Trace | None] = ContextVar("trace", default=None)
_parent: ContextVar[str | None] = ContextVar("parent", default=None)


@contextmanager
def traced(flow: str) -> Iterator[None]:
    """Around a whole flow. Within another flow it is a step, unless each of the two attaches a run of its own."""
    outer = _trace.get()
    if outer and not outer.home:
        with span(flow):
            yield
        return
    trace = Trace(outer.spending, outer.habits, outer) if outer else Trace()
    token = _trace.set(trace)
    try:
        with span(flow):
            yield
    finally:
        _trace.reset(token)
        trace.close()


@contextmanager
def span(name: str) -> Iterator[None]:
    id, start, began, problem = token_hex(8), datetime.now(UTC), monotonic(), None
    token = _parent.set(id)
    try:
        yield
    except BaseException as error:
        message = str(error) if isinstance(error, FupanError) else f"{type(error).__name__}: {error}".removesuffix(": ")
        problem = encodable(message[:MOST_ERROR_CHARACTERS])
        raise
    finally:
        _parent.reset(token)
        record(id=id, kind="step", name=name, start=start, seconds=monotonic() - began, error=problem)


def record(**fields: Any) -> None:
    """Add a finished span under the open one."""
    if trace := _trace.get():
        trace.add(Span(**{"id": token_hex(8), "parent": _parent.get(), "start": datetime.now(UTC), **fields}))


def attach(workspace: Workspace, run: str) -> None:
    """Name the run. Its spans so far, and each later one as it ends, go to the workspace's store."""
    if not (trace := _trace.get()) or run == attached_run():
        return
    if trace.outer:
        trace.spending = Spending()
    trace.home = workspace, run
    trace.add()


def attached_run() -> str | None:
    trace = _trace.get()
    while trace and not trace.home:
        trace = trace.outer
    return trace.home[1] if trace and trace.home else None


def current() -> Trace:
    """Outside a flow, each judgement is a run to itself."""
    return _trace.get() or Trace()

"""How a stored run ends if it does not finish: by an error, or with its process.

A run's process holds a lock for as long as it works. So a run that is `running` with its lock free was killed.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

from sqlalchemy import Connection

from fupan.callers import Caller
from fupan.errors import FupanError
from fupan.inspection.masking import reason_for
from fupan.replies import Reply
from fupan.store import exchanges, runs
from fupan.store.database import connect, taking_turns
from fupan.store.engines import keeping_open
from fupan.wording import phrases
from fupan.workspace import Workspace


@contextmanager
def under_way(workspace: Workspace, run: str) -> Iterator[None]:
    """Around all of a run, its opening included."""
    with keeping_open(workspace), ExitStack() as turn:
        close_abandoned(workspace)
        turn.enter_context(_holding(workspace, run, wait=True))
        try:
            yield
        except BaseException as error:
            reason = reason_for(error, workspace) if isinstance(error, Exception) else _stopped(workspace)
            with suppress(FupanError, OSError):  # Then it is closed later, as abandoned.
                if report := _close(workspace, run, reason):
                    error.add_note(f"The steps that finished are in {report}")
            raise


def close_abandoned(workspace: Workspace) -> None:
    with connect(workspace) as store:
        unfinished = runs.unfinished_runs(store)
    for run in unfinished:
        with suppress(FupanError, OSError), _holding(workspace, run, wait=False) as free:
            if free:
                _close(workspace, run, _stopped(workspace))


def _holding(workspace: Workspace, run: str, wait: bool) -> AbstractContextManager[bool]:
    return taking_turns(workspace, f"run-{sha256(run.encode()).hexdigest()[:16]}", wait=wait, once=True)


def _stopped(workspace: Workspace) -> str:
    return str(phrases(workspace.settings.language)["unfinished.stopped"])


def _close(workspace: Workspace, run: str, reason: str) -> Path | None:
    """The status changes last, so that a kill in here leaves the run to be closed again."""
    with connect(replace(workspace, caller=Caller())) as store:
        if not (flow := runs.unfinished_runs(store).get(run)):
            return None
        try:
            if flow == "ask":
                _tell_the_asker(store, run, reason)
            return _report_so_far(store, workspace, run, reason) if flow == "retrospective" else None
        finally:
            runs.finish_run(store, run, "failed", reason)


def _report_so_far(store: Connection, workspace: Workspace, run: str, reason: str) -> Path:
    from fupan.report.publish import publish  # A question needs none of its imports.

    findings = runs.load_findings(store, run, workspace.root)
    return publish(store, findings.model_copy(update={"status": "failed", "error": reason})).report


def _tell_the_asker(store: Connection, run: str, reason: str) -> None:
    """Otherwise the conversation would say for ever that a retrospective or a diagnosis is under way."""
    if (exchange := exchanges.read_exchange(store, run)) and exchange.reply.leads_on and not exchange.reply.report:
        reply = Reply(tier="rejected", sentence=reason, language=exchange.reply.language, lack="service")
        exchanges.amend_exchange(store, run, reply=reply.model_dump(mode="json"))

"""The one switch between Prefect and running in process.

With a Prefect server configured, flows and steps are ordinary Prefect flows and tasks. Without one they are plain
calls, because a temporary server takes 7 to 15 s to start and forgets the run.
"""

import logging
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from prefect import Flow, Task
from prefect.cache_policies import NO_CACHE
from prefect.client.orchestration import get_client
from prefect.client.schemas import State, TaskRun
from prefect.context import FlowRunContext
from prefect.settings import get_current_settings
from prefect.utilities.annotations import quote

from fupan.errors import ServiceError

P = ParamSpec("P")
R = TypeVar("R")

progress = logging.getLogger("fupan.progress")


def on_prefect() -> bool:
    return FlowRunContext.get() is not None


class SwitchedFlow(Flow[P, R]):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if not (on_prefect() or get_current_settings().api.url):
            return self.fn(*args, **kwargs)
        with get_client(sync_client=True) as client:
            if error := client.api_healthcheck():
                raise ServiceError(
                    f"the Prefect server does not answer ({type(error).__name__}). Start it, or unset PREFECT_API_URL "
                    "to run without one."
                )
        return super().__call__(*args, **kwargs)


class Step(Task[P, R]):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        progress.info(self.name)
        if not on_prefect():
            return self.fn(*args, **kwargs)
        # Unquoted, a cube would be walked cell by cell in search of futures.
        return super().__call__(*map(quote, args), **kwargs)


def flow(body: Callable[P, R]) -> Flow[P, R]:
    return SwitchedFlow(body, persist_result=False)


def step(body: Callable[P, R]) -> Callable[P, R]:
    return Step(
        body,
        cache_policy=NO_CACHE,
        persist_result=False,
        retries=2,
        retry_delay_seconds=5,
        retry_condition_fn=_may_pass,
    )


def _may_pass(task: Task[..., Any], task_run: TaskRun, state: State) -> bool:
    """Bad input stays bad; a service may come back."""
    return isinstance(state.result(raise_on_failure=False), ServiceError)

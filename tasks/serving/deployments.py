"""A workspace's deployments on a Prefect server, and their runs."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from itertools import count
from pathlib import Path
from typing import Any
from uuid import UUID

from filelock import FileLock, Timeout
from httpx import HTTPError
from prefect import Flow
from prefect.client.orchestration import SyncPrefectClient, get_client
from prefect.client.schemas import FlowRun, StateType
from prefect.client.schemas.actions import DeploymentScheduleCreate, WorkPoolCreate
from prefect.client.schemas.filters import ArtifactFilter, DeploymentFilter, FlowRunFilter
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.schedules import CronSchedule
from prefect.client.schemas.sorting import FlowRunSort
from prefect.context import SettingsContext
from prefect.events import DeploymentEventTrigger
from prefect.exceptions import ObjectAlreadyExists, ObjectNotFound
from prefect.states import Crashed
from prefect.workers.process import ProcessWorker

from fupan.brief import Request
from fupan.errors import Busy, PrefectError
from fupan.tasks.orchestration import fault_of

EVENT = "fupan.retrospective.requested"
PAGE = 200
MOST_WAITING = 100
LONGEST_RUN = timedelta(minutes=30)
_STARTED = [StateType.PENDING, StateType.RUNNING, StateType.CANCELLING]


@dataclass(frozen=True)
class Deployment:
    flow: Flow[..., Any] = field(repr=False)
    description: str
    form: dict[str, Any]
    schedule: CronSchedule | None = None
    parameters: dict[str, str] = field(default_factory=dict)
    report: str | None = None
    takes_events: bool = False

    @property
    def key(self) -> str:
        return key_of(self.flow.name, self.report)


def key_of(flow: str, report: str | None = None) -> str:
    return flow if report is None else f"{flow}/{report}"


@dataclass
class Registry:
    name: str
    pool: str
    job_variables: Mapping[str, Any]
    prefect: SettingsContext = field(repr=False)
    """Kept here, because a thread does not inherit Prefect's settings."""
    ids: dict[str, UUID] = field(default_factory=dict)
    _ending: set[Path] = field(default_factory=set)

    def register(self, wanted: Sequence[Deployment]) -> None:
        """Make the server's deployments these. One that is unchanged is left alone, with its scheduled runs."""
        with self._client() as client:
            found, ids = self._registered(client), {}
            for deployment in wanted:
                version = sha256(repr((deployment, self.pool, self.job_variables)).encode()).hexdigest()[:12]
                known = self.ids.get(deployment.key)
                same = known and known in found and found[known].version == version
                ids[deployment.key] = known if known and same else self._apply(client, deployment, version)
            for gone in found.keys() - ids.values():
                client.delete_resource_owned_automations(f"prefect.deployment.{gone}")
                client.delete_deployment(gone)
            self.ids = ids

    def drop_overdue(self) -> None:
        """Of the runs that a schedule missed, the last is enough."""
        with self._client() as client:
            for deployment in self.ids.values():
                runs = _runs(client, deployment_id={"any_": [deployment]}, **_due())
                for run in [run for run in runs if run.auto_scheduled][:-1]:
                    client.delete_flow_run(run.id)

    def close_abandoned(self) -> None:
        """The runs of a worker that is gone would show as running for ever."""
        with self._client() as client:
            runs = _runs(client, deployment_id={"any_": list(self.ids.values())}, **_in(_STARTED))
            runs += (
                _runs(client, parent_flow_run_id={"any_": [run.id for run in runs]}, **_in(_STARTED)) if runs else []
            )
            _crash(client, runs, "fupan serve stopped during this run.")

    def close_killed(self, lives: Path) -> None:
        """A run's lock is also free for a moment as it starts and as it ends, so it must be found so twice."""
        free = set(filter(_is_free, lives.glob("*-*")))
        for file in free & self._ending:
            with self._client() as client:
                _crash(client, _runs(client, id={"any_": [file.name]}, **_in(_STARTED)), "Its process was killed.")
            file.unlink()
        self._ending = free

    def is_busy(self, key: str) -> bool:
        """A run that started long ago may have lost its worker, and does not count."""
        if key not in self.ids:  # New settings are in use a moment before their deployments are registered.
            return True
        now, mine = datetime.now(UTC), {"deployment_id": {"any_": [self.ids[key]]}}
        with self._client() as client:
            runs = _runs(client, **mine, **_in([StateType.SCHEDULED, *_STARTED]), expected_start_time={"before_": now})
        return any(run.state and (run.state.is_scheduled() or run.state.timestamp > now - LONGEST_RUN) for run in runs)

    def start(self, key: str, parameters: dict[str, Any], *, name: str | None = None, once: str | None = None) -> UUID:
        mine = {"deployment_id": {"any_": [self.ids[key]]}}
        waiting = FlowRunFilter.model_validate(_due() | mine)
        once = once and f"fupan {key} {once}"
        with self._client() as client:
            full = client.count_flow_runs(flow_run_filter=waiting) >= MOST_WAITING
            if full and not (once and _runs(client, idempotency_key={"any_": [once]}, **mine)):
                raise Busy(f"{MOST_WAITING} retrospectives are waiting already. Ask again when some have run.")
            return client.create_flow_run_from_deployment(
                self.ids[key], parameters=parameters, name=name, idempotency_key=once
            ).id

    def progress(self, key: str, flow_run: UUID) -> dict[str, str | None] | None:
        with self._client() as client:
            runs = _runs(client, id={"any_": [flow_run]}, deployment_id={"any_": [self.ids[key]]})
            if not (runs and (state := runs[0].state)):
                return None
            wanted = ArtifactFilter.model_validate({"flow_run_id": {"any_": [flow_run]}})
            artifacts = {each.key: str(each.data) for each in client.read_artifacts(artifact_filter=wanted)}
        link = re.search(r"\]\((.*)\)", artifacts.get(f"{key}-report", ""))
        return {
            "state": state.type.value.lower(),
            "message": state.message,
            "summary": artifacts.get(key),
            "report": link[1] if link else None,
        }

    @contextmanager
    def _client(self) -> Iterator[SyncPrefectClient]:
        try:
            with self.prefect.model_copy(), get_client(sync_client=True) as client:
                yield client
        except (HTTPError, ObjectNotFound) as error:
            raise PrefectError(
                f"the Prefect server failed ({fault_of(error)}). Check that it runs, and its log."
            ) from None

    def _registered(self, client: SyncPrefectClient) -> dict[UUID, DeploymentResponse]:
        mine = DeploymentFilter.model_validate({"tags": {"all_": [f"fupan:{self.name}"]}})
        found: dict[UUID, DeploymentResponse] = {}
        for offset in count(step=PAGE):
            page = client.read_deployments(deployment_filter=mine, limit=PAGE, offset=offset)
            found |= {deployment.id: deployment for deployment in page}
            if len(page) < PAGE:
                break
        return found

    def _apply(self, client: SyncPrefectClient, deployment: Deployment, version: str) -> UUID:
        template = ProcessWorker.get_default_base_job_template()
        with suppress(ObjectAlreadyExists):
            client.create_work_pool(WorkPoolCreate(name=self.pool, type="process", base_job_template=template))
        flow, schedule = deployment.flow, deployment.schedule
        # Prefect bans these characters from names.
        name = re.sub(
            r"[/%&<>]", lambda match: f"_{ord(match[0]):x}", ":".join(filter(None, [self.name, deployment.report]))
        )
        created = client.create_deployment(
            flow_id=client.create_flow_from_name(flow.name),
            name=name,
            version=version,
            description=deployment.description,
            tags=[f"fupan:{self.name}"],
            entrypoint=f"{flow.fn.__module__}.{flow.fn.__name__}",
            parameters=deployment.parameters,
            parameter_openapi_schema=deployment.form,
            # The form offers names. The flow takes synonyms too, and says better what is wrong.
            enforce_parameter_schema=False,
            schedules=[DeploymentScheduleCreate(schedule=schedule, slug="fupan")] if schedule else [],
            work_pool_name=self.pool,
            job_variables=dict(self.job_variables),
        )
        if deployment.takes_events:
            trigger = DeploymentEventTrigger(
                name=f"{EVENT} {self.name}",
                expect={EVENT},
                match={"prefect.resource.id": f"fupan.{self.name}"},
                parameters={key: f"{{{{ event.payload.get('{key}') }}}}" for key in Request.model_fields},
            )
            trigger.set_deployment_id(created)
            client.delete_resource_owned_automations(f"prefect.deployment.{created}")
            client.create_automation(trigger.as_automation())
        return created


def _is_free(lock: Path) -> bool:
    with suppress(Timeout), FileLock(lock, blocking=False):
        return True
    return False


def _crash(client: SyncPrefectClient, runs: list[FlowRun], reason: str) -> None:
    for run in runs:
        client.set_flow_run_state(run.id, Crashed(message=reason), force=True)


def _in(states: list[StateType]) -> dict[str, Any]:
    return {"state": {"type": {"any_": states}}}


def _due() -> dict[str, Any]:
    return _in([StateType.SCHEDULED]) | {"expected_start_time": {"before_": datetime.now(UTC)}}


def _runs(client: SyncPrefectClient, **conditions: Any) -> list[FlowRun]:
    wanted, order = FlowRunFilter.model_validate(conditions), FlowRunSort.EXPECTED_START_TIME_ASC
    found: list[FlowRun] = []
    while True:
        found += (page := client.read_flow_runs(flow_run_filter=wanted, sort=order, limit=PAGE, offset=len(found)))
        if len(page) < PAGE:
            return found

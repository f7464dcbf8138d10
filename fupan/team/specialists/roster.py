"""Finding the specialists that a workspace has, and that its caller may use."""

import os
import re
from base64 import b64encode
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from importlib.resources import files
from importlib.resources.abc import Traversable

from fupan.errors import InputError, suggest
from fupan.evidence import Clue
from fupan.settings.services import Service
from fupan.team.specialists.folder import Check, Folder, Operation
from fupan.team.specialists.parameters import Parameter
from fupan.warehouse.activity import kind_of
from fupan.workspace import Workspace, serving
from fupan.yaml_files import read_yaml

FILE = "specialist.yaml"
MOST_BYTES = 200_000


@dataclass(frozen=True)
class Specialist:
    name: str
    remit: str
    takes: list[str]
    """The kinds of clue that its standard checks start from."""
    skills: dict[str, str]
    """How it goes about its work. These belong in its prompt."""
    notes: dict[str, str]
    """To be read on demand."""
    operations: dict[str, Operation]
    checks: list[Check]
    services: dict[str, Service]
    connections: dict[str, str]
    """Each with its kind of warehouse."""
    feeds: list[tuple[Clue, Clue, str]]
    """What depends on what, in which service."""


def find_specialists(workspace: Workspace) -> dict[str, Specialist]:
    """Those that have a service or connection to read. The workspace's own folder replaces the package's."""
    homes: list[Traversable] = [files("fupan.configs") / "specialists", workspace.root / "specialists"]
    paths = {
        path.name: path
        for home in homes
        if home.is_dir()
        for path in sorted(home.iterdir(), key=lambda path: path.name)
        if path.is_dir() and not path.name.startswith((".", "_"))
    }
    folders = {name: _read(f"specialists/{name}/{FILE}", _text(path / FILE, name)) for name, path in paths.items()}
    kinds = [folder.service for folder in folders.values() if folder.service]
    for name, service in workspace.settings.services.items():
        if (kind := service.kind or name) not in kinds:
            message = f'no specialist reads a service of the kind "{kind}". Set `kind`. {suggest(kind, kinds)}'
            raise workspace.error(("services", name), message)
    found = (_specialist(workspace, paths[name], folder) for name, folder in folders.items())
    return {specialist.name: specialist for specialist in found if specialist}


def specialist_of(workspace: Workspace, specialist: Specialist | str) -> Specialist:
    if isinstance(specialist, Specialist):
        return specialist
    if specialist not in (known := find_specialists(workspace)):
        raise InputError(f'there is no specialist "{specialist}" here. {suggest(specialist, known)}')
    return known[specialist]


def _specialist(workspace: Workspace, path: Traversable, folder: Folder) -> Specialist | None:
    dialects = {kind for operation in folder.operations for kind in operation.sql}
    services = _services(workspace, folder.service) if folder.service else {}
    connections = _connections(workspace, dialects)
    # Logs and running queries can hold any data.
    if (folder.service or dialects) and not (workspace.caller.sees_all and (services or connections)):
        return None
    operations = {}
    for operation in folder.operations:
        places = [name for name, kind in connections.items() if kind in operation.sql] or list(services)
        if places:
            default = places[0] if len(places) == 1 else None
            place = Parameter(description=f"One of {', '.join(places)}.", choices=places, default=default)
            parameters = {**operation.parameters, "connection" if operation.sql else "service": place}
            operations[operation.id] = operation.model_copy(update={"parameters": parameters})
        elif operation.builtin and not operation.sql:
            operations[operation.id] = operation
    feeds = _feeds(workspace, services, folder.checks)
    takes = [kind for check in folder.checks for kind in check.takes] + [fed.kind for fed, _, _ in feeds]
    skills, notes = _documents(path, "skills"), _documents(path, "notes")
    return Specialist(
        path.name,
        folder.remit.strip(),
        list(dict.fromkeys(takes)),
        skills,
        notes,
        operations,
        folder.checks,
        services,
        connections,
        feeds,
    )


def _services(workspace: Workspace, kind: str) -> dict[str, Service]:
    named = {name: each for name, each in workspace.settings.services.items() if (each.kind or name) == kind}
    if named or kind != "prefect" or not workspace.settings.jobs:
        return named
    served = serving(workspace.root)
    if not (url := os.environ.get("PREFECT_API_URL") or (served and served.api)):
        return {}
    # As Prefect's own client does.
    if login := os.environ.get("PREFECT_API_AUTH_STRING"):
        return {kind: Service(url=url, headers={"Authorization": f"Basic {b64encode(login.encode()).decode()}"})}
    key = {"Authorization": "Bearer ${PREFECT_API_KEY}"} if os.environ.get("PREFECT_API_KEY") else {}
    return {kind: Service(url=url, headers=key)}


def _connections(workspace: Workspace, dialects: set[str]) -> dict[str, str]:
    kinds = {}
    for name in workspace.settings.connections:
        with suppress(InputError):  # An unset ${NAME} fails where the connection's tables are read.
            kinds[name] = kind_of(workspace, name)
    return {name: kind for name, kind in kinds.items() if kind in dialects}


def _feeds(workspace: Workspace, services: Mapping[str, Service], checks: list[Check]) -> list[tuple[Clue, Clue, str]]:
    known = {"table": list(workspace.settings.tables), "job": list(workspace.settings.jobs)}
    feeds = []
    for name, service in services.items() if checks else ():
        for key, sources in service.feeds.items():
            fed = [Clue(kind=kind, name=key) for kind, names in known.items() if key in names]
            if not fed and (written := re.fullmatch(r"(\w+):(.+)", key)):
                fed = [Clue(kind=written[1], name=written[2])]
            if not fed or fed[0].name not in known.get(fed[0].kind, [fed[0].name]):
                remedy = suggest(key, [*known["table"], *known["job"]])
                raise workspace.error(("services", name, "feeds", key), f'"{key}" is no table or job. {remedy}')
            feeds += [(each, Clue(kind=checks[0].takes[0], name=source), name) for each in fed for source in sources]
    return feeds


@lru_cache(maxsize=64)
def _read(file: str, text: str) -> Folder:
    return read_yaml(file, text.encode(), Folder)[0]


def _documents(folder: Traversable, kind: str) -> dict[str, str]:
    paths = sorted((folder / kind).iterdir(), key=lambda path: path.name) if (folder / kind).is_dir() else []
    return {path.name[:-3]: _text(path, f"{folder.name}/{kind}").strip() for path in paths if path.name.endswith(".md")}


def _text(path: Traversable, within: str) -> str:
    if not path.is_file():
        raise InputError(f"specialists/{within} has no file {path.name}. Add it, or remove the folder.")
    with path.open("rb") as file:
        content = file.read(MOST_BYTES + 1)
    if len(content) > MOST_BYTES:
        raise InputError(f"specialists/{within}/{path.name} is past the limit of {MOST_BYTES:,} bytes. Split it.")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"specialists/{within}/{path.name} is not readable text. Save it as UTF-8.") from None

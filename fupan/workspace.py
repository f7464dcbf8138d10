"""A folder with `fupan.yaml`: reading it, and pointing at a place in it."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Self
from urllib.parse import quote

from filelock import FileLock, Timeout

from fupan.callers import Caller
from fupan.errors import InputError, suggest
from fupan.settings import Settings
from fupan.yaml_files import position, read_yaml
from fupan.yaml_values import MOST_BYTES, Place

FILE = "fupan.yaml"

SERVE_LOCK, SERVE_RECORD = Path(".fupan/serve/lock"), Path(".fupan/serve/addresses.json")
ACCEPTED = Path(".fupan/serve", FILE)
"""The last settings that `fupan serve` found good."""
DEPLOYED = "FUPAN_DEPLOYED"
"""This environment variable gives the runs of a deployment their workspace, where they read the accepted settings."""


@dataclass(frozen=True)
class Addresses:
    """Where a `fupan serve` answers."""

    name: str
    pool: str
    api: str
    ui: str
    site: str


@dataclass(frozen=True)
class Workspace:
    root: Path
    settings: Settings
    lines: Mapping[Place, int] = field(default_factory=dict, compare=False)
    caller: Caller = field(default_factory=Caller)

    @classmethod
    def open(cls, folder: Path | str) -> Self:
        root = Path(folder).expanduser().resolve()
        deployed = DEPLOYED in os.environ and Path(os.environ[DEPLOYED]).resolve() == root
        return cls.of(root, read_settings(root / (ACCEPTED if deployed else FILE)))

    @classmethod
    def of(cls, root: Path, text: bytes) -> Self:
        return cls(root, *_parsed(text))

    def acting(self, role: str | None, name: str | None = None) -> Self:
        """The operator, or someone for whom the operator vouches, with only this data role's rights."""
        if role is None:
            return replace(self, caller=Caller(name=name or self.caller.name))
        if role not in self.settings.roles:
            raise InputError(f'role "{role}" is not in fupan.yaml. {suggest(role, self.settings.roles)}')
        return self.read_by(name or self.caller.name, role)

    def read_by(self, name: str, role: str | None) -> Self:
        return replace(self, caller=Caller.reading(self.settings, name, role))

    def heard_by(self, channel: str) -> Caller:
        known = self.settings.channels.get(channel)
        return Caller.reading(self.settings, channel, known.role if known else None)

    @property
    def state(self) -> Path:
        return self.root / ".fupan"

    def link(self, report: Path) -> str | None:
        """Where others can open a file under `reports/`, if anywhere."""
        base = self.settings.public_url or ((served := serving(self.root)) and served.site)
        return f"{base.rstrip('/')}/{quote(report.relative_to(self.root).as_posix())}" if base else None

    def position(self, place: Place) -> str:
        return position(FILE, self.lines, place)

    def error(self, place: Place, message: str) -> InputError:
        return InputError(f"{self.position(place)}: {message}")

    def expand(self, text: str, place: Place) -> str:
        """Fill in `${NAME}`. This happens on use, so that secrets are never part of the settings."""

        def lookup(match: re.Match[str]) -> str:
            if match[1] not in os.environ:
                raise self.error(place, f"the environment variable {match[1]} is not set. Export it and try again.")
            return os.environ[match[1]]

        return re.sub(r"\$\{(\w+)\}", lookup, text)


@lru_cache(4)
def _parsed(text: bytes) -> tuple[Settings, Mapping[Place, int]]:
    """Every step of a flow and every request to the site opens the workspace anew."""
    return read_yaml(FILE, text, Settings)


def serving(root: Path) -> Addresses | None:
    """The `fupan serve` that runs for this folder. One that was killed leaves its record, but not its lock."""
    try:
        record = json.loads((root / SERVE_RECORD).read_bytes())
        with FileLock(root / SERVE_LOCK, blocking=False):
            return None
    except Timeout:
        return Addresses(**record)
    except OSError:
        return None


def read_settings(path: Path) -> bytes:
    if not path.is_file():
        raise InputError(f"{path.parent} has no {FILE}. Pass --workspace DIR, or start with `fupan demo`.")
    try:
        with path.open("rb") as file:
            return file.read(MOST_BYTES + 1)  # Enough to be refused.
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check its permissions.") from None

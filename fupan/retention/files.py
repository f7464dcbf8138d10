"""The files that a prune may remove. No other file of the workspace is fupan's to remove."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from fupan.workspace import Workspace

UNUSED = timedelta(days=30)
CACHES = ("files", "values", "charts", "prefect/storage")
"""In the last, Prefect keeps a copy of each failed run's error."""
_INSPECTION = re.compile(r"(\d{8}-\d\d[p-]\d{4}|digest-\d{8})\.html")


def report_files(workspace: Workspace) -> tuple[dict[str, list[Path]], dict[str, datetime]]:
    """By the name of their run; and when the report of each inspection and digest was written."""
    folder = workspace.root / "reports"
    files: dict[str, list[Path]] = defaultdict(list)
    written: dict[str, datetime] = {}
    for file in folder.glob("*.html"):
        files[file.stem].append(file)
    for file in folder.glob("inspections/*"):
        if _INSPECTION.fullmatch(file.name):
            files[file.stem].append(file)
            written[file.stem] = datetime.fromtimestamp(file.lstat().st_mtime, UTC)
    return files, written


def report_copies(workspace: Workspace, retrospectives: Iterable[str]) -> list[Path]:
    """Beside the report of any other kind of run, files with these names are a user's own."""
    return [workspace.root / "reports" / f"{run}.{suffix}" for run in retrospectives for suffix in ("md", "json")]


def unused_caches(workspace: Workspace, now: datetime) -> list[Path]:
    """A parsed file goes together with its account, and before it, since rows without an account cannot be read."""
    files: list[Path] = []
    used: set[str] = set()
    for file in (file for name in CACHES for file in workspace.state.glob(f"{name}/*") if file.is_file()):
        with suppress(FileNotFoundError):  # A newer copy has just replaced it.
            status = file.stat()
            files.append(file)
            if max(status.st_atime, status.st_mtime) >= (now - UNUSED).timestamp():
                used.add(file.stem)
    return sorted((file for file in files if file.stem not in used), key=lambda file: file.suffix == ".json")

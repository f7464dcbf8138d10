"""`fupan init`: from sources to a workspace that runs as it stands."""

import os
import re
import shutil
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import date
from itertools import islice
from pathlib import Path

from filelock import FileLock
from sqlglot import exp

from fupan.errors import FupanError, InputError, suggest
from fupan.files import staging
from fupan.investigation import soundness
from fupan.onboarding.check import EDITING, Review, review
from fupan.onboarding.clock import first_period, rows_by_day
from fupan.onboarding.dbt import import_manifest
from fupan.onboarding.drafting import Drafter
from fupan.onboarding.measures import draft_metrics
from fupan.onboarding.origins import CONNECTION, Origins, apply_settings, named_sources, sort_origins
from fupan.onboarding.partitioning import find_partition
from fupan.onboarding.proposals import drop_unfit, propose_joins, propose_metrics
from fupan.onboarding.scoring import conflicts, gaps
from fupan.onboarding.sketch import Sketch, Trial
from fupan.onboarding.statements import read_statements
from fupan.onboarding.usage import Usage
from fupan.onboarding.zones import choose_zone, glimpse, is_chinese
from fupan.settings import Limits
from fupan.settings.fields import Language
from fupan.warehouse.door import Warehouse, open_warehouse
from fupan.wording import shell_word
from fupan.workspace import FILE, Workspace

MOST_REVIEWED = 3
MOST_UNNAMED = 10
"""Each table is scanned, so a large database is not profiled unasked."""


@dataclass(frozen=True)
class Wishes:
    timezone: str | None = None
    language: Language | None = None
    time: Sequence[str] = ()
    settings: Sequence[str] = ()


class Outcome(Review):
    file: Path
    language: Language
    timezone: str
    timezone_reason: str
    tables: list[str]
    metrics: list[str]
    next: str | None
    """A command to run."""


def init_workspace(sources: Sequence[str], folder: Path, wishes: Wishes) -> Outcome:
    root = folder.expanduser().resolve()
    _require_room(root)
    origins = sort_origins(sources)
    # Beside the workspace, so that the parsed files can be moved there and need no second parsing.
    nearest = next(each for each in (root, *root.parents) if each.exists())
    with staging(nearest) as scratch, _environment(origins.secrets), _advising():
        sketch = _import(origins, root, scratch, wishes) if origins.manifest else _draft(origins, root, scratch, wishes)
        text = sketch.text().encode()
        written = Workspace.of(root, text)
        with open_warehouse(Trial(root, written.settings, written.lines, scratch=scratch)) as warehouse:
            suggestions = [*conflicts(warehouse.dictionary), *gaps(warehouse.dictionary)]
            found = review(warehouse, suggestions, () if origins.manifest else sketch.tables)
            # A dbt project may be imported before its warehouse can be reached.
            if found.exit_status and not origins.manifest:
                raise InputError(found.problems[0].message)
            command = _first_command(warehouse, sketch)
        _write(written, text, scratch)
    elsewhere = [] if root == Path.cwd().resolve() else ["--workspace", str(folder.expanduser())]
    return Outcome(
        score=found.score,
        parts=found.parts,
        problems=[*sketch.problems, *found.problems],
        file=root / FILE,
        language=written.settings.language,
        timezone=written.settings.timezone,
        timezone_reason=sketch.notes["timezone",][0],
        tables=list(sketch.tables),
        metrics=list(sketch.metrics),
        next=" ".join(map(shell_word, [*command, *elsewhere])) if command else None,
    )


def _begin(
    origins: Origins, root: Path, scratch: Path, wishes: Wishes, tables: Mapping[str, dict[str, object]]
) -> Sketch:
    """A sketch of these tables, with its language and time zone."""
    sketch = Sketch()
    sketch.tables = dict(tables)
    if origins.url:
        sketch.top["connections"] = {CONNECTION: {"url": origins.url}}
    # A workbook is parsed whole for its headers. That is not done again if this first guess at the zone stands.
    sketch.top["timezone"], _ = choose_zone(wishes.timezone, [], chinese=False)
    headers, stamps = ([], []) if origins.manifest else glimpse(sketch.trial(root, scratch))
    chinese = is_chinese(headers)
    sketch.top["timezone"], reason = choose_zone(wishes.timezone, stamps, chinese=chinese)
    sketch.top["language"] = wishes.language or ("zh" if chinese else "en")
    sketch.note(("timezone",), reason)
    for variable in origins.secrets:
        sketch.warn(("connections",), "password", variable=variable)
    return sketch


def _draft(origins: Origins, root: Path, scratch: Path, wishes: Wishes) -> Sketch:
    if origins.url and not origins.tables:
        origins.tables = _all_tables(origins.url, root, scratch)
    sources = named_sources(origins, root, wishes.settings)
    tables = {name: {"source": each if len(each) > 1 else each["path"]} for name, each in sources.items()}
    sketch = _begin(origins, root, scratch, wishes, tables)
    if origins.url or len(sources) > 1:
        with open_warehouse(sketch.trial(root, scratch)) as warehouse:
            _survey(warehouse, sketch)
    with open_warehouse(sketch.trial(root, scratch)) as warehouse:
        drafter = Drafter(warehouse, sketch, list(sketch.tables), wishes.time)
        times = {(table, name) for table, own in drafter.roles.items() for name, role in own.items() if role == "time"}
        usage = Usage(drafter.profiles, times)
        usage.count(sql for log in origins.logs for sql in read_statements(log))
        propose_joins(drafter, usage)
        drafter.find_links()
        drafter.draft()
        draft_metrics(drafter)
        oldest = [warehouse.catalog.partitions(name).first for name in sketch.tables if warehouse.table(name).partition]
    sketch.days = {table: clock.days for table, clock in drafter.clocks.items()}
    _allow(sketch, [*oldest, *(day for days in sketch.days.values() for day in days)])
    if not sketch.days:
        sketch.warn(("tables",), "no_time")
    if origins.logs:
        proposed = propose_metrics(drafter, usage)
        with open_warehouse(sketch.trial(root, scratch)) as warehouse:
            drop_unfit(warehouse, sketch, proposed)
    return sketch


def _survey(warehouse: Warehouse, sketch: Sketch) -> None:
    """Find partitions, and leave out the tables that are empty, unless all are."""
    empty = []
    for name, table in warehouse.dictionary.tables.items():
        if not warehouse.run(warehouse.table(name).select(exp.Literal.number(1).as_("one")).limit(1)).rows:
            empty.append(name)
        elif table.source.table and not table.source.partition and (found := find_partition(warehouse, name)):
            sketch.tables[name]["source"]["partition"] = found
    for name in empty if len(empty) < len(sketch.tables) else ():
        del sketch.tables[name]
        sketch.warn(("tables",), "no_rows", table=name)


def _all_tables(url: str, root: Path, scratch: Path) -> list[str]:
    sketch = Sketch()
    sketch.top["connections"] = {CONNECTION: {"url": url}}
    with open_warehouse(sketch.trial(root, scratch)) as warehouse:
        tables = warehouse.tables_in(CONNECTION)
    if not tables:
        raise InputError("the connection has no table that its user may read. Check the database and the grants.")
    if len(tables) > MOST_UNNAMED:
        raise InputError(f"the connection has {len(tables):,} tables. Name some after its URL. {suggest('', tables)}")
    return tables


def _import(origins: Origins, root: Path, scratch: Path, wishes: Wishes) -> Sketch:
    assert origins.manifest
    if origins.logs or origins.tables or wishes.time:
        raise InputError("a dbt manifest names its own tables, times and metrics. Give it only files or a connection.")
    url = os.path.expandvars(origins.url or "")
    imported = import_manifest(
        origins.manifest,
        workspace=root,
        data=origins.files,
        connection=CONNECTION if origins.url else None,
        engine=re.split(r"[+:]", url)[0] if "://" in url else None,
    )
    if wishes.settings:
        files = {
            name: {"path": each["source"]} for name, each in imported.tables.items() if isinstance(each["source"], str)
        }
        apply_settings(files, wishes.settings)
        for name, source in files.items():
            imported.tables[name]["source"] = source
    if imported.connection and not origins.url:
        origins.url = "${DWH_URL}"
    sketch = _begin(origins, root, scratch, wishes, imported.tables)
    sketch.metrics = imported.metrics
    sketch.top |= {"labels": imported.labels} if imported.labels else {}
    sketch.note(("metrics",), "imported")
    for name, reason in imported.left_out.items():
        sketch.warn(("metrics",), "left_out", name=name, reason=f"{reason.rstrip('.')}.")
    return sketch


def _allow(sketch: Sketch, days: Sequence[date]) -> None:
    if days and (span := (max(days) - min(days)).days + 1) > Limits().days:
        sketch.top["limits"] = {"days": span + 366}
        sketch.note(("limits",), "long")


def _first_command(warehouse: Warehouse, sketch: Sketch) -> list[str] | None:
    dictionary = warehouse.dictionary
    by_table: dict[str, list[str]] = defaultdict(list)
    for name in (name for name in dictionary.metrics if not name.startswith("-")):
        with suppress(FupanError):
            if len(tables := dictionary.measure(name).tables) == 1:
                by_table[tables[0]].append(name)
    for table, own in by_table.items():
        with suppress(FupanError):
            days = sketch.days.get(table) or rows_by_day(warehouse, table)
            sound = (name for name in own if soundness.is_reviewable(warehouse, name))
            if days and (period := first_period(days)) and (first := list(islice(sound, MOST_REVIEWED))):
                return ["fupan", "retro", *first, *period]
    if sketch.days:
        sketch.warn((), "one_day")
    elif sketch.top.get("connections"):
        return None
    return ["fupan", "query", next(iter(dictionary.metrics))]


def _require_room(root: Path) -> None:
    if blocking := next((each for each in (root, *root.parents) if each.is_file()), None):
        raise InputError(f"{blocking} is a file. Give a folder with --workspace.")
    if os.path.lexists(root / FILE):
        raise InputError(f"{root / FILE} exists, and stays as it is. Choose another folder with --workspace.")


def _write(workspace: Workspace, text: bytes, scratch: Path) -> None:
    """The settings come last and in one step, so that whatever stops this leaves a folder in which it can run again."""
    (scratch / FILE).write_bytes(text)
    (parsed := workspace.state / "files").mkdir(parents=True, exist_ok=True)
    with FileLock(workspace.state / EDITING):
        _require_room(workspace.root)
        for file in (scratch / "files").glob("*"):
            shutil.move(file, parsed / file.name)
        (scratch / FILE).replace(workspace.root / FILE)


@contextmanager
def _environment(secrets: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in secrets if name in os.environ}
    os.environ.update(secrets)
    try:
        yield
    finally:
        for name in secrets:
            del os.environ[name]
        os.environ.update(before)


@contextmanager
def _advising() -> Iterator[None]:
    """There is no fupan.yaml yet to point at, or to write a setting in."""
    try:
        yield
    except FupanError as error:
        message = re.sub(rf"^{FILE}(:\d+)?: ", "", str(error))
        if setting := re.search(r"\{path: \.\.\., (\w+): ([^}]+)\}", message):
            table = found[1] + "." if (found := re.match(r"table (\w+):", message)) else ""
            message += f" To `fupan init`, give it as --set {shell_word(f'{table}{setting[1]}={setting[2]}')}."
        raise type(error)(message) from None

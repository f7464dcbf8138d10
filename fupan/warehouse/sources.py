"""A table's `source` as a SELECT over files that exist."""

from collections.abc import Callable, Iterator
from glob import glob
from pathlib import Path

import duckdb
from sqlglot import exp, parse_one

from fupan.errors import InputError, suggest
from fupan.semantic.expressions import DIALECT, parse_query
from fupan.settings.sources import Source
from fupan.warehouse.files.account import Account
from fupan.warehouse.files.conversion import parquet_reader
from fupan.warehouse.files.kinds import KINDS, kind_of
from fupan.warehouse.files.uses import Uses
from fupan.workspace import Workspace
from fupan.yaml_values import Place

PARQUET = tuple(suffix for suffix, kind in KINDS.items() if kind == "Parquet")
_READERS = ("read_parquet", "parquet_scan", "read_csv", "read_csv_auto")


def source_query(workspace: Workspace, source: Source, place: Place) -> exp.Query:
    """The source with its files still as they were written."""
    if source.sql:
        return parse_query(source.sql)
    assert source.path
    files = exp.table_(workspace.expand(source.path, place), quoted=True)
    if place[:1] == ("tables",) and place[1] in workspace.settings.tables:
        files.meta["table"] = place[1]
    return exp.select("*").from_(files)


def file_references(workspace: Workspace, query: exp.Expr) -> Iterator[tuple[exp.Table, list[str]]]:
    """Each place where the query reads files, with their patterns."""
    known = table_references(workspace, query)
    own = {cte.alias.casefold() for cte in query.find_all(exp.CTE)}
    for table in list(query.find_all(exp.Table)):
        if isinstance(table.this, exp.Identifier):
            if table.name.casefold() not in {*own, *map(str.casefold, known)}:
                yield table, [".".join(part.name for part in table.parts)]
        elif _reader_name(table) in _READERS:
            yield table, [literal.name for literal in next(table.this.iter_expressions()).find_all(exp.Literal)]


def patterns_in(workspace: Workspace, written: Source | str) -> list[str]:
    """Of a source, or of a SELECT."""
    if isinstance(written, Source) and not written.sql:
        return [workspace.expand(written.path or "", ())]
    query = parse_query(written if isinstance(written, str) else written.sql or "")
    return [pattern for _, patterns in file_references(workspace, query) for pattern in patterns]


def table_references(workspace: Workspace, query: exp.Expr) -> list[str]:
    own = {cte.alias.casefold() for cte in query.find_all(exp.CTE)}
    used = {table.name.casefold() for table in query.find_all(exp.Table) if not table.db} - own
    return [name for name in workspace.settings.tables if name.casefold() in used]


def matching_files(workspace: Workspace, pattern: str) -> list[Path]:
    path = workspace.root / Path(pattern).expanduser()
    if path.is_file():
        return [path]
    # Path.glob takes no absolute pattern.
    matches = glob(str(Path(pattern).expanduser()), root_dir=workspace.root, recursive=True)  # noqa: PTH207
    # Excel keeps a lock file, ~$NAME, beside a workbook that is open.
    return [file for match in sorted(matches) if (file := workspace.root / match).is_file() and file.name[:2] != "~$"]


def with_files(workspace: Workspace, query: exp.Query, convert: Callable[[list[Path]], Path]) -> exp.Query:
    """The query with full paths, and with files replaced by what `convert` makes of them."""
    try:
        return _with_files(workspace, query.copy(), convert)
    except (InputError, duckdb.Error):
        if workspace.caller.sees_all:
            raise
        # The cause quotes the file, whose rows and columns are not all the role's.
        raise InputError("its files cannot be read. Ask the operator to run `fupan check`, which says why.") from None


def _with_files(workspace: Workspace, query: exp.Query, convert: Callable[[list[Path]], Path]) -> exp.Query:
    for table, patterns in file_references(workspace, query):
        files = [file for pattern in patterns for file in _existing(workspace, pattern)]
        if len(arguments := list(table.this.iter_expressions())) > 1:  # The user's own reader options stand.
            arguments[0].replace(exp.convert(list(map(str, files))))
            continue
        if odd := [file.name for file in files if not kind_of(file)]:
            raise InputError(f"{odd[0]} is not a Parquet, CSV, Excel or JSON Lines file. Save it as one of those.")
        owner = table.meta.get("table")
        # SQL that reads Parquet was written for the types that it has.
        if owner or any(kind_of(file) != "Parquet" for file in files):
            account = Account.of(converted := convert(files))
            files = files if account.in_place else [converted]
            query.meta.setdefault("accounts", []).append(account)
            if owner and (changes := Uses.of(workspace, owner).changes(account)):
                replaced = [parse_one(sql, read=DIALECT).as_(name, quoted=True) for name, sql in changes.items()]
                query.set("expressions", [exp.Star(replace=replaced)])
        reader = parse_one(parquet_reader(files), read=DIALECT)
        table.replace(exp.Table(this=reader, alias=table.args.get("alias"), joins=table.args.get("joins")))
    return query


def accounts(opened: exp.Query) -> list[Account]:
    """What was done to the files of a query that came from `with_files`, and what they left open."""
    return list(opened.meta.get("accounts", []))


def _existing(workspace: Workspace, pattern: str) -> list[Path]:
    if files := matching_files(workspace, pattern):
        return files
    if "://" in pattern:  # An address may hold a secret, so it is not repeated.
        raise InputError("this kind of address cannot be read. Download the file, and give its path.")
    folder = (workspace.root / pattern).parent
    nearby = [file.name for file in folder.glob("*") if kind_of(file)]
    remedy = suggest(Path(pattern).name, nearby) if nearby else "Give a path from the workspace's folder."
    raise InputError(f'no file matches "{pattern}". {remedy}')


def _reader_name(table: exp.Table) -> str:
    call = table.this
    return (
        call.name if isinstance(call, exp.Anonymous) else call.sql_name() if isinstance(call, exp.Func) else ""
    ).lower()

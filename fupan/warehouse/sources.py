"""A table's `source` as a SELECT over files that exist."""

from collections.abc import Callable, Iterator
from glob import glob
from pathlib import Path

from sqlglot import exp

from fupan.errors import InputError, suggest
from fupan.semantic.expressions import parse_query
from fupan.settings.sources import Source
from fupan.workspace import Place, Workspace

PARQUET = (".parquet", ".pq")
CSV = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz")
_READERS = ("read_parquet", "parquet_scan", "read_csv", "read_csv_auto")


def source_query(workspace: Workspace, source: Source, place: Place) -> exp.Query:
    """The source with its files still as they were written."""
    if source.sql:
        return parse_query(source.sql)
    assert source.path
    return exp.select("*").from_(exp.table_(workspace.expand(source.path, place), quoted=True))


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
    return [file for match in sorted(matches) if (file := workspace.root / match).is_file()]


def with_files(workspace: Workspace, query: exp.Query, convert: Callable[[list[Path]], Path]) -> exp.Query:
    """The query with full paths, and with CSV files replaced by what `convert` makes of them."""
    query = query.copy()
    for table, patterns in file_references(workspace, query):
        files = [file for pattern in patterns for file in _existing(workspace, pattern)]
        if len(arguments := list(table.this.iter_expressions())) > 1:  # The user's own reader options stand.
            arguments[0].replace(exp.convert(list(map(str, files))))
            continue
        if all(file.name.lower().endswith(CSV) for file in files):
            files = [convert(files)]
        elif odd := [file.name for file in files if not file.name.lower().endswith(PARQUET)]:
            raise InputError(
                f"{odd[0]} is not a Parquet file, or not one of several CSV files. Save it as one of those."
            )
        # Writers leave NaN out of a column's statistics, and DuckDB would take those as proof that there is none.
        options = [exp.column("union_by_name").eq(len(files) > 1), exp.column("can_have_nan").eq(True)]
        reader = exp.Anonymous(this="read_parquet", expressions=[exp.convert(list(map(str, files))), *options])
        table.replace(exp.Table(this=reader, alias=table.args.get("alias"), joins=table.args.get("joins")))
    return query


def _existing(workspace: Workspace, pattern: str) -> list[Path]:
    if files := matching_files(workspace, pattern):
        return files
    folder = (workspace.root / pattern).parent
    nearby = [file.name for file in folder.glob("*") if file.name.lower().endswith(PARQUET + CSV)]
    remedy = suggest(Path(pattern).name, nearby) if nearby else "Give a path from the workspace's folder."
    raise InputError(f'no file matches "{pattern}". {remedy}')


def _reader_name(table: exp.Table) -> str:
    call = table.this
    return (
        call.name if isinstance(call, exp.Anonymous) else call.sql_name() if isinstance(call, exp.Func) else ""
    ).lower()

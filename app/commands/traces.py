"""Commands that show what a run did, and what its model was shown."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from fupan.app.options import common
from fupan.errors import InputError

if TYPE_CHECKING:
    from fupan.store.traces import Span

commands = click.Group()


@commands.command()
@click.argument("run")
@click.option("--prompts", is_flag=True, help="Show each prompt and reply too.")
@common
def trace(run: str, prompts: bool, workspace: Path, as_json: bool) -> None:
    """Show a run's steps and its calls to the model."""
    from pydantic_core import to_json

    from fupan.store.database import connect
    from fupan.store.results import result_ids
    from fupan.store.traces import read_trace
    from fupan.wording import printable
    from fupan.workspace import Workspace

    with connect(Workspace.open(workspace)) as store:
        spans, results = read_trace(store, run), result_ids(store, run)
    if not spans:
        raise InputError(f'this workspace has no trace of a run "{run}". `fupan runs` lists its runs.')
    if as_json:
        return click.echo(to_json({"run": run, "spans": spans, "results": results}, indent=2))
    lines, depths = [], dict[str | None, int]()
    for span in spans:
        depths[span.id] = depths.get(span.parent, -1) + 1
        lines.append(f"{span.seconds:7.2f} s  {'  ' * depths[span.id]}{_describe(span)}")
        if prompts:
            said = [*((message.role, message.content) for message in span.prompt), ("reply", span.reply)]
            lines += [f"{role:>9} | {line}" for role, text in said for line in (text or "").splitlines()]
    if calls := [span for span in spans if span.attempt]:
        accepted = sum(bool(call.accepted) for call in calls)
        tokens = sum(call.tokens.prompt + call.tokens.reply for call in calls if call.tokens)
        lines.append(f"Calls: {len(calls)}. Accepted: {accepted}. Tokens: {tokens:,}.")
    if results:
        lines.append(f"Results: {', '.join(results)}. `fupan result {run} ID` shows one.")
    return click.echo("\n".join(map(printable, lines)))


def _describe(span: "Span") -> str:
    if span.kind == "compaction":
        return f"compaction: {span.tokens_before:,} to {span.tokens_after:,} tokens"
    facts = [span.name]
    if span.attempt:
        facts.append(f"{span.model}, attempt {span.attempt}")
    if tokens := span.tokens:
        facts.append(f"{'about ' * tokens.estimated}{tokens.prompt:,} + {tokens.reply:,} tokens")
    outcome = span.error or ("accepted" if span.accepted else None)
    return ", ".join(facts) + (f": {outcome}" if outcome else "")


@commands.command()
@click.argument("run")
@click.argument("id")
@click.option("--limit", type=click.IntRange(1), help="The most rows. By default 100, and all of them with --json.")
@common
def result(run: str, id: str, limit: int | None, workspace: Path, as_json: bool) -> None:
    """Show a result that a run stored whole, and its model saw in part."""
    from pydantic_core import to_json

    from fupan.app import display
    from fupan.llm.tables import Table
    from fupan.store.database import connect
    from fupan.store.results import read_result
    from fupan.wording import printable
    from fupan.workspace import Workspace

    with connect(opened := Workspace.open(workspace)) as store:
        table = Table.from_arrow(whole := read_result(store, run, id))
    rows = whole[: limit or (None if as_json else 100)].to_pylist()
    cut = len(rows) < len(whole)
    if as_json:
        about = {"id": id, "title": table.title, "finding": table.finding, "row_count": len(whole), "cut": cut}
        return click.echo(to_json(about | {"rows": rows}, indent=2, inf_nan_mode="null"))
    click.echo("\n".join(map(printable, filter(None, [table.heading(), table.finding]))))
    if rows:
        display.records("rows", rows, opened.settings.zone, as_json=False)
    return click.echo(f"Cut: {len(rows):,} of {len(whole):,} rows. Raise --limit.") if cut else None

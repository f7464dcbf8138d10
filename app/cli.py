"""The `fupan` command. Each command imports what it needs when it runs, so that `--help` is instant."""

import gc
import json
import os
import sys
from collections.abc import Callable
from io import TextIOWrapper
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, get_args

import click

from fupan.errors import FupanError, InputError, ServiceError
from fupan.periods import Grain

if TYPE_CHECKING:
    from fupan.settings import Language

Command = TypeVar("Command", bound=Callable[..., Any])

PERIOD = "Days as A..B, both included; A alone; or a month such as 2026-03."
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document and nothing else.")
where_option = click.option("--where", multiple=True, metavar="DIM=V,V", help="Keep only these values. Repeatable.")
language_option = click.option("--language", type=click.Choice(["en", "zh"]), help="The report's language.")
last_option = click.option("--last", type=click.IntRange(1), default=20, show_default=True, help="How many to list.")


def common(command: Command) -> Command:
    folder = click.option(
        "--workspace",
        type=click.Path(path_type=Path),
        default=Path(),
        metavar="DIR",
        help="The folder with fupan.yaml.",
    )
    return folder(json_option(command))


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="fupan")
def cli() -> None:
    """fupan (复盘) explains why a business metric moved, in a report whose every number can be checked.

    Start with `fupan demo`. Exit status: 0 done; 1 blocked, failed or refused; 2 bad input; 3 a service failed.
    """


@cli.command()
@click.argument("name", type=click.Choice(["flights", "freight"]), default="flights")
@click.option("--workspace", type=click.Path(path_type=Path), metavar="DIR", help="By default, ./fupan-demo/NAME.")
@language_option
@json_option
def demo(name: str, workspace: Path | None, language: "Language | None", as_json: bool) -> int:
    """Write a demo workspace and run its retrospective."""
    from fupan.onboarding.demo import write_demo

    folder = workspace or Path("fupan-demo", name)
    return _retrospective(as_json, workspace=folder, language=language, **write_demo(name, folder))


@cli.command()
@click.argument("metrics", nargs=-1)
@click.option("--period", metavar="P", help=PERIOD)
@click.option("--baseline", metavar="B", help="weekdays (the default), previous, last-year, or a period.")
@where_option
@click.option("--campaign", metavar="NAME", help="Review a campaign of fupan.yaml and estimate its effect.")
@language_option
@common
def retro(as_json: bool, **options: Any) -> int:
    """Explain how metrics changed, and write the report."""
    return _retrospective(as_json, **options)


def _retrospective(as_json: bool, **options: Any) -> int:
    from fupan.app import display

    with display.progress():
        from fupan.flows import retrospective

        draft = retrospective(**options)
    display.draft(draft, as_json)
    return int(draft.status == "blocked")


@cli.command()
@click.argument("run")
@common
def verify(run: str, workspace: Path, as_json: bool) -> int:
    """Replay a run, and name each claim that no longer holds."""
    from fupan.app import display

    with display.progress():
        from fupan import flows

        verification = flows.verify(run, workspace)
    display.verification(verification, as_json)
    return int(not verification.ok)


@cli.command()
@click.argument("metrics", nargs=-1, required=True)
@click.option("--by", multiple=True, metavar="DIM", help="Split by this dimension. Repeatable.")
@click.option("--grain", type=click.Choice(get_args(Grain)), help="Split by local time. Weeks start on Monday.")
@click.option("--period", metavar="P", help=f"{PERIOD} Without it, all the data.")
@where_option
@click.option("--limit", type=click.IntRange(1), help="Return at most this many rows.")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV that is safe to open in a spreadsheet.")
@click.option("--sql", "show_sql", is_flag=True, help="Print the SQL too.")
@common
def query(metrics: list[str], workspace: Path, as_json: bool, as_csv: bool, show_sql: bool, **options: Any) -> None:
    """Compute metrics by dimensions and time."""
    from fupan.app import display
    from fupan.investigation.query import answer_query
    from fupan.warehouse.door import open_warehouse
    from fupan.workspace import Workspace

    with display.progress(), open_warehouse(Workspace.open(workspace)) as warehouse:
        answer = answer_query(warehouse, metrics, **options)
    display.answer(answer, as_json=as_json, as_csv=as_csv, show_sql=show_sql)


@cli.command()
@common
def check(workspace: Path, as_json: bool) -> int:
    """Check the dictionary against the data, and score it."""
    from fupan.app import display
    from fupan.onboarding.check import check_workspace
    from fupan.workspace import Workspace

    with display.progress():
        review = check_workspace(Workspace.open(workspace))
    display.review(review, as_json)
    return review.exit_status


@cli.command()
@click.argument("names", nargs=-1)
@common
def metrics(names: list[str], workspace: Path, as_json: bool) -> None:
    """Show the dictionary's metrics, with their retired definitions."""
    from fupan.app import display
    from fupan.semantic.dictionary import Dictionary
    from fupan.workspace import Workspace

    dictionary = Dictionary(Workspace.open(workspace))
    display.definitions(dictionary, list(map(dictionary.find, names)) or list(dictionary.metrics), as_json)


@cli.command()
@click.argument("run")
@common
def report(run: str, workspace: Path, as_json: bool) -> None:
    """Write a stored run's report again, without a query."""
    from fupan.app import display
    from fupan.report.publish import publish
    from fupan.store.database import connect
    from fupan.store.runs import load_findings
    from fupan.workspace import Workspace

    with connect(opened := Workspace.open(workspace)) as store:
        display.draft(publish(store, load_findings(store, run, opened.root)), as_json)


@cli.command()
@last_option
@common
def runs(last: int, workspace: Path, as_json: bool) -> None:
    """List the latest runs."""
    from fupan.store.runs import recent_runs

    _list("runs", recent_runs, last, workspace, as_json)


@cli.command()
@last_option
@common
def log(last: int, workspace: Path, as_json: bool) -> None:
    """List the latest queries."""
    from fupan.store.queries import recent_queries

    _list("queries", recent_queries, last, workspace, as_json)


def _list(
    name: str, read: Callable[[Any, int], list[dict[str, Any]]], last: int, workspace: Path, as_json: bool
) -> None:
    from fupan.app import display
    from fupan.store.database import connect
    from fupan.workspace import Workspace

    with connect(opened := Workspace.open(workspace)) as store:
        display.records(name, read(store, last), opened.settings.zone, as_json)


def run(arguments: list[str]) -> int:
    """Run one command line, and give its exit status."""
    error: FupanError
    try:
        return int(cli.main(arguments, "fupan", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as usage:
        click.echo(usage.format_message())
        return 0
    except click.UsageError as usage:
        error = InputError(f"{usage.format_message()} See `{usage.ctx.command_path if usage.ctx else 'fupan'} --help`.")
    except click.Abort:
        return 130
    except OSError as failure:
        error = ServiceError(
            f"{failure.filename or 'a file'}: {failure.strerror}. Check the path, its permissions and the disk."
        )
    except FupanError as failure:
        error = failure
    message = " ".join([str(error), *getattr(error, "__notes__", [])])
    if "--json" in arguments:
        click.echo(json.dumps({"error": message}, ensure_ascii=False))
    else:
        click.echo("".join(character if character.isprintable() else " " for character in message), err=True)
    return error.exit_status


def main() -> None:
    # Prefect would print a traceback for every error that is reported here in one line. Its UI still has them.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    # Imports make a million lasting objects. Sweeping them again and again, and once more at exit, takes a second.
    gc.set_threshold(200_000, 20, 20)
    # Results are UTF-8 wherever they are piped, whatever the locale says.
    if isinstance(sys.stdout, TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8")
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)

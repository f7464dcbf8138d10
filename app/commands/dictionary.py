"""Commands on the metric dictionary."""

from pathlib import Path
from typing import Any, get_args

import click

from fupan.app.options import PERIOD, common, role_option, where_option
from fupan.periods import Grain

commands = click.Group()


@commands.command()
@click.argument("metrics", nargs=-1, required=True)
@click.option("--by", multiple=True, metavar="DIM", help="Split by this dimension. Repeatable.")
@click.option("--grain", type=click.Choice(get_args(Grain)), help="Split by local time. Weeks start on Monday.")
@click.option("--period", metavar="P", help=f"{PERIOD} Without it, all the data.")
@where_option
@role_option
@click.option("--limit", type=click.IntRange(1), help="Return at most this many rows.")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV that is safe to open in a spreadsheet.")
@click.option("--sql", "show_sql", is_flag=True, help="Print the SQL too.")
@common
def query(
    metrics: list[str], workspace: Path, as_json: bool, as_csv: bool, show_sql: bool, role: str | None, **options: Any
) -> None:
    """Compute metrics by dimensions and time."""
    from fupan.app import display
    from fupan.investigation.query import answer_query
    from fupan.warehouse.door import open_warehouse
    from fupan.workspace import Workspace

    with display.progress(), open_warehouse(Workspace.open(workspace).acting(role)) as warehouse:
        answer = answer_query(warehouse, metrics, **options)
    display.answer(answer, as_json=as_json, as_csv=as_csv, show_sql=show_sql)


@commands.command()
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


@commands.command()
@click.argument("names", nargs=-1)
@common
def metrics(names: list[str], workspace: Path, as_json: bool) -> None:
    """Show the dictionary's metrics, with their retired definitions."""
    from fupan.app import display
    from fupan.semantic.dictionary import Dictionary
    from fupan.workspace import Workspace

    dictionary = Dictionary(Workspace.open(workspace))
    display.definitions(dictionary, list(map(dictionary.find, names)) or list(dictionary.metrics), as_json)

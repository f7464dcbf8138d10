"""Commands that run a retrospective."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fupan.app.options import PERIOD, common, json_option, language_option, where_option

if TYPE_CHECKING:
    from fupan.settings.fields import Language

commands = click.Group()


@commands.command()
@click.argument("name", type=click.Choice(["flights", "freight"]), default="flights")
@click.option("--workspace", type=click.Path(path_type=Path), metavar="DIR", help="By default, ./fupan-demo/NAME.")
@language_option
@json_option
def demo(name: str, workspace: Path | None, language: "Language | None", as_json: bool) -> int:
    """Write a demo workspace and run its retrospective."""
    from fupan.onboarding.demo import write_demo

    folder = workspace or Path("fupan-demo", name)
    return _retrospective(as_json, workspace=folder, language=language, **write_demo(name, folder))


@commands.command()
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


@commands.command()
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

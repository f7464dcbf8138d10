"""What `fupan init` and `fupan check` show and ask."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import click
from pydantic_core import to_json

from fupan.errors import InputError
from fupan.onboarding.scoring import WEIGHTS
from fupan.onboarding.yaml_text import flow
from fupan.wording import printable

if TYPE_CHECKING:
    from fupan.onboarding.check import Problem, Review
    from fupan.onboarding.impact import Impact
    from fupan.onboarding.init import Outcome

MOST_NAMED = 12


def outcome(outcome: "Outcome", as_json: bool) -> None:
    if as_json:
        return click.echo(to_json(outcome, indent=2))
    suggestions = sum(problem.severity == "suggestion" for problem in outcome.problems)
    lines = [
        f"Wrote {outcome.file}",
        f"  tables: {_named(outcome.tables)}",
        f"  metrics: {_named(outcome.metrics)}",
        f"  time zone: {outcome.timezone}. {outcome.timezone_reason}",
        *(f"! {problem.message}" for problem in outcome.problems if problem.severity != "suggestion"),
        f"Score: {outcome.score} of 100. `fupan check` has {suggestions} suggestions.",
        *(["", "Next:", outcome.next] if outcome.next else []),
    ]
    return click.echo("\n".join(map(printable, lines)))


def review(review: "Review", as_json: bool) -> None:
    if as_json:
        errors = [problem.message for problem in review.problems if problem.severity == "error"]
        return click.echo(to_json(dict(review) | ({"error": errors[0]} if errors else {}), indent=2))
    # Beside a mistake, suggestions are noise.
    for problem in review.problems:
        if not (problem.id and review.exit_status == 2):
            click.echo(_told(problem), err=problem.severity == "error")
    if review.exit_status == 2:
        return None
    if any(problem.id for problem in review.problems):
        click.echo("\nDecide with --accept ID, --edit ID=VALUE and --reject ID, or with --interactive.")
    parts = ", ".join(f"{name} {points:g}/{WEIGHTS[name]}" for name, points in review.parts.items())
    return click.echo(f"Score: {review.score} of 100. ({parts})")


def go_through(review: "Review", decide: Callable[..., None]) -> None:
    """Each answer is saved at once, so that quitting loses none."""
    for problem in (problem for problem in review.problems if problem.id):
        click.echo(_told(problem))
        choices = click.Choice([*["accept"] * problem.acceptable, "edit", "reject", "skip", "quit"])
        answer = click.prompt(f"  {', '.join(choices.choices)}", default="skip", value_proc=_answer(choices))
        if answer == "quit":
            return
        try:
            if answer != "skip":
                decide(**{answer: [f"{problem.id}={click.prompt('  value')}" if answer == "edit" else problem.id]})
        except InputError as error:
            click.echo(printable(f"  {error}"), err=True)


def impact(impact: "Impact", as_json: bool) -> None:
    if as_json:
        return click.echo(to_json(impact, indent=2))
    lines = [f"{'These depend' if impact.dependents else 'Nothing depends'} on {', '.join(impact.subjects)}."]
    lines += [f"  {each.position}: {each.kind} {each.name}, through {each.through}" for each in impact.dependents]
    return click.echo("\n".join(map(printable, lines)))


def _answer(choices: "click.Choice[str]") -> Callable[[str], str]:
    """A first letter is enough."""
    return lambda text: choices.convert(next((c for c in choices.choices if c[0] == text.lower()), text), None, None)


def _told(problem: "Problem") -> str:
    offer = f" Suggested: {flow(problem.value)}" if problem.value else ""
    return printable(f"{problem.message}{offer}  [{problem.id}]" if problem.id else problem.message)


def _named(names: list[str]) -> str:
    return ", ".join(names[:MOST_NAMED]) + (f", and {len(names) - MOST_NAMED} more" if names[MOST_NAMED:] else "")

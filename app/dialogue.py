"""Saying what was understood of a request, and asking back on a terminal."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click
from pydantic_core import to_json

from fupan.ask.questions import Question


class _Listener(logging.Handler):
    def __init__(self, err: bool) -> None:
        super().__init__()
        self.err = err
        self.heard: dict[str, object] = {}

    def emit(self, record: logging.LogRecord) -> None:
        self.heard["understood"] = vars(record)["understood"]
        # Through sys.stderr as it is now, so that a spinner makes way.
        print(record.getMessage(), file=sys.stderr if self.err else sys.stdout, flush=True)


@contextmanager
def listening(*, err: bool) -> Iterator[dict[str, object]]:
    logger = logging.getLogger("fupan.understood")
    logger.addHandler(listener := _Listener(err))
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        yield listener.heard
    finally:
        logger.removeHandler(listener)


def asking(work: Callable[..., int], options: dict[str, Any], as_json: bool) -> int:
    """Each answer amends the request, which is then read afresh."""
    while True:
        try:
            return work(**options)
        except Question as question:
            if as_json or not question.choices or not (sys.stdin.isatty() and sys.stderr.isatty()):
                raise
            numbered = [f"  {number}. {choice.label}" for number, choice in enumerate(question.choices, 1)]
            click.echo("\n".join([question.asked, *numbered]), err=True)
            number = click.prompt(f"1-{len(numbered)}", type=click.IntRange(1, len(numbered)), err=True)
            options = options | dict(question.choices[number - 1].request)


def print_json(document: object) -> None:
    click.echo(to_json(document, indent=2))

"""Every feature through every interface that offers it, on a small workspace and a large one.

Usage: python features.py [--sizes small large] [--through cli feishu python mcp served upkeep] [--only PATTERN]
"""

import argparse
import re
import sys
import time
import traceback
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.append(str(Path(__file__).parents[1]))
from service import by_service
from timing import FUPAN, Timed, timed
from upkeep import by_upkeep
from ways import by_command, by_feishu, by_mcp, by_python
from worlds import SIZES, write_world

INTERFACES = ("command line", "Python", "deployment", "web", "MCP")
WAYS = {
    "cli": by_command,
    "feishu": by_feishu,
    "python": by_python,
    "mcp": by_mcp,
    "served": by_service,
    "upkeep": by_upkeep,
}

Table = dict[str, dict[str, dict[str, str]]]
"""Cells by feature, interface and size."""


def main(sizes: list[str], through: list[str], only: str) -> None:
    table: Table = defaultdict(lambda: defaultdict(dict))
    failed, started = list[str](), time.monotonic()

    @contextmanager
    def outlasting(*place: str) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit):  # noqa: BLE001 - One failure must not cost the other figures.
            traceback.print_exc()
            failed.append(": ".join(place))

    try:
        for size in sizes:
            with outlasting(size), TemporaryDirectory() as scratch:
                world = write_world(Path(scratch, size), SIZES[size])
                timed(FUPAN, "inspect", "--at", world.hour(), "--workspace", world.folder)  # It reads all history.
                for way in through:
                    with outlasting(size, way):
                        for feature, interface, measure in WAYS[way](world):
                            if re.search(only, feature):
                                (cells := table[feature][interface])[size] = "failed"
                                with outlasting(size, interface, feature):
                                    cells[size] = _cell(measure())
                                told = f"[{time.monotonic() - started:4.0f} s] {size}", interface, feature, cells[size]
                                print(*told, sep=": ", file=sys.stderr, flush=True)
    finally:
        print(*_lines(table, sizes), sep="\n")
    if failed:
        sys.exit("\n  ".join(["These failed:", *failed]))


def _cell(figure: Timed) -> str:
    memory = "<0.1" if figure.gigabytes < 0.1 else f"{figure.gigabytes:.1f}"
    return f"{figure.seconds:.{2 if figure.seconds < 1 else 1}f} ({memory})"


def _lines(table: Table, sizes: list[str]) -> Iterator[str]:
    yield f"| {' → '.join(sizes)} | {' | '.join(INTERFACES)} |\n|---|{'--:|' * len(INTERFACES)}"
    for feature in sorted(table, key=lambda name: (name.startswith("20 people"), name.startswith("model"))):
        row = [table[feature].get(each) for each in INTERFACES]
        cells = (" → ".join(each.get(size, "not run") for size in sizes) if each else "" for each in row)
        yield f"| {feature} | {' | '.join(cells)} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--through", nargs="+", choices=WAYS, default=list(WAYS))
    parser.add_argument("--only", default="", help="Measure only the features whose names match.")
    main(**vars(parser.parse_args()))

"""fupan's commands on the flights demo, against merely importing what they stand on. Usage: python startup.py"""

import json
import sys
from statistics import median
from tempfile import TemporaryDirectory

from timing import FUPAN, timed

ROUNDS = 7
WEEK = "2013-02-04..2013-02-10"


def main(folder: str) -> None:
    demo = json.loads(timed(FUPAN, "demo", "--workspace", folder, "--json").output)
    metrics, here = [metric["metric"] for metric in demo["metrics"]], ["--workspace", folder]
    commands = {
        "import prefect.flows, great_expectations": (
            None,
            [sys.executable, "-c", "import prefect.flows, great_expectations"],
        ),
        "fupan --help": (0.3, [FUPAN, "--help"]),
        "fupan query": (
            0.5,
            [FUPAN, "query", "cancel_rate", "--by", "origin", "--grain", "day", "--period", WEEK, *here],
        ),
        "fupan check": (None, [FUPAN, "check", *here]),
        "fupan retro, one metric": (1.6, [FUPAN, "retro", "cancel_rate", "--period", WEEK, *here]),
        "fupan retro, the demo's four": (1.6, [FUPAN, "retro", *metrics, "--period", WEEK, *here]),
        "fupan verify": (None, [FUPAN, "verify", demo["run"], *here]),
    }
    # Taking turns spreads the machine's moods over all commands alike.
    rounds = [{name: timed(*command).seconds for name, (_, command) in commands.items()} for _ in range(ROUNDS)]
    seconds = {name: median(each[name] for each in rounds) for name in commands}
    base = next(iter(seconds.values()))
    print(f"{'median of ' + str(ROUNDS):42} seconds  ratio  target")
    for name, (target, _) in commands.items():
        print(f"{name:42} {seconds[name]:7.2f} {seconds[name] / base:6.2f}  {target or ''}")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(scratch)

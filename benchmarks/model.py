"""Both demos against a real model: how many of its answers are accepted, and whether any figure changes.

Usage: python model.py BASE_URL NAME. A key, if one is needed, is read from LLM_KEY.
"""

import json
import os
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import FUPAN, timed

STORMS = {"flights": "2013-02-08T14:07", "freight": "2026-03-07T20:07"}


def main(scratch: Path, url: str, name: str) -> None:
    # Small local models are slow, and this is no test of patience.
    model = {"base_url": url, "name": name, "seconds": 900, "reply_tokens": 400, "budget": {"seconds": 7200}}
    model |= {"api_key": "${LLM_KEY}"} if "LLM_KEY" in os.environ else {}
    for demo, storm in STORMS.items():
        here = ["--json", "--workspace", scratch / demo]
        by_rule = json.loads(timed(FUPAN, "demo", demo, *here).output)
        with (scratch / demo / "fupan.yaml").open("a", encoding="utf-8") as file:
            file.write(f"\nmodel: {json.dumps(model)}\n")
        judged = json.loads(timed(FUPAN, "demo", demo, *here).output)
        inspected = json.loads(timed(FUPAN, "inspect", "--at", storm, *here).output)
        spans = [
            span
            for run in (judged, inspected)
            for span in json.loads(timed(FUPAN, "trace", run["run"], *here).output)["spans"]
            if span["kind"] == "call"
        ]
        counts = Counter((span["attempt"] == 1, bool(span["accepted"])) for span in spans)
        asked, accepted = counts[True, True] + counts[True, False], counts[True, True] + counts[False, True]
        print(f"\n{demo}: {accepted} of {asked} judgements accepted, {counts[True, True]} at once; {len(spans)} calls")
        print(f"figures unchanged: {judged['metrics'] == by_rule['metrics']}")
        for span in spans:
            print(f"  {span['name']:24} {span['attempt']} {span['error'] or 'accepted'}\n    {span['reply']!r}")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(Path(folder), *sys.argv[1:])

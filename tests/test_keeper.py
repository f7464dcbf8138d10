"""The process that stands between `fupan serve` and each of its children."""

import sys

import pytest

from fupan.settings import Settings
from fupan.tasks.serving.keeper import LOG_BYTES
from fupan.tasks.serving.processes import Child, days_of_runs
from tests.servers import eventually


def test_a_log_keeps_only_its_end(tmp_path):
    code = r"import os; [os.write(1, b'x' * 60_000 + b'\n') for _ in range(200)]; os.write(2, b'last %s\xff')"
    with Child(tmp_path, "chatty", [sys.executable, "-c", code], {}) as child:
        eventually(lambda: not child.alive)
    sizes = [file.stat().st_size for file in tmp_path.glob("chatty.log*")]
    assert len(sizes) == 2 and LOG_BYTES / 2 < max(sizes) < LOG_BYTES * 1.1
    assert child.log.read_text().endswith("x\nlast %s\ufffd\n")


@pytest.mark.parametrize(
    ("settings", "days"),
    [({}, 90), ({"retention": {"days": 7}}, 7), ({"retention": {"days": 7}, "jobs": {"monthly": {}}}, 90)],
)
def test_prefect_remembers_a_watched_job_beyond_a_short_retention(settings, days):
    assert days_of_runs(Settings.model_validate({"tables": {"t": {"source": "t.csv"}}, **settings})) == days

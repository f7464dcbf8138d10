"""The process that stands between `fupan serve` and each of its children."""

import sys

from fupan.tasks.serving.keeper import LOG_BYTES
from fupan.tasks.serving.processes import Child
from tests.servers import eventually


def test_a_log_keeps_only_its_end(tmp_path):
    code = r"import os; [os.write(1, b'x' * 60_000 + b'\n') for _ in range(200)]; os.write(2, b'last %s\xff')"
    with Child(tmp_path, "chatty", [sys.executable, "-c", code], {}) as child:
        eventually(lambda: not child.alive)
    sizes = [file.stat().st_size for file in tmp_path.glob("chatty.log*")]
    assert len(sizes) == 2 and LOG_BYTES / 2 < max(sizes) < LOG_BYTES * 1.1
    assert child.log.read_text().endswith("x\nlast %s\ufffd\n")

"""Timing whole commands."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

FUPAN = str(Path(sys.executable).with_name("fupan"))


@dataclass(frozen=True)
class Timed:
    seconds: float
    gigabytes: float
    output: str


def timed(*command: str | Path) -> Timed:
    """Wall time and peak memory of a new process."""
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(map(str, command))} failed: {output}")
    return Timed(time.perf_counter() - started, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6), output)

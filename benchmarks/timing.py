"""Timing whole commands, and calls to a process that stays."""

import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from threading import Event, Thread
from typing import NamedTuple, TypeVar

import psutil

T = TypeVar("T")

POLL, PATIENCE = 0.2, 180
FUPAN = str(Path(sys.executable).with_name("fupan"))
# A process inherits its parent's peak memory, so a small one stands between.
LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
status = subprocess.call(sys.argv[1:], stderr=subprocess.DEVNULL)
print(status, time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)
"""


@dataclass(frozen=True)
class Timed:
    seconds: float
    gigabytes: float
    output: str


class Trial(NamedTuple):
    feature: str
    interface: str
    measure: Callable[[], Timed]


def timed(*command: str | Path, typed: str | None = None) -> Timed:
    """Wall time and peak memory of a new process."""
    launch = [sys.executable, "-S", "-c", LAUNCHER, *command]
    ran = subprocess.run(launch, input=typed, capture_output=True, text=True, check=True)
    status, seconds, peak = map(float, ran.stderr.split())
    if status:
        raise SystemExit(f"{' '.join(map(str, command))} failed: {ran.stdout}")
    return Timed(seconds, peak / (1e9 if sys.platform == "darwin" else 1e6), ran.stdout)


def watched(pid: int, work: Callable[[], object]) -> Timed:
    """Wall time of work that a running process does, and the peak memory of that process with its children."""
    done, peak = Event(), 0

    def watch() -> None:
        nonlocal peak
        root = psutil.Process(pid)
        while not peak or not done.wait(0.05):
            with suppress(psutil.NoSuchProcess):  # A child ended.
                peak = max(peak, sum(each.memory_info().rss for each in [root, *root.children(recursive=True)]))

    (watcher := Thread(target=watch)).start()
    try:
        started = time.perf_counter()
        output = work()
        seconds = time.perf_counter() - started
    finally:
        done.set()
        watcher.join()
    return Timed(seconds, peak / 1e9, str(output))


def watching(pid: int, work: Callable[..., object], /, *arguments, **options) -> Callable[[], Timed]:
    return partial(watched, pid, partial(work, *arguments, **options))


def until(look: Callable[[], T | None]) -> T:
    """The first thing that it finds."""
    deadline = time.monotonic() + PATIENCE
    while not (found := look()):
        assert time.monotonic() < deadline, f"nothing came in {PATIENCE} s"
        time.sleep(POLL)
    return found

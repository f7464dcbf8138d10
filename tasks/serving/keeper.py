"""Run a command until standard input closes, then end it and all that it started. Keep the end of its output.

The pipe closes however `fupan serve` ends, SIGKILL included. Usage: python -m ... LOCK LOG COMMAND...
"""

import logging
import os
import signal
import subprocess
import sys
from contextlib import suppress
from functools import partial
from logging.handlers import RotatingFileHandler
from subprocess import DEVNULL, PIPE, STDOUT
from threading import Event, Thread
from typing import IO

from filelock import FileLock

GRACE_SECONDS = 5
LOG_BYTES, LINE_BYTES = 5_000_000, 100_000


def main(lock: str, log: str, *command: str) -> None:
    stop = Event()

    def watch() -> None:
        os.read(sys.stdin.fileno(), 1)
        stop.set()

    Thread(target=watch, daemon=True).start()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: sys.exit())
    with FileLock(lock):
        # The server's listening socket passes through.
        child = subprocess.Popen(
            command, stdin=DEVNULL, stdout=PIPE, stderr=STDOUT, close_fds=False, start_new_session=True
        )
        (writer := Thread(target=_write, args=(child.stdout, log), daemon=True)).start()
        try:
            while child.poll() is None and not stop.wait(0.2):
                pass
        finally:
            with suppress(ProcessLookupError, subprocess.TimeoutExpired):
                os.killpg(child.pid, signal.SIGTERM)
                child.wait(GRACE_SECONDS)
            with suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
            child.wait()
            writer.join(1)


def _write(output: IO[bytes], log: str) -> None:
    logging.raiseExceptions = False  # On a full disk the lines are dropped, and the command goes on.
    file = RotatingFileHandler(log, maxBytes=LOG_BYTES, backupCount=1, encoding="utf-8", delay=True)
    for line in iter(partial(output.readline, LINE_BYTES), b""):
        file.handle(logging.makeLogRecord({"msg": line.decode(errors="replace").rstrip()}))


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Run a command until standard input closes, then end it and all that it started.

The pipe closes however `fupan serve` ends, SIGKILL included. Usage: python -m ... LOCK COMMAND...
"""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from threading import Event, Thread

from filelock import FileLock

GRACE_SECONDS = 5


def main(lock: str, *command: str) -> None:
    stop = Event()

    def watch() -> None:
        os.read(sys.stdin.fileno(), 1)
        stop.set()

    Thread(target=watch, daemon=True).start()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: sys.exit())
    with FileLock(lock):
        # The server's listening socket passes through.
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL, close_fds=False, start_new_session=True)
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


if __name__ == "__main__":
    main(*sys.argv[1:])

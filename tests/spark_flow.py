"""A Prefect flow that runs its arguments, and logs what they print."""

import subprocess
import sys

from prefect import flow


@flow(name="spark-orders", log_prints=True)
def submit() -> None:
    done = subprocess.run(sys.argv[1:], stdout=subprocess.PIPE, text=True)
    print(done.stdout.partition("Traceback")[0])
    if done.returncode:
        raise RuntimeError(f"spark-submit exited with {done.returncode}")


submit()

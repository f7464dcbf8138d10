"""Prefect's engine, for one run of a deployment. Like a command, it seldom sweeps the objects that its imports make."""

import gc
import runpy

if __name__ == "__main__":
    gc.set_threshold(200_000, 20, 20)
    try:
        runpy.run_module("prefect.engine", run_name="__main__", alter_sys=True)
    finally:
        gc.freeze()

"""Prefect tasks, one per step: typed value in, typed value out."""

import os

# Nothing leaves the machine unless the user asked for it. Prefect reads these when it is imported.
QUIET = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
}
os.environ.update(QUIET | {name: os.environ[name] for name in QUIET if name in os.environ})

"""Every operation and standard check of fupan's own specialists, on the real services."""

import json
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from threading import Thread

import pytest

from fupan.errors import InputError
from fupan.evidence import Clue
from fupan.team.specialists import perform
from fupan.workspace import Workspace
from tests.engines import IN_URL, PASSWORD
from tests.servers import eventually
from tests.services import check, verdicts

pytestmark = pytest.mark.xdist_group("flights")

TABLES = "tables: {orders: {source: orders.csv, time: at}}\n"


def ago(**length):
    return datetime.now(UTC) - timedelta(**length)


def asking(folder, specialist):
    return lambda operation, **given: perform(Workspace.open(folder.path), specialist, operation, given)


@pytest.mark.slow
def test_the_scheduler_reads_runs_and_pages_through_a_log(folder, prefect_server, monkeypatch):
    monkeypatch.setenv("PREFECT_API_URL", prefect_server.api)
    job = prefect_server.deployment("sp-train/nightly")
    prefect_server.run(job, ago(hours=5), 3)
    chatter = [(20, f"epoch {n}") for n in range(450)]
    logs = [(20, "Submitted application_1772409600000_0042"), *chatter, (40, "MemoryError: token=hunter2")]
    run = prefect_server.run(job, ago(hours=2), 3, "FAILED", logs=logs)
    folder.write(f"{TABLES}jobs: {{sp_train: }}\nservices: {{spark: '${{NEVER_SET}}'}}")
    ask = asking(folder, "scheduler")

    assert [row["state"] for row in ask("runs", flow="sp-train", end=ago())] == ["Failed", "Completed"]
    assert [row["run"] for row in ask("runs", deployment="nightly", flow="sp-train", states="FAILED", end=ago())] == [
        run
    ]
    assert [row["message"] for row in ask("log", run=run)][1:] == [text for _, text in logs[-2::-1]]
    assert [row["message"] for row in ask("log", run=run, level=40)] == ["MemoryError: token=***"]
    assert ask("job_health", at=ago(hours=3))[0]["fault"] is None
    prefect_server.post("/task_runs/", {"flow_run_id": run, "name": "fit", "task_key": "fit", "dynamic_key": "0"})
    assert [row["task"] for row in ask("tasks", run=run)] == ["fit"]
    prefect_server.post("/work_pools/", {"name": "sp-pool", "type": "process", "is_paused": True})
    assert {"pool": "sp-pool", "status": "PAUSED", "paused": True, "limit": None} in ask("work_pools")

    [fault] = check(folder, "scheduler", "job", "sp_train")
    assert fault.statement == "Job sp-train/nightly failed: MemoryError: token=***"
    assert "ran out of memory" in fault.next_step
    assert fault.upstream == [Clue(kind="spark_application", name="application_1772409600000_0042")]
    prefect_server.run(job, ago(hours=1), 3)
    assert verdicts(check(folder, "scheduler", "job", "sp_train")) == [("fact", "recovered"), ("healthy", "healthy")]
    assert verdicts(check(folder, "scheduler", "job", "sp-nothing")) == [("unknown", "missing")]


@pytest.mark.slow
def test_the_warehouse_names_who_holds_each_lock(folder, postgres):
    import psycopg

    names = {"parts": "dws.sp_parts", "view": "dws.sp_view", "rows": "dws.sp_rows", "free": "dws.sp_free"}
    tables = ", ".join(f"{name}: {{source: {{connection: dwh, table: {table}}}}}" for name, table in names.items())
    folder.write(f"connections: {{dwh: '{postgres.url}'}}\ntables: {{{tables}}}")
    ask = asking(folder, "warehouse")
    with psycopg.connect(postgres.url, autocommit=True) as admin:
        admin.execute("""
            CREATE TABLE dws.sp_parts (a int) PARTITION BY LIST (a);
            CREATE TABLE dws.sp_part PARTITION OF dws.sp_parts DEFAULT;
            CREATE VIEW dws.sp_view AS SELECT * FROM dws.sp_parts;
            CREATE TABLE dws.sp_rows AS SELECT 1 AS a;
            CREATE TABLE dws.sp_free (a int);
            CREATE USER sp_reader PASSWORD 'reading'""")
    assert verdicts(check(folder, "warehouse", "connection", "dwh")) == [("healthy", "healthy")]
    with pytest.raises(InputError, match="pg_stat_statements"):
        ask("slow")

    with (
        psycopg.connect(postgres.url) as waiter,
        psycopg.connect(postgres.url) as loader,
        closing(psycopg.connect(postgres.url)) as holder,
    ):
        holder.execute("TRUNCATE dws.sp_part")
        holder.execute(f"UPDATE dws.sp_rows SET a = length('{PASSWORD}') /* password=hunter2 */")
        (waiting := Thread(target=waiter.execute, args=["DELETE FROM dws.sp_rows"], daemon=True)).start()
        with loader.cursor().copy("COPY dws.sp_free FROM STDIN"):
            assert [row["relation"] for row in eventually(lambda: ask("copies"))] == ["dws.sp_free"]
        time.sleep(5.5)  # A shorter wait is no fault.
        found = check(folder, "warehouse", "connection", "dwh")
        assert sorted([table.name for table in each.affects] for each in found) == [["parts", "view"], ["rows"]]
        assert all(f"locked by session {holder.info.backend_pid} of fupan" in each.statement for each in found)
        running = {row["session"]: row for row in ask("running")}
        assert running[waiter.info.backend_pid]["waits_for"] == "transactionid"
        assert running[holder.info.backend_pid]["seconds"] >= 5
        assert not [secret for secret in ("hunter2", PASSWORD) if secret in str([running, found])]

        reader = postgres.url.replace(f"fupan:{IN_URL}", "sp_reader:reading")
        folder.write(f"connections: {{dwh: '{reader}'}}\ntables: {{{tables}}}")
        assert verdicts(check(folder, "warehouse", "connection", "dwh")) == [("fault", "locked")] * 2
        holder.rollback()
        waiting.join()
    assert [row["relation"] for row in ask("writes", table="sp_rows")] == ["dws.sp_rows"]
    assert ask("writes", table="sp_rows' OR true --") == []
    assert "pg_locks" in json.dumps(folder.json("log"))


@pytest.mark.jvm
@pytest.mark.parametrize("language", ["en", "zh"])
def test_streaming_tells_each_trouble_from_the_others(folder, flink_cluster, language):
    folder.write(f"{TABLES}language: {language}\nservices: {{flink: '{flink_cluster}'}}")
    found = {
        name: check(folder, "streaming", "flink_job", name)
        for name in ("steady", "failed", "restarting", "uncommitted", "pressed", "absent")
    }
    assert {name: verdicts(evidence) for name, evidence in found.items()} == {
        "steady": [("healthy", "healthy")],
        "failed": [("fault", "failed")],
        "restarting": [("fault", "restarting")],
        "uncommitted": [("fault", "checkpoints")],
        "pressed": [("fault", "back_pressure")],
        "absent": [("unknown", "missing")],
    }
    assert found["failed"][0].statement.endswith('NumberFormatException: For input string: "12,50"')
    assert "Source: numbers" in found["pressed"][0].statement
    assert asking(folder, "streaming")("cluster")[0]["taskmanagers"] == 1


@pytest.mark.jvm
@pytest.mark.parametrize("language", ["en", "zh"])
def test_batch_finds_the_stage_that_failed(folder, spark_runs, language):
    folder.write(f"{TABLES}language: {language}\nservices: {{spark: '{spark_runs}'}}")
    ask = asking(folder, "batch")
    applications = {row["name"]: row["application"] for row in ask("applications")}
    assert ask("applications", before=ago(days=1)) == []
    assert verdicts(check(folder, "batch", "spark_application", "cities-etl")) == [("healthy", "healthy")]
    for name in ("orders-etl", applications["orders-etl"]):
        [fault] = check(folder, "batch", "spark_application", name)
        assert (fault.kind, fault.operation) == ("failed", "stages")
        assert "CAST_INVALID_INPUT] The value '12,50'" in fault.statement
        assert ago(hours=1) < fault.at < ago()
    [query] = ask("queries", application=applications["orders-etl"])
    assert (query["status"], "12,50" in query["cause"]) == ("FAILED", True)
    good = {"application": applications["cities-etl"]}
    assert [row["executor"] for row in ask("executors", **good)] == ["driver"]
    assert ask("skew", stage=0, **good)[0]["input_rows"] == [10, 10]
    assert {"setting": "spark.app.name=cities-etl"} in ask("settings", **good)

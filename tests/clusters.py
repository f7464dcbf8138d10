"""A real Spark and a real Flink on loopback."""

import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx

from tests.engines import _serving, absent
from tests.servers import eventually, free_port

TESTS = Path(__file__).parent
SPARK, FLINK = Path(sys.prefix, "spark/pyspark"), Path(sys.prefix, "flink/pyflink")
"""Where `make test-jvm` installs them."""
SMALL_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


@contextmanager
def flink(scratch):
    """Runs the jobs of FlinkJobs.java, until each shows its trouble."""
    if not (jar := next(FLINK.glob("lib/flink-dist*.jar"), None)) or not shutil.which("javac"):
        absent("Flink, or a JDK,")
    subprocess.run(["javac", "-cp", jar, "-proc:none", "-d", scratch, TESTS / "FlinkJobs.java"], check=True)
    port = free_port()
    command = ["java", "-Xmx600m", *SMALL_JVM.split(), f"-Djava.io.tmpdir={scratch}", "-cp", f"{jar}:{scratch}"]
    with (
        _serving([*command, "FlinkJobs", str(port)], scratch, port, user=None),
        httpx.Client(base_url=(url := f"http://127.0.0.1:{port}"), trust_env=False, timeout=60) as client,
    ):

        def about(name, path):
            jobs = client.get("/jobs/overview").json().get("jobs", [])
            job = next((job["jid"] for job in jobs if job["name"] == name), None)
            return client.get(f"/jobs/{job}{path}").json() if job else {}

        eventually(lambda: about("uncommitted", "/checkpoints").get("counts", {}).get("failed", 0) >= 3)
        eventually(lambda: len(about("restarting", "/exceptions")["exceptionHistory"]["entries"]) >= 3)
        pressure = f"/vertices/{about('pressed', '')['vertices'][0]['id']}/backpressure"
        eventually(lambda: about("pressed", pressure).get("backpressureLevel") == "high")
        yield url


def spark_environment(scratch):
    if not SPARK.is_dir() or not shutil.which("java"):
        absent("Spark")
    own = {"SPARK_HOME": SPARK, "SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    own |= {"JAVA_TOOL_OPTIONS": f"{SMALL_JVM} -Djava.io.tmpdir={scratch}"}
    return ["env", *(f"{name}={value}" for name, value in own.items())]


def run_spark_flow(scratch, prefect):
    (events := scratch / "events").mkdir(exist_ok=True)
    settings = {"driver.host": "127.0.0.1", "ui.enabled": "false", "eventLog.enabled": "true", "eventLog.dir": events}
    options = [f"--conf=spark.{name}={value}" for name, value in settings.items()]
    program = [str(SPARK / "bin/spark-submit"), "--master=local[1]", *options, str(TESTS / "spark_jobs.py")]
    command = [sys.executable, TESTS / "spark_flow.py", *spark_environment(scratch), *program]
    done = subprocess.run(command, env=prefect.environment, cwd=scratch, capture_output=True, text=True, timeout=600)
    assert "spark-submit exited with 1" in done.stderr, done.stderr


@contextmanager
def spark_history(scratch, applications):
    port = free_port()
    options = f"SPARK_HISTORY_OPTS=-Dspark.history.ui.port={port} -Dspark.history.fs.logDirectory={scratch}/events"
    server = [SPARK / "bin/spark-class", "org.apache.spark.deploy.history.HistoryServer"]
    with _serving([*spark_environment(scratch), options, *server], scratch, port, user=None):
        url = f"http://127.0.0.1:{port}"

        def listed():
            reply = httpx.get(f"{url}/api/v1/applications", trust_env=False, timeout=60)
            return reply.is_success and reply.text.count('"attempts"') == applications

        eventually(listed)
        yield url

PYTHON ?= python3
BIN := .venv/bin
MAPPED := app configs data flows tasks templates

.PHONY: setup demo test test-slow test-warehouses test-spark test-jvm check format docs lock bench

setup: .venv/.installed

# Bytecode is compiled once here; without it, every start takes twice as long.
.venv/.installed: requirements.lock pyproject.toml
	$(PYTHON) -c 'import sys; sys.exit("fupan needs Python 3.11 or later: make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	test -x $(BIN)/uv || { $(PYTHON) -m venv .venv && $(BIN)/python -m pip install --quiet "$$(grep -o '^uv==[0-9.]*' requirements.lock)"; }
	$(BIN)/uv pip sync --quiet --python $(BIN)/python --compile-bytecode requirements.lock
	$(BIN)/uv pip install --quiet --python $(BIN)/python --no-deps --editable .
	for folder in $(MAPPED); do ln -sfn ../$$folder fupan/$$folder; done
	$(BIN)/python -m compileall -q fupan $(MAPPED)
	touch $@

demo: setup
	$(BIN)/fupan demo

# The workers fill the cores already, so idle BLAS threads would only spin.
test test-slow: export OMP_NUM_THREADS = 1

test: setup
	$(BIN)/pytest -q -n auto --dist loadgroup -m "not slow and not conformance and not jvm"

test-slow: setup
	$(BIN)/pytest -q -n 2 --dist loadgroup -m slow

test-warehouses: setup
	$(BIN)/pytest -q -n 2 --dist loadgroup -m conformance -k "not spark and not (clickhouse and (same or grains or expressions or partition or reference))"

# Spark stays off the other tests' path: Great Expectations imports it wherever it is installed.
SPARK := $(BIN)/uv pip install --quiet --python $(BIN)/python --target .venv/spark --constraints requirements.lock 'pyspark[connect]==4.3.*'

test-spark: setup
	$(SPARK)
	PYTHONPATH=.venv/spark $(BIN)/pytest -q -m conformance -k spark

test-jvm: setup
	$(SPARK)
	$(BIN)/uv pip install --quiet --python $(BIN)/python --target .venv/flink --no-deps 'apache-flink-libraries==2.3.*'
	$(BIN)/pytest -q -m jvm

check: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: setup
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

docs: setup
	$(BIN)/python docs/generate.py

lock: setup
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --generate-hashes --no-header --no-annotate \
		--group dev $(addprefix --extra ,postgresql mysql clickhouse chdb feishu) pyproject.toml -o requirements.lock

bench: setup
	$(BIN)/python benchmarks/features.py
	$(BIN)/python benchmarks/startup.py
	$(BIN)/python benchmarks/large.py
	$(BIN)/python benchmarks/inspection.py
	$(BIN)/python benchmarks/init.py
	$(BIN)/python benchmarks/postgresql.py

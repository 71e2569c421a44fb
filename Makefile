PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
VENDORS ?= oracle mssql db2
ONE_IN ?= 1
# Each worker needs servers to itself, so those that you name get just one.
WORKERS ?= $(if $(filter DBMIG_TEST_%_URL,$(.VARIABLES)),0,3)

.PHONY: demo ui test test-vendors test-hive test-cluster lint bench

demo: .venv/installed
	$(BIN)/dbmig demo

ui: .venv/cluster
	$(BIN)/python -m tests.cluster.ui

test: .venv/installed
	$(BIN)/pytest -q -n $(WORKERS) --dist worksteal

test-vendors: .venv/vendors
	DBMIG_TEST_STAND_INS="$(VENDORS)" DBMIG_TEST_ONE_IN=$(ONE_IN) \
		$(BIN)/pytest -q -n $(WORKERS) --dist worksteal

test-hive: .venv/installed
	$(BIN)/pip install --quiet --editable '.[hive]'
	DBMIG_TEST_HIVE=1 $(BIN)/pytest -q tests/hive

# The newest Airflow under LocalExecutor, and the oldest under CeleryExecutor.
test-cluster: .venv/cluster .venv/oldest/installed
	DBMIG_TEST_CLUSTER=local $(BIN)/pytest -q tests/cluster
	DBMIG_TEST_CLUSTER=celery DBMIG_TEST_AIRFLOW=.venv/oldest/bin/python $(BIN)/pytest -q tests/cluster
	DBMIG_TEST_SURROUNDINGS=1 PYTHONPATH=$(CURDIR)/.venv/oldest/pymysql \
		$(BIN)/pytest -q -n 3 --dist worksteal tests/contract

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed
	$(BIN)/python -m benchmarks.mix $(ARGS)

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	$(BIN)/python -m compileall -q airflow_provider_dbmig
	touch $@

.venv/vendors: .venv/installed
	$(BIN)/pip install --quiet --editable '.[db2,mssql,oracle,vendors]'
	touch $@

.venv/cluster: .venv/installed
	$(BIN)/pip install --quiet --editable '.[cluster]'
	touch $@

.venv/oldest/installed: pyproject.toml
	$(PYTHON) -m venv .venv/oldest
	.venv/oldest/bin/pip install --quiet --editable . asyncpg 'apache-airflow[celery,openlineage,redis]==3.3.*'
	$(BIN)/pip install --quiet --upgrade --target .venv/oldest/pymysql 'PyMySQL==1.1.*'
	touch $@

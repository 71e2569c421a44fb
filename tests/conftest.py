import logging
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, nullcontext

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from airflow_provider_dbmig.sql import design

from . import surroundings
from .airflow_fixtures import airflow_home, connect, load_dag, migration  # noqa: F401
from .databases import DIALECTS, SERVERS, STAND_INS, fresh
from .frail import frail  # noqa: F401
from .servers import servers
from .vendors import harness

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# Hypothesis also draws constants from whichever of our modules are loaded, so the examples
# would depend on the tests that ran before.
providers._get_local_constants = lambda: providers._local_constants

# Before anything imports Airflow, so that no test touches a real installation.
_AIRFLOW_HOME = tempfile.TemporaryDirectory(prefix="dbmig-airflow-")
for _name in [name for name in os.environ if name.startswith("AIRFLOW")]:
    del os.environ[_name]
os.environ |= {"AIRFLOW_HOME": _AIRFLOW_HOME.name, "AIRFLOW__CORE__LOAD_EXAMPLES": "False"}


@pytest.fixture(scope="session")
def _servers():
    with servers(names=harness.OPEN_SERVERS) as urls:
        os.environ.update(urls)
        with harness.stand_ins():
            yield


@pytest.fixture(scope="session")
def _surroundings(_servers):
    with surroundings.set_up() if surroundings.WANTED else nullcontext() as around:
        yield around


def pytest_configure(config):
    if STAND_INS:
        config.pluginmanager.import_plugin("tests.vendors.recording")


def pytest_collection_modifyitems(config, items):
    harness.select(config, items)
    if surroundings.WANTED:
        surroundings.select(config, items)


def pytest_ignore_collect(collection_path):
    return harness.ignores(collection_path) or None


@pytest.fixture
def database(_surroundings, tmp_path, request):
    """Call it with a dialect's name for a new, empty database."""
    needs = [thing for mark in request.node.iter_markers("needs") for thing in mark.args]
    with ExitStack() as stack:

        def new(dialect):
            db = stack.enter_context(fresh(dialect, tmp_path))
            return stack.enter_context(_surroundings(db, needs)) if _surroundings else db

        yield new


@pytest.fixture(params=DIALECTS)
def source(request, database):
    return database(request.param)


@pytest.fixture(params=DIALECTS)
def target(request, database):
    return database(request.param)


@pytest.fixture(params=SERVERS)
def server(request, database):
    return database(request.param)


@pytest.fixture
def lite(database):
    """The other end, for tests that are about one end only."""
    return database("sqlite")


@pytest.fixture
def pg(database):
    return database("postgres")


@pytest.fixture(params=["mysql", "mariadb"])
def my(request, database):
    return database(request.param)


@pytest.fixture
def swapping(monkeypatch):
    """Treat even a tiny table as large enough to be swapped."""
    monkeypatch.setattr(design, "SWAP_BYTES", 0)


@pytest.fixture
def spawn():
    """Start `dbmig` in a process of its own."""
    started = []
    # A shell's background job ignores it, and its children would too.
    signal.signal(signal.SIGINT, signal.default_int_handler)

    def start(*arguments):
        command = [sys.executable, "-m", "airflow_provider_dbmig", *map(str, arguments)]
        started.append(
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        )
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)


def pytest_unconfigure():
    logging.raiseExceptions = False  # Airflow logs at exit, to a stream that pytest has closed

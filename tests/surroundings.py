"""The contract tests as dbmig is deployed. DBMIG_TEST_SURROUNDINGS=1 turns this on.

dbmig logs in with only the grants that docs/safety.md lists, reaches PostgreSQL through PgBouncer
in transaction mode, and reads it from a standby. A test's own connections stay an administrator's.
"""

import os
from collections import defaultdict
from contextlib import ExitStack, closing, contextmanager
from urllib.parse import urlsplit

import psycopg2
import pytest

from airflow_provider_dbmig import api
from airflow_provider_dbmig.endpoints import open_source

from . import servers
from .databases import Db

WANTED = bool(os.environ.get("DBMIG_TEST_SURROUNDINGS"))

# By whether the server is MySQL, and by user. A test compares them with the docs.
_LATER = "ALTER DEFAULT PRIVILEGES FOR ROLE postgres, writer GRANT"
GRANTS = {
    (False, "reader"): [
        "GRANT CONNECT ON DATABASE {}",
        "GRANT USAGE ON SCHEMA public",
        f"{_LATER} USAGE ON SCHEMAS",
        f"{_LATER} SELECT ON TABLES",
        f"{_LATER} SELECT ON SEQUENCES",
    ],
    (False, "writer"): [
        "GRANT CONNECT ON DATABASE {}",
        "GRANT USAGE, CREATE ON SCHEMA public",
        "ALTER DEFAULT PRIVILEGES GRANT SELECT, INSERT, UPDATE, DELETE ON TABLES",
        "ALTER DEFAULT PRIVILEGES GRANT SELECT, UPDATE ON SEQUENCES",
    ],
    (True, "reader"): ["GRANT SELECT ON {}.*"],
    (True, "writer"): [
        "GRANT SELECT, INSERT, UPDATE, DELETE, CREATE, ALTER, DROP, INDEX, REFERENCES ON {}.*"
    ],
}
# What the docs ask for besides, for the tests whose mark `needs` names it.
MORE_GRANTS = {
    (False, "schemas"): "GRANT CREATE ON DATABASE {0} TO writer",
    (True, "schemas"): f"{GRANTS[True, 'writer'][0].format('`{0}_%`')} TO writer;"
    " GRANT SELECT ON `{0}_%`.* TO reader",
    (True, "swap"): "GRANT PROCESS ON *.* TO writer; GRANT TRIGGER ON {0}.* TO writer",
    (True, "views"): "GRANT SHOW VIEW ON {0}.* TO reader",
    (True, "routines"): "GRANT TRIGGER, EXECUTE ON {0}.* TO reader",
}
# Each server is a source and a target. The tests with a fixed end cross the families.
ROUTES = {("postgres", "postgres"), ("mysql", "mariadb"), ("mariadb", "mysql")}

# PgBouncer itself gives each client its own name and encoding.
_LEFT_BEHIND = """
SELECT pg_backend_pid(), ARRAY(
    SELECT name FROM pg_settings
    WHERE source = 'session' AND name NOT IN ('application_name', 'client_encoding')
    UNION ALL SELECT 'a lock' FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()
    UNION ALL SELECT name FROM pg_prepared_statements UNION ALL SELECT name FROM pg_cursors)"""
_END_POOL = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'writer'"


def login(url, user, port=None):
    parts = urlsplit(url)
    return parts._replace(netloc=f"{user}@127.0.0.1:{port or parts.port}").geturl()


class Surrounded(Db):
    """The same connection as `db`, with other URLs for dbmig."""

    def __init__(self, db, ports):
        vars(self).update(vars(db))
        self.again, ports = db.again, {} if db.mysql else ports
        self.url = login(db.url, "writer", ports.get("writer"))
        self.source_url = login(db.url, "reader", ports.get("reader"))
        self._read = login(db.url, urlsplit(db.url).username, ports.get("standby"))

    def sleepers(self):
        with closing(Db(self.dialect, self._read)) as db:
            return db.sleepers()


def left_behind(client):
    """The state on each of a pool's idle server connections, which take turns."""
    found = {}
    while True:
        with client, client.cursor() as cursor:
            cursor.execute(_LEFT_BEHIND)
            pid, state = cursor.fetchone()
        if pid in found:
            return found
        found[pid] = state


@contextmanager
def watched(url):
    """Fill a pool so that no two transactions in a row share a session, and check it afterwards."""
    with closing(psycopg2.connect(url)) as client:
        with closing(psycopg2.connect(url)) as other, client, other:
            client.cursor().execute("SELECT")
            other.cursor().execute("SELECT")
        yield
        assert not any((found := left_behind(client)).values()), f"left in the pool: {found}"


@contextmanager
def set_up():
    """Yields what surrounds a new database, given the things that the test needs."""
    ports, sources = {}, {}

    @contextmanager
    def around(db, needs):
        if db.dialect == "sqlite":
            yield db
            return
        script = [
            f"{it} TO {user}" for user in ("reader", "writer") for it in GRANTS[db.mysql, user]
        ]
        script += filter(None, (MORE_GRANTS.get((db.mysql, need)) for need in needs))
        if not db.mysql:
            script += [
                "REVOKE ALL ON DATABASE {} FROM PUBLIC",
                "REVOKE ALL ON SCHEMA public FROM PUBLIC",
            ]
        db.run("; ".join(statement.format(db.name) for statement in script))
        db = Surrounded(db, ports)
        sources[db.name] = db.source_url
        with ExitStack() as stack:
            if db.mysql:
                stack.callback(db.run, "REVOKE PROCESS ON *.* FROM writer")
            else:
                stack.callback(db.run, _END_POOL)  # which DROP DATABASE would wait for
                stack.enter_context(watched(db.url))
                stack.enter_context(watched(db.source_url))
            yield db

    def as_reader(url, *rest):
        """A test gives one URL for a database, whichever end it is."""
        return open_source(sources.get(urlsplit(url).path[1:], url), *rest)

    with ExitStack() as stack:
        enter = stack.enter_context
        for name in servers.NAMES:
            with closing(Db(name, os.environ[servers.variable(name)])) as admin:
                admin.run("CREATE USER reader; CREATE USER writer")
        admin = enter(closing(Db("postgres", os.environ[servers.variable("postgres")])))
        admin.run("ALTER SYSTEM SET hot_standby_feedback = on")
        standby = enter(servers.standby(enter(servers.server_folder()), admin.url))
        admin.run("ALTER SYSTEM SET synchronous_standby_names = '*'")
        admin.run("ALTER SYSTEM SET synchronous_commit = remote_apply")
        admin.run("SELECT pg_reload_conf()")
        ports["standby"] = urlsplit(standby).port
        for user, url in (("reader", standby), ("writer", admin.url)):
            ports[user] = enter(servers.pgbouncer(enter(servers.server_folder()), url, user))
        enter(pytest.MonkeyPatch.context()).setattr(api, "open_source", as_reader)
        yield around


def select(config, items):
    """Every case runs. Where a test has three or more, they take turns on the servers."""
    if any(servers.variable(name) in os.environ for name in servers.NAMES):
        raise pytest.UsageError("the surroundings change their servers, so they start their own")
    tests, kept = defaultdict(lambda: defaultdict(list)), set()
    for item in items:
        given = dict(item.callspec.params) if hasattr(item, "callspec") else {}
        ends = tuple(given.pop(end) for end in ("source", "server", "my", "target") if end in given)
        if "sqlite" not in ends and (len(ends) < 2 or ends in ROUTES):
            tests[item.function][repr(given)].append(item)
        if "airflow_home" in item.fixturenames:
            item.add_marker(pytest.mark.skip(reason="too slow to start Airflow for one more copy"))
    for cases in tests.values():
        for number, runs in enumerate(cases.values()):
            kept.update(runs if len(cases) < 3 else [runs[number % len(runs)]])
    config.hook.pytest_deselected(items=[item for item in items if item not in kept])
    items[:] = [item for item in items if item in kept]

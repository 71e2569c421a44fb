"""Unusual tables and settings: time per byte, over that of the usual table on the same route."""

import os
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.databases import fresh
from tests.servers import ACCOUNT, run, servers

from . import orders
from .timing import DBMIG, settle, timed

ROUTES = ("postgres-postgres", "mysql-postgres", "postgres-mysql")
_CELLS = ("(i * {n} % 99991)::int", "left(md5((i + {n})::text), 12)::varchar(12)")
_CELLS += ("(i * {n} % 99991 / 100.0)::numeric(10, 2)", "date '2020-01-01' + (i * {n} % 999)::int")
# Each is about 200 MB as text, as the usual table is. As (rows, columns).
SHAPES = {
    "200 columns": (110_000, ", ".join(f"{_CELLS[n % 4].format(n=n)} AS c{n}" for n in range(199))),
    "1 MB values": (
        200,
        "(SELECT string_agg(md5((i * 40000 + n)::text), '') FROM generate_series(1, 32768) n) AS v",
    ),
    "JSON and arrays": (
        900_000,
        """jsonb_build_object('user', md5(i::text), 'n', i, 'tags', jsonb_build_array('a', 'b"c'),
        'at', jsonb_build_object('x', i % 90, 'y', i % 77)) AS document,
        ARRAY[i, i * 3, i * 7, i % 11] AS numbers, ARRAY[md5((-i)::text), 'São Paulo', NULL] AS words""",
    ),
}


@contextmanager
def with_tls(source, target):
    """Both ends are on the one PostgreSQL server."""
    data = Path(source.value("SHOW data_directory"))
    run("openssl", "req", "-x509", "-nodes", "-subj", "/CN=bench", "-keyout", data / "server.key",
        "-out", data / "server.crt", **ACCOUNT)  # fmt: skip
    try:
        for statement in ("ALTER SYSTEM SET ssl = on", "SELECT pg_reload_conf(), pg_sleep(0.5)"):
            source.run(statement)
        yield "?sslmode=require"
    finally:
        for statement in ("ALTER SYSTEM RESET ssl", "SELECT pg_reload_conf()"):
            source.run(statement)


@contextmanager
def without_local_infile(source, target):
    target.run("SET GLOBAL local_infile = 0")
    try:
        yield ""
    finally:
        target.run("SET GLOBAL local_infile = 1")


@contextmanager
def as_it_is(source, target):
    yield ""


class Table:
    """One table, made in PostgreSQL and copied to whichever other source is wanted."""

    def __init__(self, stack, shape):
        self._stack, self._folder = stack, stack.enter_context(tempfile.TemporaryDirectory())
        pg = stack.enter_context(fresh("postgres", None))
        if shape:
            rows, columns = SHAPES[shape]
            series = f"generate_series(1::bigint, {rows}) i"
            pg.run(f"CREATE TABLE orders AS SELECT i AS id, {columns} FROM {series}; {orders.KEY}")
            pg.run("VACUUM ANALYZE orders")
        else:
            orders.fill(pg, pg, 1_000_000)
        self._sources = {"postgres": pg}
        self.size = pg.value("SELECT sum(octet_length(orders::text)) FROM orders")

    def _source(self, dialect):
        if dialect not in self._sources:
            db = self._sources[dialect] = self._stack.enter_context(fresh(dialect, self._folder))
            timed(DBMIG, "copy", self._sources["postgres"].url, db.url)
        return self._sources[dialect]

    def copy(self, route, setting=as_it_is):
        """Returns seconds per gigabyte, and the peak of memory."""
        old, new = route.split("-")
        source = self._source(old)
        with fresh(new, self._folder) as target:
            with setting(source, target) as query:
                settle(source, target)
                timing = timed(DBMIG, "copy", source.url + query, target.url + query)
            timed(DBMIG, "verify", source.url, target.url)
        return timing.seconds * 1e9 / self.size, timing.megabytes


def main():
    def show(what, route, found, like=None):
        ratio = found[0] / usual[like or route][0]
        print(f"| {what} | {route} | {found[0]:.1f} | {ratio:.2f} | {found[1]:.0f} |", flush=True)

    with servers(durable=True) as urls:
        os.environ.update(urls)
        print("| Work | Route | Seconds a GB | Over the usual | Peak MB |")
        with ExitStack() as stack:
            table = Table(stack, None)
            usual = {route: table.copy(route) for route in ROUTES}
            for route in ROUTES:
                show("usual", route, usual[route])
            show("TLS", ROUTES[0], table.copy(ROUTES[0], with_tls))
            show("local_infile off", ROUTES[2], table.copy(ROUTES[2], without_local_infile))
            # Against MySQL in the same place, as that too is another kind of database.
            show("SQLite", "sqlite-postgres", table.copy("sqlite-postgres"), ROUTES[1])
            show("SQLite", "postgres-sqlite", table.copy("postgres-sqlite"), ROUTES[2])
        for shape in sys.argv[1:] or SHAPES:
            with ExitStack() as stack:
                table = Table(stack, shape)
                for route in ROUTES:
                    show(shape, route, table.copy(route))


if __name__ == "__main__":
    main()

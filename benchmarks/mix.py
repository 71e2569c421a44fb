"""The whole range of work against the peers. Prints the table of docs/speed.md."""

import argparse
import os
import statistics
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.databases import fresh
from tests.servers import servers

from . import orders, small_tables
from .contest import Result, indexes, loads, turns
from .distance import distant
from .timing import Timing, settle
from .tools import Work, apitap, dbmig, dlt, finished, generic_transfer, pgloader

SOURCES = ("postgres", "mysql")
UUID = "md5((i * 11)::text)::uuid"
SKEWED = "bigint", "CASE WHEN i % 10 = 0 THEN 1000000000000 + i * 1009 ELSE i END"
CURSOR_INDEX = "CREATE INDEX changed ON orders (updated_at)"
INDEXES = tuple(
    f"CREATE INDEX by_{number} ON orders ({columns})"
    for number, columns in enumerate(["customer_id", "email", "status, order_date"])
)


def plainly(source, work=None):
    return lambda tool, target: tool(source, target, work or Work())


@contextmanager
def floor_of(source, streams=2):
    """Binary COPY from ready files, and the key: what PostgreSQL needs whoever sends the rows."""
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, str(number)) for number in range(streams)]
        step = source.value("SELECT max(id) FROM orders") // streams + 1
        for number, path in enumerate(files):
            rows = f"SELECT * FROM orders WHERE id / {step} = {number}"
            with path.open("wb") as file:
                source.connection.cursor().copy_expert(f"COPY ({rows}) TO STDOUT BINARY", file)

        def floor(_, target, work):
            def send(path):
                with target.again() as db, path.open("rb") as file:
                    db.connection.cursor().copy_expert(
                        "COPY orders FROM STDIN BINARY", file, 1 << 20
                    )

            started = time.perf_counter()
            target.run(orders.POSTGRES.replace(" PRIMARY KEY", " NOT NULL"))
            with ThreadPoolExecutor(streams) as pool:
                list(pool.map(send, files))
            return finished(Timing(time.perf_counter() - started), target, work.keys)

        yield floor


def killed(source):
    """The time to finish, after a SIGKILL when the target has nine tenths of the rows."""
    biggest = "SELECT max(pg_relation_size(oid)) FROM pg_class WHERE relkind = 'r'"
    with fresh("postgres", None) as target:
        dbmig(source, target, Work())
        most = 0.9 * target.value(biggest)

    def run(tool, target):
        tool(source, target, Work(), kill_when=lambda: (target.value(biggest) or 0) >= most)
        for table in target.tables() if tool is apitap else ():  # it waits to be cleared by hand
            target.run(f"DROP TABLE {table}")
        settle(target)
        return tool(source, target, Work())

    return run


def reloading(source):
    def run(tool, target):
        tool(source, target, Work())
        settle(target)
        return tool(source, target, Work())

    return run


def changed(source, rows, rounds):
    source.run(CURSOR_INDEX)
    source.analyse("orders")
    work, expected = Work(merging=True), {}
    with fresh("postgres", None) as ours, fresh("postgres", None) as theirs:
        targets = {dbmig: ours, apitap: theirs}
        for tool, target in targets.items():
            tool(source, target, work)
            for statement in (orders.REQUIRE, CURSOR_INDEX) * (tool is apitap):
                target.run(statement)
            target.run("VACUUM ANALYZE orders")
            assert indexes(target) == indexes(source)

        def play(tool, number):
            if number not in expected:
                orders.change(source, rows, 100, number + 1)
                expected[number] = orders.fingerprint(source)
            settle(source, targets[tool])
            timing = tool(source, targets[tool], work)
            assert orders.fingerprint(targets[tool]) == expected[number], timing.output
            return timing

        return turns([*targets], rounds, play)


def large(asked):
    """All that is done with the largest table, which is slow to make."""
    pair, rounds, wanted = [dbmig, apitap], asked.rounds, asked.work.__contains__
    for old in asked.sources:
        with orders.filled(old, asked.rows) as source, ExitStack() as stack:
            route = f"{old}-postgres"
            more = rounds * 3 if old == "postgres" else rounds  # these are the closest contests
            if wanted("full"):
                floors = [stack.enter_context(floor_of(source))] if old == "postgres" else []
                run = plainly(source)
                yield Result("full", route, loads(source, "postgres", pair + floors, more, run))
                yield Result("full", f"{old}-mysql", loads(source, "mysql", pair, more, run))
            for new in SOURCES if wanted("reload") else ():
                seconds = loads(source, new, pair, more, reloading(source))
                yield Result("reload", f"{old}-{new}", seconds)
            if wanted("killed"):
                seconds = loads(source, "postgres", pair, rounds, killed(source))
                yield Result("killed", route, seconds)
            if wanted("changed"):
                yield Result("changed", route, changed(source, asked.rows, rounds))


def slow_peers(asked):
    """pgloader cannot log in to MySQL 9, so it is met on MariaDB."""
    contests = (
        ([pgloader], asked.rows, ("postgres", "mariadb"), ("postgres",)),
        ([dlt, generic_transfer], asked.slow_rows, SOURCES, SOURCES),
    )
    for peers, rows, sources, targets in contests:
        for old in sources:
            with orders.filled(old, rows) as source:
                for new in targets:
                    seconds = loads(source, new, [dbmig, *peers], asked.rounds, plainly(source))
                    yield Result("others", f"{old}-{new}", seconds)
                    if pgloader in peers:
                        seconds = loads(source, new, [dbmig, *peers], 1, reloading(source))
                        yield Result("others, reload", f"{old}-{new}", seconds)


def awkward(asked):
    pair, rounds, wanted = [dbmig, apitap], asked.rounds, asked.work.__contains__
    for old in asked.sources:
        route, text = f"{old}-postgres", ("uuid" if old == "postgres" else "varchar(36)", UUID)
        for work, key in (("text key", text), ("skewed key", SKEWED)):
            if wanted(work):
                with orders.filled(old, asked.middle_rows, key) as source:
                    yield Result(
                        work, route, loads(source, "postgres", pair, rounds, plainly(source))
                    )
        if not (wanted("distant") or wanted("indexes")):
            continue
        with orders.filled(old, asked.middle_rows) as source:

            def afar(tool, target):
                with distant(source, 0.02) as there, distant(target, 0.02) as here:
                    return tool(there, here, Work())

            if wanted("distant"):
                yield Result("distant", route, loads(source, "postgres", pair, rounds, afar))
            if wanted("indexes"):
                source.run(";".join(INDEXES))
                run = plainly(source, Work(keys=(orders.KEY, *INDEXES)))
                yield Result("indexes", route, loads(source, "postgres", pair, rounds, run))


def many(asked):
    for old in asked.sources:
        with fresh(old, None) as source:
            small_tables.fill(source)
            run = plainly(source, Work(small_tables.KEYS, (), table=None))
            tools = [dbmig, apitap]
            seconds = loads(source, "postgres", tools, asked.rounds, run, small_tables.summary)
            yield Result("small tables", f"{old}-postgres", seconds)


PARTS = {
    large: ("full", "reload", "killed", "changed"),
    awkward: ("text key", "skewed key", "indexes", "distant"),
    many: ("small tables",),
    slow_peers: ("others",),
}
# These repeat the work of "full", against peers that are not the fastest or into a filled table.
UNCOUNTED = ("others", "reload", "others, reload")


def main():
    works = [work for of_part in PARTS.values() for work in of_part]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--middle-rows", type=int, default=2_000_000)
    parser.add_argument("--slow-rows", type=int, default=500_000)
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--work", nargs="+", choices=works, default=works)
    parser.add_argument("--sources", nargs="+", choices=SOURCES, default=SOURCES)
    asked, ratios = parser.parse_args(), defaultdict(list)
    with servers(durable=True) as urls:
        os.environ.update(urls)
        print("| Work | Route | dbmig | Others, and their time over dbmig's |")
        for part, of_part in PARTS.items():
            for result in part(asked) if {*of_part} & {*asked.work} else ():
                ours, *_ = result.seconds.values()
                others = {name: s for name, s in result.seconds.items() if name != "dbmig"}
                said = "; ".join(f"{name} {s:.2f} s, {s / ours:.2f}" for name, s in others.items())
                print(f"| {result.work} | {result.route} | {ours:.2f} s | {said} |", flush=True)
                others.pop("floor", None)
                ratios[result.work].append(min(others.values()) / ours)
    means = [statistics.geometric_mean(ratios[work]) for work in ratios if work not in UNCOUNTED]
    if means:
        print(f"Geometric mean against the fastest peer: {statistics.geometric_mean(means):.2f}")


if __name__ == "__main__":
    main()

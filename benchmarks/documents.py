"""MongoDB into PostgreSQL in each layout, against dlt fed by pymongo; then what each layout costs."""

import argparse
import os
import random
import statistics
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack
from decimal import Decimal
from pathlib import Path

from tests.databases import fresh
from tests.mongo.server import mongod
from tests.servers import servers

from .timing import DBMIG, settle, timed
from .tools import DLT_SETTINGS, finished, peers_python

LAYOUTS = ("json", "wide", "per_key")
APPS = [f"app{number}" for number in range(20)]
REPEATS = 300
SHARDS, DATABASES = 64, 4
JOB = "--table", "users", "--key", "user", "--map-field", "spend"

# As dlt's manual advises for speed: pages, types given, and CSV for COPY. It is spared exact totals.
DLT = """
import sys
from collections import defaultdict
from itertools import islice

import dlt
import pymongo

source, target, layout, folder, *apps = sys.argv[1:]
double = {"data_type": "double"}
columns = {
    "json": {"spend": {"data_type": "json"}},
    "wide": {f"spend__{app}": dict(double) for app in apps},
    "per_key": {"value": double},
}

@dlt.resource(write_disposition="replace", columns=columns[layout])
def users():
    cursor = pymongo.MongoClient(source).get_default_database().users.find(batch_size=10_000)
    while page := list(islice(cursor, 10_000)):
        for document in page:
            document["_id"] = str(document["_id"])
            document["spend_total"] = float(sum(document["spend"].values()))
        if layout != "per_key":
            yield page
            continue
        tables = defaultdict(list)
        for document in page:
            for app, value in document.pop("spend").items():
                tables[app].append({"user": document["user"], "value": value})
        for name, rows in {"totals": page, **tables}.items():
            yield dlt.mark.with_table_name(rows, f"users_{name}")

if __name__ == "__main__":
    # It insists on a password.
    postgres = dlt.destinations.postgres(target.replace("postgres@", "postgres:unused@"))
    pipeline = dlt.pipeline("users", folder, destination=postgres, dataset_name="public")
    pipeline.run(users(), loader_file_format="csv")
"""

_SPENT = "(document -> 'spend' ->> 'app7')::numeric"
_OF_USER = """WHERE "user" = '{user}'"""
# Adding a key means making room for it. An update keeps the total right.
USES = {
    "json": {
        "add a key": None,
        "update one value": f"""UPDATE users SET spend_total = spend_total + 1, document = jsonb_set(
            document::jsonb, ARRAY['spend', 'app7'], to_jsonb(coalesce({_SPENT}, 0) + 1))::json
            {_OF_USER}""",
        "read one user": f"SELECT * FROM users {_OF_USER}",
        "read one key for all": f"SELECT sum({_SPENT}) FROM users",
    },
    "wide": {
        "add a key": "ALTER TABLE users ADD spend_{user} double precision",
        "update one value": f"""UPDATE users SET spend_total = spend_total + 1,
            spend_app7 = coalesce(spend_app7, 0) + 1 {_OF_USER}""",
        "read one user": f"SELECT * FROM users {_OF_USER}",
        "read one key for all": "SELECT sum(spend_app7) FROM users",
    },
    "per_key": {
        "add a key": 'CREATE TABLE users_{user} ("user" text PRIMARY KEY, value double precision)',
        "update one value": f"""INSERT INTO users_app7 AS t VALUES ('{{user}}', 1)
            ON CONFLICT ("user") DO UPDATE SET value = t.value + 1;
            UPDATE users_totals SET total = total + 1 {_OF_USER}""",
        "read one user": " UNION ALL ".join(
            f"SELECT '{app}', value FROM users_{app} {_OF_USER}" for app in APPS
        ),
        "read one key for all": "SELECT sum(value) FROM users_app7",
    },
}


def fill(collection, count):
    """Returns the number of documents, and the number and sum of their values."""
    chance, values, cents = random.Random(7), 0, 0
    for start in range(0, count, 20_000):
        page = []
        for number in range(start, min(count, start + 20_000)):
            apps = chance.sample(APPS, chance.randint(1, 8))
            spent = {app: chance.randint(1, 999) * chance.choice((1, 1, 100)) for app in apps}
            values, cents = values + len(spent), cents + sum(spent.values())
            spend = {app: n / 100 if n % 100 else n // 100 for app, n in spent.items()}
            page.append({"user": f"u{number}", "spend": spend})
        collection.insert_many(page)
    return count, values, Decimal(cents) / 100


def arrived(db, layout, tool):
    """The same three figures, from the target."""
    ours = tool == "dbmig"
    spend = "document -> 'spend'" if ours else "spend::json"
    columns = ", ".join(f"spend_{'_' * (not ours)}{app}" for app in APPS)
    values = {
        "json": f"SELECT value FROM users, json_each_text({spend})",
        "wide": f"SELECT unnest(ARRAY[{columns}]) AS value FROM users",
        "per_key": " UNION ALL ".join(f"SELECT value FROM users_{app}" for app in APPS),
    }[layout]
    table = "users_totals" if layout == "per_key" else "users"
    [(count, total)] = db.rows(f"SELECT count(value), sum(value::numeric) FROM ({values}) t")
    if ours:
        column = "total" if layout == "per_key" else "spend_total"
        assert db.value(f"SELECT sum({column}) FROM {table}") == total
    return db.value(f'SELECT count(DISTINCT "user") FROM {table}'), count, total


def dbmig(source, target, layout):
    return timed(DBMIG, "copy", source, target.url, *JOB, "--layout", layout)


def dlt(source, target, layout):
    """It creates no primary keys, so they are added in its time."""
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "load.py")
        script.write_text(DLT)
        command = peers_python(), script, source, target.url, layout, folder, *APPS
        timing = timed("env", *DLT_SETTINGS, f"DLT_DATA_DIR={folder}", *command)
    tables = (table for table in target.tables() if table.startswith("users"))
    return finished(timing, target, [f'ALTER TABLE {t} ADD PRIMARY KEY ("user")' for t in tables])


def uses(db, layout, count):
    """Median milliseconds for each use, and the tables' megabytes."""
    db.run("VACUUM ANALYZE")
    size = db.value(
        "SELECT sum(pg_total_relation_size(oid)) FROM pg_class "
        "WHERE relkind = 'r' AND relname LIKE 'users%'"
    )
    figures = []
    for use, statement in USES[layout].items():
        repeats, times = 5 if use in ("add a key", "read one key for all") else REPEATS, []
        for number in random.Random(use).sample(range(count), repeats) if statement else ():
            started = time.perf_counter()
            db.run(statement.format(user=f"u{number}"))
            times.append(1000 * (time.perf_counter() - started))
        figures.append(f"{statistics.median(times):.2f}" if times else "nothing to do")
    return f"| {layout} | {' | '.join(figures)} | {size / 2**20:.0f} |"


def measure(source, layout, tools, expected, rounds):
    timings = defaultdict(list)
    for number in range(rounds):
        for tool in tools[:: 1 if number % 2 else -1]:
            with fresh("postgres", None) as target:
                settle(target)
                timings[tool.__name__].append(tool(source, target, layout))
                assert arrived(target, layout, tool.__name__) == expected
                if tool is dbmig and not number:
                    line = uses(target, layout, expected[0])
    show(layout, timings)
    return line


def measure_shards(source, expected, rounds):
    timings, name = defaultdict(list), f"dbmig, {SHARDS} shards on {DATABASES} databases"
    split = "--shard-key", "user", "--shard-count", SHARDS
    for number in range(rounds):
        for sharded in (False, True)[:: 1 if number % 2 else -1]:
            with ExitStack() as stack:
                count = DATABASES if sharded else 1
                targets = [stack.enter_context(fresh("postgres", None)) for _ in range(count)]
                settle(targets[0])
                command = DBMIG, "copy", source, *(db.url for db in targets), *JOB, *split * sharded
                timings[name if sharded else "dbmig"].append(timed(*command))
                for place, db in enumerate(targets * sharded):
                    parts = (f"SELECT * FROM users_{n}" for n in range(place, SHARDS, DATABASES))
                    db.run(f"CREATE VIEW users AS {' UNION ALL '.join(parts)}")
                figures = (arrived(db, "json", "dbmig") for db in targets)
                assert tuple(map(sum, zip(*figures, strict=True))) == expected
    show("json", timings)


def show(layout, timings):
    ours = statistics.median(each.seconds for each in timings["dbmig"])
    for name, runs in sorted(timings.items()):
        seconds = ", ".join(f"{each.seconds:.1f}" for each in runs)
        ratio = statistics.median(each.seconds for each in runs) / ours
        memory = max(each.megabytes for each in runs)
        print(f"| {layout} | {name} | {seconds} | {ratio:.2f} | {memory:.0f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=2_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--layouts", nargs="*", choices=LAYOUTS, default=LAYOUTS)
    parser.add_argument("--peers", nargs="*", choices=["dlt"], default=["dlt"])
    parser.add_argument("--shards", action=argparse.BooleanOptionalAction, default=True)
    options = parser.parse_args()
    with servers(durable=True, names=["postgres"]) as urls, mongod(cache_gigabytes=1) as client:
        os.environ.update(urls)
        expected = fill(client.app.users, options.documents)
        source, tools = f"mongodb://127.0.0.1:{client.address[1]}/app", [dbmig]
        tools += [dlt] * len(options.peers)
        print("| layout | tool | seconds | median over dbmig's | peak MB |")
        lines = [measure(source, each, tools, expected, options.rounds) for each in options.layouts]
        if options.shards:
            measure_shards(source, expected, options.rounds)
    print(
        f"\n| layout | {' | '.join(f'{use}, ms' for use in USES['json'])} | MB |", *lines, sep="\n"
    )


if __name__ == "__main__":
    main()

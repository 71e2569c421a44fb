"""A zipped TSV into PostgreSQL, against unzip piped to psql: interleaved, results checked."""

import argparse
import os
import shutil
import statistics
import tempfile
import zipfile
from collections import defaultdict
from pathlib import Path

from tests.databases import fresh
from tests.servers import PROGRAMS, servers

from . import orders
from .timing import DBMIG, settle, timed

TSV = "(FORMAT csv, DELIMITER E'\\t', HEADER)"
KEYLESS = orders.POSTGRES.replace(" PRIMARY KEY", "")
FIRST_ROW = "INSERT INTO orders " + orders.ROWS.format(rows=1, key="i", as_number="").replace(
    "(1::bigint, 1)", "(0::bigint, 0)"
)
# What the table is before the load, for psql and for dbmig, and how dbmig is called.
CASES = {
    "empty table": (KEYLESS, KEYLESS, ()),
    "empty table with a key": (orders.POSTGRES, orders.POSTGRES, ()),
    "table with rows": (f"{KEYLESS}; {FIRST_ROW}", f"{KEYLESS}; {FIRST_ROW}", ("--mode", "append")),
    "no table": (KEYLESS, "SELECT", ("--types", "paid=boolean")),
}


def make(db, path, rows):
    """Returns the fingerprint of its rows."""
    orders.fill(db, db, rows)
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive,
        archive.open("orders.tsv", "w", force_zip64=True) as member,
        tempfile.TemporaryFile() as plain,
    ):
        db.connection.cursor().copy_expert(f"COPY orders TO STDOUT {TSV}", plain)
        print(f"{plain.tell() / 1e9:.2f} GB of text")
        plain.seek(0)
        shutil.copyfileobj(plain, member, 1 << 20)
    return orders.fingerprint(db)


def piped(path, db):
    psql = shutil.which("psql") or next(PROGRAMS.glob("*/bin/psql"))
    pipe = 'unzip -p "$1" | "$2" "$3" -c "$4"'
    return timed("sh", "-c", pipe, "sh", path, psql, db.url, f"COPY orders FROM STDIN {TSV}")


def measure(case, path, expected, rounds):
    theirs, ours, arguments = CASES[case]
    tools = {
        "psql": (theirs, lambda db: piped(path, db)),
        "dbmig": (
            ours,
            lambda db: timed(DBMIG, "load", path, db.url, "--table", "orders", *arguments),
        ),
    }
    timings = defaultdict(list)
    for number in range(rounds):
        for name, (before, run) in list(tools.items())[:: 1 if number % 2 else -1]:
            with fresh("postgres", None) as db:
                db.run(before)
                settle(db)
                timings[name].append(run(db))
                assert orders.fingerprint(db, "orders WHERE id > 0") == expected
    floor = statistics.median(run.seconds for run in timings["psql"])
    for name, runs in timings.items():
        each = ", ".join(f"{run.seconds:.2f}" for run in runs)
        ratio = statistics.median(run.seconds for run in runs) / floor
        memory = max(run.megabytes for run in runs)
        print(f"| {case} | {name} | {each} | {ratio:.2f} | {memory:.0f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    options = parser.parse_args()
    with servers(durable=True, names=["postgres"]) as urls, tempfile.TemporaryDirectory() as folder:
        os.environ.update(urls)
        path = Path(folder, "orders.tsv.zip")
        with fresh("postgres", None) as maker:
            expected = make(maker, path, options.rows)
        print("| into | tool | seconds | median over psql's | peak MB |")
        for case in options.cases:
            measure(case, path, expected, options.rounds)


if __name__ == "__main__":
    main()

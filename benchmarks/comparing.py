"""`verify`, `mirror` and bad rows, as ratios to a plain copy of the same table."""

import os

from tests.databases import fresh
from tests.servers import servers

from . import orders
from .timing import DBMIG, settle, timed

ROWS = 1_000_000
MIRROR = "--mode", "mirror"


def seconds(verb, source, target, *options):
    settle(source, target)
    return timed(DBMIG, verb, source.url, target.url, *options).seconds


def comparing(source, dialect, number):
    with fresh(dialect, None) as target:
        copy, verify = (seconds(verb, source, target) for verb in ("copy", "verify"))
        orders.change(source, ROWS, 1000, number)
        source.run(f"DELETE FROM orders WHERE id % 10000 = {5000 + number}")
        mirror = seconds("copy", source, target, *MIRROR)
        assert orders.fingerprint(target) == orders.fingerprint(source)
    route = f"{source.dialect}-{dialect}"
    print(f"| {route} | {copy:.1f} s | {verify / copy:.2f} | {mirror / copy:.2f} |", flush=True)


def bad_rows(source):
    found, rows = [], source.value("SELECT count(*) FROM orders")
    for options in ((), ("--max-bad-rows", 100)):
        if options:
            source.run(f"UPDATE orders SET city = CHAR(0) WHERE id % {ROWS // 20} = 1 LIMIT 20")
        with fresh("postgres", None) as target:
            found.append(seconds("copy", source, target, *options))
            assert target.value("SELECT count(*) FROM orders") == rows - 20 * bool(options)
    print(f"20 bad rows: {found[1] / found[0]:.2f} clean copies")


def main():
    with servers(durable=True) as urls:
        os.environ.update(urls)
        print("| Route | Copy | verify | mirror, 0.1% changed |")
        for dialect in ("postgres", "mysql"):
            with orders.filled(dialect, ROWS) as source:
                for number, target in enumerate(("postgres", "mysql"), 1):
                    comparing(source, target, number)
                if source.mysql:
                    bad_rows(source)


if __name__ == "__main__":
    main()

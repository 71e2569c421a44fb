"""The benchmark table: 12 columns, about 200 bytes a row as text."""

import tempfile
from contextlib import closing, contextmanager
from datetime import date, timedelta
from urllib.parse import urlsplit

import pymysql

from tests.databases import fresh

POSTGRES = """CREATE TABLE orders (
    id bigint PRIMARY KEY, customer_id integer NOT NULL, status varchar(16) NOT NULL,
    amount numeric(12,2) NOT NULL, weight double precision, paid boolean NOT NULL,
    order_date date NOT NULL, updated_at timestamp(6) NOT NULL, email varchar(80) NOT NULL,
    city varchar(40), note text, ref char(32) NOT NULL)"""
MYSQL = POSTGRES.replace("timestamp", "datetime")
KEY = "ALTER TABLE orders ADD PRIMARY KEY (id)"
_REQUIRED = "customer_id status amount paid order_date updated_at email ref"
REQUIRE = "ALTER TABLE orders " + ", ".join(f"ALTER {c} SET NOT NULL" for c in _REQUIRED.split())
ROWS = r"""
SELECT {key}, (i * 7919) % 500000, (ARRAY['new', 'paid', 'shipped', 'returned', 'cancelled'])[1 + i % 5],
       (((i * 104729) % 10000000) / 100.0)::numeric(12,2),
       CASE WHEN i % 10 <> 0 THEN ((i * 31) % 100000) / 7.0 END::float8, (i % 3 = 0){as_number},
       date '2020-01-01' + (i % 2000)::int, timestamp '2010-01-01' + i * interval '21.000123 second',
       'user' || (i * 7919) % 500000 || '@example.com',
       (ARRAY['Berlin', 'São Paulo', '北京', 'New York', NULL, 'Zürich', 'Lagos'])[1 + i % 7],
       CASE WHEN i % 4 = 0 THEN NULL
            WHEN i % 50 = 1 THEN E'line one\nline "two"\tC:\\temp 😀'
            ELSE repeat(md5(i::text), 1 + (i % 3)::int) END,
       md5((i * 3)::text)
FROM generate_series(1::bigint, {rows}) AS i"""


def fill(db, pg, rows, key=("bigint", "i")):
    """Create the table in `db`. `pg` is a PostgreSQL database, which makes the rows.

    `key` is the type of id, and its value in row i.
    """
    create = (MYSQL if db.mysql else POSTGRES).replace("id bigint", f"id {key[0]}")
    query = ROWS.format(rows=rows, key=key[1], as_number="::int" * db.mysql)
    if not db.mysql:
        db.run(f"{create}; INSERT INTO orders {query}")
        db.run("VACUUM ANALYZE orders")
        return
    db.run(create)
    query += " ORDER BY 1"  # as InnoDB will store them
    at = urlsplit(db.url)
    login = {
        "host": at.hostname,
        "port": at.port,
        "user": at.username,
        "password": at.password or "",
    }
    with (
        tempfile.NamedTemporaryFile() as file,
        closing(
            pymysql.connect(**login, database=db.name, local_infile=True, autocommit=True)
        ) as loader,
    ):
        pg.connection.cursor().copy_expert(f"COPY ({query}) TO STDOUT", file)
        file.flush()
        loader.query(
            f"LOAD DATA LOCAL INFILE '{file.name}' INTO TABLE orders CHARACTER SET utf8mb4"
        )
    db.analyse("orders")


@contextmanager
def filled(dialect, rows, *key):
    with fresh("postgres", None) as maker, fresh(dialect, None) as source:
        fill(source, maker, rows, *key)
        yield source


def fingerprint(db, table="orders"):
    """Sums over every column, equal in every database that holds the same rows."""
    if db.mysql:
        paid, day = "paid", "DATEDIFF(order_date, '2020-01-01')"
        micros = "TIMESTAMPDIFF(MICROSECOND, '2020-01-01', updated_at)"
        texts = "CRC32(CONCAT_WS('|', id, status, email, city, note, ref))"
    else:
        paid, day = "paid::int", "order_date - date '2020-01-01'"
        micros = "extract(epoch FROM updated_at::timestamp - '2020-01-01') * 1000000"
        texts = "crc32(convert_to(concat_ws('|', id, status, email, city, note, ref), 'UTF8'))"
    terms = ["1", "customer_id", "amount * 100", paid, day, micros, texts]
    terms.append("CAST(floor(weight * 1024) AS decimal(20))")
    [sums] = db.rows(f"SELECT {', '.join(f'sum({term})' for term in terms)} FROM {table}")
    return [int(value) for value in sums]


def change(source, rows, every, number):
    """Touch one row in `every`, all over the table, in the course of a day. A tenth are new."""
    day, count = date(2021, 1, 1) + timedelta(number), rows // every
    second = "INTERVAL (id % 86399) SECOND" if source.mysql else "id % 86399 * interval '1 s'"
    stamp = f"TIMESTAMP '{day} 00:00:00' + {second}"
    copied = {"id": f"id + {rows + number * count}", "updated_at": stamp}
    source.run(
        f"""UPDATE orders SET amount = amount + 1, updated_at = {stamp}
        WHERE id % {every} = {number % every} AND id <= {rows * 9 // 10}"""
    )
    source.run(
        f"""INSERT INTO orders SELECT {", ".join(copied.get(n, n) for n in source.columns("orders"))}
        FROM orders WHERE id <= {count // 10}"""
    )

"""Fresh databases, reached through the plain drivers, so that no test trusts our own reader."""

import os
import sqlite3
import uuid
from contextlib import closing, contextmanager
from functools import cached_property
from importlib import import_module
from urllib.parse import unquote, urlsplit

import psycopg2
import pymysql
from pymysql.constants import CLIENT

from .servers import variable

VENDORS = ("oracle", "mssql", "db2")
# `make test-vendors` gives a stand-in to each vendor that is named here and has no server.
STAND_INS = tuple(os.environ.get("DBMIG_TEST_STAND_INS", "").split())
PRESENT = tuple(name for name in VENDORS if name in STAND_INS or variable(name) in os.environ)
OPEN_DIALECTS = ("postgres", "mysql", "mariadb", "sqlite")
DIALECTS = OPEN_DIALECTS + PRESENT
SERVERS = OPEN_DIALECTS[:3] + PRESENT


# What a test can ask of a database, by the mark `needs` or in `Db.lacks`.
ABILITIES = {
    "swap": "an existing table can be replaced by its stage",
    "open readers": "a reader with a transaction open neither blocks a publish nor is blocked",
    "sleep": "a function that sleeps, and a view that shows it",
    "prepared": "prepared transactions through SQL",
    "schemas": "dbmig can create a schema",
    "views": "dbmig can see which tables a view reads",
    "routines": "dbmig can see a source's triggers and routines",
    "empty": "an empty varchar is not NULL",
    "subnormal": "floats below the least normal one",
    "reform": "the ten days that October 1582 skipped",
    "quotes": "a double quote in a name",
    "unpadded": "keys that differ only in trailing spaces",
    "hashing": "it hashes values of any length, and prints floats as the others do",
    "open sql": "the shared tests' more unusual SQL, such as functions in options",
}


class VendorError(Exception):
    """What a vendor's Db raises in place of its driver's errors."""


DRIVER_ERRORS = (psycopg2.Error, pymysql.Error, sqlite3.Error, VendorError)


def vendor(name, part):
    return import_module(f"tests.vendors.{name}.{part}")


class Db:
    """An autocommit connection in UTC. Names go in double quotes on every dialect."""

    lacks = frozenset()  # of ABILITIES

    def __init__(self, dialect, url):
        self.dialect, self.url = dialect, url
        self.mysql = dialect in ("mysql", "mariadb")
        parts = urlsplit(url)
        self.name = parts.path[1:]
        if dialect == "sqlite":
            self.connection = sqlite3.connect(
                self.name, isolation_level=None, check_same_thread=False, timeout=30
            )
        elif self.mysql:
            self.connection = pymysql.connect(
                host=parts.hostname,
                port=parts.port or 3306,
                user=unquote(parts.username),
                password=unquote(parts.password or ""),
                database=self.name,
                autocommit=True,
                ssl_disabled=True,
                client_flag=CLIENT.MULTI_STATEMENTS,
                max_allowed_packet=1 << 30,
            )
            self.run("SET time_zone = '+00:00', sql_mode = 'ANSI_QUOTES,NO_AUTO_VALUE_ON_ZERO'")
        else:
            self.connection = psycopg2.connect(url, client_encoding="utf8")
            self.connection.autocommit = True
            self.run("SET TimeZone = 'UTC'")

    @cached_property
    def source_url(self):
        """For a dbmig in another process to read. It differs only in tests/surroundings.py."""
        return self.url

    def again(self):
        """Another connection to the same database."""
        return closing(type(self)(self.dialect, self.url))

    def sql(self, text):
        """A fragment for an option, such as `where`, as this server takes it."""
        return text

    def declares(self, kind):
        """Whether `run` can create a column of one of the tests' types."""
        return True

    def run(self, script):
        with closing(self.connection.cursor()) as cursor:
            if self.dialect == "sqlite" and ";" in script:
                cursor.executescript(script)
            else:
                cursor.execute(script)
            while self.mysql and cursor.nextset():
                pass

    def rows(self, query):
        with closing(self.connection.cursor()) as cursor:
            cursor.execute(query)
            rows = cursor.fetchall()
        return [tuple(bytes(v) if isinstance(v, memoryview) else v for v in row) for row in rows]

    def fetch(self, query):
        """The rows of a query that dbmig has printed."""
        return self.rows(query)

    def value(self, query):
        return self.rows(query)[0][0]

    def insert(self, table, rows):
        mark = "?" if self.dialect == "sqlite" else "%s"
        name = quote(table) if self.dialect == "sqlite" else quote(table).replace("%", "%%")
        with closing(self.connection.cursor()) as cursor:
            for row in rows:
                cursor.execute(f"INSERT INTO {name} VALUES ({', '.join([mark] * len(row))})", row)

    def table(self, name):
        """A table's rows, in an order that does not depend on the server."""
        return sorted(self.rows(f"SELECT * FROM {quote(name)}"), key=_order)

    def columns(self, table):
        with closing(self.connection.cursor()) as cursor:
            cursor.execute(f"SELECT * FROM {quote(table)} LIMIT 0")
            return [column[0] for column in cursor.description]

    def tables(self):
        query = {
            "postgres": "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()",
            "sqlite": "SELECT name FROM sqlite_master WHERE type = 'table'",
        }.get(self.dialect, "SHOW FULL TABLES WHERE table_type = 'BASE TABLE'")
        return sorted(row[0] for row in self.rows(query))

    def stages(self):
        return [name for name in self.tables() if name.startswith(("_dbmig_stage", "_dbmig_old"))]

    def indexes(self, table):
        if self.mysql:
            return {row[2] for row in self.rows(f"SHOW INDEX FROM {table}")}
        query = f"SELECT name FROM pragma_index_list('{table}')"
        if self.dialect == "postgres":
            query = f"SELECT indexname FROM pg_indexes WHERE tablename = '{table}'"
        return {name for (name,) in self.rows(query)}

    def comments(self, table, column):
        if self.mysql:
            return self.rows(
                f"""SELECT table_comment, column_comment FROM information_schema.tables
                JOIN information_schema.columns USING (table_schema, table_name)
                WHERE (table_schema, table_name, column_name) = (database(), '{table}', '{column}')"""
            )[0]
        return self.rows(
            f"""SELECT obj_description(attrelid), col_description(attrelid, attnum) FROM pg_attribute
            WHERE attrelid = '{table}'::regclass AND attname = '{column}'"""
        )[0]

    def audit_updates(self, table):
        """A trigger that puts the id of each updated row into the table audit."""
        body = action = "INSERT INTO audit VALUES (NEW.id)"
        if self.dialect == "postgres":
            self.run(
                f"CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN {body}; RETURN NEW; END'"
            )
            action = "EXECUTE FUNCTION f()"
        elif self.dialect == "sqlite":
            action = f"BEGIN {body}; END"
        self.run(f"CREATE TRIGGER noted AFTER UPDATE ON {table} FOR EACH ROW {action}")

    def native(self, script):
        """Run statements that dbmig has printed."""
        self.run(script.replace("`", '"') if self.dialect == "sqlite" else script)

    def sleepers(self):
        """How many queries on this database are inside a call to sleep."""
        if self.mysql:
            where = "information_schema.processlist WHERE state = 'User sleep' AND db = database()"
        else:
            where = "pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()"
        return self.value(f"SELECT count(*) FROM {where}")

    def series(self, count):
        """A FROM item with one column, i, from 1 to `count`."""
        digits = " UNION ALL ".join(f"SELECT {digit} AS d" for digit in range(10))
        places = range(len(str(count - 1)))
        number = " + ".join(f"t{place}.d * {10**place}" for place in places)
        tables = " CROSS JOIN ".join(f"({digits}) AS t{place}" for place in places)
        return f"(SELECT 1 + {number} AS i FROM {tables} WHERE {number} < {count}) AS series"

    def fill(self, table="t", rows=100, key="PRIMARY KEY"):
        """Create (id, n, s), where n is ten times the id and s is its digits."""
        self.run(f"CREATE TABLE {quote(table)} (id integer {key}, n integer, s varchar(40))")
        self.run(f"INSERT INTO {quote(table)} SELECT i, i * 10, i FROM {self.series(rows)}")
        self.analyse(table)

    def analyse(self, table):
        if self.dialect != "sqlite":
            self.run(f"ANALYZE {'TABLE' * self.mysql} {quote(table)}")

    def close(self):
        self.connection.close()


def quote(name):
    return '"' + name.replace('"', '""') + '"'


def _order(row):
    return [(0, v, "") if isinstance(v, int) else (1, 0, str(v)) for v in row]


@contextmanager
def fresh(dialect, folder, name=None):
    name = name or f"test_{uuid.uuid4().hex[:12]}"
    if dialect in VENDORS:
        with vendor(dialect, "database").fresh(os.environ[variable(dialect)], name) as db:
            yield db
        return
    if dialect == "sqlite":
        with closing(Db(dialect, f"sqlite:///{folder}/{name}.db")) as db:
            yield db
        return
    with closing(Db(dialect, os.environ[variable(dialect)])) as admin:
        admin.run(f"CREATE DATABASE {name}" + " CHARACTER SET utf8mb4" * admin.mysql)
        try:
            with closing(Db(dialect, urlsplit(admin.url)._replace(path=name).geturl())) as db:
                yield db
        finally:
            admin.run(f"DROP DATABASE {name}" + " WITH (FORCE)" * (not admin.mysql))

"""The tables in which a job keeps its progress. A change to them takes a new FORMAT."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import msgspec

from ..dialects.session import VALUE, Session
from ..model.names import digest
from ..model.tables import Name
from ..serialization.digests import hash_values
from ..sql.database import Database
from ..sql.keys import Key
from ..sql.own_tables import COUNT, ID, TEXT, TIME, OwnTables

FORMAT = 1
JOBS, COUNTERS, HANDED = "_dbmig_jobs", "_dbmig_counters", "_dbmig_handed"
BATCHES, WORKERS = "_dbmig_batches", "_dbmig_workers"
SET_ASIDE, DELIVERED = "_dbmig_set_aside", "_dbmig_delivered"
# Each as (key, columns). All begin with the job.
_TABLES = {
    JOBS: ((), {"job_name": TEXT, "document": TEXT}),
    COUNTERS: (("slice",), {"slice": COUNT, "bounds": TEXT, "reached": TEXT, "handed": COUNT}),
    HANDED: (
        ("slice", "ordinal"),
        {"slice": COUNT, "ordinal": COUNT, "reached": TEXT, "row_keys": TEXT},
    ),
    BATCHES: (("id",), {"id": ID, "holder": ID, "deaths": COUNT, "row_keys": TEXT}),
    WORKERS: (
        ("token",),
        {"token": ID, "run": ID, "worker": COUNT, "beat": TIME, "row_count": COUNT},
    ),
    SET_ASIDE: (
        ("key_digest",),
        {"key_digest": ID, "job_name": TEXT, "row_key": TEXT, "run": ID, "cause": TEXT},
    ),
    DELIVERED: (("key_digest",), {"key_digest": ID, "batch": ID}),
}
TABLES = OwnTables(
    "_dbmig_jobs_format",
    FORMAT,
    {name: (("job", *key), {"job": ID} | columns) for name, (key, columns) in _TABLES.items()},
)


class Book:
    """One job's rows of those tables. In a condition or a change, ? stands for a value."""

    def __init__(self, database: Database, schema: str, name: str) -> None:
        self.database, self.schema, self.name, self.job = database, schema, name, digest(name)

    def create(self) -> None:
        TABLES.create(self.database, self.schema)

    @contextmanager
    def transaction(self) -> Iterator[Session]:
        with self.database.session() as session:
            session.begin_for_user()
            yield session
            session.commit()

    def select(
        self, session: Session, table: str, what: str, where: str = "", *values: Any
    ) -> list[Any]:
        query = f"SELECT {what} FROM {self.table(table)} {_where(where)}"
        return session.rows(query, self.job, *values)

    def insert(self, session: Session, table: str, *rows: Sequence[Any]) -> None:
        for start in range(0, len(rows), 150):
            some = [(self.job, *row) for row in rows[start : start + 150]]
            session.insert(self.table(table), some)

    def update(self, session: Session, table: str, changes: str, where: str, *values: Any) -> int:
        """`values` are those of the changes, and then of the condition."""
        statement = f"UPDATE {self.table(table)} SET {changes.replace('?', VALUE)} {_where(where)}"
        count = changes.count("?")
        return session.run(statement, *values[:count], self.job, *values[count:])

    def delete(self, session: Session, table: str, where: str = "", *values: Any) -> int:
        return session.run(f"DELETE FROM {self.table(table)} {_where(where)}", self.job, *values)

    def table(self, name: str) -> str:
        return self.database.syntax.table(Name(self.schema, name))


def _where(condition: str) -> str:
    return " AND ".join(filter(None, ["WHERE job = ?", condition])).replace("?", VALUE)


def written(value: object) -> str:
    return msgspec.json.encode(value).decode()


def keys_in(text: str) -> list[Key]:
    return msgspec.json.decode(text, type=list[Key])


def key_in(text: str) -> Key | None:
    found = msgspec.json.decode(text)
    return tuple(found) if found else None


def key_digest(key: Key) -> str:
    return hash_values(key, 32)

"""The table whose rows are shared out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..dialects.session import Session
from ..model.errors import DbmigError
from ..model.natural import joined
from ..model.options import TableSpec
from ..model.plans import Extract
from ..model.tables import Column
from ..model.types import DATES, Kind
from ..sql.database import Database
from ..sql.keys import Key, among, keys_of, point
from ..sql.ranges import compared, shown
from ..sql.reading import reading_of

MOST_BYTES = 16 << 20  # in one batch
_KEY_KINDS = DATES | {Kind.INTEGER, Kind.DECIMAL, Kind.TEXT, Kind.UUID, Kind.BINARY}


@dataclass(frozen=True)
class Rows:
    keys: Sequence[Key]
    data: Any  # an Arrow batch as a reader gives it, with the key's columns last
    cut: bool = False  # there were more, but these are as much as memory should hold

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, part: slice) -> Rows:
        return Rows(self.keys[part], self.data[part])

    def without(self, keys: set[Key]) -> Rows:
        kept = [key not in keys for key in self.keys]
        data = None if self.data is None else self.data.filter(kept)
        return Rows([key for key in self.keys if key not in keys], data, self.cut)


class Table:
    def __init__(self, database: Database, extract: Extract) -> None:
        self.database, self.syntax, self.extract = database, database.syntax, extract
        self.reading = reading_of(extract)
        self.key = [self.reading.input(name) for name in self.reading.key]
        if not self.key:
            raise DbmigError("rows are known by a primary or unique key; name the columns with key")
        for column in self.key:
            of = column.type
            if of.kind not in _KEY_KINDS or of.mixed or not of.ordered:
                raise DbmigError(f"rows cannot be gone through by {column.name}, a {of.native}")
        self.names = [self.syntax.quote(column.name) for column in self.key]
        self.order = f"ORDER BY {', '.join(self.names)}"
        self._types = [column.type for column in self.key]

    def check_key(self, spec: TableSpec) -> None:
        """A row that its key does not find, or finds with another, would be missed."""
        syntax, query, names = self.syntax, self.reading.query, ", ".join(self.names)
        unset = " OR ".join(syntax.is_null(syntax.quote(c.name)) for c in self.key if c.nullable)
        key = ", ".join(column.name for column in self.key)
        with self.database.reading() as session:
            if unset and session.rows(syntax.first(query("1", f"({unset})"))):
                raise DbmigError(f"the key ({key}) is NULL in some rows; leave them out with where")
            twice = syntax.first(f"{query(names)} GROUP BY {names} HAVING count(*) > 1")
            if spec.key and (found := session.rows(twice)):
                raise DbmigError(f"several rows have the key {key} = {shown(found[0])}")
            first = self.keys(session, most=1)
            if first and self.keys(session, self.among(first)) != first:
                raise DbmigError(
                    f"rows cannot be found again by {key}; name other columns with key"
                )

    def among(self, keys: Sequence[Key]) -> str:
        return among(self.syntax, self.names, self._types, keys)

    def past(self, key: Key | None, operator: str = ">") -> str:
        return compared(self.syntax, self.key, operator, point(key, self._types)) if key else ""

    def keys(self, session: Session, *tests: str, most: int = 0) -> list[Key]:
        """With `most`, the first in the key's order."""
        query = self.reading.steady(session).query(self._select(self.names, self.key), *tests)
        if most:
            query = self.syntax.first(f"{query} {self.order}", most)
        with session.in_key_order():
            batches = [batch.data.columns for batch in session.read(query, self.key, "")]
        session.confirm_read()
        return [key for cells in batches for key in keys_of(cells, self._types)]

    def rows(self, session: Session, *tests: str) -> Rows:
        """Without the filter: a row that has been handed out is handled."""
        reading = replace(self.reading, where="")
        columns = [*self.extract.columns, *self.key]
        select = self._select([*reading.expressions, *self.names], columns)
        query = f"{reading.steady(session).query(select, *tests)} {self.order}"
        batches, size, cut = [], 0, False
        # To its end, as a reading that is broken off takes the transaction along.
        for batch in (batch for batch in session.read(query, columns, "") if batch.rows):
            if not (cut := size >= MOST_BYTES):
                batches.append(batch.data)
                size += batch.data.nbytes
        if session.shape(self.reading.probe) != reading.shape:
            raise DbmigError("the table's columns have changed; run again")
        session.confirm_read()
        if not batches:
            return Rows([], None)
        data = joined(batches)
        return Rows(keys_of(data.columns[-len(self.key) :], self._types), data, cut)

    def label(self, key: Key) -> str:
        return f"{', '.join(column.name for column in self.key)} = {shown(key)}"

    def _select(self, expressions: Sequence[str], columns: Sequence[Column]) -> str:
        pairs = enumerate(zip(expressions, columns, strict=True))
        return ", ".join(f"{self.syntax.select(sql, c.type)} AS dbmig_{n}" for n, (sql, c) in pairs)

"""The pieces of SQL that differ between databases. The defaults are the most common form."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any

from ..model.tables import Column, Name, Table
from ..model.types import Type
from .session import Session

Value = str | int | float | Decimal | bytes


class Syntax(ABC):
    grammar = ""  # sqlglot's name for it
    quote_mark = '"'
    upper_names = False  # names that are not quoted are stored in capitals
    names_outputs = False  # a query is read as a subquery, whose columns need names
    pads_text = False  # trailing spaces make no difference to a comparison
    nulls_differ = True  # in a unique key
    most_listed = 150_000  # values to look up, beyond which a scan is as quick
    defers_links = True
    count = "count(*)"
    compares_rows = True  # (a, b) >= (1, 2) can use an index
    share_lock = ""  # ends a SELECT, to keep its rows from changing until we commit
    range_lock = ""  # the same, where `exclude_writers` does not also stop new child rows
    for_update = "FOR UPDATE"
    skip_locked = "SKIP LOCKED"  # empty if there is no such thing
    insert_rows = "INSERT INTO {table} ({columns})"
    insert_if_absent = "INSERT INTO {row} ON CONFLICT DO NOTHING"  # empty if there is no such form
    empty_table = "TRUNCATE TABLE"
    text_cast = "text"
    wide = ""  # the type to compute with integers in, if their own could overflow
    page_column = ""  # the position of a row in storage
    page_sample = ""  # follows a table, with a percentage
    oldest_version = ""  # a query for the least row version that is not yet committed
    random_uuid = "gen_random_uuid()"
    random = "random()"  # from 0 up to 1

    def quote(self, name: str) -> str:
        mark = self.quote_mark
        return mark + name.replace(mark, mark * 2) + mark

    def quote_all(self, names: Iterable[str], prefix: str = "") -> str:
        return ", ".join(prefix + self.quote(name) for name in names)

    def table(self, name: Name) -> str:
        return ".".join(self.quote(part) for part in (name.schema, name.table) if part)

    def scattered(self, session: Session, table: Name, column: str) -> bool:
        """Whether neighbours in this column are known to be stored all over the table."""
        return False

    def own_rows(self, table: Table) -> str:
        """The table, without the rows of any that inherit from it."""
        return ("ONLY " if table.heirs else "") + self.table(table.name)

    def accepts(self, name: str) -> bool:
        """Whether a table, column or index can have exactly this name."""
        return True

    def ordinary(self, name: str) -> str:
        """What a name in small letters is stored as here, if it needs no quotes."""
        return name.upper() if self.upper_names and _folds(name, str.upper, str.lower) else name

    def plain(self, name: str) -> str:
        """The reverse."""
        return name.lower() if self.upper_names and _folds(name, str.lower, str.upper) else name

    def fold_column(self, name: str) -> str:
        """Equal for names that cannot stand in one table."""
        return name

    def fold_table(self, session: Session, name: str) -> str:
        return name

    def literal(self, value: Value) -> str:
        """A value as SQL, for the bulk statements that take no parameters."""
        if isinstance(value, bytes):
            return f"X'{value.hex()}'"
        if isinstance(value, Decimal) and value.is_finite():
            return f"{value:f}"
        return self.text_literal(value) if isinstance(value, str) else str(value)

    def typed(self, value: Value, of: Type) -> str:
        """A literal to compare with a column. `of` may be the type of the column's source."""
        return self.literal(value)

    @abstractmethod
    def text_literal(self, text: str) -> str: ...

    def unquote(self, body: str) -> str:
        """The text between the quotes of a literal that the catalog printed."""
        return body.replace("''", "'")

    def first(self, query: str, count: int = 1, offset: int = 0) -> str:
        """With an offset, the query has an ORDER BY."""
        return f"{query} LIMIT {count}" + f" OFFSET {offset}" * bool(offset)

    def mod(self, number: str, divisor: int) -> str:
        """With the number's sign."""
        return f"({number} % {divisor})"

    def total(self, number: str) -> str:
        return f"sum({number})"

    def left(self, text: str, characters: int) -> str:
        return f"substr({text}, 1, {characters})"

    def among(self, number: str, numbers: Iterable[int]) -> str:
        return f"{number} IN ({', '.join(map(str, numbers))})"

    def listed(self, names: Sequence[str], query: str) -> str:
        """True of a row whose columns the query lists."""
        return f"({self.quote_all(names)}) IN ({query})"

    def is_null(self, expression: str) -> str:
        return f"{expression} IS NULL"

    def sortable(self, expression: str, of: Type) -> str:
        """What sorts as the values of a source's type do, however they are stored here."""
        return expression

    def strip_zeros(self, expression: str, of: Type) -> str:
        """A number or time without trailing zeros, where a column of this type can keep them."""
        return expression

    def compare(self, expression: str, of: Type, operator: str, value: Value) -> str:
        """The same, against a value, in a form that an index can serve."""
        return f"{expression} {operator} {self.typed(value, of)}"

    def select(self, expression: str, of: Type) -> str:
        """What to select so that the Arrow reader gets the exact value."""
        return expression

    def bound(self, expression: str, of: Type) -> str:
        """What to select for a value that `literal` can hand back to the server."""
        return expression

    def brief(self, expression: str, of: Type) -> str:
        """As much of a value as `hash` can take."""
        return expression

    @abstractmethod
    def hash(self, expressions: Sequence[str]) -> str:
        """An integer of at most 32 bits, spread evenly."""

    def sample(self, relation: str, share: float, whole_table: bool) -> tuple[str, str]:
        """A FROM item and a condition that together yield about `share` of the rows."""
        # Neighbours on a page often have like keys, so take a few rows from many pages.
        percent = round(max(share * 4000, 0.001), 3)
        if not (whole_table and self.page_sample and percent < 100):
            return relation, f"{self.random} < {share!r}"
        return relation + self.page_sample.format(
            percent
        ), f"{self.random} < {share * 100 / percent!r}"

    def page_bounds(self, session: Session, table: Name, count: int) -> list[Value]:
        """Values of `page_column` that cut a table into even parts."""
        return []

    @abstractmethod
    def differs(self, columns: Sequence[Column], left: str, right: str) -> str:
        """True unless two rows hold the very same values, whatever their collation."""

    @abstractmethod
    def fingerprint(self, values: Sequence[tuple[str, Type]]) -> str:
        """One value that can be grouped by, and is equal only for the very same values."""

    def fingerprint_columns(self, columns: Sequence[Column]) -> str:
        return self.fingerprint([(self.quote(column.name), column.type) for column in columns])

    def insert_from(self, table: str, columns: Sequence[Column], query: str) -> str:
        names = self.quote_all(column.name for column in columns)
        return f"{self.insert_rows.format(table=table, columns=names)} {query}"

    def update_from(self, table: Table, other: str, values: Mapping[str, str], where: str) -> str:
        """Set columns in the rows that join with `other`, a FROM item."""
        pairs = ", ".join(f"{self.quote(name)} = {value}" for name, value in values.items())
        return f"UPDATE {self.own_rows(table)} SET {pairs} FROM {other} WHERE {where}"

    def delete_matching(self, table: Table, names: Sequence[str], query: str) -> str:
        """Delete the rows whose columns `query` lists, without going through the others."""
        return f"DELETE FROM {self.own_rows(table)} WHERE {self.listed(names, query)}"

    def together(self, session: Session, statements: Sequence[str]) -> list[int]:
        """Change several tables, with foreign keys checked after the last if `defers_links`."""
        return [session.run(statement) for statement in statements]

    def favour_indexes(self) -> list[str]:
        """Have the rest of this transaction look rows up, where it would scan for them."""
        return []

    def room_to_group(self) -> list[str]:
        """Let the rest of this transaction keep a comparison's buckets in memory."""
        return []

    def lock_rows(
        self,
        session: Session,
        table: str,
        select: str,
        where: str,
        order: str,
        most: int,
        skip: bool,
    ) -> list[tuple[Any, ...]]:
        """The first rows, locked until we commit. With `skip`, of those that no one else has."""
        query = self.first(f"SELECT {select} FROM {table} WHERE {where} {order}", most)
        return session.rows(f"{query} {self.for_update}" + f" {self.skip_locked}" * skip)

    def exclude_writers(self, table: Table) -> list[str]:
        """Keep others from writing, but not from reading, until we commit."""
        return []

    def drop_tables(self, tables: Sequence[str]) -> list[str]:
        """Without waiting long for anyone who is using them."""
        return [f"DROP TABLE IF EXISTS {table}" for table in tables]

    @abstractmethod
    def analyse(self, table: Name, columns: Sequence[str]) -> list[str]:
        """Gather statistics on at least these columns."""


def _folds(name: str, there: Callable[[str], str], back: Callable[[str], str]) -> bool:
    return bool(re.fullmatch(r"[^\W\d_][\w$#]*", name)) and back(there(name)) == name

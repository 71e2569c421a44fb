"""How one table, view or query is read."""

from dataclasses import dataclass, replace
from functools import lru_cache

from ..dialects.session import Session
from ..model.plans import Extract
from ..model.tables import Column, Name
from ..serialization.records import RecordFormat, pin_keys


@pin_keys(
    relation="relation",
    where="where",
    expressions="expressions",
    inputs="inputs",
    key="key",
    indexes="indexes",
    name="name",
    stored="stored",
    snapshots="snapshots",
    shape="shape",
    deleted="deleted",
    flag="flag",
    cursor="cursor",
    cursor_input="cursor_input",
    window="window",
    endless="endless",
)
@dataclass(frozen=True)
class Reading:
    relation: str  # a FROM item
    where: str
    expressions: tuple[str, ...]  # one for each column of the extract
    inputs: tuple[Column, ...]  # the relation's own columns, which slices are cut on
    key: tuple[str, ...] = ()  # of the inputs
    indexes: tuple[tuple[str, ...], ...] = ()
    name: Name | None = None  # None for a query
    stored: bool = False  # a table, rather than a view or query
    snapshots: bool = True
    shape: str = ""
    deleted: str = ""  # NULL unless a row counts as deleted
    flag: str = ""  # the same, once a sync reads such rows too, with this as their last column
    cursor: str = ""  # its expression
    cursor_input: str = ""  # the column, if it is no more than that
    window: str = ""
    endless: bool = False  # the window has no upper end, and a later run goes on from it

    @property
    def finds_by_cursor(self) -> bool:
        """False if each window is known to cost a scan."""
        return not self.stored or any(index[0] == self.cursor_input for index in self.indexes)

    @property
    def probe(self) -> str:
        """The query, with no rows."""
        return self.query("", "1 = 0")

    def steady(self, session: Session) -> Reading:
        """As this session has to read it, to see each row once."""
        order = "cursor" if self.endless else "key" * bool(self.key)
        suffix = session.steadily(self.name, self.stored, order) if self.name else ""
        return replace(self, relation=self.relation + suffix)

    def unwindowed(self) -> Reading:
        """All rows that are not deleted, whatever a sync has made of the reading."""
        return replace(self, window="", deleted=self.deleted or self.flag)

    def input(self, name: str) -> Column:
        return next(column for column in self.inputs if column.name == name)

    def query(self, select: str = "", *conditions: str, relation: str = "") -> str:
        query = f"SELECT {select or ', '.join(self.expressions)} FROM {relation or self.relation}"
        live = self.deleted and f"{self.deleted} IS NULL"
        tests = [test for test in (self.where, live, self.window, *conditions) if test]
        return f"{query} WHERE {' AND '.join(tests)}" if tests else query


_READING_FORMAT = RecordFormat(Reading)  # part of a plan, whose version covers it


def bracketed(sql: str) -> str:
    """A user's SQL as one operand, even if it ends in a semicolon or a line comment."""
    sql = sql.strip().rstrip(";")
    return f"({sql}\n)" if "--" in sql or "#" in sql else f"({sql})"


def reading_of(extract: Extract) -> Reading:
    return _decode(extract.detail)


@lru_cache(maxsize=64)
def _decode(detail: str) -> Reading:
    return _READING_FORMAT.decode(detail)

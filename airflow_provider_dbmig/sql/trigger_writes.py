"""Finds the tables that a trigger may write to, from its text. It may name too many."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import cache

from ..dialects.base import Dialect
from ..dialects.session import Session
from ..dialects.triggers import Trigger
from ..model.tables import Name

_FLAGS = re.IGNORECASE | re.DOTALL
_HEADER = re.compile(r"\s*CREATE\s+(?:\w+\s+){0,3}?TRIGGER\b.*?\bON\s+\S+", _FLAGS)
_WRITE = re.compile(r"\b(?:INSERT|UPDATE|DELETE|MERGE|REPLACE\s+INTO|TRUNCATE)\b[^;]*", _FLAGS)
_DYNAMIC_SQL = re.compile(r"\bEXEC(?:UTE)?\b", _FLAGS)
_STRING = re.compile(r"'(?:[^']|'')*'")


class TriggerWrites:
    def __init__(self, dialect: Dialect, session: Session, loaded: Collection[Name]) -> None:
        """`loaded` has the tables of the run, some of which may not exist yet."""
        self._dialect, self._session, self._loaded = dialect, session, loaded
        self._list_tables = cache(self._list_tables_uncached)
        self._list_schemas = cache(lambda: dialect.catalog.schemas(session))
        self._read_body = cache(self._read_body_uncached)

    def find_written_tables(self, trigger: Trigger) -> set[Name]:
        """Through the routines that it calls, and the triggers that it fires in turn."""
        written: set[Name] = set()
        triggers = [trigger]
        while triggers:
            found = {table for each in triggers for table in self._find_direct_writes(each)}
            found -= written
            written |= found
            triggers = self._dialect.triggers.list_triggers(self._session, found) if found else []
        return written

    def _find_direct_writes(self, trigger: Trigger) -> set[Name]:
        body = self._read_body(trigger.body)
        if not _WRITE.search(body):
            return set()
        # Dynamic SQL can take its table from a string or an argument anywhere in the body.
        if not _DYNAMIC_SQL.search(body):
            body = " ".join(_WRITE.findall(_remove_strings(body)))
        written, texts = set[Name](), [body]
        while texts:  # a write to a view reaches its tables
            found = self._find_tables(texts.pop(), trigger.table.schema) - written
            written |= found
            texts += filter(
                None, (self._dialect.catalog.read_view(self._session, n) for n in found)
            )
        return written

    def _find_tables(self, text: str, default_schema: str) -> set[Name]:
        schemas = {default_schema, *_find_names(text, self._list_schemas())}
        return {
            Name(schema, table)
            for schema in schemas
            for table in _find_names(text, self._list_tables(schema))
        }

    def _read_body_uncached(self, body: str) -> str:
        header = _HEADER.match(body)
        return expand_routines(
            self._dialect, self._session, body[header.end() :] if header else body
        )

    def _list_tables_uncached(self, schema: str) -> Sequence[str]:
        loaded = (table.table for table in self._loaded if table.schema == schema)
        return [*self._dialect.catalog.names(self._session, schema), *loaded]


def expand_routines(dialect: Dialect, session: Session, sql: str) -> str:
    """`sql`, followed by the bodies of the users' routines that it names, at any depth."""
    bodies, seen = [sql], set[str]()
    while words := set(re.findall(r"\w+", bodies[-1].lower())) - seen:
        seen |= words
        bodies.append(";".join(dialect.triggers.read_routines(session, words).values()))
    return ";".join(bodies)


def _remove_strings(body: str) -> str:
    # A quote in a comment would pair with the wrong one.
    return body if re.search(r"--|/\*|#|\\'", body) else _STRING.sub("''", body)


def _find_names(text: str, names: Iterable[str]) -> set[str]:
    text = text.lower()
    return {
        name
        for name in names
        if name.lower() in text and re.search(rf"(?<!\w){re.escape(name.lower())}(?!\w)", text)
    }

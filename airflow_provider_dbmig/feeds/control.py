"""The control database, in any dialect."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from decimal import Decimal
from functools import cached_property
from typing import Any

import msgspec

from ..dialects.session import VALUE, Lock, Session
from ..endpoints import address_of
from ..model.errors import DbmigError, SettingsError, blamed_on
from ..model.files import day
from ..model.plans import Layout
from ..model.tables import Column, Name
from ..model.types import DATES, Kind, Type
from ..sql.database import Database
from ..sql.own_tables import refuse_subscribed_schema
from .tables import (
    ALL,
    FORMAT,
    FileStatus,
    Format,
    Row,
    columns_of,
    get_cells,
    get_field_names,
    list_required_columns,
)

_MESSAGE_LENGTH = 1000


class Control:
    def __init__(self, place: str) -> None:
        self.place, self.database = place, Database(address_of(place), "control")

    def close(self) -> None:
        self.database.close()

    def create(self) -> None:
        """Make the tables that are missing, and upgrade those of an earlier format."""
        dialect = self.database.dialect
        with self.database.writing(
            [Lock("_dbmig_feeds")] if dialect.named_locks else ()
        ) as session:
            version = self._read_format(session)
            if version:
                self._lock(session)
                version = self._read_format(session)  # which another task may have upgraded
            else:
                refuse_subscribed_schema(self.database, session, self._name(Format).schema)
            self._add_missing_objects(session)
            if not version:
                self.put(session, Format, {"version": FORMAT})
            elif version < FORMAT:
                # So far every format has only added columns. One that does more takes a step here.
                session.run(f"UPDATE {self._table(Format)} SET version = {FORMAT}")

    def _add_missing_objects(self, session: Session) -> None:
        """Repeatable, as DDL may commit by itself. Any column but a key or a link can be NULL."""
        dialect = self.database.dialect
        ordinary = dialect.syntax.ordinary
        present = dialect.catalog.tables(session, [self._name(table) for table in ALL])
        for table in ALL:
            name, required = self._name(table), list_required_columns(table)
            declared = [Column(*pair) for pair in columns_of(table).items()]
            types = dialect.types.choose(declared, [table.KEY])
            columns = tuple(
                Column(ordinary(column.name), of, column.name not in required)
                for column, of in zip(declared, types, strict=True)
            )
            if name not in present:
                layout = Layout(name, columns, tuple(map(ordinary, table.KEY)))
                session.run(dialect.ddl.create_table(layout))
                continue
            existing = {column.name for column in present[name].columns}
            for column in columns:
                if column.name not in existing:
                    session.run(dialect.ddl.add_column(name, column))

    def _read_format(self, session: Session) -> int | None:
        """None if there are no feed tables."""
        if not self.database.dialect.catalog.tables(session, [self._name(Format)]):
            return None
        version = max((row.version for row in self.rows(session, Format)), default=0)
        if version > FORMAT:
            raise DbmigError(
                f"the feed tables have format {version}, from a newer dbmig; upgrade this one"
            )
        return version

    def _lock(self, session: Session) -> None:
        session.run(f"UPDATE {self._table(Format)} SET version = version")

    @contextmanager
    def reading(self) -> Iterator[Session]:
        assert self._opens
        with self.database.reading() as session:
            yield session

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """One at a time."""
        assert self._opens
        with self.database.writing() as session:
            self._lock(session)
            yield session

    def cells(self, session: Session, table: type[Row], **equal: object) -> list[dict[str, Any]]:
        """Rows as they are stored, without their NULLs."""
        return self._select(session, table, *self._where(table, equal))

    def list_recent_files(
        self, session: Session, feed: str, target: str, count: int, before: str | None = None
    ) -> list[FileStatus]:
        """The last `count` batch dates of a feed and target, optionally only those `before` one."""
        where, values = self._where(FileStatus, {"file_settings": feed, "target_server": target})
        column = self._column("batch_date")
        if before:
            [date_literal], _ = self._forms(FileStatus, {"batch_date": before})
            where += f" AND {column} < {date_literal}"
        found = self._select(session, FileStatus, f"{where} ORDER BY {column} DESC", values, count)
        return [row_of(FileStatus, cells) for cells in found]

    def _select(
        self,
        session: Session,
        table: type[Row],
        clauses: str,
        values: Sequence[object],
        limit: int | None = None,
    ) -> list[dict[str, Any]]:
        columns = columns_of(table)
        query = f"SELECT {', '.join(map(self._column, columns))} FROM {self._table(table)}{clauses}"
        if limit:
            query = self.database.syntax.first(query, limit)
        return [
            {
                n: _read(cell, columns[n])
                for n, cell in zip(columns, row, strict=True)
                if cell is not None
            }
            for row in session.rows(query, *values)
        ]

    def rows[R: Row](self, session: Session, table: type[R], **equal: object) -> list[R]:
        return [row_of(table, cells) for cells in self.cells(session, table, **equal)]

    def put(self, session: Session, table: type[Row], cells: Mapping[str, object]) -> None:
        """Add a row, or set those of its columns that are given."""
        key = {name: cells[name] for name in table.KEY}
        forms, values = self._forms(table, cells)
        names = [self._column(name) for name in cells]
        if not self.cells(session, table, **key):
            listed = f"({', '.join(names)}) VALUES ({', '.join(forms)})"
            session.run(f"INSERT INTO {self._table(table)} {listed}", *values)
            return
        pairs = ", ".join(f"{name} = {form}" for name, form in zip(names, forms, strict=True))
        where, more = self._where(table, key)
        session.run(f"UPDATE {self._table(table)} SET {pairs}{where}", *values, *more)

    def delete(self, session: Session, table: type[Row], **equal: object) -> None:
        where, values = self._where(table, equal)
        session.run(f"DELETE FROM {self._table(table)}{where}", *values)

    def note(self, session: Session, status: FileStatus) -> None:
        message = status.message.encode()[:_MESSAGE_LENGTH].decode(errors="ignore")
        now = f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S}"
        self.put(session, FileStatus, {**get_cells(status), "message": message, "updated_at": now})

    def files(self, batch_date: str | None) -> list[FileStatus]:
        """Those of a day, by default the latest."""
        with self.reading() as session:
            try:
                latest = batch_date and day(batch_date)
            except ValueError as error:
                raise SettingsError(f"date must be {error}") from None
            latest = latest or session.value(
                f"SELECT max(batch_date) FROM {self._table(FileStatus)}"
            )
            found = self.rows(session, FileStatus, batch_date=str(latest)[:10]) if latest else []
        return sorted(found, key=lambda row: (row.priority, row.file_name, row.target_server))

    @cached_property
    def _opens(self) -> bool:
        with self.database.reading() as session:
            version = self._read_format(session)
        if version is None:
            raise DbmigError("the control database has no feed tables; run dbmig feeds init")
        if version < FORMAT:
            with blamed_on(
                f"upgrading the feed tables to format {FORMAT}, as dbmig feeds init does"
            ):
                self.create()
        return True

    def _forms(
        self, table: type[Row], cells: Mapping[str, object]
    ) -> tuple[list[str], list[object]]:
        """SQL for each value, and what that binds."""
        syntax, types = self.database.syntax, columns_of(table)
        forms, values = [], list[object]()
        for name, value in cells.items():
            if value is None or value == "":
                forms.append("NULL")
            elif types[name].kind in DATES:
                forms.append(syntax.typed(str(value), types[name]))
            elif types[name].kind is Kind.BOOLEAN:
                forms.append(
                    self.database.dialect.ddl.default(str(bool(value)).upper(), types[name]) or ""
                )
            else:
                forms.append(VALUE)
                values.append(value)
        return forms, values

    def _where(self, table: type[Row], equal: Mapping[str, object]) -> tuple[str, list[object]]:
        forms, values = self._forms(table, equal)
        tests = [f"{self._column(name)} = {form}" for name, form in zip(equal, forms, strict=True)]
        return f" WHERE {' AND '.join(tests)}" * bool(tests), values

    def _column(self, name: str) -> str:
        return self.database.syntax.quote(self.database.syntax.ordinary(name))

    def _name(self, table: type[Row]) -> Name:
        return Name(self.database.schema(None), self.database.syntax.ordinary(table.TABLE))

    def _table(self, table: type[Row]) -> str:
        return self.database.syntax.table(self._name(table))


def open_control(place: str) -> closing[Control]:
    return closing(Control(place))


def row_of[R: Row](table: type[R], cells: Mapping[str, Any]) -> R:
    field_names = get_field_names(table)
    arguments = {field_names[name]: cell for name, cell in cells.items() if name in field_names}
    try:
        return msgspec.convert(arguments, table, strict=False)
    except msgspec.ValidationError as error:
        name = ", ".join(str(cells.get(name, "?")) for name in table.KEY)
        raise SettingsError(f"{table.TABLE} {name}: {str(error).replace('$.', '')}") from None


def _read(cell: Any, of: Type) -> Any:
    if of.kind in DATES:
        return str(cell)[: 10 if of.kind is Kind.DATE else 19]
    if of.kind is Kind.INTEGER and isinstance(cell, Decimal):
        return int(cell)
    return bool(cell) if of.kind is Kind.BOOLEAN and cell in (0, 1) else cell

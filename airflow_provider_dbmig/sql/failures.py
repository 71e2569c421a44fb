"""The ledger's record of each table's latest failure."""

from collections.abc import Collection, Sequence
from itertools import chain

from ..dialects.session import VALUE, marks
from ..model.provenance import Failure
from ..model.tables import Name
from ..serialization.formats import FAILURE_FORMAT
from .ledger_format import FAILURES
from .ledger_tables import LedgerTables
from .own_tables import insert_once


class FailureLog(LedgerTables):
    def list_failures(self, home: str) -> dict[Name, Failure]:
        with self._database.glancing() as session:
            if self._read_format(session, home) < 2:
                return {}
            rows = session.rows(f"SELECT target_key, document FROM {self._table(home, FAILURES)}")
            failures = ((key, FAILURE_FORMAT.decode(text)) for key, text in rows)
            return {
                table: failure
                for key, failure in failures
                if (table := self._resolve_table(session, home, key, failure.table))
            }

    def find_failures(self, tables: Collection[Name]) -> dict[Name, Failure]:
        found = chain.from_iterable(
            self.list_failures(home).items() for home in {*map(self.home, tables)}
        )
        return {table: failure for table, failure in found if table in tables}

    def record_failures(self, failures: Sequence[Failure]) -> None:
        """A run that could not begin creates no ledger for this."""
        with self._database.glancing() as session:
            homes = self._existing(session, [failure.table for failure in failures])
        for failure in failures:
            if (home := self.home(failure.table)) not in homes:
                continue
            self.create(Name(home, failure.table.table))
            table, document = self._table(home, FAILURES), FAILURE_FORMAT.encode(failure)
            with self._database.writing() as session:
                key = self._key(session, failure.table)
                row = f"{table} VALUES ({VALUE}, {VALUE})"
                if not insert_once(self._database, session, row, key, document):
                    update = f"UPDATE {table} SET document = {VALUE} WHERE target_key = {VALUE}"
                    session.run(update, document, key)

    def clear_failures(self, tables: Sequence[Name]) -> None:
        for home, some in self._by_home(tables, lambda table: table):
            with self._database.writing() as session:
                keys = [self._key(session, table) for table in some]
                delete = f"DELETE FROM {self._table(home, FAILURES)}"
                session.run(f"{delete} WHERE target_key IN ({marks(keys)})", *keys)

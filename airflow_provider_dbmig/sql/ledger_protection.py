"""Keeps the ledger and the stages from a target's other roles and from its subscribers."""

from collections.abc import Mapping

from ..dialects.locks import LOCKS
from ..dialects.session import Lock, Session
from ..model.tables import Name
from .database import Database
from .deliveries import DELIVERIES
from .ledger_format import (
    LEDGER,
    PLANS,
    RECEIPTS,
    REJECTS,
    STAGE,
)

BACKUP_PREFIX = "_dbmig_backup_"
_TABLES = (*(name for name in LEDGER.tables if name != LOCKS), LEDGER.versions)


class LedgerProtection:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._excluded: dict[str, bool] = {}  # by schema: whether its ledger needs backups
        self._checked: set[str] = set()

    def protect_new_format(self, session: Session, home: str) -> None:
        """For a ledger that was just created or upgraded, before any row is written to it."""
        if privileges := self._database.dialect.privileges:
            privileges.hide_rejects(session, Name(home, REJECTS), None)
            privileges.hide_tables(session, dict.fromkeys(self._list_tables(session, home, STAGE)))
        self._exclude_if_published(session, home)

    def protect_existing(self, home: str) -> None:
        """A publication may be newer than the ledger."""
        if self._database.dialect.publications and home not in self._checked:
            with self._database.glancing() as session:
                is_due = self._is_exclusion_due(session, home)
            if is_due:
                with self._database.writing([Lock("_dbmig")]) as session:
                    self._exclude_if_published(session, home)
            self._checked.add(home)

    def protect_stages(self, session: Session, stages: Mapping[Name, Name | None]) -> None:
        """In the transaction that creates them. Each comes with its target, if that exists."""
        dialect = self._database.dialect
        if dialect.publications:
            excluded = [stage for stage in stages if self._is_excluded(session, stage.schema)]
            dialect.publications.exclude_tables(session, excluded)
        if dialect.privileges:
            dialect.privileges.hide_tables(session, stages)

    def protect_rejects(self, session: Session, home: str, target: Name) -> None:
        if privileges := self._database.dialect.privileges:
            privileges.hide_rejects(session, Name(home, REJECTS), target)

    def back_up(self, session: Session, home: str, key: str) -> None:
        """Keep what a table's next run needs. Needs the table's lock."""
        dialect = self._database.dialect
        if not (dialect.publications and self._is_excluded(session, home)):
            return
        own = f"target_key = {dialect.syntax.literal(key)}"
        landed = f"FROM {dialect.syntax.table(Name(home, PLANS))} WHERE {own} AND landing > 0"
        latest = f"(SELECT id {landed} ORDER BY landing DESC LIMIT 1)"
        conditions = {
            PLANS: f"{own} AND id = {latest}",
            RECEIPTS: f"plan_id = {latest}",
            REJECTS: f"plan_id IN (SELECT id {landed})",
            DELIVERIES: own,
            LEDGER.versions: "TRUE",
        }
        backup = Name(home, BACKUP_PREFIX + key)
        by_table = {Name(home, table): condition for table, condition in conditions.items()}
        dialect.publications.write_backup(session, backup, by_table)
        if dialect.privileges:
            dialect.privileges.hide_tables(session, {backup: None})

    def restore_backups(self, home: str) -> None:
        """After a crash or failover has emptied the ledger and its stages."""
        dialect = self._database.dialect
        if not dialect.publications:
            return
        with self._database.writing([Lock("_dbmig")]) as session:
            if LEDGER.exist(self._database, session, home):
                return
            tables = [Name(home, table) for table in _TABLES]
            for backup in self._list_tables(session, home, BACKUP_PREFIX):
                dialect.publications.restore_backup(session, backup, tables)
            for stage in self._list_tables(session, home, STAGE):
                session.defer(f"DROP TABLE {dialect.syntax.table(stage)}")

    def _is_exclusion_due(self, session: Session, home: str) -> bool:
        publications = self._database.dialect.publications
        self._excluded.pop(home, None)
        is_published = publications and publications.find_schema_publication(session, home)
        return bool(is_published) and not self._is_excluded(session, home)

    def _exclude_if_published(self, session: Session, home: str) -> None:
        publications = self._database.dialect.publications
        if not (publications and publications.find_schema_publication(session, home)):
            return
        tables = [Name(home, table) for table in _TABLES]
        publications.exclude_tables(session, [*tables, *self._list_tables(session, home, STAGE)])
        self._excluded[home] = True
        plans = self._database.syntax.table(Name(home, PLANS))
        for (key,) in session.rows(f"SELECT DISTINCT target_key FROM {plans} WHERE landing > 0"):
            self.back_up(session, home, key)

    def _is_excluded(self, session: Session, home: str) -> bool:
        if home not in self._excluded:
            publications = self._database.dialect.publications
            plans = Name(home, PLANS)
            self._excluded[home] = bool(publications and publications.is_excluded(session, plans))
        return self._excluded[home]

    def _list_tables(self, session: Session, home: str, prefix: str) -> list[Name]:
        names = self._database.dialect.catalog.names(session, home)
        return [Name(home, name) for name in names if name.startswith(prefix)]

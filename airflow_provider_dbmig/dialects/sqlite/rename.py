"""A new SQLite table is its renamed stage. An existing one is always changed in place."""

from collections.abc import Collection, Mapping

from ...model.tables import Name
from ..session import Session
from .syntax import SYNTAX


def snapshots(session: Session, ours: Collection[Session]) -> set[str] | None:
    return set()  # the schema is part of a snapshot, so an older one never sees the new name


def rename(session: Session, stage: Name, table: Name, indexes: Mapping[str, str]) -> None:
    session.run(f"ALTER TABLE {SYNTAX.table(stage)} RENAME TO {SYNTAX.quote(table.table)}")

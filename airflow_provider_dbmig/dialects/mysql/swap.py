"""Replacing a MySQL table by its stage. Views and grants go by name, and so carry over."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import astuple

from ...model.errors import DbmigError, LockTimeout, TransientError
from ...model.tables import Name, Table
from ..session import VALUE, Session
from .activity import listed
from .session import is_mariadb
from .syntax import SYNTAX, briefly
from .triggers import TRIGGERS

_INDEX = re.compile(r'^  ((?:UNIQUE )?KEY (`(?:[^`]|``)+`|"(?:[^"]|"")+") \(.*?),?$', re.M)
_COUNTER = re.compile(r"(^\) ENGINE=\w+) AUTO_INCREMENT=(\d+)", re.M)


def obstacle(session: Session, table: Table) -> str | None:
    if table.triggers:
        return "triggers"
    if TRIGGERS.may_be_hidden(session, table.name.schema):
        return "triggers that we cannot see without the TRIGGER grant"
    if "WITH SYSTEM VERSIONING" in _definition(session, table.name):
        return "its history"
    # Unlike the usual views, this one also lists keys from tables that we have no grant on.
    view = "innodb_sys_foreign" if is_mariadb(session) else "innodb_foreign"
    # It spells most other characters in a code of its own. Matching too much only costs time.
    like = "/".join(re.sub(r"\W+", "%", part, flags=re.A) for part in astuple(table.name)).lower()
    try:
        linked = session.rows(
            f"""SELECT 1 FROM information_schema.{view}
            WHERE LOWER(for_name) LIKE {VALUE} OR LOWER(ref_name) LIKE {VALUE}""",
            like,
            like,
        )
    except TransientError:
        raise
    except DbmigError:
        return "foreign keys that we cannot see without the PROCESS grant"
    return "foreign keys" if linked else None


def clone(session: Session, table: Name, stage: Name) -> list[str]:
    statements = [f"CREATE TABLE {SYNTAX.table(stage)} LIKE {SYNTAX.table(table)}"]
    definition = _definition(session, table)
    # Without a primary key the rows are stored in another index, and a counter needs one too.
    counted = re.search(r"^  (\S+) .* AUTO_INCREMENT", definition, re.M)
    if f"\n  PRIMARY KEY ({counted[1] if counted else ''}" in definition:
        drops = ", ".join(f"DROP KEY {name}" for _, name in _INDEX.findall(definition))
        statements += [f"ALTER TABLE {SYNTAX.table(stage)} {drops}"] * bool(drops)
    return statements


def complete(session: Session, table: Name, stage: Name) -> None:
    old, new = _definition(session, table), _definition(session, stage)
    built = _INDEX.findall(new)
    changes = [f"ADD {index[0]}" for index in _INDEX.findall(old) if index not in built]
    if counter := _COUNTER.search(old):
        changes.append(f"AUTO_INCREMENT = {counter[2]}")
    if changes:
        session.run(f"ALTER TABLE {SYNTAX.table(stage)} {', '.join(changes)}")


def alike(session: Session, table: Name, stage: Name) -> bool:
    def definition(name: Name) -> str:
        text = _COUNTER.sub(r"\1", _definition(session, name)).partition("(\n")[2]
        text = text.replace(f"`{name.table}_chk_", "`_chk_")  # these follow the table's name
        return re.sub(r" CHARACTER SET \w+(?= COLLATE)", "", text)

    return definition(table) == definition(stage)


def snapshots(session: Session, ours: Collection[Session]) -> set[str] | None:
    known = {other.connection.thread_id() for other in ours}
    try:
        rows = listed(session, "trx_mysql_thread_id <> 0")
    except LockTimeout:
        return None
    return None if rows is None else {name for thread, name in rows if thread not in known}


def rewrite(session: Session, stage: Name) -> None:
    # InnoDB shows a rebuilt table to no snapshot that is older.
    session.run(f"ALTER TABLE {SYNTAX.table(stage)} FORCE")


def rename_all(session: Session, moves: Sequence[tuple[Name, Name]]) -> None:
    pairs = ", ".join(f"{SYNTAX.table(old)} TO {SYNTAX.table(new)}" for old, new in moves)
    # Readers queue behind a waiting RENAME; a second is the shortest wait that the server offers.
    for statement in briefly(f"RENAME TABLE {pairs}", 1):
        session.run(statement)


def rename(session: Session, stage: Name, table: Name, indexes: Mapping[str, str]) -> None:
    rename_all(session, [(stage, table)])


def _definition(session: Session, table: Name) -> str:
    return str(session.rows(f"SHOW CREATE TABLE {SYNTAX.table(table)}")[0][1])

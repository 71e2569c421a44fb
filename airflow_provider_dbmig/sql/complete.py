"""What has to wait until all tables are published: unique keys, foreign keys and counters."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress

from ..dialects.base import Dialect
from ..dialects.session import Session
from ..model.errors import BadValue, DbmigError, LockTimeout
from ..model.lots import is_small, lots
from ..model.plans import Plan
from ..model.tables import ForeignKey, Name, Table
from .database import Database
from .ledger import SqlLedger
from .missing_keys import add_missing_keys
from .ranges import shown

_EXAMPLES = 5


def complete(database: Database, ledger: SqlLedger, plans: Sequence[Plan]) -> dict[str, list[str]]:
    """Return notes by plan id. A key that cannot be added costs no rows, and a later run tries again."""
    dialect, notes = database.dialect, defaultdict[str, list[str]](list)
    linking = [plan for plan in plans if plan.layout.definition.foreign_keys]
    counting = [plan for plan in plans if any(column.counter for column in plan.layout.columns)]
    for plan in plans:  # first, as a foreign key may refer to one
        if plan.layout.missing_keys:
            notes[plan.id] += add_missing_keys(database, ledger, plan)
    if not linking and not counting:
        return notes
    with database.reading() as session:
        names = [plan.table for plan in linking]
        present = dialect.catalog.foreign_keys(session, names, inbound=False) if names else []
        entries = zip(linking, ledger.entries_in(session, linking), strict=True)
        tables = dialect.catalog.tables(session, [plan.table for plan in counting])
    for plan_id, found in _advance(
        database, [p for p in counting if p.table in tables], tables
    ).items():
        notes[plan_id] += found
    linked = {(key.child, key.columns, key.parent) for key in present}
    inline = dialect.ddl.inline_foreign_keys
    wanted = [
        (plan, key)
        for plan, entry in entries
        for key in plan.layout.definition.foreign_keys
        if entry.ours and (inline or (key.child, key.columns, key.parent) not in linked)
    ]
    for some in lots(wanted, dialect.lot):
        if len(some) > 1 and all(is_small(plan) for plan, _ in some):
            with suppress(DbmigError):  # one at a time, each says what is wrong
                _add_keys(database, ledger, [key for _, key in some])
                continue
        for plan, key in some:
            notes[plan.id] += _link(database, ledger, key)
    return notes


def _advance(
    database: Database, plans: Sequence[Plan], tables: Mapping[Name, Table]
) -> dict[str, list[str]]:
    notes, advance = defaultdict(list), database.dialect.ddl.advance
    counters = [
        (plan, new.name, plan.extract.counters.get(old.name, 1))
        for plan in plans
        for old, new in zip(plan.extract.columns, plan.layout.columns, strict=True)
        if new.name in tables[plan.table].counters
    ]
    for some in lots(counters, database.dialect.lot):
        try:
            with database.writing() as session:
                for plan, name, at_least in some:
                    if not advance(session, tables[plan.table], name, at_least):
                        notes[plan.id].append(
                            f"the counter of {name} is behind its rows: we lack the grant to move it"
                        )
        except LockTimeout:
            for plan, name, _ in some:
                notes[plan.id].append(
                    f"the counter of {name} is past its rows, but not as far as the source's"
                )
    return notes


def _add_keys(database: Database, ledger: SqlLedger, keys: Sequence[ForeignKey]) -> None:
    dialect = database.dialect
    with database.writing([*{ledger.lock(key.child) for key in keys}]) as session:
        for key in keys:
            if not dialect.enforces_foreign_keys and _orphans(session, dialect, key):
                raise BadValue("orphans")
            if not dialect.ddl.inline_foreign_keys:
                session.defer(dialect.ddl.add_foreign_key(key))


def _link(database: Database, ledger: SqlLedger, key: ForeignKey) -> list[str]:
    dialect = database.dialect
    inline = dialect.ddl.inline_foreign_keys
    try:
        try:
            _add_keys(database, ledger, [key])
            return []
        except BadValue:
            with database.reading() as session:
                cause = _orphans(session, dialect, key)
    except DbmigError as error:
        if type(error) is not DbmigError:
            raise
        cause = str(error).removeprefix("target: ")
    return [f"foreign key {key.name} {'is broken' if inline else 'was not created'}: {cause}"]


def _orphans(session: Session, dialect: Dialect, key: ForeignKey) -> str:
    syntax = dialect.syntax
    ours, theirs = ([syntax.quote(n) for n in names] for names in (key.columns, key.parent_columns))
    match = " AND ".join(f"p.{b} = c.{a}" for a, b in zip(ours, theirs, strict=True))
    query = (
        f"SELECT DISTINCT {', '.join(ours)} FROM {syntax.table(key.child)} c "
        f"WHERE {' AND '.join(f'c.{name} IS NOT NULL' for name in ours)} AND NOT EXISTS "
        f"(SELECT 1 FROM {syntax.table(key.parent)} p WHERE {match})"
    )
    rows = session.rows(syntax.first(query, _EXAMPLES + 1))
    examples = "; ".join([*map(shown, rows[:_EXAMPLES]), *["..."] * (len(rows) > _EXAMPLES)])
    return examples and f"{key.parent} has no parent for {', '.join(key.columns)} = {examples}"

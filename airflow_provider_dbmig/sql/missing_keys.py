"""Gives a table that returns to a full load the unique keys that a cursor mode left out."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from ..dialects.base import Dialect
from ..model.errors import BadValue, DbmigError
from ..model.options import TableSpec
from ..model.plans import Extract, Layout, Plan
from ..model.tables import Index, Table
from .database import Database
from .definition import Namer, define
from .ledger import SqlLedger


def find_missing_keys(
    dialect: Dialect, table: Table, extract: Extract, layout: Layout, spec: TableSpec, namer: Namer
) -> tuple[Index, ...]:
    """Those that a new table would get. The primary key has no name."""
    names = {old.name: new.name for old, new in zip(extract.columns, layout.columns, strict=True)}
    present = [set(table.key), *(set(i.columns) for i in table.indexes if i.unique and i.plain)]
    special = {(i.columns, i.native) for i in table.indexes if _is_rule(i)}

    def is_missing(index: Index) -> bool:
        columns = tuple(names.get(name, name) for name in index.columns)
        if index.plain:
            return set(columns) not in present
        return (columns, index.native) not in special

    rules = [i for i in extract.definition.indexes if _is_rule(i) and is_missing(i)]
    key = tuple(names[name] for name in extract.key)
    missing = [Index("", key, True)] if key and not table.key and set(key) not in present else []
    if rules:
        model = replace(
            extract, definition=replace(extract.definition, indexes=(*rules,), checks=())
        )
        missing += define(dialect, model, layout, spec, namer).definition.indexes
    return tuple(missing)


def add_missing_keys(database: Database, ledger: SqlLedger, plan: Plan) -> list[str]:
    """Returns notes. A key that cannot be added costs no rows, and a later run tries again."""
    notes = []
    for key in plan.layout.missing_keys:
        try:
            _add_key(database, ledger, plan, key)
        except DbmigError as error:
            if type(error) not in (DbmigError, BadValue):
                raise
            cause = str(error).removeprefix("target: ")
            notes.append(f"the unique key on {', '.join(key.columns)} was not created: {cause}")
    return notes


def _is_rule(index: Index) -> bool:
    return index.unique or index.constraint


def _add_key(database: Database, ledger: SqlLedger, plan: Plan, key: Index) -> None:
    dialect, layout = database.dialect, plan.layout
    ddl = dialect.ddl
    with database.writing([ledger.lock(plan.table)]) as session:
        table = dialect.catalog.tables(session, [plan.table])[plan.table]
        rules = [index for index in table.indexes if _is_rule(index)]
        enforced = [table.key, *(index.columns for index in rules if index.plain)]
        if key.columns in enforced if key.plain else any(i.name == key.name for i in rules):
            return  # an earlier attempt has added it
        # The non-unique index that stood in for it. Some servers take no second one.
        relaxed = _find_relaxed_index(table.indexes, key)
        if not key.name:
            statement = ddl.add_primary_key(layout, key.columns)
        else:
            statement = ddl.create_index(
                plan.table, layout, replace(key, name=(relaxed or key).name)
            )
        for each in ddl.patiently(ddl.drop_index(plan.table, relaxed.name)) if relaxed else ():
            session.run(each)
        try:
            for each in ddl.patiently(statement):
                session.run(each)
        except DbmigError:
            if relaxed and not dialect.transactional_ddl:
                with suppress(DbmigError):
                    session.run(ddl.create_index(plan.table, layout, relaxed))
            raise


def _find_relaxed_index(indexes: Sequence[Index], key: Index) -> Index | None:
    candidates = (index for index in indexes if index.portable and not _is_rule(index))
    return next((i for i in candidates if key.portable and i.columns == key.columns), None)

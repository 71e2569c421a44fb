"""Works out what a table spec asks to read, and proves that it can be read."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from ..dialects.base import Dialect
from ..dialects.session import Session
from ..model.errors import DbmigError
from ..model.increments import CURSOR_MODES
from ..model.names import digest, find
from ..model.options import TableSpec
from ..model.plans import ORIGIN_LENGTH, Extract
from ..model.tables import Column, Definition, ForeignKey, Name, Table
from ..model.types import Kind, Type
from ..serialization.digests import NamedValues, hash_values
from ..serialization.records import encode_canonical
from .reading import Reading, bracketed
from .selection import Output, column_named, select

_GUESSED_CELL_BYTES = 16


def describe(
    session: Session,
    dialect: Dialect,
    spec: TableSpec,
    table: Table | None,
    origin: str,
    copied: Collection[Name],
    foreign_keys: Sequence[ForeignKey],
) -> Extract:
    """`table` is None for a query. `copied` names every table of the run."""
    catalog, syntax = dialect.catalog, dialect.syntax
    if spec.layout or spec.map_field:
        raise DbmigError("layout and map_field are for MongoDB's documents")
    reading = _relation(session, dialect, spec, table, copied)
    outputs = select(spec, [column.name for column in reading.inputs], syntax.ordinary)
    expressions = [bracketed(o.sql) if o.sql else syntax.quote(o.column or "") for o in outputs]
    deleted = spec.deleted_when and f"CASE WHEN {bracketed(spec.deleted_when)} THEN 1 END"
    reading = replace(reading, expressions=tuple(expressions), deleted=deleted or "")
    cursor = _output(spec.cursor, outputs) if spec.cursor and spec.mode in CURSOR_MODES else None
    if cursor:
        sql = expressions[outputs.index(cursor)]
        reading = replace(reading, cursor=sql, cursor_input=cursor.column or "")
    if table and not spec.columns and dialect.hides_columns:
        session.shape(f"SELECT * FROM {reading.relation} WHERE 1 = 0")
    shape = session.shape(reading.probe)
    columns = _columns(session, dialect, reading, outputs)
    declared = reading.stored and all(output.column for output in outputs)
    columns = catalog.inspect(session, replace(reading, deleted="").query(), columns, declared)
    definition, counters = Definition(), {}
    if table and reading.stored:
        definition, columns = _definition(dialect, table, outputs, columns, foreign_keys)
        counters = {
            new: table.counters[old] for old, new in definition.copied if old in table.counters
        }

    copies = {o.column: column for o, column in zip(outputs, columns, strict=True) if o.column}
    inputs = tuple(
        replace(column, type=copies[column.name].type) if column.name in copies else column
        for column in reading.inputs
    )
    key, input_key, notes = _keys(spec, reading, outputs)
    reading = replace(reading, inputs=inputs, key=input_key, shape=shape)
    if spec.origin_column:
        reading, columns = _with_origin(session, dialect, spec, reading, columns)
        key += (columns[-1].name,) * bool(key)

    rows, width = 0, _GUESSED_CELL_BYTES * len(columns)
    if table and table.rows > 0:
        rows, width = table.rows, table.size // table.rows
    elif table and reading.stored:
        rows = table.size // width
    if reading.where or not reading.stored or (table and table.rows < 0):
        rows = catalog.estimate(session, reading.query("1 AS one"))
    asked = " ".join(f"{spec.query or ''}\0{spec.where or ''}".split())
    asked += "\0" + " ".join(spec.deleted_when.split()) if spec.deleted_when else ""
    return Extract(
        label=f"{spec.source_schema}.{spec.table}" if spec.source_schema and table else spec.table,
        origin=origin,
        columns=tuple(columns),
        key=key,
        definition=definition,
        counters=counters,
        filter=digest(asked),
        detail=encode_canonical(reading),
        cursor=cursor.name if cursor else "",
        cursor_sql=reading.cursor,
        recipe=_hash_projection(outputs),
        unbound=tuple(o.name for o in outputs if o.sql and not _mentions(o.sql, reading.inputs)),
        volatile=_find_volatile(session, dialect, spec, reading, outputs),
        notes=notes,
        rows=rows,
        size=rows * width,
    )


def _find_volatile(
    session: Session, dialect: Dialect, spec: TableSpec, reading: Reading, outputs: list[Output]
) -> tuple[str, ...]:
    if spec.mode != "append" or (reading.stored and not any(each.sql for each in outputs)):
        return ()
    from .volatility import find_volatile_outputs  # which loads sqlglot

    return find_volatile_outputs(dialect, session, reading, outputs)


def _hash_projection(outputs: Sequence[Output]) -> str:
    derived = (output for output in outputs if output.column != output.name)
    return hash_values(
        [
            NamedValues("Output", name=each.name, column=each.column, sql=each.sql)
            for each in derived
        ]
    )


def _relation(
    session: Session,
    dialect: Dialect,
    spec: TableSpec,
    table: Table | None,
    copied: Collection[Name],
) -> Reading:
    where = bracketed(spec.where) if spec.where else ""
    if table is None:
        relation = f"{bracketed(spec.query or '')} dbmig_source"
        query, catalog = f"SELECT * FROM {relation}", dialect.catalog
        inputs = catalog.query_columns(session, query)
        if dialect.hides_rows:
            for each in catalog.tables(session, catalog.tables_read(session, query)).values():
                _refuse_hidden(spec, each, str(each.name))
        return Reading(relation, where, (), tuple(inputs))
    _refuse_hidden(spec, table, "it")
    # Heirs that are copied as tables of their own must not also arrive through their parent.
    with_heirs = bool(table.heirs) and not any(heir in copied for heir in table.heirs)
    syntax = dialect.syntax
    indexes = [index.columns for index in table.indexes if index.plain]
    return Reading(
        syntax.table(table.name) if with_heirs else syntax.own_rows(table),
        where,
        (),
        table.columns,
        key=() if with_heirs else table.key or _other_key(table, spec),
        indexes=tuple(filter(None, [table.key, *indexes])),
        name=table.name,
        stored=not table.view,
        snapshots=table.transactional,
    )


def _with_origin(
    session: Session, dialect: Dialect, spec: TableSpec, reading: Reading, columns: list[Column]
) -> tuple[Reading, list[Column]]:
    name = dialect.syntax.ordinary(spec.origin_column or "")
    if find(name, [column.name for column in columns]):
        raise DbmigError(f"origin_column {name} is the name of a column that it has already")
    [of] = dialect.types.choose([Column(name, Type(Kind.TEXT, ORIGIN_LENGTH))], [[name]])
    expressions = (*reading.expressions, dialect.syntax.typed(spec.origin, of))
    reading = replace(reading, expressions=expressions)
    return replace(reading, shape=session.shape(reading.probe)), [*columns, Column(name, of, False)]


def _refuse_hidden(spec: TableSpec, table: Table, subject: str) -> None:
    if table.hidden and not spec.as_seen:
        raise DbmigError(
            f"{subject} has {table.hidden}, so we may not see all of it; to copy what this login "
            "sees, set as_seen (--as-seen)"
        )


def _mentions(sql: str, columns: Sequence[Column]) -> bool:
    words = (rf"(?<!\w){re.escape(column.name)}(?!\w)" for column in columns)
    return bool(re.search("|".join([*words, '["`]']), sql, re.I))


def _other_key(table: Table, spec: TableSpec) -> tuple[str, ...]:
    """What a sync goes by without a primary key. It refuses a NULL there when it meets one."""
    unique = [index.columns for index in table.indexes if index.unique and index.plain]
    return [*table.keys(), *unique, ()][0] if spec.mode == "sync" and not spec.key else ()


def _output(name: str, outputs: list[Output]) -> Output:
    """A copied column, by its name in the extract or else in the source."""
    named = {output.name: output for output in outputs}
    renamed = (output for output in outputs if output.column == name)
    found = find(name, named) or next((output.name for output in renamed), None)
    return named[found or column_named(name, named)]


def _columns(
    session: Session, dialect: Dialect, reading: Reading, outputs: list[Output]
) -> list[Column]:
    computed = [f"{bracketed(o.sql)} AS c{n}" for n, o in enumerate(outputs) if o.sql]
    found = iter(
        dialect.catalog.query_columns(session, reading.query(", ".join(computed)))
        if computed
        else ()
    )
    return [
        replace(reading.input(o.column) if o.column else next(found), name=o.name, generated=False)
        for o in outputs
    ]


def _definition(
    dialect: Dialect,
    table: Table,
    outputs: list[Output],
    columns: list[Column],
    foreign_keys: Sequence[ForeignKey],
) -> tuple[Definition, list[Column]]:
    """The part of a table's schema that still holds once its columns are picked and renamed."""
    copied = {output.column: output.name for output in reversed(outputs) if output.column}
    touched = [c.name.lower() for c in table.columns if copied.get(c.name) != c.name]
    left_out = [*table.peculiar, *["triggers"] * table.triggers]

    def holds(sql: str) -> bool:
        return not any(name in sql.lower() for name in touched)

    indexes = []
    for index in table.indexes:
        if set(copied) >= set(index.columns) and (index.portable or holds(index.native)):
            names, down = (
                tuple(copied[n] for n in of if n) for of in (index.columns, index.descending)
            )
            native = index.native if holds(index.native) else ""
            indexes.append(replace(index, columns=names, descending=down, native=native))
        else:
            left_out.append(f"index {index.name}")
    checks = tuple(check for check in table.checks if holds(check.condition))
    left_out += [f"check {c.name or c.condition}" for c in table.checks if c not in checks]
    left_out += [f"the formula of {c.name}" for c in columns if not holds(c.formula)]
    definition = Definition(
        *(dialect.name, table.name, tuple(indexes), checks, tuple(foreign_keys), table.comment),
        *(tuple(sorted(copied.items())), tuple(left_out)),
    )
    return definition, [c if holds(c.formula) else replace(c, formula="") for c in columns]


def _keys(
    spec: TableSpec, reading: Reading, outputs: list[Output]
) -> tuple[tuple[str, ...], tuple[str, ...], tuple[str, ...]]:
    """The key among the outputs, the key among the inputs, and notes."""
    renamed = {output.column: output.name for output in reversed(outputs) if output.column}
    if spec.key is None:
        if all(name in renamed for name in reading.key):
            return tuple(renamed[name] for name in reading.key), reading.key, ()
        return (), reading.key, ("no primary key, as not all of its columns are copied unchanged",)
    chosen = [_output(name, outputs) for name in spec.key]
    key = tuple(output.name for output in chosen)
    if len(set(key)) < len(key):
        raise DbmigError("key names a column twice")
    inputs = tuple(filter(None, (output.column for output in chosen)))
    return key, reading.key or (inputs if len(inputs) == len(key) else ()), ()

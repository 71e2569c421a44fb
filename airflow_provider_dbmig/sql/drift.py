"""Keeps an existing table's columns up with its source's, where that loses nothing."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..dialects.ddl import Ddl
from ..model.plans import Drift, Extract, Past, Plan
from ..model.tables import Column, Name, Table
from ..model.types import Kind, Type

_WIDENS = (Kind.INTEGER, Kind.DECIMAL, Kind.FLOAT, Kind.TEXT, Kind.BINARY, Kind.BITS)


class _Conversion(NamedTuple):
    """A change of type that may not keep a column's values."""

    column: Column
    cause: str
    statements: list[str]


def follow(
    ddl: Ddl,
    table: Table,
    extract: Extract,
    wanted: Sequence[Column],
    policy: str,
    past: Callable[[], Past],
) -> tuple[list[Column], Drift]:
    """The table's column for each of the extract, as it will be once the drift is dealt with.

    `wanted` has the columns that a new table would get, under the names that this one uses.
    """

    def before() -> Plan | None:
        plan = past().plan
        return plan if plan and plan.extract.origin == extract.origin else None

    present = {column.name: column for column in table.columns}
    columns, missing = [], []
    safe: list[tuple[str, str]] = []  # as (cause, statement)
    added: list[Column] = []
    conversions: list[_Conversion] = []
    for old, new in zip(extract.columns, wanted, strict=True):
        now = present.get(new.name)
        if now is None:
            now = replace(new, nullable=True)  # as it is in the rows that are there
            safe.append((f"has no column {old.name}", ddl.add_column(table.name, now)))
            missing.append(old.name)
            added.append(now)
        elif extract.delivery:  # its types are the table's own
            pass
        elif policy != "ignore" and (then := _outgrown(old, now, new, before)):
            lossless = holds(then.type, now.type)
            if steps := ddl.alter_column(table.name, now, then, convert=not lossless):
                what = new.type.native if then.type != now.type else "NULL"
                cause = f"cannot hold {what} in {now.name}"
                if lossless:
                    safe += [(cause, step) for step in steps]
                else:
                    conversions.append(_Conversion(now, cause, steps))
                now = then
        elif now.type.native == new.type.native and before():
            labels = ddl.add_labels(now.type, new.type)
            safe += [(f"lacks labels for {now.name}", statement) for statement in labels]
        columns.append(now)
    if policy == "ignore":
        return columns, Drift(missing=tuple(missing))
    unfilled = present.keys() - {column.name for column in wanted}
    dropped = []
    if unfilled and past().ours and (last := before()):
        dropped = [present[c.name] for c in last.layout.columns if c.name in unfilled]
    may_alter = policy == "any" or (policy == "own" and bool(safe) and past().ours)
    if not (dropped or conversions or (safe and not may_alter)):
        return columns, Drift(tuple(statement for _, statement in safe), tuple(missing))
    causes = [conversion.cause for conversion in conversions]
    causes += [f"has the column {column.name}, which is no longer copied" for column in dropped]
    causes += [cause for cause, _ in safe]
    advice = _list_advice(ddl, table.name, dropped, added, conversions)
    statements = [statement for _, statement in safe]
    if statements and not may_alter:
        advice.append(f"To follow the source, run there: {'; '.join(statements)}")
    advice.append("To go on and leave the table as it is, set on_drift to ignore")
    if dropped:
        drops = "; ".join(ddl.drop_column(table.name, column.name) for column in dropped)
        advice.append(f"Only if its stored values are to be deleted for good, run there: {drops}")
    refusal = f"the target {table.name} {', and '.join(dict.fromkeys(causes))}"
    return columns, Drift((), tuple(missing), ". ".join([refusal, *advice]))


def _list_advice(
    ddl: Ddl,
    table: Name,
    dropped: Sequence[Column],
    added: Sequence[Column],
    conversions: Sequence[_Conversion],
) -> list[str]:
    """The statements that keep the values of dropped and converted columns."""
    advice, syntax = [], ddl.syntax
    renames = list(zip(dropped, added, strict=False))
    for old, new in renames:
        advice.append(
            f"If {old.name} was renamed to {new.name}, keep its values by running there: "
            + ddl.rename_column(table, old.name, new.name)
        )
    for old in dropped:
        statements = [ddl.rename_column(table, old.name, syntax.ordinary("old_") + old.name)]
        if not old.nullable:
            statements[:0] = ddl.alter_column(
                table, old, replace(old, nullable=True), convert=False
            )
        advice.append(f"To keep {old.name} unfilled, run there: {'; '.join(statements)}")
    for column, _, statements in conversions:
        backup = Column(syntax.ordinary("old_") + column.name, column.type)
        copy = f"SET {syntax.quote(backup.name)} = {syntax.quote(column.name)}"
        advice.append(
            f"Converting {column.name} can round or cut its stored values, so first keep a copy: "
            f"{ddl.add_column(table, backup)}; UPDATE {syntax.table(table)} {copy}. "
            f"Then run there: {'; '.join(statements)}"
        )
    return advice


def holds(wide: Type, narrow: Type) -> bool:
    """Whether every value of one of the target's types is the same value in another."""
    if wide.native == narrow.native:
        return True
    if (wide.kind, narrow.kind) == (Kind.DECIMAL, Kind.INTEGER):
        narrow = Type(Kind.DECIMAL, len(str(narrow.bounds[1])), 0)
    if (wide.kind, narrow.kind) == (Kind.TIMESTAMP, Kind.DATE):
        return not wide.zoned
    if wide.kind is not narrow.kind or wide.zoned != narrow.zoned:
        return False
    if wide.labels:
        return bool(narrow.labels) and set(wide.labels) >= set(narrow.labels)
    if wide.kind is Kind.INTEGER:
        return wide.bounds[0] <= narrow.bounds[0] and narrow.bounds[1] <= wide.bounds[1]
    if wide.kind not in _WIDENS:
        return wide.scale is not None and _at_least(wide.scale, narrow.scale)
    if wide.kind is Kind.DECIMAL and wide.size and narrow.size:
        more = (wide.scale or 0) - (narrow.scale or 0)
        return 0 <= more <= wide.size - narrow.size
    if wide.fixed and (wide.kind is not Kind.TEXT or not narrow.fixed):  # it would pad
        return False
    if wide.most_bytes:
        most = narrow.most_bytes or (narrow.size and 4 * narrow.size)
        return _at_least(wide.most_bytes, most) and _at_least(wide.size, narrow.size or most)
    return _at_least(wide.size, narrow.size)


def _at_least(one: int | None, other: int | None) -> bool:
    return one is None or (other is not None and one >= other)


def _outgrown(
    old: Column, now: Column, new: Column, last: Callable[[], Plan | None]
) -> Column | None:
    """What a column has to become, if the source's has changed and no longer fits in it."""
    retyped, nulled = not holds(now.type, new.type), new.nullable > now.nullable
    if now.generated or not (retyped or nulled) or (before := last()) is None:
        return None
    # A column that always differed was chosen so. Its values are checked one by one.
    was = next((column for column in before.extract.columns if column.name == old.name), old)
    retyped &= not was.type.same_as(old.type)
    nulled &= old.nullable > was.nullable
    if not (retyped or nulled):
        return None
    of = now.type
    if retyped:
        of = replace(new.type, collation=of.collation) if new.type.kind is of.kind else new.type
    return replace(now, type=of, nullable=now.nullable or nulled)

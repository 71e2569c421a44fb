"""The write of mode append, and the columns by which it tells a row's versions apart."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ..dialects.session import Session
from ..model.cursors import Cursor
from ..model.plans import Plan
from ..model.tables import Column
from ..model.types import Kind
from .partial import Merge
from .windows import compare, within

type Compared = tuple[str, Column]  # an expression over a column, and that column


@dataclass(frozen=True)
class Append(Merge):
    """Adds each staged row as often as the table has it less often. Only its cursor's rows can."""

    cursor: str = ""
    compared: Sequence[Compared] = ()
    window: str = ""  # given where equal cursor values need not be stored alike

    def insert(self, empty: bool) -> Iterator[str]:
        yield from map(self.insert_from, [self.new] if empty else self.list_new_rows())

    def build_overlap_condition(self) -> str:
        """For the rows of the table that a staged row could repeat."""
        cursor = self.syntax.quote(self.cursor)
        staged = f"SELECT {cursor} FROM {self.syntax.table(self.stage)}"
        return self.window or f"{cursor} IN ({staged}) OR {self.syntax.is_null(cursor)}"

    def list_new_rows(self) -> list[str]:
        """The rows to add, as FROM items."""
        syntax, cursor = self.syntax, self.syntax.quote(self.cursor)
        table, stage = syntax.own_rows(self.table), syntax.table(self.stage)
        content = syntax.fingerprint([(sql, column.type) for sql, column in self.compared])
        if self.window:
            return [self.select_shortfall(content, [f"{table} WHERE {self.window}"], [stage])]

        def list_overlap(rows: str, others: str) -> list[str]:
            return [
                f"{rows} WHERE {cursor} IN (SELECT {cursor} FROM {others})",
                f"{rows} WHERE {syntax.is_null(cursor)}",
            ]

        # The first adds no new cursor value, so the second picks the same rows before it and after.
        return [
            self.select_shortfall(content, list_overlap(table, stage), list_overlap(stage, table)),
            f"{self.new} WHERE NOT ({syntax.is_null(cursor)}) "
            f"AND NOT EXISTS (SELECT 1 FROM {table} WHERE {self.equal([self.cursor])})",
        ]


def build_append(session: Session, plan: Plan, job: Merge, cursor: Cursor) -> Append:
    syntax, step, name = job.syntax, plan.increment, plan.partner(cursor.name).name
    value, window = syntax.quote(name), ""
    if syntax.sortable(value, cursor.type) != value:
        window = within(syntax, value, cursor, step.window) or "1 = 1"
    elif cursor.type.kind is Kind.DECIMAL and plan.partner(cursor.name).type.kind is Kind.TEXT:
        window = "1 = 1"  # as text, it neither sorts nor compares as a number
    append = Append(syntax, job.table, job.stage, job.columns, (), cursor=name, window=window)
    # A table that holds one row for each key and cursor value cannot hold a second.
    keys = [key for key in job.table.keys() if name in key and job.writes(key)]  # noqa: SIM118
    stable: list[Compared] = []
    # Each with a condition for the rows in which a difference shows that it is not stable.
    doubtful: list[tuple[Compared, str]] = []
    for old, new in zip(plan.extract.columns, plan.layout.columns, strict=True):
        quoted, since = syntax.quote(new.name), step.lacking.get(old.name)
        sql = syntax.sortable(quoted, old.type)
        if old.type.kind in (Kind.DECIMAL, Kind.TIME):  # a wider type adds trailing zeros
            sql = syntax.strip_zeros(sql, new.type)
        elif old.type.fixed and old.type.kind is new.type.kind is Kind.TEXT:
            sql = f"RTRIM({sql})"  # or pads with more spaces
        if keys or new.name == name:
            if new.name in (keys[0] if keys else [name]):
                stable.append((sql, new))
        elif since == "" or new.generated or old.name in plan.extract.unbound:
            continue
        elif since:
            sql = f"CASE WHEN {compare(syntax, value, cursor, '>', since)} THEN {sql} END"
            # A row that was stamped ahead of the watermark may have been loaded without the column.
            test = "1 = 1" if old.name in plan.extract.volatile else f"{quoted} IS NULL"
            doubtful.append(((sql, new), test))
        elif old.name in plan.extract.volatile and old.name not in plan.extract.key:
            doubtful.append(((sql, new), "1 = 1"))
        else:
            stable.append((sql, new))
    unchanged = [
        each for each, test in doubtful if _is_unchanged(session, append, stable, each, test)
    ]
    return replace(append, compared=[*stable, *unchanged])


def _is_unchanged(
    session: Session, append: Append, identity: Sequence[Compared], tested: Compared, test: str
) -> bool:
    """Whether the rows of the table and the stage that pair up by `identity` agree in `tested`."""
    syntax = append.syntax

    def fingerprint(values: Sequence[Compared]) -> str:
        return syntax.fingerprint([(sql, column.type) for sql, column in values])

    hashes = f"{fingerprint(identity)} AS dbmig_id, {fingerprint([tested])} AS dbmig_value"
    held = f"{syntax.own_rows(append.table)} WHERE ({append.build_overlap_condition()}) AND {test}"
    rows = (
        f"SELECT {hashes}, 1 AS dbmig_old, 0 AS dbmig_new FROM {held} "
        f"UNION ALL SELECT {hashes}, 0, 1 FROM {syntax.table(append.stage)}"
    )
    counts = "dbmig_id, sum(dbmig_old) AS dbmig_old, sum(dbmig_new) AS dbmig_new"
    pairs = "sum(CASE WHEN dbmig_old < dbmig_new THEN dbmig_old ELSE dbmig_new END)"
    by_value = f"SELECT {counts} FROM ({rows}) t GROUP BY dbmig_id, dbmig_value"
    by_identity = f"SELECT {counts}, {pairs} AS dbmig_equal FROM ({by_value}) t GROUP BY dbmig_id"
    [(paired, equal)] = session.rows(f"SELECT {pairs}, sum(dbmig_equal) FROM ({by_identity}) t")
    return bool(paired == equal)

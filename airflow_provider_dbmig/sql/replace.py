"""Makes tables equal to their stages in place, so that all that hangs on them survives."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

from ..dialects.base import Dialect
from ..dialects.session import Session
from ..dialects.syntax import Syntax
from ..model.errors import StalePlan
from ..model.increments import Changes
from ..model.tables import Column, ForeignKey, Name, Table
from ..model.types import Kind
from .order import parents_first
from .ranges import shown

NEW, CHILD = "dbmig_new", "dbmig_child"
_MOVABLE = (Kind.TEXT, Kind.INTEGER, Kind.DECIMAL, Kind.UUID)  # sure to have a spare value
_EXACT_KEYS = (Kind.INTEGER, Kind.UUID)  # equal only when identical, so never worth updating


@dataclass(frozen=True)
class Replacement:
    """One table and its stage. The table goes by its full name, as a DELETE cannot alias it."""

    syntax: Syntax
    table: Table
    stage: Name
    columns: Sequence[Column]
    key: Sequence[str]
    scopes: Sequence[str] = ()  # conditions for rows to delete that the key cannot match

    later: Sequence[str] = ()  # columns that a new row gets only once all tables have theirs

    partial: ClassVar[bool] = False  # rows that the stage lacks may stay

    @property
    def old(self) -> str:
        return self.syntax.table(self.table.name)

    @property
    def new(self) -> str:
        return self.staged

    @property
    def staged(self) -> str:
        """All of the stage, where `new` may leave out rows that only stand for a deletion."""
        return f"{self.syntax.table(self.stage)} {NEW}"

    @property
    def deletes(self) -> bool:
        return True

    def doomed(self) -> str:
        """True of a row of the table that is to go."""
        return self.unstaged()

    def writes(self, names: Sequence[str]) -> bool:
        return {column.name for column in self.columns}.issuperset(names)

    def equal(self, names: Sequence[str]) -> str:
        return " AND ".join(f"{NEW}.{n} = {self.old}.{n}" for n in map(self.syntax.quote, names))

    def unstaged(self, identical: bool = False) -> str:
        """True of a row of the table whose key, or whole content, the stage lacks."""
        if not self.key:
            return "1 = 1"
        same = f" AND NOT ({self.syntax.differs(self.columns, self.old, NEW)})" if identical else ""
        return f"NOT EXISTS (SELECT 1 FROM {self.staged} WHERE {self.equal(self.key)}{same})"

    def list_target_only_columns(self) -> list[Column]:
        return [c for c in self.table.columns if not (c.generated or self.writes([c.name]))]

    @cached_property
    def matches_content(self) -> bool:
        """With no key, rows that have not changed stay, for the sake of their other columns."""
        return not self.key and self.deletes and bool(self.list_target_only_columns())

    def select_unequal_content(self, operator: str) -> str:
        """The fingerprints that the table has more (>) or less (<) often than the stage."""
        content = self.syntax.fingerprint_columns(self.columns)
        both = (
            f"SELECT {content} AS dbmig_content, 1 AS dbmig_sign FROM {self._replaced_rows} "
            f"UNION ALL SELECT {content}, -1 FROM {self.new}"
        )
        counted = f"SELECT dbmig_content, sum(dbmig_sign) AS dbmig_sum FROM ({both}) t GROUP BY dbmig_content"
        return f"SELECT dbmig_content FROM ({counted}) t WHERE dbmig_sum {operator} 0"

    def build_surplus_condition(self) -> str:
        content = self.syntax.fingerprint_columns(self.columns)
        return f"({self.doomed()}) AND {content} IN ({self.select_unequal_content('>')})"

    def select_shortfall(self, content: str, held: Sequence[str], staged: Sequence[str]) -> str:
        """A FROM item with each staged row as often as `held` has its `content` less often."""
        names = self.syntax.quote_all(column.name for column in self.columns)
        old = " UNION ALL ".join(f"SELECT {content} AS dbmig_had FROM {rows}" for rows in held)
        old = f"SELECT dbmig_had, count(*) AS dbmig_held FROM ({old}) t GROUP BY dbmig_had"
        new = " UNION ALL ".join(
            f"SELECT {names}, {content} AS dbmig_content FROM {rows}" for rows in staged
        )
        twins = "row_number() OVER (PARTITION BY dbmig_content ORDER BY dbmig_content)"
        return (
            f"(SELECT t.*, {twins} AS dbmig_twin FROM ({new}) t) {NEW} LEFT JOIN ({old}) dbmig_table "
            "ON dbmig_had = dbmig_content WHERE dbmig_twin > coalesce(dbmig_held, 0)"
        )

    @property
    def _replaced_rows(self) -> str:
        return f"{self.syntax.own_rows(self.table)} WHERE {self.doomed()}"

    def delete(self, identical: bool = False) -> Iterator[str]:
        where = self.build_surplus_condition() if self.matches_content else self.unstaged(identical)
        yield f"DELETE FROM {self.syntax.own_rows(self.table)} WHERE {where}"

    def insert(self, empty: bool) -> Iterator[str]:
        if self.matches_content and not empty:
            content = self.syntax.fingerprint_columns(self.columns)
            yield self.insert_from(
                self.select_shortfall(content, [self._replaced_rows], [self.new])
            )
            return
        if empty or not self.key:
            yield self.insert_from(self.new)
            return
        present = f"SELECT 1 FROM {self.syntax.own_rows(self.table)} WHERE {self.equal(self.key)}"
        yield self.insert_from(f"{self.new} WHERE NOT EXISTS ({present})")

    def insert_from(self, rest: str) -> str:
        names = ((self.syntax.quote(column.name), column.name) for column in self.columns)
        select = (f"CASE WHEN 1 = 0 THEN {n} END" if name in self.later else n for n, name in names)
        query = f"SELECT {', '.join(select)} FROM {rest}"
        return self.syntax.insert_from(self.old, self.columns, query)

    def unlink(self) -> Iterator[str]:
        """Let go of the parents of doomed rows, so that those can be deleted first."""
        if self.later:
            nulls = ", ".join(f"{self.syntax.quote(name)} = NULL" for name in self.later)
            yield f"UPDATE {self.old} SET {nulls} WHERE {self.doomed()}"

    def numbered(self) -> list[Column]:
        """Columns outside the key that the server numbers, and lets nobody update."""
        always = {column.name for column in self.table.columns if column.counter == "always"}
        return [column for column in self.columns if column.name in always - {*self.key}]

    def withdraw(self) -> str:
        """Delete the rows that are about to change, so that they can be inserted anew."""
        changed = f"{self.equal(self.key)} AND {self.syntax.differs(self.columns, self.old, NEW)}"
        names = self.syntax.quote_all(self.key, f"{NEW}.")
        listed = f"SELECT DISTINCT {names} FROM {self.new}, {self.old} WHERE {changed}"
        return self.syntax.delete_matching(self.table, self.key, listed)

    def update(self) -> Iterator[str]:
        columns = [
            c for c in self.columns if not (c.name in self.key and c.type.kind in _EXACT_KEYS)
        ]
        columns = [column for column in columns if column.counter != "always"]
        if columns and self.key:
            values = {column.name: f"{NEW}.{self.syntax.quote(column.name)}" for column in columns}
            changed = f"{self.equal(self.key)} AND {self.syntax.differs(columns, self.old, NEW)}"
            yield self.syntax.update_from(self.table, self.new, values, changed)


def replace_rows(
    session: Session, dialect: Dialect, jobs: Sequence[Replacement], keys: Sequence[ForeignKey]
) -> list[Changes]:
    """Write only the differences. Rows that others refer to are updated, never deleted and put back."""
    by_name = {job.table.name: job for job in jobs}
    for key in keys:
        _check_references(session, dialect, key, by_name)
    counts = {name: Counter[str]() for name in by_name}
    steps: dict[str, list[tuple[Counter[str], str]]] = {
        "inserted": [],
        "updated": [],
        "deleted": [],
    }
    unlinks: list[str] = []
    if not dialect.syntax.defers_links:
        jobs = parents_first(jobs, keys)
    for job in jobs:
        count = counts[job.table.name]
        inbound = [key for key in keys if key.parent == job.table.name]
        guarded = dialect.enforces_foreign_keys and bool(inbound)
        keeps = not job.list_target_only_columns()
        by_update = bool(job.key) and (job.partial or guarded or job.table.triggers or not keeps)
        if guarded and job.key:  # last, when no child refers to these rows any more
            steps["deleted"][:0] = [(count, statement) for statement in job.delete()]
            unlinks += job.unlink()
        else:
            count["deleted"] += sum(map(session.run, job.delete(identical=not by_update)))
        empty = not session.rows(
            job.syntax.first(f"SELECT 1 FROM {job.syntax.own_rows(job.table)}")
        )
        if (
            job.partial
            and job.key
            and keeps
            and not (inbound or job.table.triggers)
            and _rigid(job)
        ):
            count["updated"] = session.run(job.withdraw())
            count["inserted"] -= count["updated"]
        elif by_update and (job.later or not empty):
            _refuse_renumbering(session, job)
            _free_unique_values(session, job, inbound)
            steps["updated"] += [(count, statement) for statement in job.update()]
        steps["inserted"] += [(count, statement) for statement in job.insert(empty)]
    steps["deleted"][:0] = [(Counter(), statement) for statement in unlinks]
    for what, step in steps.items():
        statements = [statement for _, statement in step]
        for (count, _), rows in zip(
            step, dialect.syntax.together(session, statements), strict=True
        ):
            count[what] += rows
    return [Changes(**count) for count in counts.values()]


def _check_references(
    session: Session, dialect: Dialect, key: ForeignKey, jobs: dict[Name, Replacement]
) -> None:
    """Refuse to leave a row without its parent, which would fail, cascade or go unnoticed."""
    syntax = dialect.syntax
    child, parent = jobs.get(key.child), jobs.get(key.parent)
    writer = child if child and child.writes(key.columns) else None
    if writer and parent and dialect.ddl.inline_foreign_keys and not writer.partial:
        return  # such a key was there before any rows, so orphans can only be reported
    pairs = list(
        zip(*(map(syntax.quote, n) for n in (key.columns, key.parent_columns)), strict=True)
    )

    def has_parent(among: str, alias: str, *more: str) -> str:
        tests = [*(f"{alias}.{theirs} = {CHILD}.{ours}" for ours, theirs in pairs), *more]
        return f"EXISTS (SELECT 1 FROM {among} WHERE {' AND '.join(tests)})"

    now = later = kept = has_parent(f"{syntax.table(key.parent)} dbmig_parent", "dbmig_parent")
    rewritten = False
    if parent:
        written = parent.writes(key.parent_columns)
        rewritten = written and bool(parent.key) and not set(key.parent_columns) <= set(parent.key)
        stays = parent.unstaged() if rewritten else f"NOT ({parent.doomed()})"
        kept = has_parent(parent.old, parent.old, stays)
        ways = [has_parent(parent.new, NEW)] * written + [kept] * (parent.partial or not written)
        later = " OR ".join(ways)
    # Each as a FROM item, and the tests that an orphan passes.
    looks = [[f"(SELECT * FROM {writer.new}) {CHILD}", f"NOT ({later})"]] if writer else []
    if parent and (parent.deletes or rewritten) and (not writer or writer.partial):
        children = syntax.table(key.child)
        if child and child.partial:
            stay = child.unstaged() if writer and child.key else f"NOT ({child.doomed()})"
            children = f"(SELECT * FROM {child.old} WHERE {stay} AND NOT ({child.doomed()}))"
        # With no key to match on, a parent is deleted before it is put back.
        lost = kept if dialect.enforces_foreign_keys and not parent.key else later
        looks.append([f"{children} {CHILD}", f"NOT ({lost})", now])  # old orphans are not ours
        if parent.partial and parent.key and not parent.scopes:
            names = syntax.quote_all(key.parent_columns, f"{parent.old}.")
            touched = f"SELECT {names} FROM {parent.old}, {parent.staged}"
            touched += f" WHERE {parent.equal(parent.key)}"
            looks[-1].append(syntax.listed(key.columns, touched))
    for children, *tests in looks:
        tests += [f"{CHILD}.{ours} IS NOT NULL" for ours, _ in pairs]
        query = (
            f"SELECT {syntax.quote_all(key.columns)} FROM {children} WHERE {' AND '.join(tests)}"
        )
        if orphans := session.rows(syntax.first(query) + syntax.range_lock):
            raise StalePlan(
                f"a row of {key.child} with {', '.join(key.columns)} = {shown(orphans[0])} would "
                f"have no parent in {key.parent} (foreign key {key.name}); copy both tables in one "
                "run, with consistent if they are being written to, or mend that row first"
            )


def _rigid(job: Replacement) -> bool:
    """Whether some change could not be made by updating."""

    def movable(name: str) -> bool:
        column = job.table.column(name)
        nullable = column.nullable and job.syntax.nulls_differ
        return name in job.key or nullable or column.type.kind in _MOVABLE

    unique = [index for index in job.table.indexes if index.unique or index.constraint]
    parkable = all(i.plain and i.unique and all(map(movable, i.columns)) for i in unique)
    return bool(job.numbered()) or not parkable


def _refuse_renumbering(session: Session, job: Replacement) -> None:
    if columns := job.numbered():
        changed = f"{job.equal(job.key)} AND {job.syntax.differs(columns, job.old, NEW)}"
        names = job.syntax.quote_all(job.key, f"{NEW}.")
        query = f"SELECT {names} FROM {job.old}, {job.new} WHERE {changed}"
        if found := session.rows(job.syntax.first(query)):
            raise StalePlan(
                f"row {', '.join(job.key)} = {shown(found[0])} has a new {columns[0].name}, which "
                f"{job.table.name} generates always; have it generated by default"
            )


def _free_unique_values(session: Session, job: Replacement, inbound: Sequence[ForeignKey]) -> None:
    """Move aside each unique value that another row is about to take."""
    fixed = {*job.key, *(name for key in inbound for name in key.parent_columns)}
    for index in job.table.indexes:
        if not (index.unique and index.plain and job.writes(index.columns)):
            continue
        movable = (job.table.column(name) for name in index.columns if name not in fixed)
        for column in sorted(movable, key=lambda column: not column.nullable):
            if spare := _spare_value(session, job, column):
                wanted = f"{job.equal(index.columns)} AND NOT ({job.equal(job.key)})"
                if job.partial:  # any other row would be left with the spare value
                    wanted += f" AND NOT ({job.unstaged()})"
                session.run(
                    job.syntax.update_from(job.table, job.new, {column.name: spare}, wanted)
                )
                break


def _spare_value(session: Session, job: Replacement, column: Column) -> str | None:
    syntax = job.syntax
    name = syntax.quote(column.name)
    if column.nullable and syntax.nulls_differ:
        return "NULL"
    if column.type.kind is Kind.TEXT:
        number = syntax.hash([syntax.brief(f"{job.old}.{name}", column.type)])
        return syntax.left(f"CAST({number} AS {syntax.text_cast})", min(column.type.size or 20, 20))
    if column.type.kind is Kind.UUID:
        return syntax.random_uuid
    if column.type.kind in (Kind.INTEGER, Kind.DECIMAL, Kind.NUMERIC_ANY):
        [(least, most)] = session.rows(f"SELECT min({name}), max({name}) FROM {job.old}")
        staged = session.value(f"SELECT max({name}) FROM {job.new}")
        if staged is not None and not any(isinstance(v, str | bytes) for v in (most, staged)):
            return f"{job.old}.{name} + {max(most, staged) - least + 1}"
    return None

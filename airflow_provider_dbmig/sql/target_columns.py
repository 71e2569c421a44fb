"""Keeps the values in columns that only the target has, where no key can match the rows."""

import re
from collections.abc import Iterator, Sequence

from ..dialects.base import Dialect
from ..dialects.session import Session
from ..dialects.syntax import Syntax
from ..dialects.triggers import Trigger
from ..model.errors import StalePlan
from ..model.tables import Column
from ..model.types import Kind
from .expressions import is_volatile
from .replace import Replacement


def refuse_lost_values(session: Session, dialect: Dialect, job: Replacement) -> None:
    """Without a key, a changed row is deleted and inserted, which would reset those columns."""
    syntax, tests = job.syntax, dict(_list_value_tests(job))
    if not (job.matches_content and tests):
        return
    if not session.rows(syntax.first(f"SELECT 1 FROM ({job.select_unequal_content('<')}) t")):
        if not session.rows(syntax.first(f"SELECT 1 FROM ({_select_duplicates(job)}) t")):
            return  # the source has only deleted rows
    triggers = (
        dialect.triggers.list_triggers(session, [job.table.name]) if job.table.triggers else []
    )
    for name, test in tests.items():
        if _is_set_by_trigger(name, triggers):
            continue
        rows = f"{syntax.own_rows(job.table)} WHERE {job.build_surplus_condition()} AND {test}"
        if session.rows(syntax.first(f"SELECT 1 FROM {rows}")):
            raise StalePlan(
                f"{job.table.name} has no key, so rows that differ from the source would lose their "
                f"values in {name}, which is not copied; to keep them, add a primary key to the "
                "target; to discard them, set overwrite (--overwrite)"
            )


def _select_duplicates(job: Replacement) -> str:
    """Where the source has deleted one of two equal rows, there is no telling which."""
    content = job.syntax.fingerprint_columns(job.columns)
    return f"SELECT 1 AS dbmig_one FROM {job.new} WHERE {content} IN ({job.select_unequal_content('>')})"


def _list_value_tests(job: Replacement) -> Iterator[tuple[str, str]]:
    """For each target-only column, a condition for a value that a new row would not get."""
    for column in job.list_target_only_columns():
        if not (column.default or column.counter):
            yield column.name, f"{job.syntax.quote(column.name)} IS NOT NULL"
        elif not (column.counter or is_volatile(column.default)):
            yield (
                column.name,
                f"CASE WHEN {_equals_default(job.syntax, column)} THEN 0 ELSE 1 END = 1",
            )


def _equals_default(syntax: Syntax, column: Column) -> str:
    name, default = syntax.quote(column.name), f"({column.default})"
    if column.type.kind not in (Kind.TEXT, Kind.JSON, Kind.OTHER):
        return f"{name} = {default} OR {name} IS NULL AND {default} IS NULL"
    # These have a collation or no equality. CASE gives both values one type.
    values = (f"CASE WHEN 1 = {flag} THEN {name} ELSE {default} END" for flag in (1, 0))
    return " = ".join(syntax.fingerprint([(value, column.type)]) for value in values)


def _is_set_by_trigger(name: str, triggers: Sequence[Trigger]) -> bool:
    assignment = re.compile(rf"""(?<!\w){re.escape(name)}["`\]]?\s*:?=""", re.IGNORECASE)
    return any(assignment.search(trigger.body) for trigger in triggers)

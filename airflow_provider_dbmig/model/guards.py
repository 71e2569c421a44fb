"""When a run must not replace a table's rows."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from .errors import Refused, StalePlan
from .increments import CURSOR_MODES, MARK_LANE, Mark
from .plans import Entry, History, Plan
from .servers import describe_server_change
from .tables import Name

_OVERRIDE = (
    "to keep them, load into another target_table; to delete them, set overwrite (--overwrite)"
)
EMPTY_SOURCE = f"the source has no rows but the target has some; {_OVERRIDE}"


def foreign_rows(table: Name, alternatives: str = "") -> str:
    return (
        f"the target {table} has rows that this migration did not put there{alternatives}; "
        + _OVERRIDE
    )


def check_source_servers(plan: Plan, owner: Entry) -> None:
    """Refuse to mix or replace the rows of a database of the same name on another server."""
    stored, current = owner.provenance.source_servers, plan.provenance.source_servers
    if change := describe_server_change(stored, current):
        raise Refused(
            f"the target {plan.table} has the rows of {change}; if the database has moved there, "
            f"run once with source_moved (--source-moved). Otherwise: {_OVERRIDE}"
        )


class Loss(NamedTuple):
    """How many rows a mirror deletes, of how many."""

    deleted: int = 0
    rows: int = 0

    def check(self, plan: Plan) -> None:
        if 2 * self.deleted > self.rows and not plan.overwrite:
            raise StalePlan(
                f"{self.deleted:,} of the {self.rows:,} rows of {plan.table} would be deleted; "
                + _OVERRIDE
            )


def emptied_window(table: Name) -> str:
    return (
        f"the source has no rows in the window or before it, but {table} has some there, which "
        f"may be the only copy; {_OVERRIDE}"
    )


def check_claim(
    plan: Plan,
    history: History,
    source_has_rows: Callable[[], bool],
    refresh: bool,
) -> None:
    """Whether a target's rows may be changed. Publishing looks again, at the rows themselves."""
    owner = history.landed
    mode = plan.increment.mode
    add = "; to add to them, set mode to append" * bool(plan.extract.delivery)
    if owner is None:
        adopt = "; to keep them and go on from there, set start_from" * (mode in CURSOR_MODES)
        raise Refused(foreign_rows(plan.table, adopt + add))
    if owner.migration != plan.migration:
        raise Refused(
            f"the target {plan.table} has the rows of migration {owner.migration}, and this is "
            f"{plan.migration}{add}; {_OVERRIDE}"
        )
    # Such a table holds rows that its source no longer has.
    keeping = {"append": ("append",)}.get(owner.mode, CURSOR_MODES)
    if owner.mode in CURSOR_MODES and mode not in keeping and not refresh:
        raise Refused(
            f"the target {plan.table} was loaded in mode {owner.mode}, and may hold rows that mode "
            f"{mode} would destroy; {_OVERRIDE}"
        )
    if mode in ("append", "sync") and not refresh:  # they remove no row for being absent
        return
    if owner.filter != plan.extract.filter:
        raise Refused(
            f"the target {plan.table} has the rows of a different filter (where or query); {_OVERRIDE}"
        )
    if (refresh or mode != "window") and not source_has_rows():
        raise Refused(EMPTY_SOURCE)


def standing_mark(plan: Plan, before: Entry | None) -> Mark | None:
    """The mark after a merge that brings none."""
    step, mark = plan.increment, before.mark if before else None
    if mark and step.renews and plan.layout.origins:  # these sources' rows are not those marked
        others = {o: own for o, own in mark.members.items() if o not in plan.layout.origins[1]}
        mark = replace(mark, members=others)
    newer = before and before.landing > step.base and mark and mark.clock
    return step.reset if step.reset and not newer else mark


def overtakes(other: Entry, plan: Plan) -> bool:
    """Whether a plan that landed since this one was made may have read some of its rows later."""
    step = plan.increment
    if plan.extract.delivery and not (step.whole or step.corrects):  # it only adds
        if other.filter == plan.extract.filter:  # the same content and batch date
            return True
        return other.lane == step.lane or (other.changes is None and other.mode != "append")
    if plan.layout.roll or plan.extract.members:
        return True
    if step.whole or other.changes is None or other.mode != step.mode or step.cursor is None:
        return True
    if other.lane == step.lane == MARK_LANE:  # each mark follows from the one before
        return True
    if step.mode == "append":  # a version is never out of date
        return False
    if other.tombstones:  # this one could bring such a row back
        return True
    try:
        return step.cursor.overlap(step.window, other.window)
    except ValueError, ArithmeticError:  # it went by another cursor
        return True

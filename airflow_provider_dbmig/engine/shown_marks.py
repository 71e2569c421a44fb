"""A mark as people see it, and the edits that they make to it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from ..model.increments import MARK_LANE, Mark
from ..model.names import digest
from ..model.plans import Plan
from ..model.tables import Name
from ..serialization.digests import format_literal
from .job import Job
from .pool import in_background


@dataclass(frozen=True)
class Edit:
    place: str
    value: str | None  # None asks for every row
    cursor: str | None = None
    # Tells it from the same edit made again. Bare text has none, and is obeyed while it stands.
    identity: str = ""


def places(plan: Plan) -> dict[str, Name]:
    """The name that each of a table's marks is shown under, by origin if it merges several."""
    table, origins = plan.table, [member.origin for member in plan.extract.members]
    return {each: Name(table.schema, f"{table.table} {each}") for each in origins} or {"": table}


def edit_of(job: Job, table: Name) -> Edit | None:
    """Text that we wrote is never an edit, however old: only the ledger knows what has landed."""
    text = job.marks.read(table) if job.marks else None
    if job.marks is None or text is None:
        return None
    place = job.marks.name(table)
    try:
        shown = json.loads(text, parse_int=str, parse_float=str)
    except ValueError:
        shown = text
    if not isinstance(shown, dict) or "mark" not in shown:
        return Edit(place, None if shown is None else str(shown).strip() or None)
    value = shown["mark"]
    if shown.get("check") == _check(value, shown.get("generation")):
        return None
    identity = digest(text) * ("generation" in shown)
    return Edit(place, None if value in (None, "") else str(value), shown.get("cursor"), identity)


def show(job: Job, plans: Sequence[Plan]) -> None:
    """Write the ledger's marks, which are newer than these plans' if an old run is cleared."""
    plans = [plan for plan in plans if plan.increment.mark or plan.increment.lane == MARK_LANE]
    if job.marks is None or not plans:
        return
    histories = in_background(job, lambda: job.ledger.histories([plan.table for plan in plans]))
    for plan in plans:
        if not ((entry := histories[plan.table].landed) and entry.mark):
            continue
        for origin, table in places(plan).items():
            mark = entry.mark.members.get(origin) if origin else entry.mark
            edit = edit_of(job, table)
            # An edit that was made during the run is for the next.
            if mark and (edit is None or name_of(edit) == mark.edit):
                job.marks.write(table, _text(mark, entry.generation))


def name_of(edit: Edit) -> str:
    return edit.identity or f"bare {digest(edit.value or '')}"


def _text(mark: Mark, generation: int) -> str:
    shown = {"mark": mark.value, "cursor": mark.cursor, "generation": generation}
    return json.dumps({**shown, "check": _check(mark.value, generation)}, ensure_ascii=False)


def _check(value: object, generation: object) -> str:
    return digest(f"{generation} {format_literal(value)}", 8)

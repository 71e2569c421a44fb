"""Merged tables: each has a mark of its own, and none loses its rows to another's run."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from ..model.cursors import Cursor, Window
from ..model.errors import Refused, blamed_on
from ..model.guards import check_claim
from ..model.increments import Increment, Mark, Standing
from ..model.plans import Entry, Extract, History, Plan
from .job import Job


@dataclass(frozen=True)
class Members:
    """The guards of a table, for each of its sources by itself."""

    job: Job
    plan: Plan
    landed: Entry | None

    def check_claim(self) -> None:
        plan, landed, past = self.plan, self.landed, self._past
        assert landed is not None
        present = {member.origin for member in plan.extract.members}
        if (absent := [o for o in past if o not in present]) and not plan.extract.origin_column:
            raise Refused(
                f"the target {plan.table} has rows from {', '.join(absent[:3])}, which this run "
                "does not read; to keep them, give every source; to delete them, set overwrite"
            )
        for member in plan.extract.members:
            was = past.get(member.origin, Standing(plan.increment.mode, plan.extract.filter, False))
            history = History((replace(landed, mode=was.mode, filter=was.filter),))
            kept = partial(self._has_rows, member) if was.filled else lambda: True
            with blamed_on(member.origin * (member.origin in past)):
                check_claim(plan, history, kept, self.job.settings.full_refresh)

    def purged(self, *below: Any) -> bool:
        filled = (m for m in self.plan.extract.members if m.origin in self._past)
        return any(self._past[m.origin].filled and not self._has_rows(m, *below) for m in filled)

    def standings(self, step: Increment) -> dict[str, Standing]:
        found = {} if step.whole else dict(self._past)
        for member in self.plan.extract.members:
            keeps = step.cursor and not step.renews and member.origin in found
            filled = bool(keeps and found[member.origin].filled) or self._has_rows(member)
            found[member.origin] = Standing(step.mode, self.plan.extract.filter, filled)
        return found

    @cached_property
    def _past(self) -> dict[str, Standing]:
        before = self.landed and self.job.ledger.load(self.plan.table, self.landed.id)
        return before.increment.standings if before else {}

    def _has_rows(self, member: Extract, *below: Any) -> bool:
        return self.job.source.has_rows(replace(self.plan.extract, members=(member,)), *below)


def combined(
    step: Increment, cursor: Cursor, first: Mark, saved: Mark | None, steps: Mapping[str, Increment]
) -> Increment:
    """One step from each member's. `saved` has the marks of those that are not in this run."""
    every, rank = list(steps.values()), cursor.rank
    marks = {origin: each.mark for origin, each in steps.items() if each.mark}

    def latest(values: list[dict[str, str | None]]) -> dict[str, str | None]:
        found: dict[str, list[str | None]] = {}
        for name, value in (pair for each in values for pair in each.items()):
            found.setdefault(name, []).append(value)
        return {name: max(some, key=rank) if all(some) else None for name, some in found.items()}

    lacking = latest([dict(each.lacking) for each in every])
    doubted = [each.doubted.lower for each in every if each.doubted]
    return replace(
        step,
        window=Window(cursor.least(*(each.window.lower for each in every)), strays=True),
        windows={origin: each.window for origin, each in steps.items()},
        mark=replace(
            first,
            value=max((mark.value for mark in marks.values()), key=rank),
            clock=max(mark.clock for mark in marks.values()),
            added=latest([mark.added for mark in marks.values()]),
            witness=saved.witness if saved else "",
            members=(saved.members if saved else {}) | marks,
        ),
        trusted=cursor.least(*(each.trusted for each in every)),
        doubted=Window(cursor.least(*doubted)) if doubted else None,
        lacking={name: since or "" for name, since in lacking.items()},
        notes=tuple(dict.fromkeys([*step.notes, *(n for each in every for n in each.notes)])),
    )

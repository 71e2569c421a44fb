"""Drafts a plan for each table: a new one, an earlier one to resume, or a refusal."""

import math
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from ..model.errors import Cancelled, DbmigError, Needless, TransientError, blamed_on
from ..model.increments import Sight
from ..model.options import TableSpec
from ..model.plans import History, Plan, State
from ..model.protocols import Endpoint
from ..model.servers import describe_server_change
from ..model.tables import Name
from ..serialization.plan_digests import compute_integrity_hash, compute_resume_hash
from .increments import Decider, cursor_of, keeps_mark, shaped
from .job import Job
from .mirror import compared
from .pool import in_background, run_each
from .servers import build_provenance, refuse_loops
from .shown_marks import edit_of, places
from .survey import cut, survey

RESUME_SECONDS = 6 * 3600  # without progress; older slices would be too far behind the source
_ATTEMPTS = 3  # another run may be creating the very tables that we look at


@dataclass(frozen=True)
class Draft:
    plan: Plan
    copied: int | None = None  # slices that are done, if the plan resumes an earlier one
    planned_at: float = math.inf  # of such a plan, if a later one can go on from its mark
    refusal: str | None = None
    released: bool = False
    needless: bool = False  # the refusal is no failure


def drafts_of(job: Job, slice_bytes: int, only: Collection[Name] | None) -> list[Draft]:
    def look() -> tuple[list[tuple[TableSpec, Plan]], dict[Name, History]]:
        surveyed = survey(job)
        refuse_loops(job, [fresh for _, fresh in surveyed], sources, targets)
        surveyed = [pair for pair in surveyed if only is None or pair[1].table in only]
        histories = job.ledger.histories([fresh.table for _, fresh in surveyed])
        # Another run may have created a table since we looked, and its rows would count as none.
        unsure = {p.table for _, p in surveyed if not p.layout.exists and histories[p.table].landed}
        again = (
            {pair[1].table: pair for pair in survey(job) if pair[1].table in unsure}
            if unsure
            else {}
        )
        return [again.get(pair[1].table, pair) for pair in surveyed], histories

    ends: list[Endpoint] = [job.source, job.target]
    # At once, as a login takes several round trips.
    sources, targets = run_each(job, lambda end: end.servers(), ends, 2)
    surveyed, histories = in_background(job, look, _ATTEMPTS)
    surveyed = [
        (
            spec,
            replace(
                fresh,
                provenance=build_provenance(job, spec, fresh, sources),
                triggers=spec.triggers or "check",
            ),
        )
        for spec, fresh in surveyed
    ]
    marked = [(spec, fresh) for spec, fresh in surveyed if keeps_mark(job, spec)]
    edits = {
        fresh.table: {origin: edit_of(job, table) for origin, table in places(fresh).items()}
        for _, fresh in marked
    }

    def drafts(resume: bool) -> list[Draft]:
        sights = _sights(job, marked)
        deciders = (
            Decider(job, spec, p, histories[p.table], sights.get(p.table), edits.get(p.table, {}))
            for spec, p in surveyed
        )
        draft = partial(_draft, slice_bytes=slice_bytes, resume=resume)
        return run_each(job, draft, [*deciders], job.workers)

    found = in_background(job, lambda: drafts(resume=not job.settings.restart), _ATTEMPTS)
    if job.settings.consistent and len({draft.copied is None for draft in found}) > 1:
        return in_background(job, lambda: drafts(resume=False), _ATTEMPTS)
    return found


def _sights(job: Job, marked: Sequence[tuple[TableSpec, Plan]]) -> dict[Name, Sight]:
    cursors = {}
    for spec, plan in marked:
        with suppress(DbmigError):  # deciding will refuse the table
            cursors[plan.table] = plan.extract, cursor_of(job, spec, plan)
    return dict(zip(cursors, job.source.observe([*cursors.values()]), strict=True))


def _draft(decider: Decider, slice_bytes: int, resume: bool) -> Draft:
    job, spec, history = decider.job, decider.spec, decider.history
    fresh = replace(decider.plan, generation=history.next_generation)
    try:
        step = decider.increment()
    except TransientError, Cancelled:
        raise
    except DbmigError as refusal:
        released = bool(history.landed and history.landed.state is State.RELEASED)
        return Draft(
            fresh, refusal=str(refusal), released=released, needless=isinstance(refusal, Needless)
        )
    fresh = replace(fresh, increment=step)
    if resume and (resumed := _resume(job, fresh, history)):
        return resumed
    with blamed_on(fresh.extract.label):
        fresh = shaped(job, fresh, step)
        if step.mode == "mirror" and not (step.whole or step.renews):
            return Draft(compared(job, spec, fresh))
    return Draft(cut(job, spec, fresh, slice_bytes))


def _resume(job: Job, fresh: Plan, history: History) -> Draft | None:
    step, entry = fresh.increment, history.latest(fresh.increment.lane)
    # A table can be published by a run that was killed before it got to the others.
    if not entry or not (entry.state.pending or entry.state is State.PUBLISHED):
        return None
    goes_on = step.mark is not None and not job.settings.full_refresh
    if not entry.state.pending and (goes_on or entry is not history.landed):
        return None
    earlier = job.ledger.load(fresh.table, entry.id)
    if earlier is None or (entry.planned_at < job.occasion.due and not goes_on):
        return None
    if describe_server_change(entry.provenance.source_servers, fresh.provenance.source_servers):
        return None
    then = earlier.increment
    if (then.mode, then.cursor, earlier.triggers) != (step.mode, step.cursor, fresh.triggers):
        return None
    if entry.state.pending and (then.whole, then.renews) != (step.whole, step.renews):
        return None
    if step.cursor and step.cursor.rank(then.window.lower) > step.cursor.rank(step.window.lower):
        return None  # such as after a rewind
    fresh = shaped(job, fresh, then)
    if compute_resume_hash(earlier) != compute_resume_hash(fresh) or earlier.table != fresh.table:
        return None
    if entry.state.pending and compute_integrity_hash(earlier) != compute_integrity_hash(fresh):
        return None
    [receipts] = job.ledger.receipts([earlier])
    active = max([entry.changed_at, *(r.started_at + r.seconds for r in receipts)])
    if time.time() - active > RESUME_SECONDS or not job.ledger.intact(earlier):
        return None
    partial = earlier.slicing.one_snapshot and len(receipts) < len(earlier.slicing.slices)
    return Draft(
        replace(
            earlier, extract=fresh.extract, overwrite=fresh.overwrite, provenance=fresh.provenance
        ),
        0 if partial else len(receipts),
        entry.planned_at if goes_on else math.inf,
    )

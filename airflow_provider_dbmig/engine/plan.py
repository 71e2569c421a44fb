"""The first step: decide what to do with each table, and create the stages."""

import math
import time
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import partial

from ..model.errors import Cancelled, DbmigError, Overtaken, Refused, TransientError, blamed_on
from ..model.plans import Plan
from ..model.results import SlicePreview, TablePreview, TableResult
from ..model.tables import Name
from .drafts import Draft, drafts_of
from .failures import recording_run_failure
from .job import Job
from .lots import run_in_lots
from .pool import in_background, run_all

_TRIES = 8  # at entering a plan, while other runs enter theirs


@dataclass(frozen=True)
class Planned:
    plans: list[Plan]
    refused: list[TableResult]
    notes: list[str]  # about the run as a whole
    # Tables whose resumed plan is older than this run, and so has to be followed by another.
    behind: list[Name] = field(default_factory=list)
    # Tables that have failed and have no plan, with their labels. They hold back those tied to them.
    failed: list[tuple[Name, str]] = field(default_factory=list)


def plan(job: Job, slice_bytes: int, only: Collection[Name] | None = None) -> Planned:
    with recording_run_failure(job):
        return _plan_tables(job, slice_bytes, only)


def _plan_tables(job: Job, slice_bytes: int, only: Collection[Name] | None) -> Planned:
    started = time.time()
    drafts = drafts_of(job, slice_bytes, only)
    if job.settings.pre_sql and not any(
        d.copied is not None or d.released or d.needless for d in drafts
    ):
        with blamed_on("pre_sql"):
            in_background(job, lambda: job.target.execute(job.settings.pre_sql))
        drafts = drafts_of(job, slice_bytes, only)
    refusing = next((draft for draft in drafts if draft.refusal), None)
    if refusing and job.settings.consistent:
        raise Refused(f"{refusing.plan.extract.label}: {refusing.refusal}")
    drafts = _stage(job, _follow_drift(job, drafts, slice_bytes), slice_bytes)
    for draft in drafts:
        _announce(job, draft)
    refused = [_unplanned(draft, draft.refusal) for draft in drafts if draft.refusal]
    plans = [draft.plan for draft in drafts if not draft.refusal]
    behind = [d.plan.table for d in drafts if d.planned_at < (job.occasion.due or started)]
    failed = [(d.plan.table, d.plan.extract.label) for d in drafts if d.refusal and not d.needless]
    remarks = in_background(job, lambda: _left_behind(job, plans))
    return Planned(plans, refused, remarks, behind, failed)


def preview(job: Job, slice_bytes: int) -> list[TablePreview]:
    """What `plan` would decide. Changes nothing."""
    return [_preview(job, draft) for draft in drafts_of(job, slice_bytes, None)]


def notes(plan: Plan) -> tuple[str, ...]:
    return (*plan.extract.notes, *plan.layout.notes, *plan.increment.notes, *plan.slicing.warnings)


def window(plan: Plan) -> str:
    cursor, step = plan.increment.cursor, plan.increment
    if cursor is None:
        return ""
    return f"{cursor.name} {step.window}" if step.window.bounded else "all rows"


def _unplanned(draft: Draft, why: str) -> TableResult:
    names = draft.plan.extract.label, str(draft.plan.table)
    if draft.needless:
        return TableResult(*names, "done", published="skipped", notes=(why,))
    return TableResult(*names, "failed", error=why)


def _announce(job: Job, draft: Draft) -> None:
    each, slices = draft.plan, len(draft.plan.slicing.slices)
    if draft.copied is not None:
        job.observer.say(f"{each.extract.label}: resuming, {draft.copied} of {slices} slices done")
    elif slices > 1 and not draft.refusal:
        how = f"{each.slicing.strategy} on {', '.join(each.slicing.columns)}"
        job.observer.say(f"{each.extract.label}: {slices} slices by {how} ({each.slicing.reason})")
    for warning in each.slicing.warnings:
        job.observer.say(f"{each.extract.label}: warning: {warning}")


def _left_behind(job: Job, plans: list[Plan]) -> list[str]:
    """Carry a whole schema's sequences. When tables are created from it, say what else it holds."""
    globs = [spec for spec in job.settings.tables if spec.table.endswith("*")]
    whole = next((spec for spec in globs if spec.table.rpartition(".")[2] == "*"), None)
    named = [(p.extract.definition.name, p.layout.exists) for p in plans] if globs else []
    things = []
    for schema in sorted({name.schema for name, _ in named if name}):
        serials = job.source.serials(schema) if whole else []
        followed = job.target.follow(serials, whole) if whole and serials else []
        carried = {f"sequence {serial.name.table}" for serial in followed}
        if any(name and name.schema == schema and not exists for name, exists in named):
            things += [thing for thing in job.source.others(schema) if thing not in carried]
        else:
            things += [f"sequence {s.name.table}" for s in serials if s not in followed]
    return [f"not carried over: {'; '.join(things)}"] if things else []


def _follow_drift(job: Job, drafts: list[Draft], slice_bytes: int) -> list[Draft]:
    """Alter the tables that have fallen behind their source, and look at them again."""
    layouts = {d.plan.table: d.plan.layout for d in drafts if not d.refusal}
    layouts = {table: layout for table, layout in layouts.items() if layout.drift.alterations}
    if not layouts:
        return drafts
    outcomes = run_all(job, job.target.alter, [*layouts.values()], 1, attempts=3)
    errors, again = dict(zip(layouts, outcomes, strict=True)), {}
    for draft in drafts_of(job, slice_bytes, layouts):
        table, layout = draft.plan.table, draft.plan.layout
        if layout.drift.alterations:  # else an error only means that another run made them first
            if isinstance(error := errors[table], TransientError | Cancelled):
                raise error
            cause = error or "it did not take effect"
            draft = replace(draft, refusal=f"{'; '.join(layout.drift.alterations)} failed: {cause}")
        done = tuple(f"altered: {statement}" for statement in layouts[table].drift.alterations)
        layout = replace(layout, notes=(*layout.notes, *done))
        again[table] = replace(draft, plan=replace(draft.plan, layout=layout))
    return [again.get(draft.plan.table, draft) for draft in drafts]


def _stage(job: Job, drafts: list[Draft], slice_bytes: int) -> list[Draft]:
    """Create the stages. A table that the target will not take is refused, unless all are."""
    settled: dict[Name, Draft] = {}
    waiting, failures, run = drafts, 0, job.occasion.run
    for tries_left in reversed(range(_TRIES)):
        fresh = [[d.plan] for d in waiting if d.copied is None and not d.refusal]
        staged, errors = run_in_lots(job, lambda plans, _: job.target.stage(plans), fresh)
        for draft in waiting:
            error = errors.get(draft.plan.id)
            if isinstance(error, TransientError | Cancelled):
                raise error
            if isinstance(error, Overtaken):
                continue
            if error:
                failures += 1
                if job.settings.consistent or failures == len(drafts):
                    raise DbmigError(f"{draft.plan.extract.label}: {error}")
                draft = replace(draft, refusal=str(error))
            elif draft.copied is not None:
                joins = draft.planned_at < math.inf and run != draft.plan.increment.run
                record = partial(job.ledger.record_resume, draft.plan, run if joins else "")
                in_background(job, record)
            settled[draft.plan.table] = replace(draft, plan=staged.get(draft.plan.id, draft.plan))
        if not (rivalled := {draft.plan.table for draft in waiting} - settled.keys()):
            break
        if not tries_left or job.settings.consistent:
            raise TransientError("another run planned the same tables at the same moment")
        waiting = drafts_of(job, slice_bytes, rivalled)
    old = [d.plan.table for d in settled.values() if d.copied is None and d.plan.generation > 1]
    in_background(job, lambda: job.target.sweep(old))
    return [settled[draft.plan.table] for draft in drafts]


def _preview(job: Job, draft: Draft) -> TablePreview:
    each, slicing = draft.plan, draft.plan.slicing
    return TablePreview(
        table=each.extract.label,
        target=str(each.table),
        estimated_rows=each.extract.rows,
        strategy=slicing.strategy,
        reason=slicing.reason,
        one_snapshot=slicing.one_snapshot,
        slices=tuple(
            SlicePreview(s.label, s.rows, job.source.explain(each, s)) for s in slicing.slices
        ),
        ddl=tuple(job.target.explain(each)),
        notes=notes(each),
        resumes=draft.copied is not None,
        refusal=draft.refusal,
        mode=each.increment.mode,
        window=window(each),
        fields=each.extract.fields,
    )

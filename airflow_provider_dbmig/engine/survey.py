"""Looks at both ends of each table. Changes nothing."""

import secrets
from collections.abc import Sequence
from dataclasses import replace

from ..model.errors import blamed_on
from ..model.increments import Increment
from ..model.options import TableSpec
from ..model.plans import Extract, Layout, Plan, Slicing, Tolerance
from ..model.values import allowance
from ..serialization.digests import format_literal
from .choose import choose
from .job import Job
from .sizing import slice_count

_UNCUT = Slicing("", "", ())


def survey(job: Job) -> list[tuple[TableSpec, Plan]]:
    """Each table's two ends, not yet cut into slices or entered anywhere."""
    # In a DAG, only_tables may name another group's tables, so the operator has checked it.
    specs = choose(job.source, job.settings, allow_unmatched=bool(job.occasion.run))
    if not specs:
        job.observer.say("only_tables names no table of this group")
        return []
    ends = _ends(job, specs)
    ignored = [
        layout.drift.missing * (spec.on_drift == "ignore")
        for spec, (_, layout) in zip(specs, ends, strict=True)
    ]
    if any(ignored):
        specs = list(map(_without, specs, ignored, strict=True))
        ends = [
            (replace(extract, notes=(*extract.notes, *_ignoring(names))), layout)
            for (extract, layout), names in zip(_ends(job, specs), ignored, strict=True)
        ]
    return [
        (
            spec,
            Plan(
                id=secrets.token_hex(8),
                generation=1,
                migration=spec.name or extract.origin,
                extract=extract,
                layout=layout,
                slicing=_UNCUT,
                asked=format_literal(
                    (spec.split_by, spec.slicing, spec.slices, job.settings.consistent)
                ),
                tolerance=Tolerance(allowance(spec.max_bad_rows or 0), tuple(spec.lossy or ())),
                verify=bool(spec.verify),
                overwrite=bool(spec.overwrite),
                increment=Increment(spec.mode or "full"),
            ),
        )
        for spec, (extract, layout) in zip(specs, ends, strict=True)
    ]


def cut(job: Job, spec: TableSpec, uncut: Plan, slice_bytes: int) -> Plan:
    count = spec.slices or slice_count(uncut.extract.size, slice_bytes, job.workers)
    with blamed_on(uncut.extract.label):
        slicing = job.source.slice(uncut.extract, spec, count)
    one_snapshot = slicing.one_snapshot or job.settings.consistent
    return replace(uncut, slicing=replace(slicing, one_snapshot=one_snapshot))


def _ends(job: Job, specs: Sequence[TableSpec]) -> list[tuple[Extract, Layout]]:
    extracts = job.source.describe(specs)
    layouts = job.target.design(extracts, specs, paced=bool(job.settings.max_rows_per_second))
    return list(zip(extracts, layouts, strict=True))


def _without(spec: TableSpec, names: Sequence[str]) -> TableSpec:
    if not names:
        return spec
    return replace(spec, columns=[*(spec.columns or ()), *(f"-{name}" for name in names)])


def _ignoring(names: Sequence[str]) -> list[str]:
    return [f"not copied, as the target has no such column: {', '.join(names)}"] * bool(names)

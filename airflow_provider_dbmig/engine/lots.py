"""Runs a step for many tables, the small ones in lots."""

import math
from collections.abc import Callable, Mapping, Sequence

from ..model.errors import DbmigError
from ..model.lots import is_small, lots
from ..model.plans import Plan
from .job import Job
from .pool import run_all

type Step[Result] = Callable[[Sequence[Plan], bool], Mapping[str, Result] | None]


def run_in_lots[Result](
    job: Job, step: Step[Result], groups: Sequence[Sequence[Plan]], attempts: int = 1
) -> tuple[dict[str, Result], dict[str, DbmigError]]:
    """Returns results and errors by plan id. A group is never taken apart.

    `step` is told whether its plans are a lot. One that fails is done again a table at a time, so
    that only the culprit gets the error.
    """
    results: dict[str, Result] = {}
    errors: dict[str, DbmigError] = {}
    small = [group[0] for group in groups if len(group) == 1 and is_small(group[0])]
    size = max(1, min(job.target.lot, math.ceil(len(small) / job.workers)))
    kinds = ([p for p in small if p.layout.exists is exists] for exists in (False, True))
    joint = [lot for kind in kinds for lot in lots(kind, size) if len(lot) > 1]
    done = set[str]()
    outcomes = run_all(job, lambda lot: step(lot, True), joint, job.workers)
    for lot, outcome in zip(joint, outcomes, strict=True):
        if not isinstance(outcome, DbmigError):
            results |= outcome or {}
            done |= {plan.id for plan in lot}
    rest = [group for group in groups if group[0].id not in done]
    outcomes = run_all(job, lambda group: step(group, False), rest, job.workers, attempts=attempts)
    for group, outcome in zip(rest, outcomes, strict=True):
        if isinstance(outcome, DbmigError):
            errors |= {plan.id: outcome for plan in group}
        else:
            results |= outcome or {}
    return results, errors

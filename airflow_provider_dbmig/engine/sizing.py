"""How many slices a table gets, and which of them share a task."""

import math
from collections.abc import Sequence

from ..model.options import MAX_SLICES
from ..model.plans import Plan

# A slice is also the most work that a failure can lose. In one process it costs next to nothing
# to start; as an Airflow task it costs seconds.
LOCAL_SLICE_BYTES = 32 << 20
TASK_SLICE_BYTES = 1 << 30
_WORTH_A_TASK = 32 << 20  # if a worker would otherwise be idle
_TABLE_BYTES = 1 << 20  # a small table's fixed cost, as the bytes that would take as long

Work = Sequence[tuple[Plan, Sequence[int]]]  # plans, each with some of its slice numbers


def slice_count(size: int, slice_bytes: int, workers: int) -> int:
    """Whole rounds of the workers, but no slice that is too small to pay."""
    rounds = math.ceil(size / slice_bytes / workers)
    least = min(slice_bytes // 8, _WORTH_A_TASK)
    return max(1, min(rounds * workers, size // least, MAX_SLICES))


def bundles(plans: Sequence[Plan], workers: int, limit: int) -> list[Work]:
    """Share the slices among at most `limit` tasks, the largest tables first."""
    tasks: list[Work] = []
    small: list[Plan] = []
    for plan in sorted(plans, key=lambda plan: -plan.extract.size):
        numbers = range(len(plan.slicing.slices))
        if plan.slicing.one_snapshot:
            tasks.append([(plan, numbers)])
        elif len(numbers) > 1:
            tasks += [[(plan, [number])] for number in numbers]
        else:
            small.append(plan)
    load = sum(plan.extract.size + _TABLE_BYTES for plan in small)
    count = min(slice_count(load, TASK_SLICE_BYTES, workers), len(small))
    tasks += [[(plan, [0]) for plan in small[start::count]] for start in range(count)]
    if len(tasks) <= limit:
        return tasks
    ends = [len(tasks) * number // limit for number in range(limit + 1)]
    return [_merged(tasks[ends[number] : ends[number + 1]]) for number in range(limit)]


def _merged(tasks: Sequence[Work]) -> Work:
    merged: dict[str, tuple[Plan, Sequence[int]]] = {}
    for plan, numbers in (part for task in tasks for part in task):
        merged[plan.id] = plan, [*merged.get(plan.id, (plan, ()))[1], *numbers]
    return list(merged.values())


def label(work: Work) -> str:
    plan, numbers = work[0]
    if len(work) > 1:
        more = f" and {len(work) - 3} more" if len(work) > 3 else ""
        return ", ".join(plan.extract.label for plan, _ in work[:3]) + more
    if len(numbers) > 1:
        return f"{plan.extract.label}: slices {numbers[0] + 1} to {numbers[-1] + 1}"
    return f"{plan.extract.label}: {plan.slicing.slices[numbers[0]].label}"

"""Finds what differs between a source and its target, so that only that is copied."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from ..model.comparison import Comparison, Part
from ..model.options import TableSpec
from ..model.plans import Plan, Slice, Slicing
from ..model.protocols import Source
from .job import Job
from .sizing import TASK_SLICE_BYTES, slice_count
from .verify import Sides, parts

# A changed row takes the rest of its bucket along, while each bucket costs memory and a line.
_BUCKET_ROWS = 32
_BUCKETS = 8191, 131_071  # for a slice, least and most
_SPARSE = 4  # integers for each row
_SAMPLED_BUCKETS = 64


def compared(job: Job, spec: TableSpec, plan: Plan) -> Plan:
    """Cut a plan into the ranges that both sides can sum."""
    comparison, rows = Comparison.of(plan, staged=True), plan.extract.rows
    count = spec.slices or slice_count(plan.extract.size, TASK_SLICE_BYTES, job.workers)
    side = job.source.side(plan.extract, comparison)
    ranges = parts(side, count)
    name = comparison.ranged.name if comparison.ranged else ""
    slices = tuple(
        Slice(_label(name, *part), rows=rows // len(ranges), part=part) for part in ranges
    )
    least, most = _BUCKETS
    buckets = min(max(least, rows // len(ranges) // _BUCKET_ROWS), most)
    while not buckets % 2 or not buckets % 5:  # ids often go up in round steps
        buckets += 1
    reason = "both sides are summed, and only what differs is copied"
    slicing = Slicing("comparison", reason, slices, (name,) * bool(name), job.settings.consistent)
    ends = side.extremes() if len(comparison.bucketed) == 1 and rows > least else None
    span = ends[1] - ends[0] + 1 if ends else 0
    stride = math.ceil(span / len(ranges) / buckets) if span < _SPARSE * rows else 0
    increment = replace(
        plan.increment, buckets=buckets, stride=stride, bucket_version=comparison.bucket_version
    )
    return replace(plan, slicing=slicing, increment=increment)


def differing(job: Job, source: Source, plan: Plan, number: int) -> Slice:
    """A slice with the buckets that differ."""
    piece, comparison = plan.slicing.slices[number], Comparison.mirroring(plan)
    if any(receipt.slice == number for receipt in job.ledger.receipts([plan])[0]):
        return piece
    target = job.target.side(plan.layout, comparison, None)
    sides = Sides(plan.extract.label, comparison, source.side(plan.extract, comparison), target)
    with ThreadPoolExecutor(1) as pool:
        target_sums = pool.submit(target.sums, piece.part)
        source_sums = sides.source.sums(piece.part)
    unequal = sides.find_suspect_buckets(piece.part, source_sums, target_sums.result())
    hashes_alike = comparison.wire or all(pair.hashes_alike for pair in comparison.pairs)
    if not (hashes_alike and comparison.stores_shard_key_as_routed):
        unequal = _drop_equal_buckets(sides, piece.part, unequal)
    if 2 * len(unequal) > comparison.buckets:
        return piece
    return replace(piece, buckets=tuple(sorted(unequal)))


def _drop_equal_buckets(sides: Sides, part: Part, buckets: set[int]) -> set[int]:
    """Leave out the buckets whose sums differ although their rows are copied correctly."""
    if len(buckets) > _SAMPLED_BUCKETS and sides.comparison.has_stable_buckets:
        # Copying rows is quicker than comparing them, so compare only if that would save some.
        sample = set(sorted(buckets)[:: len(buckets) // _SAMPLED_BUCKETS])
        if sides.compare_rows(part, sample).buckets == sample:
            return buckets
    return sides.compare_rows(part, buckets).buckets


def _label(name: str, low: int | None, high: int | None) -> str:
    lower, upper = "" if low is None else f"{low} <= ", "" if high is None else f" < {high}"
    return f"{lower}{name}{upper}" if lower or upper else "all rows"

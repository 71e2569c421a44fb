"""Compares the content of a source and its target."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from ..model.comparison import Comparison, Part
from ..model.errors import DbmigError, StalePlan, blamed_on
from ..model.plans import Plan
from ..model.protocols import Side, Source, TargetSide
from ..model.results import Verdict
from .differences import EXAMPLE_COUNT, Differences, find_differences
from .job import Job
from .pool import in_background, run_all
from .sizing import LOCAL_SLICE_BYTES, slice_count

type Sums = dict[int, tuple[int, int]]  # by bucket: its row count, and the sum of their hashes


@dataclass(frozen=True)
class Sides:
    label: str
    comparison: Comparison
    source: Side
    target: TargetSide

    @classmethod
    def of(cls, job: Job, source: Source, plan: Plan, staged: bool) -> Sides:
        if plan.layout.leaves and plan.layout.drift.refusal:
            raise DbmigError(f"{plan.extract.label}: {plan.layout.drift.refusal}")
        if not (staged or plan.layout.exists):
            raise DbmigError(f"{plan.extract.label}: the target has no table {plan.table}")
        for name in plan.layout.drift.missing:
            raise DbmigError(f"{plan.extract.label}: the target {plan.table} has no column {name}")
        comparison = Comparison.of(plan, staged)
        target = job.target.side(plan.layout, comparison, plan if staged else None)
        return cls(plan.extract.label, comparison, source.side(plan.extract, comparison), target)

    def parts(self, count: int) -> list[Part]:
        return parts(self.source, count)

    def compare(self, part: Part) -> Verdict:
        with blamed_on(self.label):
            source_sums, target_sums = self.source.sums(part), self.target.sums(part)
            buckets = self.find_suspect_buckets(part, source_sums, target_sums)
            verdict = self.compare_rows(part, buckets).build_verdict(self.label)
        return replace(
            verdict,
            source_rows=sum(count for count, _ in source_sums.values()),
            target_rows=sum(count for count, _ in target_sums.values()),
        )

    def find_suspect_buckets(self, part: Part, source_sums: Sums, target_sums: Sums) -> set[int]:
        """Those that may differ. The sums do not show which shard holds a row."""
        unequal = {bucket for bucket, _ in source_sums.items() ^ target_sums.items()}
        if not self.comparison.stores_shard_key_as_routed:
            return unequal | target_sums.keys()
        return unequal | self.target.find_misplaced_buckets(part)

    def compare_rows(self, part: Part, buckets: Collection[int]) -> Differences:
        return find_differences(self.comparison, self.source, self.target, part, sorted(buckets))


def parts(side: Side, count: int) -> list[Part]:
    low, high = (side.extremes() if count > 1 else None) or (0, 0)
    steps = sorted({low + (high - low + 1) * n // count for n in range(count)} - {low})
    return list(pairwise([None, *steps, None]))


def verify(
    job: Job, source: Source, plans: Sequence[Plan], workers: int, staged: bool
) -> list[Verdict | DbmigError]:
    def prepared(plan: Plan) -> list[tuple[int, Sides, Part]]:
        sides = Sides.of(job, source, plan, staged)
        count = slice_count(plan.extract.size, 4 * LOCAL_SLICE_BYTES, workers)
        return [(id(plan), sides, part) for part in sides.parts(count)]

    work = in_background(job, lambda: [item for plan in plans for item in prepared(plan)])
    outcomes = defaultdict(list)
    for item, outcome in zip(
        work, run_all(job, lambda i: i[1].compare(i[2]), work, workers), strict=True
    ):
        outcomes[item[0]].append(outcome)
    results: list[Verdict | DbmigError] = []
    for found in (outcomes[id(plan)] for plan in plans):
        error = next((each for each in found if isinstance(each, DbmigError)), None)
        results.append(error or combined([each for each in found if isinstance(each, Verdict)]))
    return results


def verify_stages(
    job: Job, source: Source, plans: Sequence[Plan], workers: int, staged: bool = True
) -> dict[str, DbmigError]:
    """Errors by plan id, for the plans that ask to be verified and differ from their source.

    A stage that holds only differences says nothing, so such a plan is verified once published.
    """
    plans = [plan for plan in plans if plan.verify and staged != bool(plan.increment.buckets)]
    errors: dict[str, DbmigError] = {}
    for plan, found in zip(plans, verify(job, source, plans, workers, staged), strict=True):
        if isinstance(found, DbmigError):
            errors[plan.id] = found
        elif not found.equal and not _lacks_only_rejected_rows(job, plan, found):
            errors[plan.id] = StalePlan(
                f"the copy differs from the source: {found}. "
                "If the source is being written to, set consistent"
            )
    return errors


def combined(verdicts: Sequence[Verdict]) -> Verdict:
    merged: dict[str, Any] = {}
    for name in ("source_rows", "target_rows", "missing", "extra", "changed", "misplaced"):
        merged[name] = sum(getattr(verdict, name) for verdict in verdicts)
    for name in ("missing_keys", "extra_keys", "changed_keys", "misplaced_keys"):
        keys = tuple(key for each in verdicts for key in getattr(each, name))
        merged[name] = keys[:EXAMPLE_COUNT]
    columns = sum((Counter(verdict.columns) for verdict in verdicts), Counter[str]())
    return Verdict(verdicts[0].table, **merged, columns=dict(columns))


def _lacks_only_rejected_rows(job: Job, plan: Plan, verdict: Verdict) -> bool:
    [receipts] = in_background(job, lambda: job.ledger.receipts([plan]))
    rejected_count = sum(receipt.rejected for receipt in receipts)
    return verdict.missing == rejected_count and replace(verdict, missing=0).equal

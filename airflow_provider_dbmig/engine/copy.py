"""The second step: stream slices into their stages."""

import mmap
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module

from ..model.errors import BadValue, Cancelled, DbmigError, Overtaken, StalePlan, TransientError
from ..model.plans import Plan, Receipt, Slice, State, Tolerance
from ..model.protocols import BATCH_BYTES, Batch, Source
from .job import Job
from .mirror import differing
from .pace import paced
from .pool import in_background, retrying, run_all
from .sizing import Work
from .verify import verify_stages

_FORK_BYTES = 32 << 20  # below this, starting processes costs more than it saves


def copy(job: Job, work: Work, streams: int, attempts: int = 1) -> dict[str, DbmigError]:
    """Copy the slices that have no receipt, `streams` at a time. Return errors by plan id."""
    board = _Board(job, work)
    plans = {plan.id: plan for plan, _ in work}
    if any(plan.layout.leaves or not plan.layout.wire for plan in plans.values()):
        import_module("..rejects", __name__)  # Arrow is slow to load, so do it once, before forking
    # Once glibc has freed so large a block, it reuses batches' memory and maps none afresh.
    bytes(4 * BATCH_BYTES)
    errors: dict[str, DbmigError] = {}
    try:
        frozen = [plan for plan in plans.values() if plan.slicing.one_snapshot]
        for group in [frozen] if frozen and job.settings.consistent else [[p] for p in frozen]:
            errors |= _copy_frozen(job, board, group, attempts)
        free = [part for part in board.parts if not part.plan.slicing.one_snapshot]
        free.sort(key=lambda part: -part.plan.extract.size)
        errors |= _copy_parts(job, job.source, board, free, streams, attempts, fork=True)
    finally:
        board.show()
    for plan_id, error in errors.items():
        if isinstance(error, StalePlan | Overtaken):
            state = State.OVERTAKEN if isinstance(error, Overtaken) else State.ABANDONED
            run_all(job, lambda pair: job.target.discard(*pair), [(plans[plan_id], state)], 1)
    return errors


@dataclass(frozen=True)
class _Part:
    plan: Plan
    number: int
    cell: int  # its place on the board
    token: str = ""


class _Board:
    """Rows copied by each slice, and which tables have failed, in memory that workers share."""

    def __init__(self, job: Job, work: Work) -> None:
        pairs = [(plan, number) for plan, numbers in work for number in numbers]
        self.parts = [_Part(plan, number, cell) for cell, (plan, number) in enumerate(pairs)]
        self._flags = {plan.id: len(pairs) + index for index, (plan, _) in enumerate(work)}
        self.cells = memoryview(mmap.mmap(-1, 8 * (len(pairs) + len(work) + 1))).cast("q")
        self._observer = job.observer

    def fail(self, plan: Plan) -> None:
        self.cells[self._flags[plan.id]] = 1

    def failed(self, plan: Plan) -> bool:
        return bool(self.cells[self._flags[plan.id]])

    def show(self) -> None:
        tables: dict[str, tuple[int, int]] = {}
        for part in self.parts:
            done, expected = tables.get(part.plan.extract.label, (0, 0))
            rows = self.cells[part.cell]
            guess = part.plan.slicing.slices[part.number].rows
            # A finished slice shows as the complement of its rows.
            tables[part.plan.extract.label] = (
                (done + ~rows, expected + ~rows)
                if rows < 0
                else (done + rows, expected + max(guess, rows))
            )
        self._observer.progress(tables)


def _copy_frozen(
    job: Job, board: _Board, plans: list[Plan], attempts: int
) -> dict[str, DbmigError]:
    """All of some tables' slices from one snapshot, or none of them."""
    ids = {plan.id for plan in plans}
    errors: dict[str, DbmigError] = {}

    def attempt() -> None:
        errors.clear()
        token = in_background(job, lambda: job.target.reset(plans))
        if token is None:
            return
        parts = [replace(part, token=token) for part in board.parts if part.plan.id in ids]
        streams = 1 if job.settings.max_rows_per_second else min(job.workers, len(parts))
        with job.source.snapshot(plans, streams) as (source, streams):
            errors.update(_copy_parts(job, source, board, parts, streams, 1))
            if not errors:  # later, the source would have moved on
                errors.update(verify_stages(job, source, plans, streams))
            for error in sorted(errors.values(), key=lambda e: isinstance(e, TransientError)):
                raise error
        in_background(job, lambda: job.target.seal(plans, token))

    try:
        retrying(job, attempt, attempts)
    except Cancelled:
        raise
    except DbmigError as error:
        held = type(error)("held back with the other tables of its snapshot") if errors else error
        return dict.fromkeys(ids, held) | errors
    return {}


def _copy_parts(
    job: Job,
    source: Source,
    board: _Board,
    parts: Sequence[_Part],
    streams: int,
    attempts: int,
    fork: bool = False,
) -> dict[str, DbmigError]:
    rate = job.settings.max_rows_per_second
    share = rate / (job.sharers or max(1, min(streams, len(parts)))) if rate else None

    def copy_part(part: _Part) -> None:
        if board.failed(part.plan):
            return
        try:
            _copy_slice(job, source, board, part, share)
        except DbmigError as error:
            if not isinstance(error, TransientError):
                board.fail(part.plan)
            raise

    size = sum(part.plan.extract.size / len(part.plan.slicing.slices) for part in parts)
    fork = fork and (size > _FORK_BYTES or len(parts) > 50)
    outcomes = run_all(
        job, copy_part, parts, streams, attempts=attempts, tick=board.show, fork=fork
    )
    errors: dict[str, DbmigError] = {}
    for part, outcome in zip(parts, outcomes, strict=True):
        # Of a table's errors, a permanent one is the cause, and passing ones may be its echo.
        if outcome and isinstance(errors.get(part.plan.id), TransientError | None):
            errors[part.plan.id] = outcome
    return errors


def _copy_slice(job: Job, source: Source, board: _Board, part: _Part, rate: float | None) -> None:
    plan = part.plan
    # Where bad values are expected, go carefully at once if a second reading would miss the
    # snapshot, or if rows are set aside from a stream that is decoded anyway.
    lenient = plan.tolerance != Tolerance()
    setting_aside = bool(plan.tolerance.bad_rows) and not plan.layout.wire
    careful = setting_aside or (lenient and plan.slicing.one_snapshot)
    piece = plan.slicing.slices[part.number]
    if plan.increment.buckets:
        piece = differing(job, source, plan, part.number)
    load = partial(_load, job, board, part, piece, rate)
    try:
        load(source, careful)
    except BadValue:
        if careful:
            raise
        # A stream only tells that some row was bad. Go through it again to name that row.
        load(job.source, careful=True, keep=not plan.slicing.one_snapshot)


def _load(
    job: Job,
    board: _Board,
    part: _Part,
    piece: Slice,
    rate: float | None,
    source: Source,
    careful: bool,
    keep: bool = True,
) -> None:
    plan = part.plan
    wire = "" if careful else plan.layout.wire
    rows = size = 0
    started = time.time()
    row_bytes = max(1, plan.extract.size // max(1, plan.extract.rows))

    def counted(batches: Iterable[Batch]) -> Iterator[Batch]:
        nonlocal rows, size
        for batch in batches:
            yield batch
            rows, size = rows + batch.rows, size + batch.size
            board.cells[part.cell] = rows or min(size // row_bytes, piece.rows)

    with job.target.writer(plan, part.number, part.token) as writer:
        if writer is None:
            board.cells[part.cell] = ~piece.rows
            return
        receipt = Receipt(part.number, 0, 0, started, 0, buckets=piece.buckets)
        if piece.buckets == ():
            writer.sign(receipt)
            board.cells[part.cell] = ~0
            return
        with source.read(plan, piece, wire) as read:
            batches = counted(paced(job, read, rate) if rate else read)
            if wire:
                writer.write(batches, wire)
            else:
                from .rejects import Checker

                checker = Checker(plan, writer)
                checker.write(batches, careful)
                receipt = replace(receipt, rejected=checker.rejected, changed=dict(checker.changed))
        if not keep:  # these rows are from outside the table's snapshot
            raise TransientError("a bad row went away while it was being looked for")
        seconds = time.time() - started
        writer.sign(replace(receipt, rows=rows - receipt.rejected, size=size, seconds=seconds))
    board.cells[part.cell] = ~rows

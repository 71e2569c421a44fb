"""The last step: what follows from the ledger once tables are published, and the report."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import astuple, replace

from ..model.errors import Cancelled, DbmigError, IncompleteCopy, Overtaken, TransientError
from ..model.increments import Changes
from ..model.plans import Entry, Plan, Receipt, State
from ..model.provenance import Failure
from ..model.results import Report, TableResult
from ..model.tables import Name
from .failures import build_failure, record_outcomes
from .job import Job
from .plan import notes, window
from .pool import in_background
from .publish import Round
from .shown_marks import show


def finish(job: Job, rounds: Sequence[Round], started: float, attempts: int) -> Report:
    published = [p for each in rounds for p in each.planned.plans if p.id not in each.errors]
    latest = list({plan.table: plan for plan in published}.values())
    show(job, latest)

    def report() -> Report:
        late, results = job.target.complete(latest), dict[str, TableResult]()
        entries = {entry.id: entry for entry in job.ledger.entries(published)}
        for each in rounds:
            plans = each.planned.plans
            for plan, receipts in zip(plans, job.ledger.receipts(plans), strict=True):
                remarks = [*each.remarks.get(plan.id, []), *late.get(plan.id, [])]
                result = _result(
                    plan, each.errors.get(plan.id) or entries[plan.id], receipts, remarks, started
                )
                results[result.target] = _after(results.get(result.target), result)
            results |= {result.target: result for result in each.planned.refused}
        job.target.sweep([plan.table for plan in rounds[0].planned.plans])
        tables = tuple(sorted(results.values(), key=lambda result: result.table))
        ok, error = not any(table.error for table in tables), None
        try:
            job.ledger.finish(published, job.settings.post_sql if ok else ())
        except TransientError, Cancelled:
            raise
        except DbmigError as failure:
            error = f"post_sql: {failure}; the tables are published, and running again retries it"
        _record_outcomes(job, rounds, results, error)
        rows = sum(result.rows for result in tables if not result.error)
        remarks = rounds[0].planned.notes
        return Report(tables, rows, time.time() - started, ok and not error, tuple(remarks), error)

    return in_background(job, report, attempts)


def _record_outcomes(
    job: Job, rounds: Sequence[Round], results: Mapping[str, TableResult], run_error: str | None
) -> None:
    plan_ids: dict[Name, str] = {}
    incomplete = []
    for each in rounds:
        for plan in each.planned.plans:
            plan_ids[plan.table] = plan.id
            if isinstance(each.errors.get(plan.id), IncompleteCopy):
                incomplete.append(plan.table)
        plan_ids |= {table: "" for table, _ in each.planned.failed}
    outcomes: dict[Name, Failure | None] = {}
    for table, plan_id in plan_ids.items():
        error = results[str(table)].error or run_error
        outcomes[table] = build_failure(job, table, error, plan_id) if error else None
    record_outcomes(job, outcomes, incomplete)


def _after(first: TableResult | None, then: TableResult) -> TableResult:
    """One line for a table that went round twice."""
    if first is None or first.error or then.error:
        return then
    changes = then.changes
    if first.changes and changes:
        changes = Changes(*map(sum, zip(astuple(first.changes), astuple(changes), strict=True)))
    return replace(
        first,
        rows=first.rows + then.rows,
        bytes=first.bytes + then.bytes,
        seconds=first.seconds + then.seconds,
        rejected=first.rejected + then.rejected,
        changed=dict(Counter(first.changed) + Counter(then.changed)),
        changes=first.changes and changes,
        mark=then.mark,
    )


def _result(
    plan: Plan, end: Entry | DbmigError, receipts: list[Receipt], remarks: list[str], started: float
) -> TableResult:
    entry, error = (end, None) if isinstance(end, Entry) else (None, end)
    recent = [receipt for receipt in receipts if receipt.started_at >= started]
    span = [(receipt.started_at, receipt.started_at + receipt.seconds) for receipt in recent]
    if entry and entry.state is State.FINISHED:
        remarks = [*remarks, "published earlier, and not read again; to do that, plan again"]
    return TableResult(
        table=plan.extract.label,
        target=str(plan.table),
        status="failed" if error else "done",
        rows=sum(receipt.rows for receipt in receipts),
        bytes=sum(receipt.size for receipt in receipts),
        seconds=max(end for _, end in span) - min(start for start, _ in span) if span else 0.0,
        strategy=plan.slicing.strategy,
        slices=len(plan.slicing.slices),
        resumed_slices=len(receipts) - len(recent),
        slice_rows=tuple(receipt.rows for receipt in receipts),
        rejected=sum(receipt.rejected for receipt in receipts),
        changed=dict(sum((Counter(receipt.changed) for receipt in receipts), Counter())),
        verified=plan.verify and not error,
        published=entry.method if entry else "",
        mode=plan.increment.mode,
        window=window(plan),
        changes=entry.changes if entry else None,
        mark=entry.mark.value if entry and entry.mark else None,
        notes=(*notes(plan), *remarks),
        error=str(error) if error else None,
        transient=isinstance(error, TransientError | Overtaken),
    )

"""The steps as separate tasks: what passes between them. References and labels, never rows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..model.errors import DbmigError, Overtaken, StalePlan, TransientError
from ..model.increments import Occasion
from ..model.options import Settings, TableSpec, declared
from ..model.plans import History, Plan, State, Ticket
from ..model.results import Report, TableResult
from ..model.tables import Name
from ..serialization.plan_digests import build_ticket, compute_integrity_hash
from ..serialization.records import RecordFormat, pin_keys
from .copy import copy
from .failures import record_plan_failures
from .flow import conclude
from .job import Job
from .plan import Planned
from .pool import in_background
from .sizing import bundles, label

_GONE = "its plan is no longer in the target's ledger as it was made; plan again"


@pin_keys(label="label", parts="parts", sharers="sharers")
@dataclass(frozen=True)
class _Task:
    label: str
    parts: list[tuple[Ticket, list[int]]]
    sharers: int


@pin_keys(
    tickets="tickets",
    refused="refused",
    notes="notes",
    started="started",
    behind="behind",
    failed="failed",
    settings="settings",
    occasion="occasion",
)
@dataclass(frozen=True)
class _Run:
    tickets: list[Ticket]
    refused: list[TableResult]
    notes: list[str]
    started: float
    behind: list[Name]
    failed: list[tuple[Name, str]]
    # What it takes to plan again, if another run can overtake this one.
    settings: dict[str, Any] | None
    occasion: Occasion


_TASK_FORMAT, _RUN_FORMAT = RecordFormat(_Task), RecordFormat(_Run)


def tasks_of(job: Job, plans: Sequence[Plan], limit: int) -> list[dict[str, Any]]:
    """Never empty, as an empty mapping would skip the task that reports."""
    workers = job.workers
    works = bundles(plans, workers, 1 if job.settings.consistent else limit)
    tasks = [
        _Task(label(work), [(build_ticket(p), [*n]) for p, n in work], min(workers, len(works)))
        for work in works
    ]
    return [_TASK_FORMAT.to_dict(task) for task in tasks or [_Task("nothing to copy", [], 1)]]


def run_of(job: Job, planned: Planned, started: float) -> dict[str, Any]:
    tickets = list(map(build_ticket, planned.plans))
    settings = _sendable(job.settings) if any(map(_may_go_round, planned.plans)) else None
    tables = planned.behind, planned.failed
    return _RUN_FORMAT.to_dict(
        _Run(tickets, planned.refused, planned.notes, started, *tables, settings, job.occasion)
    )


def copy_task(job: Job, given: dict[str, Any]) -> dict[str, int]:
    """Returns the rows in its slices by table, whichever try copied them."""
    task = _TASK_FORMAT.from_dict(given)
    plans = _redeem(job, [ticket for ticket, _ in task.parts])
    work = [(plans[ticket.id], numbers) for ticket, numbers in task.parts if ticket.id in plans]
    if job.settings.consistent and len(work) < len(task.parts):
        raise StalePlan(_GONE)
    errors = copy(replace(job, sharers=task.sharers), work, streams=1)
    failed = []
    for plan_id, error in errors.items():
        if isinstance(error, Overtaken):
            job.observer.say(f"{plans[plan_id].extract.label}: left to the last task, as {error}")
        else:
            failed.append((plans[plan_id].extract.label, error))
    lasting = ((plans[i], error) for i, error in errors.items() if not isinstance(error, Overtaken))
    record_plan_failures(job, list(lasting))
    failed += [(str(t.table), StalePlan(_GONE)) for t, _ in task.parts if t.id not in plans]
    if failed:
        passing = any(isinstance(error, TransientError) for _, error in failed)
        message = "; ".join(f"{table}: {error}" for table, error in failed)
        raise (TransientError if passing else DbmigError)(message)
    job.observer.say(f"{task.label}: copied")
    signed = in_background(job, lambda: job.ledger.receipts([plan for plan, _ in work]))
    rows = Counter[str]()
    for (plan, numbers), receipts in zip(work, signed, strict=True):
        rows[plan.extract.label] += sum(each.rows for each in receipts if each.slice in numbers)
    return dict(rows)


def publish_run(job: Job, given: dict[str, Any]) -> Report:
    run = _RUN_FORMAT.from_dict(given)
    plans = _redeem(job, run.tickets)
    gone = [(ticket.table, ticket.table.table) for ticket in run.tickets if ticket.id not in plans]
    lost = [TableResult(name, str(table), "failed", error=_GONE) for table, name in gone]
    if run.settings:
        job = replace(job, settings=_received(run.settings, job.settings))
    latest = in_background(job, lambda: _as_they_landed(job, [*plans.values()]))
    planned = Planned(latest, [*run.refused, *lost], run.notes, run.behind, run.failed + gone)
    return conclude(replace(job, occasion=run.occasion), planned, {}, run.started)


def _as_they_landed(job: Job, plans: list[Plan]) -> list[Plan]:
    """A task that is run again must not go round again for a plan that it has replaced already."""
    histories = job.ledger.histories([plan.table for plan in plans if _may_go_round(plan)])

    def successor(plan: Plan) -> Plan:
        step, entries = plan.increment, histories.get(plan.table, History()).entries
        if not any(entry.id == plan.id and entry.state is State.OVERTAKEN for entry in entries):
            return plan
        for entry in entries:
            ours = step.run and (entry.run, entry.lane) == (step.run, step.lane)
            if ours and entry.state.landed and entry.generation > plan.generation:
                if later := job.ledger.load(plan.table, entry.id):
                    return replace(later, verify=False)  # its SQL is not sealed by any ticket
        return plan

    return list(map(successor, plans))


def _sendable(settings: Settings) -> dict[str, Any]:
    """Options go under their public names, and a transform as its index in `transforms`."""
    # These may hold passwords, and every task has them already.
    sent = _get_options(settings) | dict.fromkeys(("state", "hdfs_folder", "pre_sql", "post_sql"))
    sent["tables"] = [
        _get_options(spec)
        | {"table": spec.table}
        | {"transform": spec.transform and settings.transforms.index(spec.transform)}
        for spec in settings.tables
    ]
    return sent


def _get_options(holder: Settings | TableSpec) -> dict[str, Any]:
    return {option.name: getattr(holder, option.name) for option in declared(holder)}


def _received(sent: dict[str, Any], own: Settings) -> Settings:
    functions: dict[int | None, Any] = {None: None, **dict(enumerate(own.transforms))}
    if any(spec["transform"] not in functions for spec in sent["tables"]):
        raise StalePlan("the transforms have changed since planning; plan again")

    def pick_options(stored: dict[str, Any], cls: type) -> dict[str, Any]:
        return {option.name: stored.get(option.name) for option in declared(cls)}

    specs = tuple(
        TableSpec(
            spec["table"],
            **pick_options(spec, TableSpec) | {"transform": functions[spec["transform"]]},
        )
        for spec in sent["tables"]
    )
    options = pick_options(sent | {"post_sql": own.post_sql}, Settings)
    return Settings(tables=specs, transforms=own.transforms, **options)


def _may_go_round(plan: Plan) -> bool:
    return bool(plan.increment.lane or plan.extract.sparse or plan.layout.leaves)


def _redeem(job: Job, tickets: Sequence[Ticket]) -> dict[str, Plan]:
    found = in_background(job, lambda: job.ledger.load_all([(t.table, t.id) for t in tickets]))
    return {
        ticket.id: replace(plan, overwrite=ticket.overwrite)
        for ticket in tickets
        if (plan := found.get(ticket.id)) and compute_integrity_hash(plan) == ticket.seal
    }

"""The third step: prepare the stages, verify them, and publish them."""

from collections.abc import Mapping
from dataclasses import dataclass

from ..model.errors import DbmigError, Overtaken, StalePlan, TransientError
from ..model.plans import Plan, State
from ..model.tables import Name
from .job import Job
from .lots import run_in_lots
from .plan import Planned
from .pool import in_background, run_all
from .verify import verify_stages

Errors = dict[str, DbmigError]  # by plan id


@dataclass(frozen=True)
class Round:
    planned: Planned
    errors: Errors
    remarks: dict[str, list[str]]  # by plan id

    def late(self, job: Job) -> dict[Name, str]:
        """The tables that were overtaken, or are published but behind, each with the reason."""
        plans, late = self.planned.plans, {}
        for plan in plans:
            if isinstance(error := self.errors.get(plan.id), Overtaken):
                late[plan.table] = str(error).partition("; ")[0]
            elif plan.table in self.planned.behind and not error:
                late[plan.table] = "the plan that it finished was older than this run"
        tied = {plan.table: "a snapshot ties it to another" for plan in plans}
        return tied | late if late and job.settings.consistent else late


def publish(job: Job, planned: Planned, failed: Mapping[str, DbmigError], attempts: int) -> Round:
    """A table that failed holds back only itself and the tables tied to it."""
    plans, errors, target = planned.plans, dict(failed), job.target
    ready = sorted((p for p in plans if p.id not in errors), key=lambda p: -p.extract.size)
    remarks, unready = run_in_lots(
        job, lambda some, _: target.prepare(some, job.workers), [[p] for p in ready], attempts
    )
    errors |= unready
    # A table that was read in one snapshot has been verified in it.
    unverified = [
        p for p in ready if p.verify and p.id not in errors and not p.slicing.one_snapshot
    ]
    entries = in_background(job, lambda: job.ledger.entries(unverified)) if unverified else []
    pending = [plan for plan, entry in zip(unverified, entries, strict=True) if entry.state.pending]
    errors |= verify_stages(job, job.source, pending, job.settings.workers)

    groups = _groups(job, planned, errors, attempts)
    errors |= run_in_lots(job, lambda some, lot: target.publish(some, not lot), groups, attempts)[1]
    landed = [plan for plan in plans if plan.id not in errors]
    errors |= verify_stages(job, job.source, landed, job.settings.workers, staged=False)
    for kind, state in ((StalePlan, State.ABANDONED), (Overtaken, State.OVERTAKEN)):
        dead = [(plan, state) for plan in plans if isinstance(errors.get(plan.id), kind)]
        run_all(job, lambda pair: job.target.discard(*pair), dead, 1, attempts=attempts)
    return Round(planned, errors, remarks)


def _groups(job: Job, planned: Planned, errors: Errors, attempts: int) -> list[list[Plan]]:
    """The groups that can be published. The tables of the others gain an error."""
    plans = {plan.table: plan for plan in planned.plans}
    failed = {table: (label, DbmigError()) for table, label in planned.failed}
    failed |= {t: (p.extract.label, errors[p.id]) for t, p in plans.items() if p.id in errors}
    every = [*plans, *(table for table in failed if table not in plans)]
    groups = []
    for tables in in_background(job, lambda: job.target.tied(every), attempts) if plans else []:
        group = [plans[table] for table in tables if table in plans]
        fellows, tie = (
            (every, "a snapshot ties")
            if job.settings.consistent
            else (tables, "foreign keys or triggers tie")
        )
        if cause := next((failed[table] for table in fellows if table in failed), None):
            passing = (k for k in (TransientError, Overtaken) if isinstance(cause[1], k))
            kind = next(passing, DbmigError)
            for plan in group:
                errors.setdefault(
                    plan.id, kind(f"held back, as {tie} it to {cause[0]}, which failed")
                )
        else:
            groups.append(group)
    return groups

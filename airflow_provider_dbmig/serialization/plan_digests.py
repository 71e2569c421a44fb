"""The digests that decide whether a stored plan can be resumed or trusted."""

from dataclasses import replace

from ..model.names import digest
from ..model.plans import Extract, Plan, Ticket
from .records import encode_canonical


def compute_resume_hash(plan: Plan) -> str:
    """A digest of which rows are read, and how."""
    step = plan.increment
    settings = [plan.asked, plan.tolerance, plan.verify, step.mode, step.whole, step.cursor]
    values = [plan.migration, _strip_estimates(plan.extract), [*settings, step.renews]]
    return digest(encode_canonical(values), 32)


def compute_integrity_hash(plan: Plan) -> str:
    """A digest of all that shapes the SQL, bounds aside.

    Plans are stored in the target. Checking this on loading keeps whoever can write there
    from choosing the SQL that runs on the source.
    """
    layout: object = replace(plan.layout, notes=())
    if plan.layout.leaves:  # which each server may have published or not
        types = [(column.name, column.type.kind) for column in plan.layout.columns]
        tables = [leaf.layout.table for leaf in plan.layout.leaves]
        layout = [plan.table, types, plan.layout.key, plan.layout.sharding, tables]
    return digest(encode_canonical([compute_resume_hash(plan), layout]), 32)


def build_ticket(plan: Plan) -> Ticket:
    return Ticket(plan.table, plan.id, compute_integrity_hash(plan), plan.overwrite)


def _strip_estimates(extract: Extract) -> Extract:
    """Remove what changes from one inspection of the source to the next."""
    members = tuple(map(_strip_estimates, extract.members))
    extract = replace(extract, inner=extract.inner and _strip_estimates(extract.inner))
    extract = replace(extract, volatile=())  # it follows from the SQL, and format 1 lacks it
    return replace(extract, rows=0, size=0, notes=(), counters={}, fields=(), members=members)

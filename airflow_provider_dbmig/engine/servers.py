"""Refuses to copy a table onto itself or its primary, and records each load's source servers."""

from collections.abc import Sequence
from itertools import product

from .. import __version__
from ..model.errors import DbmigError
from ..model.options import TableSpec
from ..model.plans import Plan
from ..model.provenance import Provenance
from ..model.servers import ConnectedServer
from ..model.tables import Name
from .job import Job


def build_provenance(
    job: Job, spec: TableSpec, plan: Plan, sources: Sequence[ConnectedServer]
) -> Provenance:
    # A file has no identity but its path, and `name` says which migration it belongs to.
    sources = [each for each in sources if not (spec.name and each.identity.is_file)]
    servers = {each.name if plan.extract.members else "": each.identity for each in sources}
    return Provenance(__version__, job.occasion.dag_id, job.occasion.run_id, servers)


def refuse_loops(
    job: Job,
    plans: Sequence[Plan],
    sources: Sequence[ConnectedServer],
    targets: Sequence[ConnectedServer],
) -> None:
    pairs = product(enumerate(sources), enumerate(targets))
    for (source_index, source), (target_index, target) in pairs:
        is_same = source.is_same_database(target)
        if not (is_same or source.is_replica_of(target)):
            continue
        tables = _list_existing_tables(plans, target_index)
        if not is_same and source.replicated_tables is not None:
            tables &= source.replicated_tables
        for plan in plans if tables else ():
            if table := job.source.reads(plan.extract, tables, source_index):
                cause = f"{table} is both read and written"
                if not is_same:
                    cause = f"the source is a replica of the target, where it would replace {table}"
                hint = (
                    f". If it is no replica, {source.hint}" if source.hint and not is_same else ""
                )
                raise DbmigError(
                    f"{plan.extract.label}: {cause}, and a table is never copied onto itself; "
                    f"give a target_table or target_schema{hint}"
                )
        if is_same and job.settings.consistent and job.target.max_writers == 1:
            raise DbmigError("consistent cannot hold a snapshot of the very file that it writes to")


def _list_existing_tables(plans: Sequence[Plan], target_index: int) -> set[Name]:
    layouts = [plan.layout for plan in plans if not plan.layout.leaves and target_index == 0]
    leaves = (leaf for plan in plans for leaf in plan.layout.leaves)
    layouts += [leaf.layout for leaf in leaves if leaf.server == target_index]
    return {layout.table for layout in layouts if layout.exists}

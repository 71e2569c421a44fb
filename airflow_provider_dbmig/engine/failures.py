"""Records why a table's run failed, so that `dbmig status` does not show an older success."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from fnmatch import fnmatchcase

from ..model.errors import Cancelled, DbmigError
from ..model.options import TableSpec
from ..model.plans import Plan
from ..model.provenance import Failure
from ..model.tables import Name
from .job import Job
from .pool import in_background


def build_failure(job: Job, table: Name, error: object, plan_id: str = "") -> Failure:
    occasion = job.occasion
    return Failure(table, str(error), time.time(), plan_id, occasion.dag_id, occasion.run_id)


def record_plan_failures(job: Job, errors: Sequence[tuple[Plan, DbmigError]]) -> None:
    if not (failures := [build_failure(job, p.table, error, p.id) for p, error in errors]):
        return
    with suppress(DbmigError):  # the run's own error must reach the user
        in_background(job, lambda: job.ledger.record_failures(failures))


def record_outcomes(
    job: Job, outcomes: Mapping[Name, Failure | None], incomplete: Sequence[Name]
) -> None:
    """None is a success. A table in `incomplete` keeps the cause that its copy task recorded."""
    with suppress(DbmigError):
        recorded = job.ledger.find_failures(outcomes.keys())
        job.ledger.clear_failures([table for table in recorded if outcomes[table] is None])
        plan_ids = {table: recorded[table].plan_id for table in incomplete if table in recorded}
        job.ledger.record_failures(
            [
                failure
                for table, failure in outcomes.items()
                if failure and plan_ids.get(table) != failure.plan_id
            ]
        )


@contextmanager
def recording_run_failure(job: Job) -> Iterator[None]:
    """An error that stops the whole run counts against each table that it would have loaded."""
    try:
        yield
    except Cancelled:
        raise
    except DbmigError as error:
        with suppress(DbmigError):
            tables = in_background(job, lambda: _list_loaded_tables(job))
            failures = [build_failure(job, table, error) for table in sorted(tables)]
            in_background(job, lambda: job.ledger.record_failures(failures))
        raise


def _list_loaded_tables(job: Job) -> set[Name]:
    """From the ledger alone, since the source may be unreachable."""
    addresses, tables = set(job.list_source_addresses()), set()
    databases = tuple(f"{address.rpartition('/')[2]}." for address in addresses)
    for spec in job.settings.tables:
        expected = job.target.name(_split_schema(spec))
        for table, plan in job.ledger.list_latest_plans(expected).items():
            servers = plan.provenance.source_servers.values()
            if servers and not addresses & {server.address for server in servers}:
                continue
            # Format 1 recorded no server, so the name of the database has to do.
            is_ours = bool(servers) or plan.extract.origin.startswith(databases)
            matches_glob = is_ours and _matches_globs(plan, [spec.table])
            named = table == expected or (matches_glob and table.schema == expected.schema)
            chosen = _matches_globs(plan, job.settings.only_tables or ["*"])
            if named and chosen and not _matches_globs(plan, job.settings.exclude):
                tables.add(table)
    return tables


def _split_schema(spec: TableSpec) -> TableSpec:
    schema, _, table = spec.table.partition(".")
    if spec.source_schema or spec.query or not table:
        return spec
    return replace(spec, source_schema=schema, table=table)


def _matches_globs(plan: Plan, globs: Sequence[str]) -> bool:
    label = plan.extract.label.lower()
    spellings = (label, label.partition(".")[2] or label)
    return any(fnmatchcase(name, glob.lower()) for name in spellings for glob in globs)

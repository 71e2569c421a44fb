"""What the ledgers of a target say about its tables."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from ..model.increments import CURSOR_MODES
from ..model.plans import Entry, History, State
from ..model.provenance import Failure
from ..model.results import Run, Status
from ..model.tables import Name
from .database import Database
from .ledger import SqlLedger

_FAILED = "failed"


def statuses(
    database: Database, globs: Sequence[str], schema: str | None, work_schema: str | None
) -> list[Status]:
    catalog, default = database.place
    if work_schema or schema or not ((catalog and database.dialect.has_schemas) or default is None):
        homes = [database.schema(work_schema or schema)]
    else:
        with database.reading() as session:
            homes = database.dialect.catalog.schemas(session)
    found = []
    for home in homes:
        ledger = SqlLedger(database, home or None)
        failures = ledger.list_failures(home)
        tables = [
            table
            for table in sorted({*ledger.list_latest_plans(Name(home, "")), *failures})
            if not schema or database.schema(schema) == table.schema
            if any(database.fits(n, g) for g in globs for n in (table.table, str(table)))
        ]
        if not tables:
            continue
        rows_read = ledger.rows_read(home)
        rejected = ledger.count_rejected_rows(home, tables)
        for table, history in ledger.histories(tables).items():
            failure = _get_current_failure(history, failures.get(table))
            found.append(_build_status(table, history, rows_read, failure, rejected.get(table, 0)))
    return found


def _get_current_failure(history: History, failure: Failure | None) -> Failure | None:
    """A run that was killed after publishing has not cleared its predecessor's failure."""
    if failure and history.landed and history.landed.planned_at > failure.failed_at:
        return None
    return failure


def _build_status(
    table: Name,
    history: History,
    rows_read: Mapping[str, int],
    failure: Failure | None,
    rejected_rows: int,
) -> Status:
    landed = history.landed
    latest = history.entries[-1] if history.entries else None
    runs = [_build_run(entry, rows_read, failure) for entry in reversed(history.entries)]
    if failure and not failure.plan_id:
        planned_at = _format_time(failure.failed_at)
        runs.append(Run(planned_at, "", _FAILED, "", 0, None, "", failure.dag_id, failure.run_id))
        runs.sort(key=lambda run: (run.planned_at, not run.mode), reverse=True)
    state = latest.state.value if latest else _FAILED
    is_retrying = failure and latest and latest.planned_at > failure.failed_at
    if failure and not is_retrying and not (landed and landed.state is State.RELEASED):
        state = _FAILED
    owner, mark = landed or latest, landed.mark if landed else None
    return Status(
        target=str(table),
        migration=owner.migration if owner else "",
        state=state,
        loaded_at=_format_time(landed.changed_at) if landed else None,
        cursor=mark.cursor if mark else None,
        mark=mark.value if mark else None,
        runs=tuple(runs),
        error=failure.error if failure else None,
        failed_at=_format_time(failure.failed_at) if failure else None,
        rejected_rows=rejected_rows,
    )


def _build_run(entry: Entry, rows_read: Mapping[str, int], failure: Failure | None) -> Run:
    has_failed = failure and failure.plan_id == entry.id and not entry.state.landed
    return Run(
        planned_at=_format_time(entry.planned_at),
        mode=entry.mode,
        state=_FAILED if has_failed else entry.state.value,
        window=str(entry.window) if entry.mode in CURSOR_MODES else "",
        rows=rows_read.get(entry.id, 0),
        changes=entry.changes,
        dbmig_version=entry.provenance.dbmig_version,
        dag_id=entry.provenance.dag_id,
        run_id=entry.provenance.run_id,
    )


def _format_time(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M:%S}"

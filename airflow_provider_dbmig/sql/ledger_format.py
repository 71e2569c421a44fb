"""The ledger's tables. A change to them, or to the stored plan, takes a new FORMAT."""

from collections.abc import Callable
from operator import attrgetter
from typing import Any

from ..dialects.locks import LOCKS
from ..serialization.formats import CHANGES_FORMAT, MARK_FORMAT, PROVENANCE_FORMAT, TALLY_FORMAT
from .deliveries import DELIVERIES
from .own_tables import COUNT, ID, TEXT, TIME, OwnTables

FORMAT = 2
PLANS, RECEIPTS, REJECTS = "_dbmig_plans", "_dbmig_receipts", "_dbmig_rejects"
FAILURES = "_dbmig_failures"
STAGE, SPARE = "_dbmig_stage_", "_dbmig_old_"  # prefixes, before a plan's id

# Each table as (key, columns).
TABLES = {
    PLANS: (
        ("target_key", "generation"),
        {"target_key": ID, "generation": COUNT, "id": ID, "target": TEXT, "state": ID}
        | {"migration": TEXT, "filter_digest": ID, "planned_at": TIME, "changed_at": TIME}
        | {"tally": TEXT, "method": ID, "token": ID, "ours": COUNT, "document": TEXT}
        | {
            "load_mode": ID,
            "lane": ID,
            "run": ID,
            "span": TEXT,
            "landing": COUNT,
            "mark": TEXT,
        }
        | {"changes": TEXT, "tombstones": COUNT, "recent": COUNT, "heir": ID}
        # From format 2. The first three repeat what is in `provenance`, for queries.
        | {"dbmig_version": TEXT, "dag_id": TEXT, "run_id": TEXT, "provenance": TEXT},
    ),
    RECEIPTS: (
        ("plan_id", "slice"),
        {"plan_id": ID, "slice": COUNT, "row_count": COUNT, "byte_count": COUNT}
        | {"started_at": TIME, "duration": TIME, "rejected": COUNT, "changed": TEXT}
        | {"buckets": TEXT},
    ),
    REJECTS: (
        ("plan_id", "slice", "ordinal"),
        {"plan_id": ID, "slice": COUNT, "ordinal": COUNT, "target": TEXT, "row_key": TEXT}
        | {"column_name": TEXT, "reason": TEXT, "content": TEXT},
    ),
    DELIVERIES: (
        ("target_key", "name_key"),
        {"target_key": ID, "name_key": ID, "file_date": ID, "batch": ID, "adds": COUNT}
        | {"document": TEXT},
    ),
    FAILURES: (("target_key",), {"target_key": ID, "document": TEXT}),  # from format 2
    LOCKS: (("name",), {"name": ID, "taken": COUNT}),  # only where the server has no named locks
}
LEDGER = OwnTables("_dbmig_format", FORMAT, TABLES, [OwnTables.add_missing_objects])

# The fields that an update may set, each with its column of _dbmig_plans and its encoder.
_UPDATED_COLUMNS: dict[str, tuple[str, Callable[[Any], object]]] = {
    "state": ("state", attrgetter("value")),
    "changed_at": ("changed_at", float),
    "tally": ("tally", TALLY_FORMAT.encode),
    "method": ("method", str),
    "token": ("token", str),
    "document": ("document", str),
    "landing": ("landing", int),
    "mark": ("mark", MARK_FORMAT.encode),
    "changes": ("changes", CHANGES_FORMAT.encode),
    "tombstones": ("tombstones", int),
    "recent": ("recent", int),
    "heir": ("heir", str),
    "dbmig_version": ("dbmig_version", str),
    "dag_id": ("dag_id", str),
    "run_id": ("run_id", str),
    "provenance": ("provenance", PROVENANCE_FORMAT.encode),
}


def encode_plan_column(field_name: str, value: object) -> tuple[str, object]:
    column, encode = _UPDATED_COLUMNS[field_name]
    return column, encode(value)

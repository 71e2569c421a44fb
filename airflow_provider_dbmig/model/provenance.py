"""What made a load, and why a run failed."""

from dataclasses import dataclass, field

from .servers import ServerIdentity
from .tables import Name


@dataclass(frozen=True)
class Provenance:
    """Empty for a load that ledger format 1 recorded."""

    dbmig_version: str = ""
    dag_id: str = ""
    run_id: str = ""
    # By source name where tables are merged, and otherwise under "".
    source_servers: dict[str, ServerIdentity] = field(default_factory=dict)


@dataclass(frozen=True)
class Failure:
    """Why the latest run of a table failed."""

    table: Name
    error: str
    failed_at: float
    plan_id: str = ""  # empty if it failed in planning
    dag_id: str = ""
    run_id: str = ""

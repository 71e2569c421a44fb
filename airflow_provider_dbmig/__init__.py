"""Move tables between databases, as Airflow tasks or on their own."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0.dev0"

if TYPE_CHECKING:
    from .api import check as check
    from .api import ddl as ddl
    from .api import load as load
    from .api import migrate as migrate
    from .api import plan as plan
    from .api import process_rows as process_rows
    from .api import release as release
    from .api import status as status
    from .api import verify as verify
    from .model.errors import DbmigError as DbmigError
    from .model.options import TableSpec as TableSpec
    from .model.results import MigrationFailed as MigrationFailed
    from .model.shards import shard_of as shard_of
    from .operators.feeds import FileFeedGroup as FileFeedGroup
    from .operators.feeds import LoadFileOperator as LoadFileOperator
    from .operators.feeds import PlanFilesOperator as PlanFilesOperator
    from .operators.group import MigrationGroup as MigrationGroup
    from .operators.group import VerifyGroup as VerifyGroup
    from .operators.lineage import table_asset as table_asset
    from .operators.rows import ConcludeRowsOperator as ConcludeRowsOperator
    from .operators.rows import PlanRowsOperator as PlanRowsOperator
    from .operators.rows import ProcessRowsGroup as ProcessRowsGroup
    from .operators.rows import ProcessRowsOperator as ProcessRowsOperator
    from .operators.steps import CopyOperator as CopyOperator
    from .operators.steps import PlanOperator as PlanOperator
    from .operators.steps import PublishOperator as PublishOperator
    from .operators.verify import PlanVerifyOperator as PlanVerifyOperator
    from .operators.verify import VerifyOperator as VerifyOperator

# Loaded on first use: Airflow imports this package while it is still discovering providers.
_HOMES = {
    "CopyOperator": "operators.steps",
    "DbmigError": "model.errors",
    "FileFeedGroup": "operators.feeds",
    "LoadFileOperator": "operators.feeds",
    "PlanFilesOperator": "operators.feeds",
    "MigrationFailed": "model.results",
    "MigrationGroup": "operators.group",
    "PlanOperator": "operators.steps",
    "ConcludeRowsOperator": "operators.rows",
    "PlanRowsOperator": "operators.rows",
    "ProcessRowsGroup": "operators.rows",
    "ProcessRowsOperator": "operators.rows",
    "PublishOperator": "operators.steps",
    "TableSpec": "model.options",
    "PlanVerifyOperator": "operators.verify",
    "VerifyGroup": "operators.group",
    "VerifyOperator": "operators.verify",
    "check": "api",
    "ddl": "api",
    "load": "api",
    "migrate": "api",
    "plan": "api",
    "process_rows": "api",
    "release": "api",
    "shard_of": "model.shards",
    "status": "api",
    "table_asset": "operators.lineage",
    "verify": "api",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

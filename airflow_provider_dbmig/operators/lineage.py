"""Tells the rest of Airflow what a run has changed: assets, OpenLineage and metrics."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, astuple
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from airflow.sdk import Asset, AssetAlias

if TYPE_CHECKING:
    from ..model.address import Address
    from ..model.plans import Plan
    from ..model.results import Report, TableResult
    from ..model.tables import Name

# OpenLineage's name for each scheme, its usual port, and whether a database holds the schemas.
_SCHEMES = {
    "postgresql": ("postgres", 5432, True),
    "mysql": ("mysql", 3306, False),
    "mssql": ("mssql", 1433, True),
    "oracle": ("oracle", 1521, True),
    "db2": ("db2", 50000, True),
    "hive": ("hive", 10000, False),
}


def table_asset(conn_id: str, table: str) -> Asset:
    """The asset of a target table, to schedule a DAG on. `table` is as in the report: schema.table."""
    return Asset(f"dbmig://{quote(conn_id, safe='')}/{quote(table, safe='')}")


def changed(table: TableResult) -> bool:
    landed = not table.error and table.published != "skipped"
    return landed and (table.changes is None or any(astuple(table.changes)[:3]))


def announce(report: Report, conn_id: str, alias: AssetAlias, context: Any) -> None:
    for table in filter(changed, report.tables):
        counts = {"rows": table.rows, "rejected": table.rejected, "mode": table.mode}
        counts |= asdict(table.changes) if table.changes else {}
        context["outlet_events"][alias].add(table_asset(conn_id, table.target), extra=counts)


def measure(report: Report, dag_id: str) -> None:
    from airflow.sdk.observability import stats

    for table in report.tables:
        tags = {"dag_id": dag_id, "table": stats.normalize_name_for_stats(table.target, False)}
        stats.Stats.incr(f"dbmig.tables_{table.status}", tags=tags)
        if not table.error:
            for name in ("rows", "bytes", "rejected"):
                stats.Stats.incr(f"dbmig.{name}", getattr(table, name), tags=tags)
            stats.Stats.timing("dbmig.copy_duration", 1000 * table.seconds, tags=tags)


def datasets(
    plans: Sequence[Plan], sources: Mapping[str, Address], targets: Sequence[Address]
) -> dict[str, dict[str, list[list[str]]]]:
    """By target table: what is read and written, each as OpenLineage's namespace and name."""
    found, first = {}, next(iter(sources.values()))
    for plan in plans:
        read = [
            (next((a for n, a in sources.items() if each.origin.startswith(f"{n}/")), first), name)
            for each in plan.extract.members or [plan.extract]
            if (name := each.definition.name)
        ]
        written = [(targets[leaf.server], leaf.layout.table) for leaf in plan.layout.leaves]
        found[str(plan.table)] = {
            "inputs": [_dataset(*pair) for pair in read],
            "outputs": [_dataset(*pair) for pair in written or [(targets[0], plan.table)]],
        }
    return found


def facets(tables: Sequence[Mapping[str, list[list[str]]]]) -> Any:
    """Called only where OpenLineage's provider is installed."""
    from airflow.providers.openlineage.extractors import OperatorLineage
    from openlineage.client.event_v2 import Dataset

    inputs, outputs = (
        [Dataset(*pair) for pair in dict.fromkeys((*p,) for table in tables for p in table[side])]
        for side in ("inputs", "outputs")
    )
    return OperatorLineage(inputs=inputs, outputs=outputs)


def _dataset(address: Address, table: Name) -> list[str]:
    if address.scheme not in _SCHEMES:  # a file, or a list of hosts
        place = address.label.partition("/")[0] if address.scheme == "mongodb" else address.label
        return [f"{address.scheme}://{place}", str(table)]
    scheme, port, nested = _SCHEMES[address.scheme]
    name = f"{address.database}.{table}" if nested and address.database else str(table)
    return [f"{scheme}://{address.host or 'localhost'}:{address.port or port}", name]

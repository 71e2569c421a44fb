"""What tasks leave in XCom for the Migrations page, and the link to it."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from airflow.sdk import BaseOperatorLink
from airflow.sdk.configuration import conf

from ..model.redaction import redact_values

if TYPE_CHECKING:
    from ..model.plans import Plan
    from ..model.results import Report

TAG = TAB = "dbmig"
PLAN, PROGRESS, REPORT, TOTALS = "dbmig_plan", "dbmig_progress", "dbmig_report", "dbmig_totals"


class MigrationLink(BaseOperatorLink):
    name = "Migration"

    def get_link(self, operator: Any, *, ti_key: Any) -> str:
        home = (conf.get("api", "base_url", fallback="") or "").rstrip("/")
        dag, run = (quote(part, safe="") for part in (ti_key.dag_id, ti_key.run_id))
        return f"{home}/dags/{dag}/runs/{run}/plugin/{TAB}"


def plan_shown(plans: Sequence[Plan], tasks: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """`tasks` are those of the mapped operator."""
    from .xcoms import PLAN_SUMMARY_FORMAT, PlanSummary

    indexes = {plan.id: index for index, plan in enumerate(plans)}
    summaries = [
        {
            "label": task["label"],
            "parts": [[indexes[ticket["id"]], numbers] for ticket, numbers in task["parts"]],
        }
        for task in tasks
    ]
    tables = redact_values([*map(_table, plans)])
    return PLAN_SUMMARY_FORMAT.to_dict(PlanSummary(tables, summaries))


def totals(report: Report) -> dict[str, Any]:
    from .xcoms import TOTALS_FORMAT, Totals

    verified_tables = [table.target for table in report.tables if table.verified]
    return TOTALS_FORMAT.to_dict(Totals(report.rows, verified_tables))


def _table(plan: Plan) -> dict[str, Any]:
    from ..engine.plan import notes, window

    pairs = zip(plan.extract.columns, plan.layout.columns, strict=True)
    return {
        "table": plan.extract.label,
        "target": str(plan.table),
        "mode": plan.increment.mode,
        "window": window(plan),
        "estimates": [piece.rows for piece in plan.slicing.slices],
        "notes": [*notes(plan)],
        "columns": [
            [old.name, old.type.native or str(old.type.kind), new.name, new.type.native]
            for old, new in pairs
            if not old.name.startswith("_dbmig")
        ],
    }

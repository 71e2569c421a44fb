"""The formats of the operators' XComs. `engine/handoff.py` has those between plan and publish."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..model.processing import Processed
from ..model.results import Report
from ..serialization.records import RecordFormat, pin_keys


@pin_keys(label="label", table_options="spec", bounds="bounds")
@dataclass(frozen=True)
class VerifySlice:
    label: str
    table_options: dict[str, Any]  # under their public names
    bounds: list[str]  # as text, since an XCom cannot hold every integer


@pin_keys(label="label", slices="slices")
@dataclass(frozen=True)
class VerifyWork:
    label: str
    slices: list[VerifySlice]


@pin_keys(tables="tables")
@dataclass(frozen=True)
class Datasets:
    """By target table, its OpenLineage inputs and outputs."""

    tables: dict[str, dict[str, list[list[str]]]]


@pin_keys(row_counts="rows")
@dataclass(frozen=True)
class Progress:
    row_counts: Mapping[str, int]  # by table


@pin_keys(row_count="rows", verified_tables="verified")
@dataclass(frozen=True)
class Totals:
    """Small enough to be fetched for many runs."""

    row_count: int
    verified_tables: list[str]


@pin_keys(tables="tables", tasks="tasks")
@dataclass(frozen=True)
class PlanSummary:
    tables: list[dict[str, Any]]
    tasks: list[dict[str, Any]]


pin_keys(tables="tables", rows="rows", seconds="seconds", ok="ok", notes="notes", error="error")(
    Report
)
pin_keys(
    table="table",
    name="name",
    claim="claim",
    rows="rows",
    set_aside="set_aside",
    seconds="seconds",
    notes="notes",
)(Processed)

VERIFY_WORK_FORMAT = RecordFormat(VerifyWork)
# Version 1 of these two was the bare mapping, whose keys are table names.
DATASETS_FORMAT = RecordFormat(Datasets, [lambda tables: {"tables": tables}])
PROGRESS_FORMAT = RecordFormat(Progress, [lambda row_counts: {"rows": row_counts}])
TOTALS_FORMAT = RecordFormat(Totals)
PLAN_SUMMARY_FORMAT = RecordFormat(PlanSummary)
REPORT_FORMAT = RecordFormat(Report)
PROCESSED_FORMAT = RecordFormat(Processed)

"""Checks `only_tables` against every group of a DAG, as they all share a run's conf."""

from collections.abc import Sequence
from typing import Any

from ..model.errors import SettingsError


def check_only_tables(planner: Any, patterns: Sequence[str], context: Any) -> None:
    """Raise SettingsError for the `patterns` that match no table of any group.

    A group takes part through a task that has the method `find_unmatched`.
    """
    unmatched = planner.find_unmatched(patterns, context) if patterns else []
    for task in planner.dag.tasks:
        if not unmatched:
            return
        if not hasattr(task.operator_class, "find_unmatched"):
            continue
        if task.is_mapped:  # its tables are not known here
            return
        if task.task_id == planner.task_id:
            continue
        try:
            other = task.prepare_for_execution()  # a copy, as rendering changes it
            other.render_template_fields(context)
            unmatched = other.find_unmatched(unmatched, context)
            if _may_gain_tables(other, planner):
                checked_later = other.build_run_settings(context).only_tables
                unmatched = [pattern for pattern in unmatched if pattern not in checked_later]
        except Exception as error:  # it may need an upstream task, or another worker's network
            planner.log.warning(
                "only_tables: %s may belong to %s, whose tables cannot be listed here (%s)",
                *(", ".join(unmatched), task.task_id, type(error).__name__),
            )
            return
    if unmatched:
        raise SettingsError(
            f"only_tables: no group of this DAG has a table that matches {', '.join(unmatched)}"
        )


def _may_gain_tables(other: Any, planner: Any) -> bool:
    """Whether `other` waits for a task that could create tables in its source.

    Only a task with fewer ancestors leaves the check to `other`, so the last one always makes it.
    """
    if not hasattr(other, "build_run_settings"):
        return False
    ancestors, other_ancestors = (t.get_flat_relative_ids(upstream=True) for t in (planner, other))
    if len(other_ancestors) <= len(ancestors):
        return False
    source_ids = set(other.list_conn_ids("source"))
    for task in map(planner.dag.get_task, other_ancestors - ancestors):
        if not hasattr(task.operator_class, "list_conn_ids"):  # not a step of a migration
            return True
        if not task.is_mapped and source_ids.intersection(task.list_conn_ids("target")):
            return True
    return False

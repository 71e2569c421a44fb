"""The task group that users put in their DAGs."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any, ClassVar

from airflow.sdk import TaskGroup

from ..model import values
from ..model.errors import SettingsError
from ..model.options import Settings, declared
from .page import TAG
from .runs import offered
from .steps import CopyOperator, MigrationOperator, PlanOperator, PublishOperator, TablesOperator
from .verify import PlanVerifyOperator, VerifyOperator

GROUP_ARGUMENTS = ("dag", "parent_group", "default_args", "tooltip", "group_display_name")
TASK_ARGUMENTS = (
    *("retries", "retry_delay", "retry_exponential_backoff", "max_retry_delay"),
    *("execution_timeout", "pool", "pool_slots", "priority_weight", "weight_rule"),
    *("queue", "executor", "executor_config", "owner", "on_failure_callback", "on_retry_callback"),
)
_RETRYING = {"retries": 3, "retry_delay": timedelta(seconds=30)}  # unless default_args has them


class SortingGroup(TaskGroup):
    def _begin(
        self, group_id: str, options: dict[str, Any]
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """Take Airflow's own keywords out of `options`. Returns those for all tasks, and the first."""
        of_group = {name: options.pop(name) for name in GROUP_ARGUMENTS if name in options}
        common = {name: options.pop(name) for name in TASK_ARGUMENTS if name in options}
        of_first = {name: options.pop(name) for name in ("trigger_rule",) if name in options}
        super().__init__(group_id=group_id, **of_group)
        self.dag.tags.add(TAG)  # by which the page finds it
        inherited = {**self.dag.default_args, **self.default_args}
        if self.parent_group:
            inherited |= self.parent_group.default_args
        retrying = {name: value for name, value in _RETRYING.items() if name not in inherited}
        return retrying | common | {"dag": self.dag, "task_group": self}, of_first


class _Group(SortingGroup):
    """Wires a planning task to a mapped one."""

    planner: ClassVar[type[TablesOperator]]
    mapped: ClassVar[tuple[str, type[MigrationOperator]]]

    def __init__(
        self,
        group_id: str,
        *,
        source_conn_id: str | Sequence[str],
        target_conn_id: str | Sequence[str],
        tables: Any = None,
        **options: Any,
    ) -> None:
        common, of_first = self._begin(group_id, options)
        if values.has_template(options.get("workers")):
            raise SettingsError(
                "workers cannot be a template: the scheduler needs it to start tasks"
            )
        common |= {"source_conn_id": source_conn_id, "target_conn_id": target_conn_id}
        of_run = {
            item.name: options[item.name] for item in declared(Settings) if item.name in options
        }

        self.plan = self.planner(
            task_id="plan", tables=tables, options=options, **common, **of_first
        )
        self.plan.check_templates()
        settings = self.plan.settings
        task_id, operator = self.mapped
        common["transforms"] = settings.transforms
        self.slices = operator.partial(
            task_id=task_id,
            options=of_run,
            map_index_template="{{ task.work['label'] }}",
            max_active_tis_per_dagrun=settings.workers,
            trigger_rule="all_success",
            **common,
        ).expand(work=self.plan.output)
        self._conclude(options=of_run, **common)

    def _conclude(self, **arguments: Any) -> None:
        """Add any tasks that follow the mapped one."""


class MigrationGroup(_Group):
    """Copies tables from one connection to another: plan, copy (mapped by slice), publish.

    `tables` holds names, globs and TableSpecs, and defaults to every table. Other keywords are the
    options in `docs/options.md`, or task arguments such as `retries` and `pool`. For shards, either
    connection id can be a list.
    """

    planner, mapped = PlanOperator, ("copy", CopyOperator)

    def _conclude(self, **arguments: Any) -> None:
        for name, param in offered(self.plan.settings).items():
            if name not in self.dag.params:
                self.dag.params[name] = param
        # It runs after failed slices too, to publish the other tables, and then fails in turn.
        self.publish = PublishOperator(
            task_id="publish",
            plan_task_id=self.plan.task_id,
            trigger_rule="all_done_min_one_success",
            **arguments,
        )
        self.publish.set_upstream([self.plan, self.slices])


class VerifyGroup(_Group):
    """Compares tables with their copies: plan, verify (mapped by slice). Takes the same arguments."""

    planner, mapped = PlanVerifyOperator, ("verify", VerifyOperator)

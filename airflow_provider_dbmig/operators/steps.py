"""An operator for each step. The engine is imported when a task runs, not when a DAG is parsed."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

from airflow.sdk import AssetAlias
from airflow.sdk.exceptions import AirflowFailException

from ..model.errors import Cancelled, DbmigError, SettingsError, TransientError
from ..model.options import Settings
from ..model.redaction import redact_text, redact_values
from . import lineage, page
from .option_set import OptionSet, TemplatedOperator
from .table_filter import check_only_tables

if TYPE_CHECKING:
    from ..engine.job import Job

RUN_KEY, _LINEAGE_KEY = "run", "dbmig_datasets"


def map_limit() -> int:
    from airflow.sdk.configuration import conf

    return int(conf.getint("core", "max_map_length", fallback=1024))


def _listed(ids: str | Sequence[str]) -> list[str]:
    return list(ids) if isinstance(ids, list | tuple) else [ids]  # type: ignore[list-item]


@contextmanager
def failing_fast() -> Iterator[None]:
    """Leave Airflow's retries to the errors that may pass."""
    try:
        yield
    except TransientError, Cancelled:
        raise
    except DbmigError as error:
        raise AirflowFailException(str(error)) from None


class MigrationOperator(TemplatedOperator):
    """Holds the connections and options, sorts errors for Airflow, and stops queries on a kill."""

    template_fields: Sequence[str] = ("source_conn_id", "target_conn_id", "option_set")
    operator_extra_links = (page.MigrationLink(),)

    def __init__(
        self,
        *,
        source_conn_id: str | Sequence[str],
        target_conn_id: str | Sequence[str],
        options: dict[str, Any] | None = None,
        transforms: Sequence[Callable[[Any], Any]] = (),
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        for ids in map(_listed, (source_conn_id, target_conn_id)):
            named = all(isinstance(each, str) and each and "://" not in each for each in ids)
            if not (ids and named) or len(set(ids)) < len(ids):
                raise SettingsError(
                    "source_conn_id and target_conn_id take connection ids, each once"
                )
        self.source_conn_id, self.target_conn_id = source_conn_id, target_conn_id
        self.options, self.transforms = options or {}, transforms
        self.option_set = OptionSet.from_arguments(None, self.options)
        self._option_arguments = (options,)
        self._job: Job | None = None

    def list_conn_ids(self, role: Literal["source", "target"]) -> list[str]:
        return _listed(self.source_conn_id if role == "source" else self.target_conn_id)

    def build_settings(self) -> Settings:
        # Every task numbers the transforms alike, however many tables a template gives.
        return replace(self.option_set.build_settings(), transforms=(*self.transforms,))

    def on_kill(self) -> None:
        if self._job:
            self._job.cancel()

    @contextmanager
    def job(
        self, settings: Settings | None = None, show: Callable[[Any], object] | None = None
    ) -> Iterator[Job]:
        """`show` is given the rows copied so far, by table, now and then."""
        from ..api import open_job
        from ..hooks.base import address_for
        from ..report.progress import Lines

        try:
            with failing_fast():
                source, target = (
                    {conn_id: address_for(conn_id) for conn_id in _listed(ids)}
                    for ids in (self.source_conn_id, self.target_conn_id)
                )
                self._ends = source, [*target.values()]
                observer = Lines(lambda line: self.log.info("%s", line), show=show)
                settings = settings or self.build_settings()
                with open_job(source, target, settings, observer) as self._job:
                    yield self._job
        finally:
            self._job = None


class TablesOperator(MigrationOperator):
    """An operator that is given the tables."""

    def __init__(self, *, tables: Any = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.option_set = OptionSet.from_arguments(tables, self.options)
        self._option_arguments = (*self._option_arguments, tables)
        self.settings = self.option_set.build_settings().checked()  # as far as parsing can know
        self.transforms = self.settings.transforms

    def build_run_settings(self, context: Any) -> Settings:
        from .runs import with_conf

        return with_conf(self.build_settings().checked(), context)

    def build_checked_settings(self, context: Any) -> Settings:
        with failing_fast():
            settings = self.build_run_settings(context)
            check_only_tables(self, settings.only_tables, context)
        return settings

    def find_unmatched(self, patterns: Sequence[str], context: Any) -> list[str]:
        """The names and globs among `patterns` that match none of this task's tables."""
        from ..engine.choose import choose, find_unmatched
        from ..engine.pool import in_background

        with self.job(replace(self.build_settings(), only_tables=())) as job:
            return in_background(
                job, lambda: find_unmatched(job.source, choose(job.source, job.settings), patterns)
            )


class PlanOperator(TablesOperator):
    """Plans each table and creates its stage. Returns the work for a mapped CopyOperator."""

    def execute(self, context: Any) -> list[dict[str, Any]]:
        from ..engine import handoff
        from ..engine.plan import plan
        from ..engine.sizing import TASK_SLICE_BYTES
        from .marks import store
        from .runs import occasion_of
        from .xcoms import DATASETS_FORMAT, Datasets

        started = time.time()
        with self.job(self.build_checked_settings(context)) as job:
            marks = store(job.settings.marks, self.list_conn_ids("target")[0], context)
            job = replace(job, occasion=occasion_of(self, context, job.settings), marks=marks)
            planned = plan(job, TASK_SLICE_BYTES)
        for result in planned.refused:
            self.log.error("%s", redact_text(f"{result.table}: {result.error}"))
        context["ti"].xcom_push(RUN_KEY, handoff.run_of(job, planned, started))
        tasks = handoff.tasks_of(job, planned.plans, map_limit())
        context["ti"].xcom_push(page.PLAN, page.plan_shown(planned.plans, tasks))
        datasets = Datasets(lineage.datasets(planned.plans, *self._ends))
        context["ti"].xcom_push(_LINEAGE_KEY, DATASETS_FORMAT.to_dict(datasets))
        return tasks


class CopyOperator(MigrationOperator):
    """Copies one item of a PlanOperator's output: a slice, or a bundle of small tables."""

    def __init__(self, *, work: dict[str, Any], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.work = work  # not a template field, or Jinja would render the bounds in its label

    def execute(self, context: Any) -> None:
        from ..engine import handoff
        from .xcoms import PROGRESS_FORMAT, Progress

        def show(rows: dict[str, int]) -> None:
            with suppress(Exception):  # the page can do without, and the copy must go on
                context["ti"].xcom_push(page.PROGRESS, PROGRESS_FORMAT.to_dict(Progress(rows)))

        with self.job(show=show) as job:
            show(handoff.copy_task(job, self.work))


class PublishOperator(MigrationOperator):
    """Publishes every table whose slices are all there, and fails if any is not. Returns the report."""

    def __init__(self, *, plan_task_id: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.plan_task_id, self._datasets = plan_task_id, list[Any]()
        # Which tables there are is known only once it runs.
        self.outlets = [*self.outlets, AssetAlias(f"dbmig {self.dag_id} {self.task_id}")]

    def get_openlineage_facets_on_complete(self, task_instance: Any) -> Any:
        return lineage.facets(self._datasets)

    def execute(self, context: Any) -> Any:
        from ..engine import handoff
        from ..report.text import report_text
        from .marks import store
        from .xcoms import DATASETS_FORMAT, REPORT_FORMAT

        run = context["ti"].xcom_pull(task_ids=self.plan_task_id, key=RUN_KEY)
        if run is None:
            raise AirflowFailException(f"there is no plan to publish; clear {self.plan_task_id}")
        with self.job() as job:
            marks = store(job.settings.marks, self.list_conn_ids("target")[0], context)
            report = handoff.publish_run(replace(job, marks=marks), run)
            for line in redact_text(report_text(report)).splitlines():
                self.log.info("%s", line)
            shown, ti = redact_values(REPORT_FORMAT.to_dict(report)), context["ti"]
            ti.xcom_push(page.REPORT, shown)
            ti.xcom_push(page.TOTALS, page.totals(report))
            stored = ti.xcom_pull(task_ids=self.plan_task_id, key=_LINEAGE_KEY) or {}
            known = DATASETS_FORMAT.from_dict(stored).tables
            landed = (table.target for table in report.tables if not table.error)
            self._datasets = [known[name] for name in landed if name in known]
            lineage.measure(report, self.dag_id)
            if not report.ok:
                passing = any(table.transient for table in report.tables)
                raise (TransientError if passing else DbmigError)("; ".join(report.errors()))
        lineage.announce(report, self.list_conn_ids("target")[0], self.outlets[-1], context)
        return shown

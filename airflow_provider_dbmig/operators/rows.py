"""The task group that shares a table's rows among workers."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any

from ..model.errors import SettingsError
from ..model.names import digest
from ..model.options import TableSpec
from ..model.processing import Handler, Processing
from ..model.redaction import redact_text, redact_values
from .group import SortingGroup
from .option_set import OptionSet, TemplatedOperator, get_readers, list_deferred
from .steps import failing_fast

if TYPE_CHECKING:
    from ..claims.job import RowJob

# These are validated against each other, so one template among them defers them all.
_CLAIM_OPTIONS = frozenset({"claim", "when_done", "status_column", "status_values"})


def _check_connections(
    options: Processing, target_conn_id: str | None, state_conn_id: str | None
) -> None:
    options.check_places(bool(target_conn_id), bool(state_conn_id))
    if options.claim == "slices" and not (target_conn_id or state_conn_id):
        raise SettingsError("claim slices keeps its progress in target_conn_id or state")


class RowsOperator(TemplatedOperator):
    """Holds the connections, the handler and the options."""

    template_fields: Sequence[str] = (
        "source_conn_id",
        "target_conn_id",
        "state_conn_id",
        "option_set",
    )
    readers = get_readers(TableSpec, Processing)

    def __init__(
        self,
        *,
        source_conn_id: str,
        table: str,
        handler: Handler | None = None,
        target_conn_id: str | None = None,
        state_conn_id: str | None = None,
        where: str | None = None,
        job_name: str | None = None,
        options: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.source_conn_id, self.target_conn_id = source_conn_id, target_conn_id
        self.state_conn_id, self.table, self.handler = state_conn_id, table, handler
        self.where, self.job_name, self.options = where, job_name, options or {}
        given = {name: text for name, text in (("where", where), ("name", job_name)) if text}
        self.option_set = OptionSet([{"table": table}], self.options | given)
        self._option_arguments = (table, where, job_name, options)
        self._job: RowJob | None = None

    def build_options(self) -> Processing:
        tables, options = self.option_set.tables, dict(self.option_set.options)
        if len(tables) != 1:
            raise SettingsError(f"table must be one name, but its template gave {len(tables)}")
        if isinstance(options.get("name"), str):
            options["name"] = options["name"].strip()
        return Processing.of(tables[0]["table"], self.handler, options)

    def on_kill(self) -> None:
        if self._job:
            self._job.cancel()

    def say(self, line: str) -> None:
        self.log.info("%s", redact_text(line))

    @contextmanager
    def job(self, context: Any) -> Iterator[RowJob]:
        from ..claims.flow import open_job
        from ..hooks.base import address_for

        run = context["dag_run"]
        try:
            with failing_fast():
                options = self.build_options()
                ids = self.target_conn_id, self.state_conn_id
                _check_connections(options, *ids)
                target, state = (address_for(each) if each else None for each in ids)
                name = digest(f"{run.dag_id}\0{run.run_id}\0{self.task_id.rpartition('.')[0]}", 32)
                with open_job(
                    options, address_for(self.source_conn_id), target, state, name
                ) as job:
                    self._job = job
                    yield job
        finally:
            self._job = None


class PlanRowsOperator(RowsOperator):
    """Checks the table and makes the job ready. Returns the numbers for a mapped ProcessRowsOperator."""

    def execute(self, context: Any) -> list[int]:
        with self.job(context) as job:
            job.plan()
            return list(range(job.options.workers))

    def find_unmatched(self, patterns: Sequence[str], context: Any) -> list[str]:
        """The names and globs among `patterns` that do not match this task's table."""
        table = self.build_options().spec.table
        return [each for each in patterns if each != table and not fnmatchcase(table, each)]


class ProcessRowsOperator(RowsOperator):
    """One worker. It handles batches until there are none."""

    def __init__(self, *, worker: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.worker = worker

    def execute(self, context: Any) -> None:
        from ..claims.flow import work

        with self.job(context) as job:
            work(job, self.worker, self.say)


class ConcludeRowsOperator(RowsOperator):
    """Handles what the workers have left, and fails while any row is taken. Returns the report."""

    def execute(self, context: Any) -> dict[str, Any]:
        from ..claims.flow import conclude
        from .xcoms import PROCESSED_FORMAT

        began = context["dag_run"].start_date
        with self.job(context) as job:
            conclude(job, self.say)
            report = job.report(began.timestamp() if began else time.time())
        self.say(str(report))
        return dict(redact_values(PROCESSED_FORMAT.to_dict(report)))


class ProcessRowsGroup(SortingGroup):
    """Runs a function over a table's rows, each once: plan, work (mapped by worker), conclude.

    Other keywords are the options in `docs/processing.md`, or task arguments such as `retries`.
    """

    def __init__(
        self,
        group_id: str,
        *,
        source_conn_id: str,
        table: str,
        handler: Handler | None = None,
        target_conn_id: str | None = None,
        state: str | None = None,
        **options: Any,
    ) -> None:
        common, of_first = self._begin(group_id, options)
        deferred = list_deferred(options, RowsOperator.readers)
        if _CLAIM_OPTIONS.isdisjoint(deferred):
            checked = Processing.of(table, handler, options | dict.fromkeys(deferred))
            _check_connections(checked, target_conn_id, state)
        else:
            Processing.of(table, handler, options | dict.fromkeys([*deferred, *_CLAIM_OPTIONS]))
        if any("://" in each for each in (source_conn_id, target_conn_id or "", state or "")):
            raise SettingsError("source_conn_id, target_conn_id and state take connection ids")
        common |= {"source_conn_id": source_conn_id, "target_conn_id": target_conn_id}
        common |= {"state_conn_id": state, "table": table, "handler": handler, "options": options}
        self.plan = PlanRowsOperator(task_id="plan", **common, **of_first)
        self.plan.check_templates()
        self.workers = ProcessRowsOperator.partial(
            task_id="work", trigger_rule="all_success", **common
        ).expand(worker=self.plan.output)
        self.conclude = ConcludeRowsOperator(
            task_id="conclude", trigger_rule="all_success", **common
        )
        self.conclude.set_upstream(self.workers)

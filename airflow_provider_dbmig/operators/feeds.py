"""The day's file feeds as mapped tasks."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from airflow.sdk import BaseOperator
from airflow.sdk.exceptions import AirflowFailException

from ..model import values
from ..model.errors import SettingsError
from ..model.files import CONTROL, day
from ..model.increments import Occasion
from ..model.names import digest
from ..serialization.records import VERSION_KEY
from .group import SortingGroup
from .option_set import OptionSet, TemplatedOperator
from .steps import failing_fast, map_limit
from .templates import Reader

if TYPE_CHECKING:
    from ..feeds.flow import Courier


class _FeedOperator(BaseOperator):
    template_fields: Sequence[str] = ("control_conn_id",)

    def __init__(self, *, control_conn_id: str = CONTROL, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.control_conn_id = control_conn_id
        self._check_connection_id()

    def _check_connection_id(self) -> None:
        """Again after rendering, as a deferred task stores it and a URL holds a password."""
        conn_id = self.control_conn_id
        if not isinstance(conn_id, str) or not conn_id or "://" in conn_id:
            raise SettingsError("control_conn_id takes a connection id")


class PlanFilesOperator(_FeedOperator, TemplatedOperator):
    """Enters the day's files in file_status. Returns the work for a mapped LoadFileOperator.

    That includes each earlier file that has changed on its server since it was loaded.
    """

    template_fields: Sequence[str] = ("control_conn_id", "option_set")
    readers: ClassVar[Mapping[str, Reader]] = {"feeds": values.globs}

    def __init__(self, *, feeds: str | Sequence[str] = "*", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.option_set, self._option_arguments = OptionSet([], {"feeds": feeds}), (feeds,)
        self.feeds = self._read_feeds()
        self.check_templates()

    def _read_feeds(self) -> tuple[str, ...]:
        try:
            return values.globs(self.option_set.options["feeds"])
        except ValueError as error:
            raise SettingsError(f"feeds must be {error}") from None

    def execute(self, context: Any) -> list[dict[str, Any]]:
        from ..feeds.control import open_control
        from ..feeds.errands import ERRAND_FORMAT, plan_day
        from ..feeds.rechecks import plan_reloads
        from ..hooks.remotes import remote_for

        with failing_fast():
            self._check_connection_id()
            self.feeds = self._read_feeds()
        run, zone = context["dag_run"], self.dag.timezone
        try:
            given = (run.conf or {}).get("batch_date")
            batch_date = day(given or (run.logical_date or run.run_after).astimezone(zone).date())
        except ValueError as error:
            raise AirflowFailException(f"the run's conf: batch_date must be {error}") from None
        with failing_fast(), open_control(self.control_conn_id) as control:
            name = digest(f"{run.dag_id}\0{run.run_id}\0{self.task_id}")
            planned = plan_day(control, batch_date, values.timezone(zone), name, self.feeds)
            reloads = plan_reloads(control, [errand for errand, _ in planned], remote_for)
        if not planned:
            raise AirflowFailException(
                f"file_settings has no enabled feed named {', '.join(self.feeds)}"
            )
        if len(planned) > map_limit():
            raise AirflowFailException(
                f"{len(planned)} files are more than max_map_length; raise it, or share them "
                "among several groups with feeds"
            )
        planned += reloads
        for _, label in planned[map_limit() :]:
            self.log.warning("%s has changed, but max_map_length leaves it to a later run", label)
        return [
            {"label": label, "errand": ERRAND_FORMAT.to_dict(errand)}
            for errand, label in planned[: map_limit()]
        ]


class LoadFileOperator(_FeedOperator):
    """Waits, deferred, for one file, then downloads it and loads it into one target."""

    def __init__(self, *, work: dict[str, Any], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.work = work  # not a template field, or Jinja would render the file's name
        self._courier: Courier | None = None

    def on_kill(self) -> None:
        if self._courier:
            self._courier.cancel()

    def execute(self, context: Any, event: dict[str, Any] | None = None) -> Any:
        from ..feeds.control import open_control
        from ..feeds.errands import ERRAND_FORMAT
        from ..feeds.flow import Courier
        from ..feeds.tables import FORMAT, Stage, get_cells
        from ..hooks.remotes import remote_for
        from ..report.progress import Lines
        from ..report.text import report_text
        from ..triggers.feeds import FileTrigger

        if event and event["failure"]:
            raise AirflowFailException(event["failure"])
        errand, ti = self.work["errand"], context["ti"]
        with failing_fast(), open_control(self.control_conn_id) as control:
            self._check_connection_id()
            occasion = Occasion(dag_id=ti.dag_id, run_id=ti.run_id)
            courier = Courier(control, ERRAND_FORMAT.from_dict(errand), remote_for, occasion)
            self._courier = courier
            while not (seconds := courier.wait(queued=bool(event))):
                observer = Lines(lambda line: self.log.info("%s", line))
                report = courier.deliver(observer, retried=ti.try_number <= ti.max_tries)
                for line in report_text(report).splitlines() if report else ():
                    self.log.info("%s", line)
                if courier.status.state != Stage.ARRIVING:
                    return {VERSION_KEY: FORMAT, **get_cells(courier.status)}
        self.log.info("%s; the cut-off is %s", courier.standing, courier.feed.cutoff)
        return self.defer(
            trigger=FileTrigger(self.control_conn_id, errand, seconds), method_name="execute"
        )


class FileFeedGroup(SortingGroup):
    """Loads the files that the control tables expect on the run's day: plan, file (mapped).

    `feeds` picks rows of file_settings by name or glob. Other keywords are task arguments, such
    as `retries` and `pool`.
    """

    def __init__(
        self,
        group_id: str,
        *,
        control_conn_id: str = CONTROL,
        feeds: str | Sequence[str] = "*",
        **options: Any,
    ) -> None:
        common, of_first = self._begin(group_id, options)
        for name in options:
            raise SettingsError(
                f"unknown option {name}; a feed's options are in its control tables"
            )
        common["control_conn_id"] = control_conn_id
        self.plan = PlanFilesOperator(task_id="plan", feeds=feeds, **common, **of_first)
        self.files = LoadFileOperator.partial(
            task_id="file",
            map_index_template="{{ task.work['label'] }}",
            trigger_rule="all_success",
            **common,
        ).expand(work=self.plan.output)

"""What a DAG run asks of a migration: its conf, its kind and its interval."""

from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from airflow.sdk import Param
from airflow.sdk.exceptions import AirflowFailException

from ..model import values
from ..model.errors import SettingsError
from ..model.increments import CURSOR_MODES, Occasion
from ..model.names import digest
from ..model.options import Settings

_CONF = {"only_tables": "only_tables", "source_moved": "source_moved"}
_INCREMENTAL_CONF = {"from": "from_", "to": "to", "full_refresh": "full_refresh"}
_SOURCE_MOVED_HELP = (
    "Confirm that the source databases are now on other servers. Rows and watermarks are kept."
)
_FULL_REFRESH_HELP = (
    "Replace every row with the source's current rows. This permanently discards the history of "
    "append tables, any rows that the source no longer has, and the watermark. It applies to "
    "every incremental group of this DAG; set only_tables to limit it."
)
_LONGEST_INTERVAL = timedelta(days=3700)


def offered(settings: Settings) -> dict[str, Param]:
    """What the trigger form asks for, and so puts in a run's conf."""
    tables = "Names or globs. Leave it empty for all."
    params = {"only_tables": Param(None, tables, type=["null", "array"], items={"type": "string"})}
    params["source_moved"] = Param(False, _SOURCE_MOVED_HELP, type="boolean")
    modes = {spec.mode for spec in settings.tables}
    if modes - {None, "full"}:
        params["full_refresh"] = Param(False, _FULL_REFRESH_HELP, type="boolean")
    for name, end in (("from", "included"), ("to", "excluded")) if modes & {*CURSOR_MODES} else ():
        about = f"Load just a window, {name} this cursor value, which is {end}."
        params[name] = Param(None, about, type=["null", "string", "number"])
    return params


def with_conf(settings: Settings, context: Any) -> Settings:
    """The conf is the whole DAG's, so a group takes only what it has a use for."""
    conf, incremental = context["dag_run"].conf or {}, "full_refresh" in offered(settings)
    names = _CONF | (_INCREMENTAL_CONF if incremental else {})
    # The form sends its blank fields too, which must not undo the group's own options.
    filled = {
        key for key, value in conf.items() if value is not False and value not in (None, "", [])
    }
    given = {name: conf[key] for key, name in names.items() if key in filled}
    try:
        return replace(settings, **given)
    except SettingsError as error:
        raise AirflowFailException(f"the run's conf: {error}") from None


def occasion_of(task: Any, context: Any, settings: Settings) -> Occasion:
    run, backfill = context["dag_run"], context["dag_run"].run_type == "backfill"
    modes = {spec.mode for spec in settings.tables}
    windowed = "window" in modes or (backfill and bool(modes & {*CURSOR_MODES}))
    return Occasion(
        run=digest(f"{run.dag_id}\0{run.run_id}", 32),
        due=run.run_after.timestamp() if run.run_type != "manual" else 0,
        began=run.run_after.timestamp(),
        backfill=backfill,
        cleared=bool(run.clear_number),
        interval=_interval(task.dag.timetable, run) if windowed else None,
        timezone=values.timezone(task.dag.timezone),
        dag_id=run.dag_id,
        run_id=run.run_id,
    )


def _interval(timetable: Any, run: Any) -> tuple[float, float] | None:
    start, end = run.data_interval_start, run.data_interval_end or run.logical_date
    if end and (not start or start >= end):
        start = previous_tick(timetable, end)
    return (start.timestamp(), end.timestamp()) if start and end else None


def previous_tick(timetable: Any, moment: datetime) -> datetime | None:
    """Timetables only go forward, so start further and further back until one ticks in time."""
    import pendulum
    from airflow.serialization.encoders import coerce_to_core_timetable
    from airflow.timetables.base import TimeRestriction

    moment = pendulum.from_timestamp(moment.timestamp())
    if delta := getattr(getattr(timetable, "timetable", timetable), "delta", None):
        earlier: datetime = moment - delta  # its ticks count from wherever they are started
        return earlier
    timetable, span = coerce_to_core_timetable(timetable), timedelta(minutes=1)
    while timetable.periodic and span < _LONGEST_INTERVAL:
        restriction, last = TimeRestriction(moment - span, moment, catchup=True), None
        tick: datetime | None = None
        while info := timetable.next_dagrun_info(
            last_automated_data_interval=last, restriction=restriction
        ):
            if info.run_after >= moment or info.data_interval is None:
                break
            last, tick = info.data_interval, info.run_after
        if tick:
            return tick
        span *= 4
    return None

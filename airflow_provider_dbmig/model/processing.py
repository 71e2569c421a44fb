"""The options of `process_rows` and ProcessRowsGroup, and what they report."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from . import values
from .errors import SettingsError
from .names import suggestion
from .options import TableSpec, declared, normalise, option

CLAIMS = ("slices", "status", "skip_locked", "counter")
ENDINGS = ("mark", "delete", "record")
# A migration's options that mean the same here.
OF_TABLES = (
    *("where", "as_seen", "columns", "key", "source_schema", "slicing", "slices", "name"),
    *("target_schema", "target_table", "types", "type_map", "naming"),
)
Handler = Callable[[Any, Any], object]


def _states(value: Any) -> tuple[Any, ...]:
    plain = isinstance(value, list | tuple) and all(isinstance(v, int | str | None) for v in value)
    if not plain or len(value) not in (2, 3) or len(set(value)) < len(value):
        raise ValueError("different values for new, taken and done, or for new and done")
    return tuple(value)


def _lease(value: Any) -> float:
    if (span := values.seconds(value)) < 1:
        raise ValueError("at least a second")
    return span


@dataclass(frozen=True, kw_only=True)
class Processing:
    spec: TableSpec
    handler: Handler | None = None
    claim: str = option(values.Choice(CLAIMS), "How rows are shared out.", "slices")
    workers: int = option(values.Count(256), "How many run at once.", 4)
    batch_rows: int = option(values.Count(10_000), "The most rows in one call.", 1000)
    arrow: bool = option(values.flag, "Hand over an Arrow batch, not a list of dicts.", False)
    status_column: str | None = option(values.text, "The column that tells new rows from done.")
    status_values: Sequence[Any] = option(_states, "Its new, taken and done.", (0, 1, 2))
    when_done: str | None = option(values.Choice(ENDINGS), "What skip_locked does with a row.")
    lease: timedelta | float | str = option(_lease, "How long a silent worker keeps its rows.", 30)
    max_tries: int = option(values.Count(100), "Failures after which a row is set aside.", 3)
    max_bad_rows: int = option(values.Count(10**9, 0), "Rows that a run may set aside.", 1000)
    retry_set_aside: bool = option(values.flag, "Try the rows that earlier runs set aside.", False)
    restart: bool = option(values.flag, "Discard progress and set-aside rows.", False)
    source_moved: bool = option(values.flag, "Confirm that the source is on another server.", False)
    work_schema: str | None = option(values.text, "Where our own tables live.")

    def __post_init__(self) -> None:
        normalise(self)
        normalise(self.spec)
        marks = self.claim == "status" or self.ending == "mark"
        if marks and not self.status_column:
            raise SettingsError(f"claim {self.claim} needs status_column")
        if self.status_column and not marks:
            raise SettingsError("status_column needs claim status, or skip_locked that marks")
        if self.when_done and self.claim != "skip_locked":
            raise SettingsError("when_done needs claim skip_locked")
        if self.claim == "status" and len(self.status_values) < 3:
            raise SettingsError("claim status needs three status_values: new, taken and done")
        if not (self.handler is None or callable(self.handler)):
            raise SettingsError("handler must be a function of rows and a connection")
        if inspect.iscoroutinefunction(self.handler) or inspect.isgeneratorfunction(self.handler):
            raise SettingsError(
                "handler must be a plain function, as calling it has to do the work"
            )
        if self.handler and self.spec.target_table:
            raise SettingsError("give a handler or a target_table, not both")

    @property
    def ending(self) -> str:
        usual = "mark" if self.status_column else "record"
        return (self.when_done or usual) * (self.claim == "skip_locked")

    @classmethod
    def of(cls, table: str, handler: Handler | None, options: Mapping[str, Any]) -> Processing:
        own = {item.name for item in declared(cls)}
        for name in options.keys() - own - {*OF_TABLES}:
            raise SettingsError(f"unknown option {name}{suggestion(name, [*own, *OF_TABLES])}")
        spec = TableSpec(table, **{name: options[name] for name in options.keys() - own})
        return cls(spec=spec, handler=handler, **{n: options[n] for n in options.keys() & own})

    def check_places(self, target: bool, state: bool) -> None:
        if not (self.handler or target):
            raise SettingsError("give a handler, or a target for the rows")
        if state and (target or self.claim != "slices"):
            home = "target" if self.claim == "slices" else "source"
            raise SettingsError(f"state is of no use here, as progress is kept in the {home}")


@dataclass(frozen=True)
class Processed:
    """What a run of `process_rows` did."""

    table: str
    name: str
    claim: str
    rows: int  # handled by this run
    set_aside: int  # by this run or an earlier one, and listed in _dbmig_set_aside
    seconds: float
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        aside = f", {self.set_aside:,} set aside in _dbmig_set_aside" * bool(self.set_aside)
        line = f"{self.table}: {self.rows:,} rows handled by {self.claim}{aside}"
        return "; ".join([f"{line}, {self.seconds:.1f} s", *self.notes])

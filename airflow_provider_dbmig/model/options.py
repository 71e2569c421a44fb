"""Every option, declared once for Python, Airflow and the command line."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, Field, dataclass, field, fields, replace
from datetime import timedelta
from typing import Any

from . import values
from .errors import SettingsError
from .increments import CURSOR_MODES
from .names import suggestion

MAX_SLICES = 1000
STRATEGIES = ("auto", "range", "quantile", "pages", "hash")
NAMINGS = ("keep", "lower", "upper", "snake")
LOSSY: tuple[str, ...] = (
    "zero_dates",
    "far_dates",
    "nul",
    "non_finite",
    "negative_zero",
    "truncate",
    "round",
)
LOSSY += ("empty_strings", "zones")
MODES = ("full", *CURSOR_MODES, "mirror")
DRIFTS = ("stop", "own", "any", "ignore")
LAYOUTS = ("json", "wide", "per_key")
SHARD_RULES = ("integer", "digits", "hash")
MAX_SHARDS = 4096
TRIGGER_POLICIES = ("check", "fire", "disable")
MARK_STORES = ("variable", "xcom", "ledger")
_OF_CURSORS = ("cursor", "start_from", "lookback")


def option(read: Callable[[Any], Any], help: str, default: Any = None) -> Any:
    """Declare an option. `read` checks a value and returns it in its one normal form."""
    return field(default=default, metadata={"read": read, "help": help})


def declared(holder: Any) -> Iterator[Field[Any]]:
    return (item for item in fields(holder) if item.metadata)


def normalise(holder: Any, allow_templates: bool = False) -> None:
    for item in declared(holder):
        if (value := getattr(holder, item.name)) is None:
            object.__setattr__(holder, item.name, item.default)
            continue
        try:
            object.__setattr__(holder, item.name, item.metadata["read"](value))
        except ValueError as error:
            if allow_templates and values.has_template(value):
                continue
            raise SettingsError(f"{item.name} must be {error}, not {value!r}") from None


@dataclass(frozen=True)
class TableSpec:
    """A table, or a glob of tables, and the options in which it differs from the group's.

    With `query`, `table` names the target table. `docs/options.md` lists the options.
    """

    table: str
    _: KW_ONLY
    mode: str | None = option(values.Choice(MODES), "How rows reach the target. Default: full.")
    cursor: str | None = option(values.text, "For window, append and sync: an id, time or version.")
    start_from: Any = option(
        values.cursor_value, "The cursor value from which to take over a table that is filled."
    )
    lookback: timedelta | float | str | None = option(
        values.seconds, "How late a row may commit unseen, such as 15m. Default: by the source."
    )
    deleted_when: str | None = option(values.text, "An SQL condition that marks a row as deleted.")
    timezone: str | None = option(
        values.timezone, "The zone of times that have none. Default: the DAG's, or UTC."
    )
    on_drift: str | None = option(
        values.Choice(DRIFTS), "Which tables follow the source's columns. Default: own."
    )
    query: str | None = option(values.text, "A SELECT to copy in place of a table.")
    where: str | None = option(values.text, "An SQL condition that picks the rows.")
    as_seen: bool | None = option(
        values.flag, "Copy what this login sees, where row security or masks may hide the rest."
    )
    columns: Sequence[str | Mapping[str, str]] | Mapping[str, str] | None = option(
        values.columns, "Columns to copy: NAME, *, -NAME to leave out, NEW=OLD or NEW=SQL."
    )
    transform: Callable[[Any], Any] | None = option(
        values.function, "A function from an Arrow batch to another, applied on the way."
    )
    key: str | Sequence[str] | None = option(
        values.names, "Columns that identify a row and never change. Default: the primary key."
    )
    types: Mapping[str, str] | None = option(
        values.pairs, "COLUMN=TYPE: the target's own type for a column of a table that we create."
    )
    type_map: Mapping[str, str] | None = option(
        values.pairs, "SOURCE_TYPE=TYPE: the same for every column whose type matches a glob."
    )
    naming: str | None = option(
        values.Choice(NAMINGS), "A rule for new names. Default: by the databases."
    )
    indexes: bool | None = option(values.flag, "Give a new table its indexes. Default: yes.")
    constraints: bool | None = option(
        values.flag, "Give a new table its unique keys, checks and foreign keys. Default: yes."
    )
    max_bad_rows: int | float | str | None = option(
        values.allowance, "Rows to set aside rather than fail on: a count, or a share such as 0.1%."
    )
    lossy: str | Sequence[str] | None = option(
        values.Choices(LOSSY), f"Rules that change values to fit: {', '.join(LOSSY)}."
    )
    verify: bool | None = option(values.flag, "Compare with the source before publishing.")
    triggers: str | None = option(
        values.Choice(TRIGGER_POLICIES),
        "The target's triggers. Default: check, which refuses if they change copied values.",
    )
    source_schema: str | None = option(values.text, "Default: the connection's.")
    target_schema: str | None = option(
        values.text, "Created if need be. Default: the connection's."
    )
    target_table: str | None = option(values.text, "Default: the source table's name.")
    split_by: str | Sequence[str] | None = option(
        values.names, "Source columns to slice on. Default: the key."
    )
    slicing: str | None = option(values.Choice(STRATEGIES), "How to cut slices. Default: auto.")
    slices: int | None = option(
        values.Count(MAX_SLICES), "Slices per table. Default: by the table's size."
    )
    overwrite: bool | None = option(
        values.flag, "Replace the target's rows even where that would be refused."
    )
    name: str | None = option(
        values.text, "The migration that owns the target. Default: the source table's full name."
    )
    layout: str | None = option(
        values.Choice(LAYOUTS), "How MongoDB's documents become rows. Default: json."
    )
    map_field: str | None = option(
        values.text, "A document's map of numbers, to total and for per_key to split."
    )
    shard_key: str | None = option(values.text, "The column that decides a row's shard.")
    shard_count: int | None = option(
        values.PowerOfTwo(MAX_SHARDS), "How many tables to split into: a power of two."
    )
    shard_by: str | None = option(
        values.Choice(SHARD_RULES), "How a key gives its number. Default: by the key's type."
    )
    origin_column: str | None = option(
        values.text, "A column to add, that names each row's source table and joins the key."
    )
    # Filled in by a run: the tables that merge into one target, and for one of them, its origin.
    members: Sequence[tuple[str | None, str]] = field(default=(), repr=False)
    origin: str = field(default="", repr=False)

    def __post_init__(self) -> None:
        if not isinstance(self.table, str) or not self.table:
            raise SettingsError(f"a table needs a name, not {self.table!r}")
        normalise(self, allow_templates=True)  # Airflow renders them before Settings is built

    def over(self, defaults: TableSpec) -> TableSpec:
        """This entry, with the options that it leaves unset taken from `defaults`."""
        unset = (item.name for item in declared(self) if getattr(self, item.name) is None)
        return replace(self, **{name: getattr(defaults, name) for name in unset})


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What one run is to do."""

    tables: tuple[TableSpec, ...] = ()
    # Those of `tables`, for the tasks that are not given the tables.
    transforms: tuple[Callable[[Any], Any], ...] = ()
    exclude: Sequence[str] = option(values.globs, "Tables to leave out, as names or globs.", ())
    only_tables: Sequence[str] = option(
        values.globs, "Of the tables that are chosen, run just these, as names or globs.", ()
    )
    source_catalog: str | None = option(values.text, "Another database on the source's server.")
    target_catalog: str | None = option(values.text, "Another database on the target's server.")
    work_schema: str | None = option(
        values.text, "Where the ledger and stages live. Default: beside each target table."
    )
    state: str | None = option(
        values.text, "For Hive: a database, by URL or connection id, to keep the ledger in."
    )
    hdfs_folder: str | None = option(
        values.text, "For Hive: a folder, by URL, that both we and Hive can read and write."
    )
    workers: int = option(values.Count(256), "Slices copied at once. Default: 4.", 4)
    max_rows_per_second: float | None = option(
        values.rate, "A cap on reading the source, over all slices."
    )
    consistent: bool = option(values.flag, "Read all tables as of one instant.", False)
    pre_sql: str | Sequence[str] = option(
        values.statements, "A statement to run on the target first.", ()
    )
    post_sql: str | Sequence[str] = option(
        values.statements, "A statement to run on the target once all tables are published.", ()
    )
    restart: bool = option(values.flag, "Start over instead of resuming.", False)
    source_moved: bool = option(
        values.flag, "Confirm once that the source is now on another server.", False
    )
    from_: Any = option(values.cursor_value, "Load a window from this cursor value, included.")
    to: Any = option(values.cursor_value, "Load a window up to this cursor value, excluded.")
    full_refresh: bool = option(
        values.flag,
        "Replace every row, discarding history and rows that the source no longer has.",
        False,
    )
    marks: str = option(
        values.Choice(MARK_STORES), "Where Airflow shows each mark. Default: variable.", "variable"
    )

    def __post_init__(self) -> None:
        for holder in (self, *self.tables):
            normalise(holder)
        if self.full_refresh and self.bounded:
            raise SettingsError("full_refresh loads every row, so it takes no from or to")

    @property
    def bounded(self) -> bool:
        return (self.from_, self.to) != (None, None)

    @classmethod
    def of(cls, tables: Any = None, **options: Any) -> Settings:
        """Sort keyword options into the run's own and the defaults for its tables."""
        of_run = {item.name for item in declared(cls)}
        of_table = {item.name for item in declared(TableSpec)}
        for name in options.keys() - of_run - of_table:
            raise SettingsError(f"unknown option {name}{suggestion(name, of_run | of_table)}")
        defaults = TableSpec("*", **{name: options[name] for name in options.keys() & of_table})
        specs = tuple(spec.over(defaults) for spec in _specs(tables))
        for spec in specs:
            if spec.query and spec.table == "*":
                raise SettingsError("query needs a table name, for its target")
            if spec.mode in CURSOR_MODES and not spec.cursor:
                raise SettingsError(f"mode {spec.mode} needs a cursor: an id, a time or a version")
            if (spec.shard_key is None) != (spec.shard_count is None):
                raise SettingsError("shard_key and shard_count go together")
            if spec.shard_by and not spec.shard_key:
                raise SettingsError("shard_by needs shard_key and shard_count")
            if spec.layout == "per_key" and not spec.map_field:
                raise SettingsError("layout per_key needs map_field: the field whose keys to split")
        transforms = tuple(spec.transform for spec in specs if spec.transform)
        own = {name: options[name] for name in options.keys() & of_run}
        return cls(tables=specs, transforms=transforms, **own)

    def checked(self) -> Settings:
        """Refuse what would otherwise be ignored, with a full load in its place."""
        if not any(spec.mode in CURSOR_MODES for spec in self.tables):
            unset = [spec for spec in self.tables if spec.mode is None]
            idle = [name for name in _OF_CURSORS for s in unset if getattr(s, name) is not None]
            for name in idle + ["from or to"] * self.bounded:
                raise SettingsError(f"{name} needs a mode: window, append or sync")
        return self


def _specs(tables: Any) -> list[TableSpec]:
    if tables is None:
        return [TableSpec("*")]
    if isinstance(tables, str | TableSpec):
        tables = [tables]
    if not isinstance(tables, list | tuple) or not tables:
        raise SettingsError("tables must be a list of names or TableSpecs; leave it out for all")
    return [spec if isinstance(spec, TableSpec) else TableSpec(spec) for spec in tables]

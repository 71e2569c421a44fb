"""The control tables, each as the dataclass of its rows. A change to them takes a new FORMAT."""

from dataclasses import MISSING, dataclass, field, fields
from enum import StrEnum
from typing import Any, ClassVar, Literal

from ..model.files import Arrival, FileFormat
from ..model.options import Settings, TableSpec, declared
from ..model.types import Kind, Type

FORMAT = 2

_NAME, _TEXT, _LONG_TEXT = Type(Kind.TEXT, 100), Type(Kind.TEXT, 1000), Type(Kind.TEXT)
_BOOLEAN, _INTEGER, _FLOAT = Type(Kind.BOOLEAN), Type(Kind.INTEGER, 64), Type(Kind.FLOAT, 64)
_DATE, _TIMESTAMP = Type(Kind.DATE), Type(Kind.TIMESTAMP, scale=0)


def _declare_column(name: str, column_type: Type, default: Any = MISSING) -> Any:
    """`name` is the column's and its YAML key, and stays the same when the field is renamed."""
    return field(default=default, metadata={"column": name, "type": column_type})


class Stage(StrEnum):
    ABSENT = "not there yet"
    ARRIVING = "arriving"
    COMPLETE = "complete"
    DOWNLOADING = "downloading"
    UNPACKING = "unpacking"
    LOADING = "loading"
    LOADED = "loaded"
    SUPERSEDED = "superseded"
    MISSING = "missing"
    FAILED = "failed"


class Row:
    TABLE: ClassVar[str]
    KEY: ClassVar[tuple[str, ...]] = ("name",)


@dataclass(frozen=True)
class FtpServer(Row):
    TABLE = "ftp_server"
    name: str = _declare_column("name", _NAME)
    conn_id: str = _declare_column("conn_id", _NAME)
    protocol: Literal["ftp", "ftps", "sftp", "local"] | None = _declare_column(
        "protocol", _NAME, None
    )


@dataclass(frozen=True)
class TargetServer(Row):
    TABLE = "target_server"
    name: str = _declare_column("name", _NAME)
    conn_id: str = _declare_column("conn_id", _NAME)
    target_schema: str | None = _declare_column("target_schema", _NAME, None)
    work_folder: str | None = _declare_column("work_folder", _TEXT, None)
    max_downloads: int = _declare_column("max_downloads", _INTEGER, 2)
    max_unpacks: int = _declare_column("max_unpacks", _INTEGER, 2)
    max_loads: int = _declare_column("max_loads", _INTEGER, 2)
    poll_seconds: float = _declare_column("poll_seconds", _FLOAT, 60)
    size_checks: int = _declare_column("size_checks", _INTEGER, 3)
    cutoff_time: str = _declare_column("cutoff_time", _NAME, "06:00")
    hdfs_folder: str | None = _declare_column("hdfs_folder", _TEXT, None)


@dataclass(frozen=True)
class LoadConfig(Row):
    """Its table also has a column for each of OPTIONS."""

    TABLE = "load_config"
    name: str = _declare_column("name", _NAME)
    target_table: str = _declare_column("target_table", _NAME)
    load_mode: Literal["incremental", "full"] = _declare_column("load_mode", _NAME, "incremental")
    partition_column: str | None = _declare_column("partition_column", _NAME, None)
    bad_folder: str | None = _declare_column("bad_folder", _TEXT, None)
    log_folder: str | None = _declare_column("log_folder", _TEXT, None)


@dataclass(frozen=True)
class FileSettings(Row):
    TABLE = "file_settings"
    name: str = _declare_column("name", _NAME)
    ftp_server: str = _declare_column("ftp_server", _NAME)
    load_config: str = _declare_column("load_config", _NAME)
    prefix: str = _declare_column("prefix", _NAME, "")
    date_format: str = _declare_column("date_format", _NAME, "yyyyMMdd")
    middle: str = _declare_column("middle", _NAME, "")
    suffix: str = _declare_column("suffix", _NAME, "")
    day_offset: int = _declare_column("day_offset", _INTEGER, -1)
    priority: int = _declare_column("priority", _INTEGER, 100)
    remote_folder: str = _declare_column("remote_folder", _TEXT, "")
    enabled: bool = _declare_column("enabled", _BOOLEAN, True)
    # Since format 2.
    completion_marker: str | None = _declare_column("completion_marker", _TEXT, None)
    mid_line_checks: int | None = _declare_column("mid_line_checks", _INTEGER, None)
    recheck_files: int = _declare_column("recheck_files", _INTEGER, 7)


@dataclass(frozen=True)
class FileTarget(Row):
    TABLE, KEY = "file_target", ("file_settings", "target_server")
    file_settings: str = _declare_column("file_settings", _NAME)
    target_server: str = _declare_column("target_server", _NAME)


@dataclass(frozen=True)
class FileStatus(Row):
    TABLE, KEY = "file_status", ("batch_date", "file_settings", "target_server")
    batch_date: str = _declare_column("batch_date", _DATE)
    file_settings: str = _declare_column("file_settings", _NAME)
    target_server: str = _declare_column("target_server", _NAME)
    file_name: str = _declare_column("file_name", _TEXT, "")
    file_date: str | None = _declare_column("file_date", _DATE, None)
    state: str = _declare_column("state", _NAME, Stage.ABSENT.value)
    message: str = _declare_column("message", _TEXT, "")
    remote_path: str = _declare_column("remote_path", _TEXT, "")
    local_path: str = _declare_column("local_path", _TEXT, "")
    bad_path: str = _declare_column("bad_path", _TEXT, "")
    log_path: str = _declare_column("log_path", _TEXT, "")
    file_size: int | None = _declare_column("file_size", _INTEGER, None)
    modified: str = _declare_column("modified", _NAME, "")
    size_checks: int = _declare_column("size_checks", _INTEGER, 0)
    checked_at: float = _declare_column("checked_at", _FLOAT, 0)
    priority: int = _declare_column("priority", _INTEGER, 0)
    loaded_rows: int | None = _declare_column("loaded_rows", _INTEGER, None)
    bad_rows: int | None = _declare_column("bad_rows", _INTEGER, None)
    updated_at: str | None = _declare_column("updated_at", _TIMESTAMP, None)
    # Since format 2.
    ends_mid_line: bool | None = _declare_column("ends_mid_line", _BOOLEAN, None)
    loaded_size: int | None = _declare_column("loaded_size", _INTEGER, None)
    loaded_modified: str = _declare_column("loaded_modified", _NAME, "")


@dataclass(frozen=True)
class Place(Row):
    """In the queue for one of a target's limits."""

    TABLE, KEY = "_dbmig_places", ("target_server", "stage", "holder")
    target_server: str = _declare_column("target_server", _NAME)
    stage: str = _declare_column("stage", _NAME)
    holder: str = _declare_column("holder", _NAME)
    priority: int = _declare_column("priority", _INTEGER)
    asked_at: float = _declare_column("asked_at", _FLOAT)
    expires_at: float = _declare_column("expires_at", _FLOAT)
    held: bool = _declare_column("held", _BOOLEAN)


@dataclass(frozen=True)
class Format(Row):
    TABLE, KEY = "_dbmig_feeds", ("version",)
    version: int = _declare_column("version", _INTEGER)


CONFIGURATION: tuple[type[Row], ...] = (
    FtpServer,
    TargetServer,
    LoadConfig,
    FileSettings,
    FileTarget,
)
ALL: tuple[type[Row], ...] = (
    *CONFIGURATION,
    FileStatus,
    Place,
    Format,
)  # the last proves that the others exist

# The columns of load_config that hold the option of the same public name.
_OPTION_COLUMNS = {
    "separator": _NAME,
    "quote": _NAME,
    "header": _BOOLEAN,
    "encoding": _NAME,
    "null_text": _NAME,
    "date_format": _NAME,
    "decimal_mark": _NAME,
    "widths": _TEXT,
    "members": _NAME,
    "max_gigabytes": _FLOAT,
    "max_ratio": _FLOAT,
    "batch_column": _NAME,
    "file_column": _NAME,
    "on_drift": _NAME,
    "triggers": _NAME,
    "columns": _LONG_TEXT,
    "types": _LONG_TEXT,
    "naming": _NAME,
    "max_bad_rows": _NAME,
    "lossy": _NAME,
    "target_schema": _NAME,
    "overwrite": _BOOLEAN,
    "work_schema": _NAME,
    "pre_sql": _LONG_TEXT,
    "post_sql": _LONG_TEXT,
    # Since format 2.
    "escape": _NAME,
    "skip_rows": _INTEGER,
    "skip_after_header": _INTEGER,
    "skip_footer": _INTEGER,
    "trailer_pattern": _TEXT,
    "trailer_count_offset": _INTEGER,
    "check_structure": _BOOLEAN,
    "allow_duplicates": _BOOLEAN,
}
OPTIONS = {
    option.name: option.metadata["read"]
    for holder in (FileFormat, Arrival, TableSpec, Settings)
    for option in declared(holder)
    if option.name in _OPTION_COLUMNS
}


def columns_of(table: Any) -> dict[str, Type]:
    columns = {item.metadata["column"]: item.metadata["type"] for item in fields(table)}
    return columns | _OPTION_COLUMNS if table is LoadConfig else columns


def list_required_columns(table: Any) -> list[str]:
    return [item.metadata["column"] for item in fields(table) if item.default is MISSING]


def get_cells(row: Any) -> dict[str, Any]:
    """A row's values under the names of their columns."""
    return {item.metadata["column"]: getattr(row, item.name) for item in fields(row)}


def get_field_names(table: Any) -> dict[str, str]:
    """By column name."""
    return {item.metadata["column"]: item.name for item in fields(table)}

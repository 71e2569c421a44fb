"""What the control tables say about one file, one day and one target."""

import posixpath
import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any
from urllib.parse import quote

from babel.dates import format_datetime

from ..dialects.session import Session
from ..model import values
from ..model.cursors import zone
from ..model.errors import DbmigError, SettingsError, blamed_on
from ..serialization.digests import NamedValues, hash_values
from ..serialization.records import OptionalKey, RecordFormat, pin_keys
from ..sources.files.opening import settings_of
from ..sources.files.spellings import java_pattern
from .control import Control, row_of
from .remote import Stamp
from .tables import (
    OPTIONS,
    FileSettings,
    FileStatus,
    FileTarget,
    FtpServer,
    LoadConfig,
    Row,
    Stage,
    TargetServer,
)

_MARKER_PLACEHOLDER = re.compile(r"\{(name|stem|date)\}")


@pin_keys(
    feed="feed",
    target="target",
    batch_date="batch_date",
    timezone="timezone",
    run="run",
    run_date=OptionalKey("run_date"),
)
@dataclass(frozen=True)
class Errand:
    """Names only, so that a task that is run again sees what has been mended since."""

    feed: str
    target: str
    batch_date: str
    timezone: str = "UTC"
    run: str = ""
    run_date: str = ""  # the batch date of a later run that loads this file again

    def compute_lease_owner(self) -> str:
        """The same for a retry, which so takes over its leases and its download."""
        return hash_values(
            NamedValues(
                "Errand",
                feed=self.feed,
                target=self.target,
                batch_date=self.batch_date,
                timezone=self.timezone,
                run=self.run,
            )
        )

    @property
    def key(self) -> dict[str, Any]:
        return {
            "batch_date": self.batch_date,
            "file_settings": self.feed,
            "target_server": self.target,
        }


ERRAND_FORMAT = RecordFormat(Errand)


@dataclass(frozen=True)
class Feed:
    errand: Errand
    settings: FileSettings
    server: FtpServer
    target: TargetServer
    load: LoadConfig
    options: dict[str, Any]  # for `load()`

    @classmethod
    def of(cls, control: Control, session: Session, errand: Errand) -> Feed:
        def cells(table: type[Row], name: str) -> dict[str, Any]:
            if not (found := control.cells(session, table, name=name)):
                raise SettingsError(f"{table.TABLE} has no row named {name}")
            return found[0]

        settings = row_of(FileSettings, cells(FileSettings, errand.feed))
        if not errand.target:
            raise SettingsError(f"file_target sends {errand.feed} nowhere")
        load = cells(LoadConfig, settings.load_config)
        server = row_of(FtpServer, cells(FtpServer, settings.ftp_server))
        target = row_of(TargetServer, cells(TargetServer, errand.target))
        with blamed_on(f"load_config {settings.load_config}"):
            options = _options(load)
        return cls(errand, settings, server, target, row_of(LoadConfig, load), options)

    def __post_init__(self) -> None:
        target = self.target
        limits = (target.max_downloads, target.max_unpacks, target.max_loads, target.size_checks)
        if min(limits) < 1 or target.poll_seconds <= 0:
            raise SettingsError(
                f"target_server {target.name}: its limits, checks and interval must be above 0"
            )
        try:
            time.fromisoformat(target.cutoff_time.zfill(5))
        except ValueError:
            raise SettingsError(
                f"target_server {target.name}: cutoff_time must be such as 06:00"
            ) from None
        if "://" in self.server.conn_id + target.conn_id:
            raise SettingsError("conn_id takes a connection's id, so that no password is stored")
        with blamed_on(f"file_settings {self.settings.name}"):
            java_pattern(self.settings.date_format)
            if min(self.settings.recheck_files, self.settings.mid_line_checks or 0) < 0:
                raise SettingsError("recheck_files and mid_line_checks must not be negative")
            marker = self.settings.completion_marker or ""
            if re.search("[{}]", _MARKER_PLACEHOLDER.sub("", marker)):
                raise SettingsError("completion_marker takes only {name}, {stem} and {date}")
            if self.marker_path == self.remote_path:
                raise SettingsError("completion_marker must name another file, such as {name}.done")

    @property
    def file_date(self) -> date:
        return date.fromisoformat(self.errand.batch_date) + timedelta(self.settings.day_offset)

    @property
    def file_name(self) -> str:
        settings = self.settings
        return f"{settings.prefix}{self._format_file_date()}{settings.middle}{settings.suffix}"

    def _format_file_date(self) -> str:
        date_format = self.settings.date_format.replace("uuuu", "yyyy")
        return format_datetime(datetime.combine(self.file_date, time()), date_format, locale="en")

    @property
    def marker_path(self) -> str | None:
        if not (marker := self.settings.completion_marker):
            return None
        parts = {
            "name": self.file_name,
            "stem": posixpath.splitext(self.file_name)[0],
            "date": self._format_file_date(),
        }
        name = _MARKER_PLACEHOLDER.sub(lambda match: parts[match[1]], marker)
        return posixpath.join(self.settings.remote_folder, name)

    @property
    def remote_path(self) -> str:
        return posixpath.join(self.settings.remote_folder, self.file_name)

    @property
    def cutoff(self) -> datetime:
        next_day = date.fromisoformat(self.errand.run_date or self.errand.batch_date) + timedelta(1)
        clock = time.fromisoformat(self.target.cutoff_time.zfill(5))
        return datetime.combine(next_day, clock, zone(self.errand.timezone))

    @property
    def table(self) -> tuple[str, str | None, str]:
        schema = self.options.get("target_schema", self.target.target_schema)
        return self.target.conn_id, schema, self.load.target_table

    @property
    def work_folder(self) -> Path:
        return Path(self.target.work_folder or Path(tempfile.gettempdir(), "dbmig"))

    def folder(self, root: Path) -> Path:
        return root / plain(self.load.target_table) / self.errand.batch_date

    def kept(self, root: str | None, kind: str, suffix: str) -> Path:
        """Where to keep the bad rows or the log. Targets may share a folder."""
        folder = self.folder(Path(root) if root else self.work_folder / f"_{kind}")
        return folder / f"{plain(self.file_name)}.{plain(self.target.name)}{suffix}"

    def status(self, control: Control, session: Session) -> FileStatus:
        """As it stands, or afresh if the file is now another."""
        named = {"file_name": self.file_name, "remote_path": self.remote_path}
        found = control.rows(session, FileStatus, **self.errand.key, **named)
        status = found[0] if found else FileStatus(**self.errand.key, **named)  # type: ignore[arg-type]
        if stamp := get_loaded_stamp(status):
            status = replace(status, loaded_size=stamp.size, loaded_modified=stamp.modified)
        return replace(
            status, file_date=self.file_date.isoformat(), priority=self.settings.priority
        )


def plan_day(
    control: Control, batch_date: str, timezone: str, run: str, feeds: Sequence[str] = ("*",)
) -> list[tuple[Errand, str]]:
    """Each of a day's files for each of its targets, with a label, the most urgent first.

    A row that is wrong gets an errand too, which fails by itself.
    """
    planned = []
    with control.writing() as session:
        links = control.cells(session, FileTarget)
        for row in control.cells(session, FileSettings):
            targets = [
                link["target_server"] for link in links if link["file_settings"] == row["name"]
            ]
            wanted = any(glob == row["name"] or fnmatchcase(row["name"], glob) for glob in feeds)
            for target in (targets or [""]) * (wanted and row.get("enabled") is not False):
                errand = Errand(row["name"], target, batch_date, timezone, run)
                try:
                    status = Feed.of(control, session, errand).status(control, session)
                except DbmigError as error:
                    status = failure(errand, error)
                control.note(session, status)
                planned.append(
                    (status.priority, errand.feed, target, errand, status.file_name or errand.feed)
                )
    return [(errand, format_label(name, target)) for _, _, target, errand, name in sorted(planned)]


def format_label(file_name: str, target: str) -> str:
    return f"{file_name} -> {target or '?'}"


def get_seen_stamp(status: FileStatus) -> Stamp | None:
    return None if status.file_size is None else Stamp(status.file_size, status.modified)


def get_loaded_stamp(status: FileStatus) -> Stamp | None:
    """That of the version of the file which was last loaded."""
    if status.loaded_size is not None:
        return Stamp(status.loaded_size, status.loaded_modified)
    return get_seen_stamp(status) if status.state == Stage.LOADED else None  # a row of format 1


def failure(errand: Errand, error: DbmigError) -> FileStatus:
    key = {**errand.key, "target_server": errand.target or "?"}
    return FileStatus(**key, state=Stage.FAILED.value, message=str(error))


def refuse_twins(control: Control, session: Session, feed: Feed) -> None:
    """A table knows a file by its name, and would take one for a correction of the other."""
    for status in control.rows(session, FileStatus, file_name=feed.file_name):
        errand = Errand(status.file_settings, status.target_server, status.batch_date)
        if errand.feed == feed.errand.feed:
            continue
        try:
            other = Feed.of(control, session, errand)
        except SettingsError:  # it has been removed, or cannot run
            continue
        if other.settings.enabled and other.table == feed.table:
            raise SettingsError(f"{errand.feed} sends a file of the same name to the same table")


def plain(name: str) -> str:
    """A name as one part of a path."""
    escaped = "".join(c if c.isalnum() else quote(c, safe=" ") for c in name)
    return "%2E" + escaped[1:] if escaped.startswith(".") else escaped


def _options(cells: Mapping[str, Any]) -> dict[str, Any]:
    """A column holds a list as the command line does, and date formats between bars."""
    options: dict[str, Any] = {}
    for name, value in cells.items():
        read = OPTIONS.get(name)
        if read is values.pairs:
            value = dict(item.partition("=")[::2] for item in values.split(value))
        elif read is values.columns or isinstance(read, values.Choices):
            value = values.split(value)
        elif name == "date_format":
            value = value.split("|")
        options |= {name: value} if read else {}
    settings_of(cells["target_table"], options)
    return options

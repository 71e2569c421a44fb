"""One file's way to one target: wait, download, unpack, load."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from ..api import open_load
from ..endpoints import address_of, open_target
from ..engine import flow
from ..engine.job import Job, Observer
from ..model.deliveries import Delivery, find_superseding
from ..model.errors import Cancelled, DbmigError, TransientError
from ..model.increments import Occasion
from ..model.results import Report
from ..report.text import report_text
from ..sources.files.archives import SUFFIXES, Package
from ..sources.files.head import folded
from ..sources.files.opening import settings_of
from .completion import ends_mid_line, get_mid_line_checks, is_marker_current
from .control import Control
from .errands import Errand, Feed, failure, get_loaded_stamp, plain, refuse_twins
from .places import Places
from .remote import Changed, Connect, Stamp, download
from .tables import Stage

BATCH_COLUMN = "batch_date"
_START_SECONDS = 300  # for a task to get a worker, once its turn has come
_QUEUE_SECONDS = 2
_LITTER_SECONDS = 7 * 24 * 3600
_log = logging.getLogger(__name__)


class Missing(DbmigError):
    pass


class Courier:
    def __init__(
        self, control: Control, errand: Errand, connect: Connect, occasion: Occasion | None = None
    ) -> None:
        self._control, self._connect = control, connect
        self._occasion = occasion or Occasion()
        self._stopped = threading.Event()
        self._job: Job | None = None
        try:
            with control.reading() as session:
                self.feed = Feed.of(control, session, errand)
                self.status = self.feed.status(control, session)
        except DbmigError as error:
            with suppress(DbmigError), control.writing() as session:
                if not isinstance(error, TransientError):
                    control.note(session, failure(errand, error))
            raise
        self._places = Places(control, self.feed)

    @property
    def standing(self) -> str:
        status = self.status
        size = f", {status.file_size:,} bytes" if status.file_size is not None else ""
        said = f"{status.remote_path} on {self.feed.server.name}: {status.state}{size}"
        said += f"; {status.message}" * bool(status.message)
        return said + f"; bad rows are in {status.bad_path}" * bool(status.bad_path)

    def cancel(self) -> None:
        self._stopped.set()
        if self._job:
            self._job.cancel()

    def wait(self, queued: bool = False) -> float:
        """Look once. Returns the seconds until the next look, or 0 if it is time to go on.

        `queued` if the last look found the file complete, so that only its turn is awaited.
        """
        with self._failing():
            if not (queued and self.status.state == Stage.COMPLETE) and not self._look():
                left = self.feed.cutoff.timestamp() - time.time()
                poll = self.feed.target.poll_seconds
                return min(poll, left + 0.1) if left > 0 else poll
            if self.status.state != Stage.COMPLETE or self._places.ask(
                Stage.DOWNLOADING, _START_SECONDS
            ):
                return 0
            return min(_QUEUE_SECONDS, self.feed.target.poll_seconds)

    def deliver(self, observer: Observer, retried: bool = False) -> Report | None:
        """Once `wait` is over. If the file changes meanwhile, `status` shows it arriving again.

        `retried` if another try will follow a passing error, and can use the download.
        """
        if self.status.state != Stage.COMPLETE:
            return None
        stamp = Stamp(self.status.file_size or 0, self.status.modified)
        folder = self.feed.folder(self.feed.work_folder)
        ours = f"{self._places.holder}.{stamp.compute_digest()}.{plain(self.feed.file_name)}"
        path, keep = folder / ours, False
        try:
            with self._failing(), self._places.renewed():
                with self._control.reading() as session:
                    refuse_twins(self._control, session, self.feed)
                self._places.take(Stage.DOWNLOADING, self._stopped)
                self._clean(keeping=path)
                folder.mkdir(parents=True, exist_ok=True, mode=0o700)
                self._note(Stage.DOWNLOADING, local_path=str(path))
                remote = self.feed.remote_path
                try:
                    download(
                        lambda: self._connect(self.feed.server), remote, stamp, path, self._stopped
                    )
                except Changed:
                    self._note(
                        Stage.ARRIVING, "it changed after it had seemed complete", size_checks=0
                    )
                    return None
                package = Package(
                    path, settings_of(self.feed.load.target_table, self.feed.options)[0]
                )
                if not self._is_whole(package, stamp):
                    keep = True  # to be loaded once it has passed its further size checks
                    return None
                return self._load(package, stamp, observer)
        except TransientError, Cancelled:
            keep = retried
            raise
        finally:
            self._clean(keeping=path if keep else None)

    def _is_whole(self, package: Package, stamp: Stamp) -> bool:
        """If not, `status` shows the file arriving again. An archive has a checksum of its own."""
        is_cut = not package.packed and ends_mid_line(package.path, package.form.encoding)
        self.status = replace(self.status, ends_mid_line=is_cut)
        if not is_cut:
            return True
        marker = None
        if self.feed.marker_path:
            with self._connect(self.feed.server) as remote:
                marker = remote.stamp(self.feed.marker_path)
        required_checks = self._get_required_checks(stamp, marker)
        if self.status.size_checks >= required_checks:
            return True
        self._note(Stage.ARRIVING, self._format_wait_reason(stamp, marker, required_checks))
        return False

    def _get_required_checks(self, stamp: Stamp, marker: Stamp | None) -> int:
        is_confirmed = is_marker_current(marker, stamp) or stamp == get_loaded_stamp(self.status)
        if self.status.ends_mid_line and not is_confirmed:
            return get_mid_line_checks(self._control, self.feed)
        return self.feed.target.size_checks

    def _lacks_marker(self, stamp: Stamp, marker: Stamp | None) -> bool:
        return bool(self.feed.marker_path and not marker) and stamp != get_loaded_stamp(self.status)

    def _format_wait_reason(self, stamp: Stamp, marker: Stamp | None, required_checks: int) -> str:
        if self._lacks_marker(stamp, marker):
            return f"its completion_marker {self.feed.marker_path} is not there yet"
        if required_checks > self.feed.target.size_checks:
            return (
                "it ends in mid-line, as a stalled upload does, so it needs "
                f"{required_checks} size checks (mid_line_checks)"
            )
        return ""

    def _look(self) -> bool:
        """Whether the wait is over: the file is complete, or has been loaded and taken away."""
        feed, status, now = self.feed, self.status, time.time()
        late = now >= feed.cutoff.timestamp()
        try:
            with self._connect(feed.server) as remote:
                # The marker first: a file that is seen after its marker is the finished one.
                marker = remote.stamp(feed.marker_path) if feed.marker_path else None
                stamp = remote.stamp(feed.remote_path)
        except TransientError as error:
            if late:
                raise
            self._note(Stage.ABSENT if status.file_size is None else Stage.ARRIVING, str(error))
            return False
        if stamp is None:
            if status.local_path and (outcome := self._outcome()):
                self._note(outcome, f"{outcome} already, and no longer on the server")
                return True
            self._note(Stage.ABSENT, file_size=None, size_checks=0)
            return self._keep_waiting(late, "is not there")
        if stamp != Stamp(status.file_size or 0, status.modified) or not status.size_checks:
            self._note(
                Stage.ARRIVING,
                file_size=stamp.size,
                modified=stamp.modified,
                size_checks=1,
                checked_at=now,
                ends_mid_line=None,
            )
            # One that is first seen after the cut-off, as in a backfill, gets its checks. So does
            # the rest of a stalled upload.
            is_growing = status.state == Stage.ARRIVING and not status.ends_mid_line
            is_overdue = late and is_growing and status.checked_at >= feed.cutoff.timestamp()
            required_checks = feed.target.size_checks
        else:
            is_overdue, required_checks = False, self._get_required_checks(stamp, marker)
            if now - status.checked_at >= 0.9 * feed.target.poll_seconds:
                reason = self._format_wait_reason(stamp, marker, required_checks)
                checks = min(status.size_checks + 1, required_checks)
                self._note(Stage.ARRIVING, reason, size_checks=checks, checked_at=now)
        if self.status.size_checks < required_checks:
            return self._keep_waiting(is_overdue, "is still growing" if stamp.size else "is empty")
        if self._lacks_marker(stamp, marker):
            return self._keep_waiting(late, f"has no completion_marker {feed.marker_path}")
        # An upload begins as an empty file, and only a plain one with no header can end so.
        if not stamp.size and (
            feed.options.get("header", True) or feed.file_name.endswith(SUFFIXES)
        ):
            return self._keep_waiting(late, "is empty")
        self._note(Stage.COMPLETE)
        return True

    def _keep_waiting(self, is_overdue: bool, problem: str) -> Literal[False]:
        if is_overdue:
            raise Missing(
                f"{self.feed.remote_path} {problem}, and the cut-off was "
                f"{self.feed.cutoff:%Y-%m-%d %H:%M %Z}; clear this task once it is whole"
            )
        return False

    def _load(self, package: Package, stamp: Stamp, observer: Observer) -> Report:
        feed, table = self.feed, self.feed.load.target_table
        bad, log = (
            feed.kept(feed.load.bad_folder, "bad", ".bad.csv"),
            feed.kept(feed.load.log_folder, "log", ".log"),
        )
        options = self._options() | {"bad_file": bad}
        path, packed = package.path, package.packed
        # Each place is kept until the next is had, so that few tasks wait on a worker. An archive
        # is unpacked as it is loaded, and keeps that place to the end.
        if packed:
            self._places.take(Stage.UNPACKING, self._stopped)
            self._note(Stage.UNPACKING)
            self._places.give_up(Stage.DOWNLOADING)
        try:
            with open_load(
                path, feed.target.conn_id, table, options, observer, feed.file_name
            ) as job:
                self._job = replace(job, occasion=self._occasion)
                if packed:
                    self._job.source.describe(self._job.settings.tables)
                self._places.take(Stage.LOADING, self._stopped)
                self._note(Stage.LOADING, log_path=str(log))
                self._places.give_up(Stage.DOWNLOADING)
                report = flow.run(self._job)
        except DbmigError as error:
            _append(log, str(error))
            raise
        [result] = report.tables
        _append(log, "\n".join([report_text(report), *report.errors()]))
        self.status = replace(self.status, bad_path=str(bad) * bad.exists())
        if not report.ok:
            raise (TransientError if result.transient else DbmigError)(result.error or report.error)
        stage, message = Stage.LOADED, "; ".join(result.notes)
        if result.published != "skipped":
            self.status = replace(self.status, loaded_rows=result.rows, bad_rows=result.rejected)
        elif self._outcome() is Stage.SUPERSEDED:
            stage = Stage.SUPERSEDED
        if stage is Stage.LOADED:
            self.status = replace(
                self.status, loaded_size=stamp.size, loaded_modified=stamp.modified
            )
        self._note(stage, message)
        return report

    def _options(self) -> dict[str, Any]:
        feed, load = self.feed, self.feed.load
        options = {"target_schema": feed.target.target_schema, **feed.options}
        options |= {
            "mode": "full" if load.load_mode == "full" else "append",
            "name": f"feed {load.name}",
        }
        options |= {"batch_date": feed.errand.batch_date, "file_date": feed.file_date}
        if address_of(feed.target.conn_id).scheme == "hive":
            options |= {"state": self._control.place, "hdfs_folder": feed.target.hdfs_folder}
            if load.partition_column:
                options |= {"mode": "append", "batch_column": load.partition_column}
                options |= {"batch_date": feed.file_date}
        if options["mode"] == "append" and "batch_column" not in options:
            settings = settings_of(load.target_table, options)[2]
            with closing(open_target(feed.target.conn_id, settings)[0]) as target:
                exists, columns = target.expects(settings.tables[0])
            if not exists or folded(BATCH_COLUMN) in (folded(column.name) for column in columns):
                options["batch_column"] = BATCH_COLUMN
        return options

    def _outcome(self) -> Stage | None:
        """The target knows, even if we were killed before we could note it."""
        _, arrival, settings = settings_of(self.feed.load.target_table, self._options())
        ours = Delivery(self.feed.file_name, "", arrival.file_date, adds=arrival.mode == "append")
        target, ledger = open_target(self.feed.target.conn_id, settings)
        with closing(target):
            if not target.expects(settings.tables[0])[0]:
                return None
            loaded_files = ledger.deliveries(target.name(settings.tables[0]), ours)
        if find_superseding(ours, loaded_files):
            return Stage.SUPERSEDED
        return Stage.LOADED if any(old.name == ours.name for old in loaded_files) else None

    def _clean(self, keeping: Path | None) -> None:
        """Remove our work files, and the old ones that tasks left which were killed for good."""
        folder = self.feed.folder(self.feed.work_folder)
        for path in folder.parent.glob(
            "????-??-??/" + "[0-9a-f]" * 16 + "." + "[0-9a-f]" * 8 + ".*"
        ):
            with suppress(OSError):
                old = time.time() - path.stat().st_mtime > _LITTER_SECONDS
                if path != keeping and (old or path.name.startswith(self._places.holder)):
                    path.unlink()

    @contextmanager
    def _failing(self) -> Iterator[None]:
        try:
            try:
                yield
            except OSError as error:
                raise DbmigError(f"{error.filename}: {error.strerror}") from None
        except DbmigError as error:
            with suppress(DbmigError):
                self._note(
                    Stage.MISSING if isinstance(error, Missing) else Stage.FAILED, str(error)
                )
            raise

    def _note(self, stage: Stage, message: str = "", **changes: Any) -> None:
        before, self.status = (
            self.status,
            replace(self.status, state=stage.value, message=message, **changes),
        )
        if any(
            getattr(before, n) != getattr(self.status, n) for n in ("state", "message", "file_size")
        ):
            _log.info("%s", self.standing)
        with self._control.writing() as session:
            self._control.note(session, self.status)


def _append(log: Path, text: str) -> None:
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("a", encoding="utf-8") as file:
        print(f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC\n{text}\n", file=file)

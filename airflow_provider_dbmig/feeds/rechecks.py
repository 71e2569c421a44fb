"""Finds the files of earlier batch dates that have changed on their server since their load."""

import logging
import threading
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from ..model.errors import DbmigError, SettingsError
from .control import Control
from .errands import Errand, Feed, format_label, get_loaded_stamp, get_seen_stamp
from .remote import Connect, Stamp
from .tables import FtpServer, Stage

TIMEOUT_SECONDS = 120  # for each server, so that one which hangs holds up no other feed for long
_log = logging.getLogger(__name__)

type _KnownFile = tuple[Feed, Stamp]


def plan_reloads(
    control: Control, errands: Sequence[Errand], connect: Connect
) -> list[tuple[Errand, str]]:
    """An errand, with its label, for each changed earlier file of the feeds in `errands`."""
    by_server: dict[FtpServer, list[_KnownFile]] = defaultdict(list)
    for errand in errands:
        for feed, known_stamp in _list_known_files(control, errand):
            by_server[feed.server].append((feed, known_stamp))
    reloads = []
    for server, files in by_server.items():
        stamps = _fetch_stamps(server, sorted({feed.remote_path for feed, _ in files}), connect)
        for feed, known_stamp in files:
            stamp = stamps.get(feed.remote_path)
            # An empty file is an upload that has only begun, and must not replace loaded rows.
            if stamp and stamp.size and stamp != known_stamp:
                _log.info("%s on %s has changed since it was read", feed.remote_path, server.name)
                reloads.append((feed.errand, format_label(feed.file_name, feed.errand.target)))
    return reloads


def _list_known_files(control: Control, errand: Errand) -> list[_KnownFile]:
    """The latest earlier files that were loaded or failed, each with the stamp that it had."""
    with control.reading() as session:
        try:
            current = Feed.of(control, session, errand)
        except SettingsError:  # which the errand's own task reports
            return []
        if not (count := current.settings.recheck_files):
            return []
        statuses = control.list_recent_files(
            session, errand.feed, errand.target, count, before=errand.batch_date
        )
    files = []
    for status in statuses:
        earlier = replace(errand, batch_date=status.batch_date, run_date=errand.batch_date)
        feed, stamp = replace(current, errand=earlier), get_loaded_stamp(status)
        if stamp is None and status.state == Stage.FAILED:  # such as an archive that was cut short
            stamp = get_seen_stamp(status)
        if stamp and status.remote_path == feed.remote_path and status.state != Stage.SUPERSEDED:
            files.append((feed, stamp))
    return files


def _fetch_stamps(
    server: FtpServer, paths: Sequence[str], connect: Connect
) -> dict[str, Stamp | None]:
    """Lacks the paths that could not be checked. The next run checks them again."""
    stamps: dict[str, Stamp | None] = {}

    def fetch_all() -> None:
        try:
            with connect(server) as remote:
                for path in paths:
                    stamps[path] = remote.stamp(path)
        except DbmigError as error:
            _log.warning("earlier files were not checked for changes: %s", error)

    # Airflow's FTP hook has no timeout for connecting.
    thread = threading.Thread(target=fetch_all, daemon=True)
    thread.start()
    thread.join(TIMEOUT_SECONDS)
    if thread.is_alive():
        _log.warning("ftp_server %s: checking earlier files for changes timed out", server.name)
    return dict(stamps)

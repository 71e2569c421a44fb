"""Decides how long a file's size must stay the same before its upload counts as complete."""

import os
from pathlib import Path

from .control import Control
from .errands import Feed
from .remote import Stamp

_MID_LINE_FACTOR = 20  # times size_checks: an hour, with the default checks and interval
_MIN_HISTORY_FILES, _MAX_HISTORY_FILES = 2, 10  # a single file may itself have been cut short


def ends_mid_line(path: Path, encoding: str) -> bool:
    with path.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(size - 8, 0))
        # UTF-16 pads a line break with NUL, and DOS ends a file with Ctrl-Z.
        tail = file.read().rstrip(b"\0\x1a")
    line_breaks = tuple(text.encode(encoding).rstrip(b"\0")[-1:] for text in "\r\n")
    return size > 0 and not tail.endswith(line_breaks)


def get_mid_line_checks(control: Control, feed: Feed) -> int:
    """The size checks that a plain file needs if its last line has no line break."""
    size_checks = feed.target.size_checks
    if feed.settings.mid_line_checks is not None:
        return max(feed.settings.mid_line_checks, size_checks)
    with control.reading() as session:
        recent = control.list_recent_files(
            session, feed.errand.feed, feed.errand.target, _MAX_HISTORY_FILES
        )
    endings = [
        status.ends_mid_line
        for status in recent
        if status.batch_date != feed.errand.batch_date
        and status.loaded_size is not None
        and status.ends_mid_line is not None
    ]
    if len(endings) >= _MIN_HISTORY_FILES and all(endings):
        return size_checks
    return _MID_LINE_FACTOR * size_checks


def is_marker_current(marker: Stamp | None, file: Stamp) -> bool:
    """An older marker may be left from the upload that this file replaces."""
    if marker is None:
        return False
    try:
        return float(marker.modified) >= float(file.modified)
    except ValueError:  # the server gives no times
        return True

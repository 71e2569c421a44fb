"""Where files are dropped, and fetching one from there."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from ..model.errors import Cancelled, DbmigError, TransientError
from ..serialization.digests import NamedValues, hash_values
from .tables import FtpServer

CHUNK_BYTES = 1 << 20
_TRIES = 3  # in a row that bring nothing


@dataclass(frozen=True)
class Stamp:
    size: int
    modified: str  # empty if the server does not say

    def compute_digest(self) -> str:
        """Part of a download's name, by which a retry finds it."""
        return hash_values(NamedValues("Stamp", size=self.size, modified=self.modified), 8)


class Remote(Protocol):
    def stamp(self, path: str) -> Stamp | None:
        """None if there is no such file."""

    def fetch(self, path: str, offset: int, write: Callable[[bytes], object]) -> None: ...


Connect = Callable[[FtpServer], AbstractContextManager[Remote]]


class Changed(DbmigError):
    """The file is not the one that was complete."""


def download(
    connect: Callable[[], AbstractContextManager[Remote]],
    path: str,
    stamp: Stamp,
    to: Path,
    stopped: threading.Event,
) -> None:
    """Go on from what `to` holds, which has to be the start of the file with this stamp."""

    def write(data: bytes) -> None:
        if stopped.is_set():
            raise Cancelled
        try:
            if file.tell() + len(data) > stamp.size:
                raise Changed
            file.write(data)
            file.flush()
        except OSError as error:
            raise DbmigError(f"{to} cannot be written: {error.strerror}") from None

    with to.open("ab") as file:
        fruitless = 0
        while True:
            had = file.tell()
            try:
                with connect() as remote:
                    if had < stamp.size and remote.stamp(path) == stamp:
                        remote.fetch(path, had, write)
                    if remote.stamp(path) != stamp:
                        raise Changed
                if file.tell() == stamp.size:
                    return
                raise TransientError("the download ended early")
            except TransientError:
                fruitless = 0 if file.tell() > had else fruitless + 1
                if fruitless == _TRIES:
                    raise
                stopped.wait(fruitless)

"""Errors. A message is one line, and holds no password and no row content beyond a key."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from .redaction import redact_text


class DbmigError(Exception):
    """A failure that running again will not mend."""

    def __init__(self, *args: object) -> None:
        # A message may quote any value that the user gave, and a URL can be given for any.
        super().__init__(*(redact_text(arg) if isinstance(arg, str) else arg for arg in args))


class SettingsError(DbmigError, ValueError):
    """An option is wrong, whatever the databases hold."""


class Refused(DbmigError):
    """Going on could destroy rows that the user wants."""


class Needless(DbmigError):
    """The target has these rows, or newer ones, so there is nothing to do."""


class StalePlan(DbmigError):
    """What was staged can never be published, so the next run has to plan afresh."""


class IncompleteCopy(DbmigError):
    """Slices are missing from a stage. Their own task has reported why."""


class Overtaken(DbmigError):
    """Another run got there first, so these rows have to be read again."""

    def __init__(self, message: str = "another run changed the table first; run again") -> None:
        super().__init__(message)


class BadValue(DbmigError):
    """A server rejected some row of a statement."""

    def __init__(self, cause: str, column: str | None = None) -> None:
        super().__init__(cause, column)
        self.cause, self.column = redact_text(cause), column

    def __str__(self) -> str:
        return f"column {self.column}: {self.cause}" if self.column else self.cause


class TransientError(DbmigError):
    """A failure that may pass, such as a lost connection or a deadlock."""


class LockTimeout(TransientError):
    """Someone else held a lock for longer than we were willing to wait."""


class TimedOut(TransientError):
    """The server cancelled a statement, as it does one that runs past a limit."""


class Cancelled(DbmigError):
    """The run was told to stop."""

    def __init__(self, message: str = "stopped; run it again to resume") -> None:
        super().__init__(message)


@contextmanager
def blamed_on(subject: str) -> Iterator[None]:
    """Start the message of any error with what it concerns."""
    try:
        yield
    except DbmigError as error:
        raise type(error)(f"{subject}: {error}" if subject else str(error)) from None


def origin_of(error: BaseException) -> str:
    """Its kind and where it was raised. Its message could quote a row."""
    frames = traceback.extract_tb(error.__traceback__)
    # A library's line would tell a user less than their own that called it.
    place = next((f for f in reversed(frames[1:]) if "/lib/python" not in f.filename), frames[-1])
    return f"{type(error).__name__} at {place.filename}:{place.lineno}"

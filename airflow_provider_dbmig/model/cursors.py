"""The column that tells new rows from old, and its values as exact text."""

import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, tzinfo
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

from .errors import DbmigError
from .tables import Column
from .types import DATES, NUMBERS, Kind, Type

_MOMENT = re.compile(
    r"(\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d(?::\d\d)?)(?:\.(\d+))?)? ?(Z|[+-]\d\d(?::?\d\d)?)?"
)
_FORMS = {
    Kind.DATE: "a date such as 2026-01-31",
    Kind.TIMESTAMP: "a time such as 2026-01-31 08:00:00",
    Kind.BINARY: "bytes such as 0x00ff",
    Kind.INTEGER: "a whole number",
}


def zone(name: str) -> tzinfo:
    """By its name, or as an offset such as +05:30."""
    return datetime.strptime(name, "%z").tzinfo or UTC if name[:1] in "+-" else ZoneInfo(name)


@dataclass(frozen=True)
class Window:
    """A range of cursor values. None is open."""

    lower: str | None = None  # included
    upper: str | None = None  # excluded
    strays: bool = False  # with the rows whose cursor is NULL or a zero date

    @property
    def bounded(self) -> bool:
        return (self.lower, self.upper) != (None, None)

    def __str__(self) -> str:
        ends = {"from": self.lower, "before": self.upper}
        return ", ".join(f"{w} {end}" for w, end in ends.items() if end is not None) or "all rows"


@dataclass(frozen=True)
class Cursor:
    name: str
    type: Type
    timezone: str = "UTC"  # of times that have no zone

    @classmethod
    def of(cls, column: Column, timezone: str) -> Cursor:
        of = column.type
        usable = of.kind in NUMBERS | DATES | {Kind.BINARY, Kind.TEXT} and of.ordered
        if not usable or of.mixed or (of.kind, of.size) == (Kind.FLOAT, 32):
            what = "values of several types" if of.mixed else of.native or of.kind
            raise DbmigError(
                f"the cursor {column.name} holds {what}; a cursor is an id, a time or a version"
            )
        return cls(column.name, of, timezone)

    @property
    def timed(self) -> bool:
        return self.type.kind in DATES

    @property
    def family(self) -> str:
        """Equal for two types whose values mean the same."""
        return "number" if self.type.kind in NUMBERS else f"{self.type.kind} {self.type.zoned}"

    def read(self, text: str, what: str) -> str:
        """A user's value in its one spelling. `what` names it in an error."""
        try:
            return self._spelt(text)
        except ValueError, ArithmeticError:
            form = _FORMS.get(self.type.kind, "a number")
            raise DbmigError(
                f"{what} must be {form}, like the cursor {self.name}, not {text!r}"
            ) from None

    def printed(self, value: object) -> str | None:
        """A value as the source printed it, or None if it cannot serve as a mark."""
        text = f"0x{value.hex()}" if isinstance(value, bytes) else str(value)
        try:
            return None if value is None else replace(self, timezone="UTC")._spelt(text)
        except ValueError, ArithmeticError:  # a zero date, or one before the year 1
            return None

    def at(self, instant: float) -> str:
        """What a time cursor showed at an instant."""
        return self._clock(datetime.fromtimestamp(instant, UTC))

    def horizon(self, text: str | None, instant: float) -> str | None:
        """For text that spells a time after the instant: that instant, spelt in the same way."""
        if self.type.kind is not Kind.TEXT or not (parts := _MOMENT.fullmatch(text or "")):
            return None
        clock = Cursor(self.name, Type(Kind.TIMESTAMP), "UTC" if parts[4] else self.timezone)
        now = clock.at(instant).replace(" ", "T" if "T" in parts[0] else " ")
        return now if parts[0] > now else None

    def has_offset(self, text: str | None) -> bool:
        parts = _MOMENT.fullmatch(text or "")
        return self.type.kind is Kind.TEXT and bool(parts and (parts[4] or "").strip("Z+-0:"))

    def between(self, start: float, end: float) -> Window:
        """The window of a schedule's interval. Neighbours share a bound, so they leave no gap."""
        lower, upper = sorted(map(self.at, (start, end)))  # the clocks may have been put back
        if lower == upper and self.type.kind is Kind.DATE:
            upper = self.minus(lower, -24 * 3600)
        return Window(lower, upper)

    def minus(self, text: str, seconds: float) -> str:
        moment = datetime.fromisoformat(text)
        room = moment.replace(tzinfo=None) - datetime.min
        return self._clock(moment - min(timedelta(seconds=seconds), room))

    def unfolded(self, text: str) -> str:
        """The least value that can be stamped after this one, as clocks are put back."""
        if self.type.kind is not Kind.TIMESTAMP or self.type.zoned:
            return text
        moment = datetime.fromisoformat(text).replace(tzinfo=zone(self.timezone))
        first, second = (moment.replace(fold=fold).utcoffset() or timedelta() for fold in (0, 1))
        return self.minus(text, (first - second).total_seconds()) if first > second else text

    def value(self, text: str) -> int | float | Decimal | bytes | str:
        """For a statement. Instants are in UTC, as every session is."""
        if self.type.kind is Kind.BINARY:
            return bytes.fromhex(text[2:])
        if self.type.kind is Kind.FLOAT:
            return float(text)
        if self.type.kind in NUMBERS:
            return Decimal(text) if "." in text else int(text)
        return text.removesuffix("+00:00") if self.timed else text

    def rank(self, text: str | None) -> tuple[Any, ...]:
        """Sorts values, with None before all."""
        return () if text is None else (self.value(text),)

    def least(self, *texts: str | None) -> str | None:
        return min(texts, key=self.rank)

    def overlap(self, one: Window, other: Window) -> bool:
        def before(a: Window, b: Window) -> bool:
            return a.upper is not None and self.rank(a.upper) <= self.rank(b.lower)

        return not (before(one, other) or before(other, one))

    def _spelt(self, text: str) -> str:
        kind = self.type.kind
        if kind is Kind.TEXT:
            return text
        text = text.strip()
        if kind is Kind.BINARY:
            return "0x" + bytes.fromhex(re.sub(r"^(0x|\\x)", "", text)).hex()
        if kind is Kind.INTEGER:
            return str(int(text))
        if kind in NUMBERS:
            if not (number := Decimal(text)).is_finite() or abs(number.adjusted()) > 400:
                raise ValueError(text)
            return f"{number:f}"
        if not (parts := _MOMENT.fullmatch(text)):
            raise ValueError(text)
        day, clock, fraction, offset = parts.groups("")
        moment = datetime.fromisoformat(f"{day} {clock or '00:00'}{offset}")
        if offset or self.type.zoned:
            local = zone(self.timezone)
            moment = moment.astimezone(local) if offset else moment.replace(tzinfo=local)
        if kind is Kind.DATE and (moment.time() != datetime.min.time() or fraction.strip("0")):
            raise ValueError(text)
        return self._clock(moment, fraction)

    def _clock(self, moment: datetime, fraction: str = "") -> str:
        """The fraction stays text, since a datetime would cut it at six digits."""
        if moment.tzinfo:
            moment = moment.astimezone(UTC if self.type.zoned else zone(self.timezone))
        if self.type.kind is Kind.DATE:
            return moment.date().isoformat()
        fraction = f".{fraction or f'{moment.microsecond:06}'}".rstrip("0").rstrip(".")
        whole = moment.replace(tzinfo=None).isoformat(" ", "seconds")
        return whole + fraction + "+00:00" * self.type.zoned

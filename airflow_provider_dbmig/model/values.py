"""Readers of option values. Each raises ValueError with what the value should have been."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from os import PathLike
from typing import Any

_UNITS = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 24 * 3600}


def text(value: Any) -> str:
    if not isinstance(value, str) or not value.strip() or "\0" in value:
        raise ValueError("text")
    return value


def path(value: Any) -> str:
    return text(str(value) if isinstance(value, PathLike) else value)


def flag(value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError("True or False")
    return value


def function(value: Any) -> Any:
    if not callable(value):
        raise ValueError("a function")
    return value


def rate(value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not value > 0:
        raise ValueError("a number above 0")
    return value


@dataclass(frozen=True)
class Count:
    most: int
    least: int = 1

    def __call__(self, value: Any) -> int:
        if type(value) is not int or not self.least <= value <= self.most:
            raise ValueError(f"a whole number from {self.least} to {self.most}")
        return value


class PowerOfTwo(Count):
    def __call__(self, value: Any) -> int:
        if type(value) is not int or not 1 <= value <= self.most or value.bit_count() != 1:
            raise ValueError(f"a power of two from 1 to {self.most}")
        return value


@dataclass(frozen=True)
class Choice:
    choices: tuple[str, ...]

    def __call__(self, value: Any) -> str:
        if value not in self.choices:
            raise ValueError(f"one of {', '.join(self.choices)}")
        return str(value)


def globs(value: Any) -> tuple[str, ...]:
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list | tuple) or not all(isinstance(i, str) and i for i in items):
        raise ValueError("a name or a list of names")
    return tuple(items)


def names(value: Any) -> tuple[str, ...]:
    """As `globs`, but the command line splits these at commas."""
    return globs(value)


def pairs(value: Any) -> dict[str, str]:
    if not isinstance(value, Mapping) or not all(
        isinstance(part, str) and part for pair in value.items() for part in pair
    ):
        raise ValueError("a mapping of names to text")
    return dict(value)


def columns(value: Any) -> tuple[str | dict[str, str], ...]:
    items = [value] if isinstance(value, str | Mapping) else value
    if not isinstance(items, list | tuple) or not items:
        raise ValueError("a list of columns")
    return tuple(text(item) if isinstance(item, str) else pairs(item) for item in items)


def statements(value: Any) -> tuple[str, ...]:
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list | tuple):
        raise ValueError("a statement or a list of statements")
    return tuple(map(text, items))


def allowance(value: Any) -> int | float:
    """A count as an int, or a share as a float below 1."""
    wanted = ValueError("a count, or a share such as 0.001 or '0.1%'")
    try:
        percent = isinstance(value, str) and value.endswith("%")
        number = float(value[:-1]) / 100 if percent else float(value)
    except TypeError, ValueError, OverflowError:
        raise wanted from None
    if 0 < number < 1:
        return number
    if isinstance(value, bool) or number < 0 or not number.is_integer() or (percent and number):
        raise wanted
    return int(number)


@dataclass(frozen=True)
class Choices:
    choices: tuple[str, ...]

    def __call__(self, value: Any) -> tuple[str, ...]:
        return tuple(sorted(set(map(Choice(self.choices), globs(value)))))


def cursor_value(value: Any) -> str:
    if isinstance(value, bytes):
        return f"0x{value.hex()}"
    if isinstance(value, int | float | Decimal | date) and not isinstance(value, bool):
        return str(value)
    if not isinstance(value, str) or not value.strip() or "\0" in value:
        raise ValueError("a number, a time or text")
    return value


def seconds(value: Any) -> float:
    if isinstance(value, timedelta):
        value = value.total_seconds()
    parts = re.fullmatch(r"(\d+(?:\.\d+)?) *([a-z]*)", str(value))
    if not parts or parts[2] not in _UNITS:
        raise ValueError("a span of time, such as 90s, 15m, 2h or 1d")
    return float(parts[1]) * _UNITS[parts[2]]


def timezone(value: Any) -> str:
    from .cursors import zone

    name = str(getattr(value, "key", None) or getattr(value, "name", value))
    try:
        zone(name)
        return name
    except ValueError, KeyError, OSError:
        raise ValueError("a time zone, such as Europe/Berlin") from None


def accepts(read: Callable[[Any], Any], value: Any) -> bool:
    try:
        read(value)
    except ValueError:
        return False
    return True


def list_strings(value: Any) -> Iterator[str]:
    """The strings within an option's value, including the keys of a mapping."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for item in value.items() if isinstance(value, Mapping) else value:
            yield from list_strings(item)


def has_template(value: Any) -> bool:
    """Whether an option's value contains Jinja, which only Airflow renders."""
    return any(re.search(r"\{[{%#]", each) for each in list_strings(value))


def split(text: str) -> list[str]:
    """Split at the commas that are outside brackets and SQL strings."""
    items, depth, quoted = [""], 0, False
    for character in text:
        quoted ^= character == "'" and "=" in items[-1]
        depth += 0 if quoted else (character in "([") - (character in ")]")
        if character == "," and not depth and not quoted:
            items.append("")
        else:
            items[-1] += character
    return [item.strip() for item in items if item.strip()]

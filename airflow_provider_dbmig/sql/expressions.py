"""Carries a default, a check or a formula to another database, where it means the same there."""

import re
from collections.abc import Mapping
from datetime import datetime
from decimal import Decimal

from ..dialects.base import Dialect
from ..model.tables import Column
from ..model.types import DATES, NUMBERS, TIMES, Kind, Type

# Each source column's name, with that column and what it becomes.
Columns = Mapping[str, tuple[Column, Column]]

_FUNCTIONS = {
    "now": r"now|(current_|local|utc_|transaction_|statement_|clock_)timestamp|datetime\('now'\)"
    r"|current timestamp|sysdate|systimestamp|get(utc)?date|sys(utc)?datetime|sysdatetimeoffset",
    "today": r"current[_ ]date|curdate|date\('now'\)",
    "clock": r"current[_ ]time|curtime|localtime|time\('now'\)",
    "uuid": r"gen_random_uuid|uuidv4|uuid|newid|newsequentialid",
}
_SUITS = {
    "now": DATES,
    "today": DATES,
    "clock": TIMES,
    "uuid": {Kind.UUID, Kind.TEXT},
}
# A string or a number, under any brackets, character set and casts.
_LITERAL = re.compile(
    r"\(*(?:(?:_\w+|N|(?P<bits>[bB]))?'(?P<text>(?:[^']|''|(?<=\\)')*)'|(?P<bare>[-+]?[\w.]+))"
    r"\)*(?:::[\w .\"]+(?:\([\d,]+\))?[\w ]*(?:\[\])?\)*)*",
    re.S,
)
_BYTES = re.compile(r"(?:[xX]'|'\\x)((?:[0-9a-fA-F]{2})*)'(?:::bytea)?")
_NUMBER = re.compile(r"[-+]?\d+(\.\d*)?([eE][-+]?\d{1,2})?")


_VOLATILE = re.compile(
    r"""\b(?:current[_ ](?:date|time|timestamp) | localtime(?:stamp)? | sys(?:date|timestamp)
        | utc_(?:date|time|timestamp) | nextval | next\ value | rownum | dbms_random)\b
    | \b(?:now | (?:clock|statement|transaction)_timestamp | timeofday | cur(?:date|time)
        | get(?:utc)?date | sys(?:utc)?datetime\w* | rand\w* | newid | sys_guid | over
        | gen_random_uuid | uuid(?:v\d|_short|_generate\w+)?)\s*\(
    | \b(?:unix_timestamp | unixepoch)\(\) | \bage\([^,]*\) | '(?:now|today)'""",
    re.IGNORECASE | re.VERBOSE,
)


def is_volatile(sql: str) -> bool:
    """Whether it names a clock, a random value, a sequence or a window function."""
    return bool(_VOLATILE.search(sql))


def default_for(old: Column, new: Column, source: Dialect, target: Dialect) -> str | None:
    """`old`'s default for the column `new`, or None if it does not translate."""
    if source.name == target.name and new.type.native == old.type.native:
        return old.default
    call = old.default[1:-1] if old.default.startswith("(") else old.default
    for name, pattern in _FUNCTIONS.items():
        if re.fullmatch(rf"(?:{pattern})(\(\d?\))?", call, re.I):
            suits = old.type.kind in _SUITS[name]
            return target.ddl.function(name, _seen_as(old, new)) if suits else None
    if old.type.kind is Kind.BINARY and (found := _BYTES.fullmatch(old.default)):
        return target.ddl.default(target.syntax.literal(bytes.fromhex(found[1])), new.type)
    found = _LITERAL.fullmatch(old.default)
    if not found or (found["bare"] or "").upper() == "NULL":
        return "" if found else None
    value = source.syntax.unquote(found["text"]) if found["bare"] is None else found["bare"]
    literal = _literal(value, found["bare"] is not None, old.type, new.type, target)
    if not value and new.type.no_empty:
        return None
    return literal and target.ddl.default(literal, new.type)


def _seen_as(old: Column, new: Column) -> Type:
    return Type(new.type.kind, scale=new.type.scale, zoned=old.type.zoned and not new.type.zoned)


def _literal(value: str, bare: bool, old: Type, new: Type, target: Dialect) -> str | None:
    if old.kind is Kind.BOOLEAN or new.kind is Kind.BOOLEAN:
        truth = {"true": True, "t": True, "1": True, "false": False, "f": False, "0": False}
        return str(truth[value.lower()]).upper() if value.lower() in truth else None
    if old.kind in NUMBERS:
        if not _NUMBER.fullmatch(value) or (new.kind is Kind.INTEGER and Decimal(value) % 1):
            return None
        return target.syntax.literal(value) if new.kind is Kind.TEXT else f"{Decimal(value):f}"
    if old.kind is Kind.BITS and new.kind is Kind.BITS:
        return f"B'{value.zfill(new.size or 0)}'" if re.fullmatch("[01]+", value) else None
    if old.kind is Kind.BINARY or (bare and not _NUMBER.fullmatch(value)) or "\0" in value:
        return None
    if old.kind in DATES:
        value = value.removesuffix("+00")
        try:
            datetime.fromisoformat(value)
        except ValueError:
            return None
    if old.kind is Kind.UUID and len(value) != 36:
        return None
    return target.syntax.literal(value) if len(value) <= (new.size or len(value)) else None


def condition_for(sql: str, columns: Columns, source: Dialect, target: Dialect) -> str | None:
    if _verbatim(columns, source, target):
        return sql
    from .translation import translate

    return translate(sql, columns, source, target, None)


def formula_for(old: Column, columns: Columns, source: Dialect, target: Dialect) -> str | None:
    if _verbatim(columns, source, target):
        return old.formula
    from .translation import translate

    return translate(old.formula, columns, source, target, old)


def ignores_case(column: Column) -> bool:
    return bool(re.search(r"_ci(_|$)|nocase`$", column.type.collation, re.I))


def unchanged(columns: Columns) -> bool:
    return all(
        (old.name, old.type.native) == (new.name, new.type.native) for old, new in columns.values()
    )


def _verbatim(columns: Columns, source: Dialect, target: Dialect) -> bool:
    return source.name == target.name and unchanged(columns)

"""One text for all the ways in which the two sides of a comparison print a value."""

import json
import re
import struct
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from decimal import MAX_PREC, Context, Decimal
from functools import partial

from .comparison import UUID_PUNCTUATION, Pair
from .types import DATES, NUMBERS, TIMES, UNTYPED, Kind, Type

_EXACT = Context(MAX_PREC)
_BOOLEAN_DIGITS = {"false": "0", "true": "1"}
_UUID_DIGITS = str.maketrans("", "", UUID_PUNCTUATION)
_CLOCK = r"(?P<hours>\d+):(?P<minutes>\d\d)(:(?P<seconds>\d\d))?(?P<fraction>\.\d+)?"
_TIME = re.compile(f"(?P<sign>-?){_CLOCK}")
_TIMESTAMP = re.compile(rf"(?P<date>\d{{4}}-\d\d-\d\d)[ T]{_CLOCK}(?P<offset>Z|[-+][\d:]+)?")


def normalize_values(pair: Pair, texts: Iterable[str | None]) -> list[str | None]:
    """Equal for two texts of one value, at the source's precision."""
    normalize = _choose_normalizer(pair)
    is_padded = any(of.kind is Kind.TEXT and of.fixed for of in (pair.old, pair.new))
    is_empty_null = "empty_strings" in pair.lossy_rules
    values: list[str | None] = []
    for text in texts:
        if text is None or (is_empty_null and not text):
            values.append(None)
            continue
        try:
            values.append(normalize(text.rstrip(" ") if is_padded else text))
        except ValueError, ArithmeticError, RecursionError:  # no value of the pair's kind
            values.append(text)
    return values


def format_float(text: str, of: Type) -> str:
    """A float in the canonical text of `cells`. Servers print a 32-bit one widened to 64 bits."""
    try:
        if of.size == 32:
            import numpy as np  # slow to load, and rarely needed

            shortest = str(np.float32(text))
        else:
            shortest = repr(float(text))
    except ValueError:
        return text
    return shortest.removesuffix(".0").replace("inf", "Infinity").replace("nan", "NaN")


def _choose_normalizer(pair: Pair) -> Callable[[str], str]:
    old, new = pair.old, pair.new
    kinds = {old.kind, new.kind}
    if pair.is_hex:
        return str
    if old.kind is Kind.FLOAT:
        has_signed_zero = new.kind is Kind.FLOAT or new.kind in UNTYPED
        return partial(_normalize_float, "f" if old.size == 32 else "d", has_signed_zero)
    if new.kind is Kind.BOOLEAN:
        return lambda text: _normalize_number(_BOOLEAN_DIGITS.get(text, text))
    if kinds & NUMBERS:
        return _normalize_number
    if kinds & (DATES | TIMES):
        return partial(_normalize_temporal, pair)
    if Kind.JSON in kinds and (old.parsed or new.parsed) and not pair.is_verbatim:
        return lambda text: _normalize_json(
            json.loads(text, parse_float=Decimal, parse_int=Decimal)
        )
    if pair.is_text_to_uuid:
        return lambda text: text.lower().translate(_UUID_DIGITS)
    return str.lower if Kind.UUID in kinds else str


def _normalize_float(struct_format: str, has_signed_zero: bool, text: str) -> str:
    number = float(text)
    return struct.pack(struct_format, number if number or has_signed_zero else 0.0).hex()


def _normalize_number(text: str) -> str:
    number = Decimal(text)
    return str(number.normalize(_EXACT)) if number else "0"


def _normalize_temporal(pair: Pair, text: str) -> str:
    kinds = {pair.old.kind, pair.new.kind}
    if pair.old.kind is Kind.TEXT:
        text = _complete_timestamp(text) if pair.new.kind in DATES else _complete_time(text)
    if Kind.INTERVAL in kinds:
        text = re.sub(r"\b0 \w+|s\b|^00:00:00$| ", "", text)
    if kinds & DATES and not (pair.old.zones and pair.new.zones):
        text = re.sub(r"\[.*", "", text)
    text = re.sub(r"(\.\d*[1-9])0+\b|\.0+\b|\.$|\+00:00", r"\1", text.replace("T", " "))
    return text.removesuffix(" 00:00:00")


def _complete_timestamp(text: str) -> str:
    """With seconds, and in UTC if it has an offset."""
    if not (match := _TIMESTAMP.fullmatch(text)):
        return text
    offset = datetime.fromisoformat(f"{match['date']}T00:00{match['offset'] or ''}").utcoffset()
    clock = timedelta(**{unit: int(match[unit] or 0) for unit in ("hours", "minutes", "seconds")})
    moment = datetime.fromisoformat(match["date"]) + clock - (offset or timedelta())
    return f"{moment}{match['fraction'] or ''}"


def _complete_time(text: str) -> str:
    if not (match := _TIME.fullmatch(text)):
        return text
    clock = f"{int(match['hours']):02}:{match['minutes']}:{match['seconds'] or '00'}"
    clock += match["fraction"] or ""
    return match["sign"] + clock if clock.strip("0:.") else clock


def _normalize_json(value: object) -> str:
    if isinstance(value, dict):
        members = (f"{json.dumps(name)}:{_normalize_json(value[name])}" for name in sorted(value))
        return f"{{{','.join(members)}}}"
    if isinstance(value, list):
        return f"[{','.join(map(_normalize_json, value))}]"
    return _normalize_number(str(value)) if isinstance(value, Decimal) else json.dumps(value)

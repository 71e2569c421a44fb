"""Which values of a source column a target column cannot hold exactly.

Servers round, pad and clamp many values without a word, so these checks run before every write.
A pair of types gets only the checks that it needs; like types get none.
"""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .cells import Array, as_text, contents, is_text, matches, patch, plain_digits
from .mends import Mend, cut_fraction, in_utc, round_to, to_null, to_zero, truncate, without_nul
from .tables import Column
from .types import DATES, NUMBERS, TIMES, Kind, Special, Type

_NUMBER = r"-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d{1,3})?"
_CLOCK = r"\d\d:[0-5]\d(:[0-5]\d(\.\d+)?)?"
_ZERO = {Special.ZERO_DATE}
_BY_BITS = (Kind.INTEGER, Kind.FLOAT)
_DAY = r"\d{4}-\d\d-\d\d"


@dataclass(frozen=True)
class Limit:
    cause: str
    broken_by: Callable[[Array], Array | None]  # a mask of bad cells, or None for none
    of_type: bool = True  # a wider type would settle it
    rule: str = ""  # the lossy rule that would, by applying `mend` to the cells and their mask
    mend: Mend | None = None


def limits(source: Column, target: Column) -> list[Limit]:
    old, new = source.type, target.type
    if not old.enforced:
        old = replace(old, size=old.size if old.kind in _BY_BITS else None, scale=None)
    found = [*_specials(old, new), *_forms(old, new), *_sizes(old, new), *_quirks(old, new)]
    # JSON with numbers of a fixed size can print ones that it would not read back.
    if old.same_as(new) and not (new.parsed and new.size):
        found = []
    if source.type.kind is Kind.TEXT and not old.enforced and new.kind is not Kind.BINARY:
        found.insert(0, Limit("text that is not valid UTF-8", invalid_text, of_type=False))
    if not target.nullable:  # last, as a lossy rule may make a NULL
        found.append(Limit("NULL in a NOT NULL column", _nulls, of_type=False))
    return found


def invalid_text(cells: Array) -> Array | None:
    try:
        cells.validate(full=is_text(cells))
    except pa.ArrowInvalid:
        raw = cells.view(pa.binary()).to_pylist()
        return pa.array([bool(v) and v.decode(errors="replace").encode() != v for v in raw])
    return None


def _nulls(cells: Array) -> Array | None:
    return cells.is_null() if cells.null_count else None


def _specials(old: Type, new: Type) -> Iterator[Limit]:
    lacking = old.specials - new.specials
    if old.zones and new.kind is not Kind.TEXT and new.zones not in (old.zones, "region"):
        what, pattern = ("named zone", r"\[[^-+]") if new.zones else ("zone other than UTC", r"\[")
        yield Limit(f"a {what}", lambda cells: matches(cells, pattern), True, "zones", in_utc)
    if Special.NUL in lacking and new.kind is not Kind.BINARY:
        yield Limit("a NUL character", _nul_characters, True, "nul", without_nul)
    if new.kind in NUMBERS:
        if Special.NAN in lacking:
            yield Limit("NaN", _among("NaN"), True, "non_finite", to_null)
        if Special.INFINITY in lacking:
            yield Limit(
                "an infinite number", _among("Infinity", "-Infinity"), True, "non_finite", to_null
            )
    if new.kind in (Kind.FLOAT, Kind.NUMERIC_ANY) and Special.NEGATIVE_ZERO in lacking:
        yield Limit("a negative zero", _among("-0"), True, "negative_zero", to_zero)
    if new.kind in DATES:
        if Special.ZERO_DATE in lacking or (old.kind is Kind.TEXT and not new.specials & _ZERO):
            yield Limit("a zero or impossible date", impossible_dates, True, "zero_dates", to_null)
        if lacking & {Special.FAR_DATE, Special.BC_DATE} and Special.FAR_DATE not in new.specials:
            yield Limit(
                "a date outside the years 1 to 9999", _far_dates, True, "far_dates", to_null
            )


def _forms(old: Type, new: Type) -> Iterator[Limit]:
    """Values that the target's parser would read as something else."""
    from_text = old.kind is Kind.TEXT
    if new.labels:
        labels = pa.array(new.labels)
        yield Limit(
            "not one of the column's labels",
            lambda cells: pc.and_(cells.is_valid(), pc.invert(pc.is_in(as_text(cells), labels))),
        )
    elif new.pattern and new.pattern != old.pattern:
        yield _only(new.pattern, "a value or character outside the column's range")
    if new.kind is Kind.BOOLEAN and old.kind is not Kind.BOOLEAN:
        yield _only(r"[01](\.0+)?|true|false", "neither 0 nor 1")
    elif new.kind in NUMBERS and from_text:
        yield _only(f"{_NUMBER}|NaN|-?Infinity", "text that is not a plainly written number")
    elif new.kind in DATES and from_text:
        offset = r"(Z|[-+]\d\d(:\d\d)?)?" if new.zoned else ""
        yield _only(f"{_DAY}([ T]{_CLOCK}{offset})?", "text that is not an ISO date or timestamp")
    elif new.kind in TIMES - {Kind.INTERVAL} and old.kind not in (Kind.TIME, new.kind):
        sign = r"-?\d*" if new.kind is Kind.DURATION else ""
        yield _only(sign + _CLOCK, "not a time in hours, minutes and seconds")
    elif new.kind is Kind.BITS and new.fixed and (old.kind, old.size) != (Kind.BITS, new.size):
        yield _only(f"[01]{{{new.size}}}", f"not a string of {new.size} bits")
    elif new.kind is Kind.JSON and new.parsed and (new.size or not old.parsed):
        yield Limit(
            "JSON with a repeated key or a number that would be rounded", _lossy_json(old, new)
        )
    elif new.kind is Kind.NUMERIC_ANY and old.kind in (Kind.TEXT, Kind.BITS, Kind.JSON, Kind.OTHER):
        yield Limit("text that the column would turn into a different number", _reworded_numbers)


def _sizes(old: Type, new: Type) -> Iterator[Limit]:
    if new.kind in (Kind.TEXT, Kind.BINARY):
        yield from _lengths(old, new)
    elif new.kind is Kind.JSON and new.parsed and Special.NUL not in new.specials and not new.size:
        yield Limit("a NUL character", lambda cells: matches(cells, r"(^|[^\\])(\\\\)*\\u0000"))
    elif new.kind in (Kind.FLOAT, Kind.NUMERIC_ANY):
        if old.kind in NUMBERS or (old.kind, new.kind) == (Kind.TEXT, Kind.FLOAT):
            yield from _precision(old, new)
    elif new.kind in (Kind.INTEGER, Kind.DECIMAL):
        yield from _digits(old, new)
    elif new.kind is Kind.DATE and old.kind is not Kind.DATE:
        yield Limit("a time of day", lambda cells: matches(cells, r"[ T][0:.]*[1-9]"))
    elif new.scale is not None and old.kind is not Kind.DATE and _finer(old, new.scale):
        yield replace(_fraction(new.scale, as_text), mend=cut_fraction(new.scale))


def _quirks(old: Type, new: Type) -> Iterator[Limit]:
    """Last, as they judge what a lossy rule leaves."""
    for pattern, cause in new.refuses:
        if (pattern, cause) not in old.refuses:
            yield Limit(cause, partial(matches, pattern=pattern))
    if new.charset not in ("", "utf-16-le", old.charset) and old.kind not in NUMBERS | DATES:
        yield Limit(f"a character outside {new.charset}", partial(_foreign, charset=new.charset))
    if new.least > old.least and old.kind is not Kind.INTEGER:
        yield Limit("a number too near zero", partial(_nearer, least=new.least))
    if new.no_empty and not old.no_empty and old.kind not in NUMBERS | DATES:
        cause = "an empty value, where that becomes NULL"
        yield Limit(cause, _empty, False, "empty_strings", to_null)


def _empty(cells: Array) -> Array:
    return pc.equal(pc.binary_length(as_text(cells)), 0)


def _foreign(cells: Array, charset: str) -> Array:
    def changes(text: str) -> bool:
        return text.encode(charset, "replace").decode(charset, "replace") != text

    return _judge(cells, r"[^\x00-\x7f]", changes)


def _nearer(cells: Array, least: float) -> Array:
    if pa.types.is_floating(cells.type):
        return pc.and_(pc.less(pc.abs(cells.cast(pa.float64())), least), pc.not_equal(cells, 0))
    suspect = r"^-?0?\.0{30}\d*$|^-?[\d.]+[eE]-\d{1,4}$"
    return _judge(cells, suspect, lambda text: 0 < Decimal(text).copy_abs() < Decimal(repr(least)))


def _longer(cells: Array, most: int, charset: str) -> Array:
    text = as_text(cells)
    if not charset:
        return pc.greater(pc.binary_length(text), most)
    mask = pc.greater(pc.binary_length(text), most // 2).fill_null(False)
    return patch(mask, mask, lambda value: len(value.encode(charset, "replace")) > most, of=text)


def _lengths(old: Type, new: Type) -> Iterator[Limit]:
    text = new.kind is Kind.TEXT
    size, alike = new.size, old.kind is new.kind
    if size is not None and not (alike and old.size is not None and old.size <= size):
        measure = pc.utf8_length if text else pc.binary_length
        yield Limit(
            f"longer than {size} {'characters' if text else 'bytes'}",
            lambda cells: pc.greater(measure(as_text(cells)), size),
            rule="truncate",
            mend=truncate(size, text),
        )
    most = new.most_bytes
    known = (old.charset == new.charset and old.most_bytes) or 4 * (old.size or most or 0)
    if most and not (alike and known <= most):
        yield Limit(f"longer than {most} bytes", partial(_longer, most=most, charset=new.charset))
    if new.fixed and text and not old.fixed:
        yield Limit("trailing spaces", lambda cells: pc.ends_with(as_text(cells), " "))
    if new.fixed and not text and not (alike and old.fixed and old.size == size):
        yield Limit(
            f"shorter than {size} bytes", lambda cells: pc.less(pc.binary_length(cells), size)
        )


def _digits(old: Type, new: Type) -> Iterator[Limit]:
    if old.kind in (Kind.BOOLEAN, Kind.BITS):
        return
    scale = 0 if new.kind is Kind.INTEGER else new.scale
    if scale is not None and scale < 0:
        yield _only(rf"0|-?\d+0{{{-scale}}}(\.0+)?", f"not a multiple of {10**-scale}")
    elif scale is not None and old.kind is not Kind.INTEGER:
        if old.kind is not Kind.DECIMAL or _finer(old, scale):
            yield _fraction(scale, plain_digits)
    if new.kind is Kind.DECIMAL and (most := new.digits):
        if old.kind is not Kind.DECIMAL or (old.size or old.digits or most + 1) > most:
            yield Limit(f"more than {most} significant digits", partial(_precise, most=most))
    if new.kind is Kind.INTEGER:
        low, high = new.bounds
    elif new.size is not None:
        high = 10 ** max(new.size - (new.scale or 0), 0) - 1
        low = 0 if new.unsigned else -high
    else:
        return
    if old.kind is Kind.INTEGER and low <= old.bounds[0] and old.bounds[1] <= high:
        return
    if old.kind is Kind.DECIMAL and old.size is not None and (low < 0 or old.unsigned):
        if 10 ** (old.size - (old.scale or 0)) - 1 <= high:
            return
    yield Limit("out of range", _outside(low, high))


def _precise(cells: Array, most: int) -> Array:
    digits = pc.replace_substring_regex(as_text(cells), r"[eE].*|\D", "")
    return pc.greater(pc.binary_length(pc.utf8_trim(digits, "0")), most)


def _outside(low: int, high: int) -> Callable[[Array], Array | None]:
    safe_digits = len(str(high)) - 1

    def broken_by(cells: Array) -> Array | None:
        if pa.types.is_integer(cells.type):
            least, most = pc.min_max(cells).as_py().values()
            if least is None or (low <= least and most <= high):
                return None
        if pa.types.is_decimal(cells.type) and low < 0:
            if 10 ** (cells.type.precision - cells.type.scale) - 1 <= high:
                return None
        text = plain_digits(cells)
        suspect = rf"^-?\d{{{safe_digits + 1}}}" + ("|^-[0.]*[1-9]" if low == 0 else "")
        return _judge(text, suspect, lambda value: not low - 1 < Decimal(value) < high + 1)

    return broken_by


def _precision(old: Type, new: Type) -> Iterator[Limit]:
    single = new.kind is Kind.FLOAT and new.size == 32
    digits = 6 if single else 15  # what always survives a float
    if new.scale is not None:
        yield _fraction(new.scale, plain_digits)
    if old.kind is Kind.FLOAT and (old.size == 32 or not single):
        return
    if old.kind is Kind.DECIMAL and old.size is not None and old.size <= digits:
        return
    if old.kind is Kind.INTEGER and new.kind is Kind.NUMERIC_ANY and old.bounds[1] < 2**63:
        return

    def changes(value: str) -> bool:
        exact = Decimal(value)
        if new.kind is Kind.NUMERIC_ANY and exact == exact.to_integral_value():
            # It ends up an integer if it is written as one, or if its float is one that fits.
            if -(2**63) <= exact < 2**63:
                return not value.lstrip("-").isdigit() and Decimal(float(value)) != exact
            return True
        with np.errstate(over="ignore"):
            return Decimal(str(np.float32(value) if single else float(value))) != Decimal(value)

    suspect = rf"^-?[\d.]{{{digits + 1},}}$|^-?[\d.]+[eE][-+]?\d{{1,3}}$"
    yield Limit("more digits than a float keeps", lambda cells: _judge(cells, suspect, changes))


def _finer(old: Type, scale: int) -> bool:
    return old.scale is None or old.scale > scale


def _fraction(scale: int, text: Callable[[Array], Array]) -> Limit:
    pattern = rf"\.\d{{{min(scale, 1000)}}}\d*[1-9]"
    cause = f"more than {scale} digits after the point" if scale else "a fraction"

    def broken_by(cells: Array) -> Array | None:
        held = 6 if cells.type == pa.timestamp("us") else getattr(cells.type, "scale", scale + 1)
        return None if held <= scale else matches(text(cells), pattern)

    return Limit(cause, broken_by, True, "round", round_to(scale))


def _only(pattern: str, cause: str) -> Limit:
    whole = f"^(?:{pattern})$"
    return Limit(cause, lambda cells: pc.and_not(cells.is_valid(), matches(cells, whole)))


def _among(*values: str) -> Callable[[Array], Array | None]:
    def broken_by(cells: Array) -> Array | None:
        if is_text(cells):
            return pc.is_in(cells, pa.array(values))
        if not pa.types.is_floating(cells.type):
            return None
        if "NaN" in values:
            return pc.is_nan(cells)
        if "-0" in values:
            return pc.equal(cells.cast(pa.float64()).view(pa.int64()), -(2**63))
        return pc.is_inf(cells)

    return broken_by


def _judge(cells: Array, suspect: str, is_bad: Callable[[str], bool]) -> Array:
    """Ask Python about just the cells that a pattern cannot clear."""
    text = as_text(cells)
    mask = matches(text, suspect)
    return patch(mask, mask, is_bad, of=text)


def _nul_characters(cells: Array) -> Array | None:
    text = as_text(cells)
    if np.frombuffer(contents(text)[0], np.uint8).min(initial=1):
        return None
    return pc.match_substring(text, "\0")


def impossible_dates(cells: Array) -> Array | None:
    if not is_text(cells):
        return None
    impossible = r"^0000|^\d{4}-(00|1[3-9]|[2-9]|\d\d-(00|3[2-9]|[4-9])|02-3|(0[469]|11)-31)"
    leap_day = r"^(\d\d(0[48]|[2468][048]|[13579][26])|([02468][048]|[13579][26])00)-02-29"
    false_leap_day = pc.and_not(matches(cells, r"^\d{4}-02-29"), matches(cells, leap_day))
    return pc.or_(matches(cells, impossible), false_leap_day)


def _far_dates(cells: Array) -> Array | None:
    if not is_text(cells):
        return None
    # "infinity" and the " BC" suffix are the only forms that end in a letter.
    lettered = pc.or_(pc.ends_with(cells, "y"), pc.ends_with(cells, "C"))
    return pc.or_(lettered, pc.not_equal(pc.find_substring(cells, "-"), 4))


def _reworded_numbers(cells: Array) -> Array:
    numeric = r"^\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*$"
    return pc.and_not(matches(cells, numeric), matches(cells, r"^(0|-?[1-9]\d{0,17})$"))


def _lossy_json(old: Type, new: Type) -> Callable[[Array], Array]:
    class Lossy(Exception):
        pass

    def members(pairs: list[tuple[str, Any]]) -> None:
        if len(dict(pairs)) < len(pairs):
            raise Lossy

    def number(text: str) -> None:
        whole = text.lstrip("-").isdigit() and len(text) < 21 and -(2**63) <= int(text) < 2**64
        if new.size and not whole and Decimal(repr(float(text))) != Decimal(text):
            raise Lossy

    def is_lossy(text: str) -> bool:
        try:
            json.loads(text, object_pairs_hook=members, parse_float=number, parse_int=number)
        except Lossy:
            return True
        except ValueError, RecursionError:
            pass  # the server says so itself
        return False

    suspect = r"[\d.]{16}|\d[eE]" + ("" if old.parsed else r"|(?s):.*:")
    return lambda cells: _judge(cells, suspect, is_lossy)

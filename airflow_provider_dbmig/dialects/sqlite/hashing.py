"""SQLite has no hash functions and prints floats short, so Python lends it a few."""

import hashlib
import re
import zlib
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

from ...model.comparison import Pair
from ...model.types import DATES, Kind, Type
from ..hashing import Hashing


def spelt(number: float) -> str:
    return repr(number).replace("inf", "Infinity")


def _digest(data: bytes) -> int:
    return int.from_bytes(hashlib.sha256(data).digest()[:5])


def _fingerprint(*values: object) -> bytes:
    return hashlib.sha256(repr(values).encode()).digest()


def _float(number: float) -> str:
    return spelt(number).removesuffix(".0").replace("e+", "e").replace("e-0", "e-")


def _decimal(number: float) -> str:
    return f"{Decimal(repr(number)).normalize():f}"


def _moment(text: str) -> str:
    text = re.sub(r"(\.\d*[1-9])0+\b|\.0+\b|\+00:00", r"\1", text.replace("T", " "))
    return f"{text} 00:00:00" if len(text) == 10 else text


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "crc32": zlib.crc32,
    "dbmig_digest": _digest,
    "dbmig_fingerprint": _fingerprint,
    "dbmig_spelt": spelt,
    "dbmig_float": _float,
    "dbmig_decimal": _decimal,
    "dbmig_moment": _moment,
}


class SqliteHashing(Hashing):
    def spell(self, value: str, of: Type, pair: Pair) -> str:
        kind = pair.old.kind
        if pair.is_hex:
            number = f"iif(typeof({value}) = 'real', dbmig_spelt({value}), {value})"
            return f"iif({value} IS NULL, NULL, lower(hex({number})))"
        real = {Kind.FLOAT: "dbmig_float", Kind.TEXT: "dbmig_spelt"}.get(kind, "dbmig_decimal")
        cases = f"WHEN 'real' THEN {real}({value})"
        if kind in DATES - {Kind.DATE}:
            cases += f" WHEN 'text' THEN dbmig_moment({value})"
        return f"CASE typeof({value}) {cases} ELSE CAST({value} AS TEXT) END"

    def text(self, value: str, of: Type, pair: Pair, wire: str) -> str:
        if wire and (pair.old.mixed or pair.old.kind is Kind.FLOAT):  # a value's class counts too
            exact = f"iif(typeof({value}) = 'real', dbmig_spelt({value}), hex({value}))"
            return f"typeof({value}) || ' ' || {exact}"
        return super().text(value, of, pair, wire)

    def digest(self, texts: Sequence[str]) -> str:
        # Brackets keep the expression shallow.
        groups = (texts[start : start + 50] for start in range(0, len(texts), 50))
        joined = " || ',' || ".join("(" + " || ',' || ".join(group) + ")" for group in groups)
        return f"dbmig_digest(CAST({joined} AS BLOB))"

    def delimited(self, text: str) -> str:
        return f"ifnull(length(CAST({text} AS BLOB)) || ':' || {text}, '~')"

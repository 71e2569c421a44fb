from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...model.comparison import Pair
from ...model.names import digest
from ...model.types import Kind, Type
from ..common.types import UTF16
from ..hashing import Hashing, same_scale
from .syntax import LOB_CHARACTERS, OracleSyntax
from .types import is_lob, is_stream

_STRINGS = (Kind.TEXT, Kind.BINARY, Kind.JSON, Kind.OTHER)
_OF_NOTHING = int(digest("", 10), 16)


@dataclass(frozen=True)
class OracleHashing(Hashing):
    syntax: OracleSyntax
    utf8: bool  # the database's own character set. If not, texts are in the national one.

    bounded = True

    def spell(self, value: str, of: Type, pair: Pair) -> str:
        text = self._spell(value, of, pair)
        if self.utf8:
            return f"TO_CHAR({text})" if of.charset == UTF16 else text
        return f"TO_NCHAR({text})"

    def _spell(self, value: str, of: Type, pair: Pair) -> str:
        syntax = self.syntax
        if of.kind is Kind.BINARY:
            start = syntax.head(value, of) if is_lob(of) else value
            return f"LOWER(SUBSTR(RAWTOHEX({start}), 1, {2 * LOB_CHARACTERS}))"
        if is_lob(of):
            return syntax.head(value, of)
        if of.kind is Kind.TIMESTAMP:
            zones = of.zones if pair.old.zones and pair.new.zones else ""
            text = syntax.timestamp(value, replace(of, zones=zones), trimmed=True)
            return f"REPLACE({text}, ' 00:00:00', '')" if pair.old.kind is Kind.DATE else text
        if of.kind is Kind.DECIMAL and not (
            same_scale(pair) and 0 < (of.scale or 0) <= (of.size or 0)
        ):
            return rf"REGEXP_REPLACE(TO_CHAR({value}, 'TM9'), '^(-?)\.', '\10.')"
        text = syntax.select(value, of)
        if of.kind in _STRINGS:
            return (
                f"SUBSTR({text}, 1, {LOB_CHARACTERS})" if (of.size or 0) > LOB_CHARACTERS else text
            )
        return f"TO_CHAR({text})"

    def digest(self, texts: Sequence[str]) -> str:
        joined = self._bytes(" || ',' || ".join(texts))
        hashed = f"RAWTOHEX(STANDARD_HASH({joined}, 'SHA256'))"
        number = f"TO_NUMBER(SUBSTR({hashed}, 1, 10), 'XXXXXXXXXX')"
        return number if len(texts) > 1 else f"NVL2({texts[0]}, {number}, {_OF_NOTHING})"

    def delimited(self, text: str) -> str:
        return self.filled(f"NVL2({text}, VSIZE({self._bytes(text)}) || ':' || {text}, NULL)", "~")

    def filled(self, text: str, otherwise: str) -> str:
        return f"NVL({text}, '{otherwise}')" if otherwise else text

    def guarded(self, digest: str, texts: Sequence[str], values: Sequence[tuple[str, Type]]) -> str:
        chance = "TRUNC(DBMS_RANDOM.VALUE * 1000000000000)"
        if any(is_stream(of) for _, of in values):
            return chance
        # A string ends at 4,000 bytes, and a RAW at 2,000. An empty LOB would be spelt as NULL is.
        most = LOB_CHARACTERS if self.utf8 else 600
        tests = [
            f"NVL({'VSIZE' if of.kind is Kind.BINARY and of.size else 'LENGTH'}"
            f"({self.syntax.select(value, of)}), 1) BETWEEN 1 AND {most // (1 + (of.kind is Kind.BINARY))}"
            for value, of in values
            if of.kind in _STRINGS and 2 * (of.size or most) > most
        ]
        measure, room = ("LENGTHB", 4000) if self.utf8 else ("LENGTH", 660)
        fits = " + ".join(f"{measure}({text})" for text in texts) + f" <= {room - len(texts)}"
        short = f"CASE WHEN {fits} THEN {digest} ELSE {chance} END"
        return f"CASE WHEN {' AND '.join(tests)} THEN {short} ELSE {chance} END" if tests else short

    def whole(self, value: str, of: Type, pair: Pair) -> str | None:
        return self.syntax.select(value, of) if of.kind in (*_STRINGS, Kind.FLOAT) else None

    def _bytes(self, text: str) -> str:
        return text if self.utf8 else f"UTL_I18N.STRING_TO_RAW({text}, 'AL32UTF8')"

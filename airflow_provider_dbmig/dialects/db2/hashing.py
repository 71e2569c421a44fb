import secrets
from collections.abc import Sequence

from ...model.comparison import Pair
from ...model.types import Kind, Type
from ..common.types import UTF16
from ..hashing import Hashing, same_scale
from .syntax import HEAD, STRINGS, SYNTAX

_ROOM = 32_000  # bytes of a row's text


class Db2Hashing(Hashing):
    bounded = True

    def spell(self, value: str, of: Type, pair: Pair) -> str:
        text = SYNTAX.select(value, of)
        if of.kind is Kind.BINARY:
            return f"LOWER(HEX({SYNTAX.head(value, of)}))"
        if of.kind in STRINGS:
            cut = not of.size or of.size > HEAD or of.charset == UTF16
            return SYNTAX.head(value, of, min(of.size or HEAD, HEAD)) if cut else text
        if of.kind is Kind.FLOAT:  # as text it has just 15 digits
            return f"HEX({value})"
        if of.kind is Kind.DECIMAL:
            # It has no zero before the point.
            whole = f"CASE WHEN {text} LIKE '.%' THEN '0' || {text} ELSE REPLACE({text}, '-.', '-0.') END"
            text = f"VARCHAR({whole}, 50)"
        if of.kind is Kind.DECIMAL and of.digits:
            idle = f"{text} LIKE '%.%0' AND {text} NOT LIKE '%E%'"
            return f"CASE WHEN {idle} THEN RTRIM(RTRIM({text}, '0'), '.') ELSE {text} END"
        if of.kind in (Kind.DECIMAL, Kind.TIMESTAMP) and of.scale and not same_scale(pair):
            return f"RTRIM(RTRIM({text}, '0'), '.')"
        return f"VARCHAR({text})"

    def digest(self, texts: Sequence[str]) -> str:
        joined = "CAST(" + " || ',' || ".join(texts) + f" AS VARCHAR({_ROOM}))"
        # No function reads a number in hex.
        digits = (
            f"LOCATE(SUBSTR(h, {n + 1}, 1), '123456789ABCDEF') * BIGINT({16 ** (9 - n)})"
            for n in range(10)
        )
        return f"(SELECT {' + '.join(digits)} FROM TABLE(VALUES (HEX(HASH({joined}, 2)))) v (h))"

    def delimited(self, text: str) -> str:
        return self.filled(f"VARCHAR(OCTET_LENGTH({text})) || ':' || {text}", "~")

    def guarded(self, digest: str, texts: Sequence[str], values: Sequence[tuple[str, Type]]) -> str:
        tests = [
            f"COALESCE(LENGTH({SYNTAX.select(value, of)}), 0) <= {HEAD}"
            for value, of in values
            if of.kind in STRINGS and (of.size or HEAD + 1) > HEAD
        ]
        tests.append(" + ".join(f"OCTET_LENGTH({t})" for t in texts) + f" <= {_ROOM - len(texts)}")
        # Two servers' RAND may well give the same numbers.
        return f"CASE WHEN {' AND '.join(tests)} THEN {digest} ELSE {secrets.randbits(40)} END"

    def whole(self, value: str, of: Type, pair: Pair) -> str | None:
        return SYNTAX.select(value, of) if of.kind in (*STRINGS, Kind.FLOAT) else None

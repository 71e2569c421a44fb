from collections.abc import Sequence

from ...model.comparison import Pair
from ...model.types import Kind, Type
from ..hashing import Hashing, same_scale
from .syntax import SYNTAX

# Converted to varchar under this collation, which came in 2019, a text is UTF-8.
_UTF8 = "COLLATE Latin1_General_100_CS_AS_SC_UTF8"


class MsSqlHashing(Hashing):
    def spell(self, value: str, of: Type, pair: Pair) -> str:
        text = SYNTAX.select(value, of)
        if of.kind is Kind.BINARY:
            text = f"LOWER(CONVERT(varchar(max), CAST({value} AS varbinary(max)), 2))"
        elif of.kind is Kind.FLOAT:
            text = f"CONVERT(varchar(30), CAST({value} AS float), 3)"
        elif of.kind in (Kind.TIME, Kind.TIMESTAMP):
            text = (
                _trimmed(SYNTAX.timestamp(value, of)) if of.scale else SYNTAX.timestamp(value, of)
            )
            text += SYNTAX.zone(value) * bool(pair.old.zones and pair.new.zones)
        elif of.kind is Kind.DECIMAL and of.scale and not same_scale(pair):
            text = _trimmed(text)
        return f"(CAST({text} AS nvarchar(max)) {_UTF8})"

    def digest(self, texts: Sequence[str]) -> str:
        joined = " + N',' + ".join(texts)
        return f"CAST(SUBSTRING(HASHBYTES('SHA2_256', {_utf8(joined)}), 1, 5) AS bigint)"

    def delimited(self, text: str) -> str:
        return self.filled(f"CAST(DATALENGTH({_utf8(text)}) AS nvarchar(20)) + N':' + {text}", "~")

    def filled(self, text: str, otherwise: str) -> str:
        return f"ISNULL({text}, N'{otherwise}')"

    def whole(self, value: str, of: Type, pair: Pair) -> str | None:
        needs_recoding = pair.is_hex != (of.kind is Kind.BINARY)
        return value if of.kind is Kind.FLOAT or needs_recoding else None


def _utf8(text: str) -> str:
    return f"CONVERT(varchar(max), {text})"


def _trimmed(text: str) -> str:
    """Without the zeros, and then the point, that end it. It holds no underscore."""
    bare = f"REPLACE(RTRIM(REPLACE(REPLACE({text}, ' ', '_'), '0', ' ')), ' ', '0')"
    return f"REPLACE(REPLACE(REPLACE({bare} + '|', '.|', ''), '|', ''), '_', ' ')"

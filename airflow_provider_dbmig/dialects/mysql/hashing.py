from collections.abc import Sequence

from ...model.comparison import Pair
from ...model.types import Kind, Type
from ..hashing import Hashing, same_scale
from .syntax import SYNTAX


class MySqlHashing(Hashing):
    def spell(self, value: str, of: Type, pair: Pair) -> str:
        value = SYNTAX.select(value, of)
        if of.kind is Kind.FLOAT and of.native != "double":
            # Only as JSON is a computed double printed with all its digits.
            listed = f"CONVERT(JSON_ARRAY({value} * 1e0) USING utf8mb4)"
            value = f"NULLIF(REPLACE(REPLACE({listed}, '[', ''), ']', ''), 'null')"
        elif of.kind is Kind.INTEGER and ("zerofill" in of.native or "year" in of.native):
            value = f"{value} + 0"
        text = f"CONVERT({value} USING utf8mb4)"
        if pair.is_hex:
            return f"LOWER(HEX({value if of.kind is Kind.BINARY else text}))"
        if of.scale and of.kind is not Kind.FLOAT and not same_scale(pair):
            return f"TRIM(TRAILING '.' FROM TRIM(TRAILING '0' FROM {text}))"
        return text

    def cast(self, literal: str, of: Type) -> str | None:
        return f"CAST({literal} AS {of.native})" if of.native in ("inet4", "inet6") else None

    def digest(self, texts: Sequence[str]) -> str:
        # A row past max_allowed_packet hashes to NULL, and must then never look equal.
        hashed = f"IFNULL(SHA2(CONCAT_WS(',', {', '.join(texts)}), 256), SHA2(RAND(), 256))"
        return f"CAST(CONV(LEFT({hashed}, 10), 16, 10) AS SIGNED)"

    def delimited(self, text: str) -> str:
        return f"IFNULL(CONCAT(LENGTH({text}), ':', {text}), '~')"

from collections.abc import Sequence

from ...model.comparison import Pair
from ...model.types import Kind, Type
from ..hashing import Hashing, same_scale
from .syntax import SYNTAX


class PostgresHashing(Hashing):
    def spell(self, value: str, of: Type, pair: Pair) -> str:
        value = f"({SYNTAX.select(value, of)})"
        if of.kind is Kind.BINARY and not pair.is_hex:
            return f"convert_from(decode({value}, 'hex'), 'UTF8')"
        if of.kind is not Kind.BINARY and pair.is_hex:
            return f"encode(convert_to({value}::text, 'UTF8'), 'hex')"
        if of.kind is Kind.FLOAT:
            return f"replace(replace({value}::float8::text, 'e+', 'e'), 'e-0', 'e-')"
        if of.kind is Kind.DECIMAL and not same_scale(pair):
            return f"trim_scale({value})::text"
        if of.kind is Kind.OTHER:  # as it is printed, which a cast to text need not be
            return f"CASE WHEN num_nulls({value}) = 0 THEN concat({value}) END"
        return f"{value}::text"

    def cast(self, literal: str, of: Type) -> str | None:
        return f"CAST({literal} AS {of.native})"

    def digest(self, texts: Sequence[str]) -> str:
        # A function takes at most 100 arguments.
        while len(texts) > 1:
            groups = (texts[start : start + 90] for start in range(0, len(texts), 90))
            texts = [f"concat_ws(',', {', '.join(group)})" for group in groups]
        hashed = f"sha256(convert_to({texts[0]}, 'UTF8'))"
        return f"('x' || encode(substr({hashed}, 1, 5), 'hex'))::bit(40)::bigint"

    def delimited(self, text: str) -> str:
        return f"coalesce(octet_length({text})::text || ':' || {text}, '~')"

    def image(self, values: Sequence[str], wire: str) -> str | None:
        # In an array, since the function that hashes bytes cannot be called before version 18.
        row = f"ARRAY[record_send(ROW({', '.join(values)}))]"
        return f"hash_array_extended({row}, 0)" if wire.startswith("binary") else None

"""The stored digests of a collection's filters and field selection."""

from collections.abc import Sequence

import bson

from ...serialization.digests import NamedValues, hash_values
from .documents import Document
from .shaping import Shaping


def hash_shaping(shaping: Shaping) -> str:
    return hash_values(
        NamedValues(
            "Shaping",
            layout=shaping.layout,
            everything=shaping.everything,
            picks=shaping.picks,
            dropped=shaping.dropped,
            key=shaping.key,
            cursor=shaping.cursor,
            shard=shaping.shard,
            map=shaping.map,
        )
    )


def hash_filters(filters: Sequence[Document]) -> str:
    return hash_values(list(filters), format_other=_format_bson_value)


def _format_bson_value(value: object) -> str:
    match value:
        case bson.Int64():
            return str(int(value))
        case bson.ObjectId():
            return f"ObjectId('{value}')"
        case bson.Decimal128():
            return f"Decimal128('{value}')"
        case bson.Timestamp():
            return f"Timestamp({value.time}, {value.inc})"
        case bson.DatetimeMS():
            return f"DatetimeMS({int(value)})"
    return repr(value)  # the driver's own spelling of a rarer type, as format 1 stored it

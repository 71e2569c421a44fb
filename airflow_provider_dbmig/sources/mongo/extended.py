"""Extended JSON from which the same BSON can be rebuilt, as plain as that allows."""

import json
import math
from collections.abc import Callable
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import chain
from typing import Any

import bson
import msgspec
import numpy as np
import pyarrow as pa
from bson import json_util

from ...model.cells import Array
from ...model.errors import SettingsError
from .documents import CODEC, Document

EPOCH = datetime(1970, 1, 1)
LAST_MILLISECOND = 253_402_300_799_999  # of the year 9999

_OPTIONS = json_util.CANONICAL_JSON_OPTIONS.with_options(
    datetime_conversion=CODEC.datetime_conversion
)
# A subdocument with such a field would be read back as a value of another type.
_TAGS = frozenset(
    {"$binary", "$code", "$date", "$dbPointer", "$maxKey", "$minKey", "$oid", "$symbol", "$uuid"}
    | {"$numberDecimal", "$numberDouble", "$numberInt", "$numberLong"}
    | {"$regex", "$regularExpression", "$timestamp", "$undefined"}
)
# Doubles outside these are written with an exponent, which jsonb would turn into an integer.
_LEAST, _MOST = 1e-5, 1e16


class Unspellable(Exception):
    """A value has no text that would give it back."""


def spell(value: Any) -> str:
    return _ENCODER.encode(_tagged(value)).decode()


def spell_all(values: list[Any]) -> Array:
    lines = _ENCODER.encode_lines(values if _plain(values) else list(map(_tagged, values)))
    return pa.array(lines.split(b"\n")[:-1], pa.binary()).view(pa.string())


def read(text: str) -> Any:
    def hook(fields: Document) -> Any:
        # As an operator, $regex can have neighbours, which the driver would drop.
        return fields if "$regex" in fields else json_util.object_hook(fields, _OPTIONS)

    return json.loads(text, object_hook=hook)


def read_filter(text: str, option: str) -> Document:
    try:
        bson.encode(found := read(text))
    except ValueError, TypeError, LookupError, ArithmeticError, bson.errors.BSONError:
        raise SettingsError(
            f'{option} must be a filter in Extended JSON, such as {{"age": {{"$gte": 18}}}}'
        ) from None
    return dict(found)


def as_decimal(value: bson.Decimal128) -> Decimal:
    """Several times as quick as the driver's own."""
    bits = int.from_bytes(value.bid, "little")
    digits, exponent = bits & (1 << 113) - 1, bits >> 113 & 0x3FFF
    if exponent >> 12 == 3:  # NaN, an infinity, or a zero that is written oddly
        number = value.to_decimal()
        return Decimal("NaN") if number.is_nan() else number
    return Decimal(f"{'-' * (bits >> 127)}{digits * (digits < 10**34)}E{exponent - 6176}")


def _plain(values: list[Any]) -> bool:
    """Whether the encoder is right about all of these by itself. Goes a level at a time."""
    while values:
        types = set(map(type, values))
        if bytes in types or bson.Binary in types:
            return False
        doubles = np.array(values if types <= {int, float} else _only(float, values, types), float)
        sizes = np.abs(doubles[doubles.view(np.int64) != 0])
        objects = _only(dict, values, types)
        if not (np.all((sizes >= _LEAST) & (sizes < _MOST)) and _TAGS.isdisjoint(chain(*objects))):
            return False
        values = list(chain(*map(dict.values, objects), *_only(list, values, types)))
    return True


def _only(wanted: type, values: list[Any], types: set[type]) -> list[Any]:
    if wanted not in types:
        return []
    return values if len(types) == 1 else [value for value in values if type(value) is wanted]


def _tagged(value: Any) -> Any:
    return tag(value) if (tag := _TAGGERS.get(type(value))) else value


def _object(fields: Document) -> Document:
    for name in sorted(_TAGS.intersection(fields)):
        raise Unspellable(f"a field named {name}, which Extended JSON would take for a type")
    return {name: _tagged(value) for name, value in fields.items()}


def _double(value: float) -> Any:
    if _LEAST <= abs(value) < _MOST or (not value and math.copysign(1, value) > 0):
        return value
    return {"$numberDouble": repr(value).replace("inf", "Infinity").replace("nan", "NaN")}


def _date(value: bson.DatetimeMS) -> Document:
    if not 0 <= (count := int(value)) <= LAST_MILLISECOND:
        return {"$date": {"$numberLong": str(count)}}
    return {"$date": (EPOCH + timedelta(0, 0, 0, count)).isoformat("T", "milliseconds") + "Z"}


def _code(value: bson.Code) -> Document:
    scope = {} if value.scope is None else {"$scope": _object(dict(value.scope))}
    return {"$code": str(value), **scope}


def _canonical(value: Any) -> Any:
    return json_util.default(value, _OPTIONS)


_TAGGERS: dict[type, Callable[[Any], Any]] = {
    dict: _object,
    list: lambda values: list(map(_tagged, values)),
    float: _double,
    bson.ObjectId: lambda value: {"$oid": value.binary.hex()},
    bson.Int64: lambda n: {"$numberLong": str(int(n))} if -(2**31) <= n < 2**31 else int(n),
    bson.Decimal128: lambda value: {"$numberDecimal": str(as_decimal(value))},
    bson.DatetimeMS: _date,
    bson.DBRef: lambda value: _object(value.as_doc()),
    bson.Code: _code,
    **dict.fromkeys(
        (bytes, bson.Binary, bson.Timestamp, bson.Regex, bson.MinKey, bson.MaxKey), _canonical
    ),
}
_ENCODER = msgspec.json.Encoder(enc_hook=lambda value: _TAGGERS[type(value)](value))

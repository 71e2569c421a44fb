"""Cuts a collection into ranges of its _id index."""

from dataclasses import dataclass
from itertools import pairwise

import bson

from ...model.options import TableSpec
from ...model.plans import Slice, Slicing
from ...serialization.records import RecordFormat, encode_canonical, pin_keys
from .catalog import estimate
from .client import Server
from .documents import Document, decode, split
from .extended import Unspellable
from .forms import key_text
from .reading import Reading

# A scan from a lower bound stops short of this, even with no upper one.
_LAST = {"_id": bson.MaxKey()}

_DRAWS = 40  # for each slice, which is then within about a sixth of its due size
_LOOKED_UP = 200_000  # the most ids to hold in memory
_LABEL_LENGTH = 40


@pin_keys(lower="lower", upper="upper", by_cursor="by_cursor")
@dataclass(frozen=True)
class Bounds:
    """Each end is the BSON of an _id, or empty for an open one."""

    lower: bytes = b""
    upper: bytes = b""
    by_cursor: bool = False  # found through the cursor's index instead

    def encode(self) -> str:
        return encode_canonical(self)

    @classmethod
    def of(cls, piece: Slice) -> Bounds:
        return RecordFormat(cls).decode(piece.bounds or "{}")

    def options(self) -> Document:
        """Unlike $gte and $lt, a cursor's min and max run across values of all kinds."""
        ends = {"min": self.lower, "max": self.upper or (self.lower and bson.encode(_LAST))}
        return {name: decode(end)[0] for name, end in ends.items() if end}

    def queries(self) -> list[tuple[Document, Document]]:
        """The filter and the options of each query that it takes."""
        last = bool(self.lower and not self.upper)
        return [({}, self.options()), *[(_LAST, Document())] * last]


def cut(server: Server, reading: Reading, spec: TableSpec, rows: int, count: int) -> Slicing:
    def single(reason: str, bounds: str = "") -> Slicing:
        return Slicing("single", reason, (Slice(bounds=bounds, rows=rows),))

    if not reading.id_index:
        return single("it has no index on _id")
    if reading.window and reading.cursor_index and not spec.slices:
        if rows <= min(_LOOKED_UP, estimate(server, reading.name) // 2):
            return single("a small window, found by its index", Bounds(by_cursor=True).encode())
    if count == 1:
        return single("as asked" if spec.slices else "a small collection")
    parts = ranges(server, reading, count)
    slices = tuple(
        Slice(_between(each.lower, each.upper), each.encode(), rows // len(parts)) for each in parts
    )
    return Slicing("quantile", "bounds from a sample", slices, ("_id",))


def ranges(server: Server, reading: Reading, count: int) -> list[Bounds]:
    stages: list[Document] = [
        {"$sample": {"size": count * _DRAWS}},
        {"$group": {"_id": "$_id"}},
        {"$sort": {"_id": 1}},
    ]
    with server.collection(reading.name) as collection:
        batches = collection.aggregate_raw_batches(stages, allowDiskUse=True, comment=server.tag)
        ids = [piece for piece in split(b"".join(batches)) if _label(piece)]
    places = sorted({len(ids) * number // count for number in range(count)} - {0})
    return [Bounds(*ends) for ends in pairwise([b"", *(ids[place] for place in places), b""])]


def _label(end: bytes) -> str:
    """Empty for an _id that cannot be a bound, as it would not be sent back unchanged."""
    [document] = decode(end)
    try:
        usable = bson.encode(document) == end and document != _LAST
        return repr(key_text(document["_id"])[:_LABEL_LENGTH])[1:-1] if usable else ""
    except Unspellable:
        return ""


def _between(lower: bytes, upper: bytes) -> str:
    start, end = f"{_label(lower)} <= " if lower else "", f" < {_label(upper)}" if upper else ""
    return f"{start}_id{end}" if lower or upper else "all rows"

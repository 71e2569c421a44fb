"""How a collection is to be read: what an extract's `detail` holds."""

from dataclasses import dataclass, field

from ...model.plans import Extract
from ...model.tables import Name
from ...serialization.records import RecordFormat, encode_canonical, pin_keys
from .documents import Document
from .extended import read
from .shaping import Shaping
from .slots import Slot


@pin_keys(
    name="name",
    view="view",
    id_index="id_index",
    shaping="shaping",
    slots="slots",
    origin="origin",
    cursor_index="cursor_index",
    where="where",
    deleted="deleted",
    window="window",
    tombstones="tombstones",
)
@dataclass(frozen=True)
class Reading:
    name: Name
    view: bool
    id_index: bool
    shaping: Shaping = field(default_factory=Shaping)
    slots: tuple[Slot, ...] = ()
    origin: str | None = None  # the value of the origin's column
    cursor_index: str = ""
    # Filters, in Extended JSON.
    where: str = ""
    deleted: str = ""
    window: str = ""
    tombstones: bool = False  # deleted documents are read too, and flagged

    @property
    def copied(self) -> list[Slot]:
        return [slot for slot in self.slots if slot.name not in self.shaping.dropped]

    @property
    def cursor(self) -> Slot:
        return next(s for s in self.slots if s.path == self.shaping.cursor and not s.made)

    @property
    def hint(self) -> str | list[tuple[str, int]] | None:
        """An update can move a document within any other index, past a scan or back into it."""
        return "_id_" if self.id_index else None if self.view else [("$natural", 1)]

    def filter(self, *more: Document, deleted_too: bool = False) -> Document:
        tests = [read(text) for text in (self.where, self.window) if text]
        if self.deleted and not (self.tombstones or deleted_too):
            tests.append({"$nor": [read(self.deleted)]})
        tests += filter(None, more)
        return {"$and": tests} if tests else {}

    def encode(self) -> str:
        return encode_canonical(self)


_READING_FORMAT = RecordFormat(Reading)  # part of a plan, whose version covers it


def reading_of(extract: Extract) -> Reading:
    return _READING_FORMAT.decode(extract.detail)

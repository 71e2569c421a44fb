"""Works out the columns that a collection gives under a table's options."""

from collections import Counter
from dataclasses import replace

import msgspec

from ...model.cursors import Window
from ...model.errors import DbmigError
from ...model.increments import CURSOR_MODES, GONE
from ...model.names import suggestion
from ...model.options import TableSpec
from ...model.plans import ORIGIN_LENGTH, Extract, Recalled
from ...model.tables import Column, Definition, Field, Name
from ...model.types import Kind, Type
from . import discovery
from .catalog import Facts
from .client import Server
from .cursors import within
from .digests import hash_filters, hash_shaping
from .discovery import Census
from .documents import ID, Document, Path
from .extended import read_filter
from .forms import type_of
from .reading import Reading, reading_of
from .shaping import Shaping, under
from .slots import Arranger, Slot, branches, kept_slots


def describe(
    server: Server, spec: TableSpec, name: Name, facts: Facts, recalled: Recalled | None
) -> Extract:
    where, deleted = spec.where or "", spec.deleted_when or ""
    asked = [read_filter(where or "{}", "where"), read_filter(deleted or "{}", "deleted_when")]
    reading = Reading(name, facts.view, facts.id_index, where=where, deleted=deleted)
    first, earlier = discovery.first(server, reading), _earlier(recalled)
    has_id = not facts.view or first.has(ID)
    shaping = Shaping.of(spec, _known(first, earlier), has_id)
    reading = replace(
        reading,
        shaping=shaping,
        origin=spec.origin if spec.origin_column else None,
        cursor_index=dict(facts.indexes).get(".".join(shaping.cursor), ""),
    )
    extract = Extract(
        label=f"{spec.source_schema}.{spec.table}" if spec.source_schema else spec.table,
        origin=str(name),
        columns=(),
        filter=hash_filters(asked),
        cursor_sql=".".join(shaping.cursor),
        recipe=hash_shaping(shaping),
        # In json a new column comes from the options, and so has values in old rows too.
        sparse=shaping.layout != "json",
    )
    kept = kept_slots(earlier.slots, earlier.shaping, shaping) if earlier else []
    census = discovery.discover(server, reading, _recent(extract, recalled, earlier), facts.rows)
    _require_fields(server, reading, census, kept, first)
    arranger = Arranger(shaping, kept, filter(None, (GONE, spec.origin_column)))
    slots = arranger.arrange(_ordered(census, shaping.map), spec.mode in CURSOR_MODES)
    reading = replace(reading, slots=slots)
    _refuse_misfits(spec, reading, facts)
    sample, share = discovery.sample(server, reading, facts.rows)
    rows = sample.documents if facts.view else round(facts.rows * share)
    return replace(
        _with_columns(extract, reading, spec),
        fields=_fields(reading, sample, census),
        notes=_idle_drops(reading, first, sample),
        rows=rows,
        size=rows * (sample.size // max(1, sample.documents)),
    )


def _with_columns(extract: Extract, reading: Reading, spec: TableSpec) -> Extract:
    shaping, slots = reading.shaping, reading.copied
    names = {slot.path: slot.name for slot in reversed(slots) if not slot.made}
    added = [spec.origin_column] if spec.origin_column else []
    columns = [Column(s.name, type_of(s.form), nullable=not _required(s, reading)) for s in slots]
    columns += [Column(name, Type(Kind.TEXT, ORIGIN_LENGTH), nullable=False) for name in added]
    if not columns:
        raise DbmigError("there are no columns to copy")
    copied = tuple((".".join(path), names[path]) for path in shaping.singles)
    return replace(
        extract,
        columns=tuple(columns),
        key=(*(names[path] for path in shaping.key), *added) if shaping.key else (),
        definition=Definition(name=reading.name, copied=copied),
        detail=reading.encode(),
        cursor=names[shaping.cursor] if shaping.cursor else "",
        branches=branches(slots, added) if shaping.layout == "per_key" else (),
    )


def _required(slot: Slot, reading: Reading) -> bool:
    keyed = slot.path == ID and ID in reading.shaping.key and not reading.view
    return keyed or slot.made == "document"


def _earlier(recalled: Recalled | None) -> Reading | None:
    try:
        return reading_of(recalled.extract) if recalled else None
    except msgspec.DecodeError:  # the table was filled from another kind of source
        return None


def _known(first: Census, earlier: Reading | None) -> dict[str, Path]:
    """A field that really has the name goes before a nested one whose column would."""
    paths = [*first.kinds, *(slot.path for slot in (earlier.slots if earlier else ()))]
    return {"_".join(path): path for path in sorted(paths, key=len, reverse=True)}


def _recent(extract: Extract, recalled: Recalled | None, earlier: Reading | None) -> Document:
    """A filter for the documents that no run with the same options has looked at."""
    if not (recalled and earlier and recalled.since is not None and extract.cursor_sql):
        return {}
    old = recalled.extract
    same = (old.origin, old.filter, old.recipe) == (extract.origin, extract.filter, extract.recipe)
    if not same or any(slot.guessed for slot in earlier.slots):
        return {}
    return within(earlier.cursor, Window(recalled.since, strays=True))


def _ordered(census: Census, mapped: Path) -> dict[Path, Counter[str]]:
    """A map's keys come in no order of their own, so they go last, and app2 before app10."""
    keys = [path for path in census.kinds if mapped and under(path, mapped)]
    keys.sort(key=lambda path: (len(path[-1]), path))
    return {
        path: census.kinds[path] for path in (*(p for p in census.kinds if p not in keys), *keys)
    }


def _require_fields(
    server: Server, reading: Reading, census: Census, kept: list[Slot], first: Census
) -> None:
    """A field that no document has is most likely misspelt."""
    shaping, had = reading.shaping, Census({slot.path: Counter() for slot in kept})
    for path in dict.fromkeys(filter(None, (*shaping.named, shaping.map))):
        if not census.documents or census.has(path) or had.has(path):
            continue
        dotted = ".".join(path)
        if path == shaping.map:
            with server.collection(reading.name) as collection:
                if collection.find_one({dotted: {"$exists": True}}, {"_id": 1}, comment=server.tag):
                    continue
        names = {".".join(each[: len(path)]) for each in first.kinds} - {dotted}
        raise DbmigError(f"no document has a value at {dotted}{suggestion(dotted, names)}")


def _refuse_misfits(spec: TableSpec, reading: Reading, facts: Facts) -> None:
    shaping = reading.shaping
    for slot in reading.slots:
        if slot.name in shaping.dropped and slot.path in shaping.singles and not slot.made:
            raise DbmigError(
                f"columns leaves out {slot.name}, which the key, cursor or shard needs"
            )
    if shaping.layout == "json":
        for name in sorted(set(shaping.dropped) - {slot.name for slot in reading.slots}):
            raise DbmigError(
                f"layout json keeps each document whole, so {name} cannot be left out; use layout "
                "wide, or a view without it"
            )
    if shaping.cursor and facts.collated and reading.cursor.form == "text":
        raise DbmigError(
            f"the cursor {reading.cursor.name} is a string, which the collection's collation sorts "
            "in an order of its own; go by a date, a number or an ObjectId"
        )
    if spec.mode == "sync" and reading.deleted and reading.view:
        raise DbmigError("a sync with deleted_when needs a collection, and not a view")


def _fields(reading: Reading, sample: Census, census: Census) -> tuple[Field, ...]:
    columns: dict[Path, list[str]] = {}
    for slot in reading.copied:
        columns.setdefault(slot.path, []).extend([slot.name] * (not slot.made))
    fields = []
    for path in dict.fromkeys((*sample.kinds, *census.kinds)):
        kinds = sample.kinds.get(path, Counter())
        types = dict.fromkeys((*dict(kinds.most_common()), *census.kinds.get(path, ())))
        fill = kinds.total() / max(1, sample.documents)
        fields.append(Field(".".join(path), tuple(types), fill, tuple(columns.get(path, ()))))
    return tuple(fields)


def _idle_drops(reading: Reading, *seen: Census) -> tuple[str, ...]:
    names = {slot.name for slot in reading.slots}
    return tuple(
        f"columns leaves out {name}, which no sampled document has"
        for name in reading.shaping.dropped
        if name not in names and not any(each.has(tuple(name.split("."))) for each in seen)
    )

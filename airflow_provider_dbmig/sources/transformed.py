"""A source whose batches pass through a user's function."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ..model.cells import batch_of
from ..model.comparison import Comparison
from ..model.cursors import Cursor
from ..model.errors import DbmigError, StalePlan, blamed_on, origin_of
from ..model.functions import version_of
from ..model.increments import GONE, Increment, Sight
from ..model.names import digest
from ..model.natural import arrow_type, canonical, joined, natural, type_of
from ..model.options import TableSpec
from ..model.plans import Extract, Layout, Plan, Slice, Slicing
from ..model.protocols import Batch, Side, Source
from ..model.tables import Column, Name
from ..model.types import DATES

Transform = Callable[[Any], Any]
_SAMPLED = 1000  # rows, from which the result's columns are learnt
_UNCOMPARED = (
    "rows that a transform has changed cannot be compared, so verify and mirror do not apply"
)


class TransformedSource:
    def __init__(self, source: Source, transforms: Sequence[Transform]) -> None:
        self._source, self._transforms = source, transforms

    def __getattr__(self, name: str) -> Any:
        """All that takes no extract."""
        return getattr(self._source, name)

    def describe(self, specs: Sequence[TableSpec]) -> list[Extract]:
        extracts = []
        for spec, extract in zip(specs, self._source.describe(specs), strict=True):
            with blamed_on(extract.label):
                extracts.append(self._described(spec, extract) if spec.transform else extract)
        return extracts

    def reads(self, extract: Extract, tables: Collection[Name], server: int) -> Name | None:
        return self._source.reads(_inner(extract), tables, server)

    def side(self, extract: Extract, comparison: Comparison) -> Side:
        if extract.inner:
            raise DbmigError(f"{extract.label}: {_UNCOMPARED}")
        return self._source.side(extract, comparison)

    def has_rows(self, extract: Extract, cursor: Cursor | None = None, below: str = "") -> bool:
        return self._source.has_rows(_inner(extract), cursor, below)

    def observe(self, tables: Sequence[tuple[Extract, Cursor]]) -> list[Sight]:
        return self._source.observe([(_inner(extract), cursor) for extract, cursor in tables])

    def narrow(self, extract: Extract, increment: Increment) -> Extract:
        inner = self._source.narrow(_inner(extract), increment)
        if extract.inner is None:
            return inner
        columns = extract.columns + inner.columns[len(extract.inner.columns) :]
        extract = replace(extract, rows=inner.rows, size=inner.size, notes=inner.notes)
        return replace(
            extract, columns=columns, inner=replace(inner, members=()), members=inner.members
        )

    def slice(self, extract: Extract, spec: TableSpec, count: int) -> Slicing:
        return self._source.slice(_inner(extract), spec, count)

    def explain(self, plan: Plan, piece: Slice) -> str:
        return self._source.explain(_unchanged(plan), piece)

    @contextmanager
    def snapshot(self, plans: Sequence[Plan], streams: int) -> Iterator[tuple[Source, int]]:
        with self._source.snapshot([*map(_unchanged, plans)], streams) as (frozen, streams):
            yield TransformedSource(frozen, self._transforms), streams

    @contextmanager
    def read(self, plan: Plan, piece: Slice, wire: str) -> Iterator[Iterator[Batch]]:
        with self._source.read(_unchanged(plan), piece, wire) as batches:
            if plan.extract.inner is None:
                yield batches
                return
            number, _, version = plan.extract.detail.partition(" ")
            found = self._transforms[int(number) :][:1]
            if not found or version_of(found[0]) != version:
                raise StalePlan("its transform has changed since planning; plan again")
            yield (_passed(found[0], plan.extract, batch) for batch in batches)

    def _described(self, spec: TableSpec, inner: Extract) -> Extract:
        transform = spec.transform
        assert transform is not None
        if spec.verify or spec.mode == "mirror" or inner.branches:
            raise DbmigError("per_key takes no transform" if inner.branches else _UNCOMPARED)
        given = natural(self._sample(inner), inner.columns)
        result, again = _call(transform, given), _call(transform, given)
        old = {column.name: column for column in inner.columns}
        untyped = [f.name for f in result.schema if f.type == pa.null() and f.name not in old]
        if not len(result) and (untyped or not result.num_columns):
            raise DbmigError(
                f"the transform returned no rows for the first {len(given):,}, and no types to "
                "go by; have it return arrays of a given type, or a table with a schema"
            )
        columns, changed = [], set()
        for name, cells in zip(result.column_names, result.columns, strict=True):
            # Rows may have been left out, or put in another order.
            if name in old and (cells.type == pa.null() or _within(cells, given.column(name))):
                columns.append(replace(old[name], formula=""))
            else:
                with blamed_on(f"the transform's column {name}"):
                    columns.append(Column(name, type_of(cells.type)))
                changed.add(name)
        names = [column.name for column in columns]
        if len(set(names)) < len(names) or not names:
            raise DbmigError("the transform must return columns, each with a name of its own")
        for name in filter(None, (inner.cursor, inner.origin_column)):
            if name in changed or name not in names:
                raise DbmigError(f"the transform must return {name} as it is")
        random = [n for n in changed if not result.column(n).equals(again.column(n))]
        for name in set(random) & set(inner.key) if inner.cursor else ():
            raise DbmigError(f"the transform gives {name} another value each time, so it is no key")
        return replace(
            _reshaped(inner, columns, changed),
            inner=replace(inner, members=()),
            detail=f"{self._transforms.index(transform)} {version_of(transform)}",
            recipe=digest(inner.recipe + version_of(transform)),
            unbound=(*inner.unbound, *sorted(random)),
            # Two calls in a row cannot reveal a clock that counts seconds or days.
            volatile=(
                *inner.volatile,
                *(c.name for c in columns if c.name in changed and c.type.kind in DATES),
            ),
        )

    def _sample(self, extract: Extract) -> Any:
        layout = Layout(Name("", ""), extract.columns)
        plan = Plan("", 0, "", extract, layout, Slicing("", "", ()), "")
        with suppress(_Enough), self._source.read(plan, Slice(), "") as batches:
            for batch in batches:
                if len(rows := batch.data[:_SAMPLED]):
                    raise _Enough
            rows = _empty(extract)
        return rows


class _Enough(Exception):
    pass


def _inner(extract: Extract) -> Extract:
    return replace(extract.inner, members=extract.members) if extract.inner else extract


def _unchanged(plan: Plan) -> Plan:
    if plan.extract.inner is None:
        return plan
    inner = _inner(plan.extract)
    return replace(plan, extract=inner, layout=Layout(plan.table, inner.columns))


def _empty(extract: Extract) -> Any:
    return batch_of([pa.array([], arrow_type(column.type)) for column in extract.columns])


def _call(transform: Transform, rows: Any) -> Any:
    try:
        result = transform(rows)
    except Exception as error:
        raise DbmigError(f"the transform raised {origin_of(error)}") from None
    try:
        return pa.table(result)
    except TypeError, ValueError, pa.ArrowException:
        kind = type(result).__name__
        raise DbmigError(f"the transform returned a {kind} that makes no Arrow table") from None


def _within(cells: Any, given: Any) -> bool:
    same_type = cells.type == given.type
    return bool(same_type and pc.all(pc.is_in(cells, given), min_count=0).as_py())


def _reshaped(inner: Extract, columns: Sequence[Column], changed: set[str]) -> Extract:
    """With as much of the table's schema as is sure to hold."""
    names, old = {column.name for column in columns}, inner.definition
    kept = [i for i in old.indexes if i.portable and names.issuperset(i.columns)]
    indexes = (
        replace(i, native="", unique=False, constraint=False) if changed & {*i.columns} else i
        for i in kept
    )
    touched = changed | {column.name for column in inner.columns} - names
    checks = [c for c in old.checks if not any(n.lower() in c.condition.lower() for n in touched)]
    lost = [f"index {index.name}" for index in old.indexes if index not in kept]
    lost += [f"the uniqueness of {i.name}" for i in kept if i.unique and changed & {*i.columns}]
    lost += [f"check {c.name or c.condition}" for c in old.checks if c not in checks]
    lost += ["the primary key"] * (not names.issuperset(inner.key))
    definition = replace(
        old,
        indexes=tuple(replace(index, native="") if touched else index for index in indexes),
        checks=tuple(checks),
        copied=tuple(pair for pair in old.copied if pair[1] not in touched),
        left_out=(*old.left_out, *lost),
    )
    key = inner.key * names.issuperset(inner.key)
    return replace(inner, columns=tuple(columns), key=key, definition=definition)


def _passed(transform: Transform, extract: Extract, batch: Batch) -> Batch:
    assert extract.inner is not None
    rows, pieces = natural(batch.data, extract.inner.columns), []
    flagged = GONE in rows.column_names
    # Deleted rows go through apart, as nothing else could tell them from the others afterwards.
    for gone in (False, True) if flagged else (False,):
        given = (
            rows.filter(pc.field(GONE).is_valid() == gone).drop_columns(GONE) if flagged else rows
        )
        if len(given) and len(result := _call(transform, given)):
            cells = _conformed(result, given, extract)
            flag = pa.repeat(pa.scalar(1 if gone else None, pa.int32()), len(cells[0]))
            pieces.append(batch_of(cells + [flag] * flagged))
    data = joined(pieces) if pieces else _empty(extract)
    return Batch(data, len(data) + len(batch.rejects), batch.size, batch.rejects)


def _conformed(result: Any, given: Any, extract: Extract) -> list[Any]:
    columns = [column for column in extract.columns if column.name != GONE]
    if sorted(result.column_names) != sorted(column.name for column in columns):
        raise DbmigError("the transform must return the same columns for every batch")
    cursor = extract.cursor
    if cursor and not _within(result.column(cursor), given.column(cursor)):
        raise DbmigError(f"the transform must return {cursor} as it is")
    found = []
    for column in columns:
        cells = result.column(column.name).combine_chunks()
        if cells.type == pa.null():
            cells = cells.cast(arrow_type(column.type))
        of, planned, fitting = type_of(cells.type), column.type, [arrow_type(column.type)]
        if planned.native and column.name in given.column_names:  # which may have had to be text
            fitting.append(given.column(column.name).type)
        if cells.type not in fitting and (of.kind, of.zoned) != (planned.kind, planned.zoned):
            raise DbmigError(
                f"the transform returned {column.name} as {cells.type}, having first returned "
                f"{planned.native or planned.kind}; give its arrays a type"
            )
        found.append(canonical(cells))
    return found

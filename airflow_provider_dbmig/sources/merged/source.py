"""One or more connections as a source. A table that merges with none comes straight from the first."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache

from ...model.comparison import Comparison
from ...model.cursors import Cursor
from ...model.errors import DbmigError, StalePlan, blamed_on
from ...model.increments import Increment, Sight
from ...model.options import TableSpec
from ...model.plans import ORIGIN_LENGTH, Extract, Plan, Slice, Slicing
from ...model.protocols import Batch, Side, Source
from ...model.results import Listing
from ...model.servers import ConnectedServer
from ...model.sides import Joint
from ...model.tables import Name, Serial
from ...sql.source import SqlSource
from .shape import merged, summed


class MergedSource:
    def __init__(self, sources: Mapping[str, Source]) -> None:
        """`sources` has each connection under the name that its rows' origins begin with."""
        self._sources, self._first = sources, next(iter(sources.values()))

    @property
    def forks(self) -> bool:
        return all(source.forks for source in self._sources.values())

    def servers(self) -> list[ConnectedServer]:
        named = self._sources.items()
        return [replace(server, name=name) for name, source in named for server in source.servers()]

    def cancel(self) -> None:
        for source in self._sources.values():
            source.cancel()

    def close(self) -> None:
        for source in self._sources.values():
            source.close()

    def schemas(self) -> list[str]:
        return list(dict.fromkeys(name for s in self._sources.values() for name in s.schemas()))

    def default_schema(self) -> str | None:
        return self._first.default_schema()

    def names(self, schema: str | None) -> dict[str, bool]:
        return {n: whole for s in self._sources.values() for n, whole in s.names(schema).items()}

    def fits(self, name: str, glob: str) -> bool:
        return self._first.fits(name, glob)

    def listing(self, schema: str | None) -> Listing:
        return self._first.listing(schema)

    def others(self, schema: str | None) -> list[str]:
        return self._first.others(schema)

    def serials(self, schema: str) -> list[Serial]:
        return self._first.serials(schema)

    def describe(self, specs: Sequence[TableSpec]) -> list[Extract]:
        alone = len(self._sources) == 1
        plain = [spec for spec in specs if alone and not (spec.members or spec.origin_column)]
        described = dict(
            zip(map(id, plain), self._first.describe(plain) if plain else (), strict=True)
        )
        return [described.get(id(spec)) or self._describe(spec) for spec in specs]

    def reads(self, extract: Extract, tables: Collection[Name], server: int) -> Name | None:
        source = [*self._sources.values()][server]
        found = (s.reads(e, tables, 0) for s, e in self._members(extract) if s is source)
        return next(filter(None, found), None)

    def side(self, extract: Extract, comparison: Comparison) -> Side:
        return Joint([source.side(member, comparison) for source, member in self._members(extract)])

    def has_rows(self, extract: Extract, cursor: Cursor | None = None, below: str = "") -> bool:
        return any(s.has_rows(member, cursor, below) for s, member in self._members(extract))

    def observe(self, tables: Sequence[tuple[Extract, Cursor]]) -> list[Sight]:
        every = [(s, m, cursor) for extract, cursor in tables for s, m in self._members(extract)]
        seen: dict[int, Sight] = {}
        for source in self._sources.values():
            own = [(member, cursor) for s, member, cursor in every if s is source]
            seen |= {id(m): sight for (m, _), sight in zip(own, source.observe(own), strict=True)}
        return [
            Sight(0, None, members={member.origin: seen[id(member)] for member in extract.members})
            if extract.members
            else seen[id(extract)]
            for extract, _ in tables
        ]

    def narrow(self, extract: Extract, increment: Increment) -> Extract:
        members = [
            source.narrow(
                m, replace(increment, window=increment.windows.get(m.origin, increment.window))
            )
            for source, m in self._members(extract)
        ]
        if not extract.members:
            return members[0]
        added = members[0].columns[len(extract.columns) :]
        return replace(summed(extract, members), columns=extract.columns + added)

    def slice(self, extract: Extract, spec: TableSpec, count: int) -> Slicing:
        if not extract.members:
            return self._first.slice(extract, spec, count)
        slices, cuts = [], []
        for number, (source, member) in enumerate(self._members(extract)):
            share = round(count * (member.size + 1) / (extract.size + len(extract.members)))
            cuts.append(cut := source.slice(member, spec, max(1, share)))
            for piece in cut.slices:
                label = member.origin + f", {piece.label}" * (len(cut.slices) > 1)
                bounds = json.dumps([number, cut.columns, piece.bounds])
                slices.append(replace(piece, label=label, bounds=bounds))
        return Slicing(
            "table",
            f"{len(cuts)} merged, each cut by its size",
            tuple(slices),
            max(cut.columns for cut in cuts),
            any(cut.one_snapshot for cut in cuts),
            tuple(dict.fromkeys(warning for cut in cuts for warning in cut.warnings)),
        )

    def explain(self, plan: Plan, piece: Slice) -> str:
        source, own, piece = self._parts(plan, piece)[0]
        return source.explain(own, piece)

    @contextmanager
    def read(self, plan: Plan, piece: Slice, wire: str) -> Iterator[Iterator[Batch]]:
        if not plan.extract.members:
            with self._first.read(plan, piece, wire) as batches:
                yield batches
            return
        # Opened here, and not in the generator, so that an error reaches each reader.
        with ExitStack() as stack:

            def each() -> Iterator[Batch]:
                for source, own, part in self._parts(plan, piece):
                    batches = stack.enter_context(source.read(own, part, wire))
                    yield from self._checked(plan, own.extract, batches)
                    stack.close()

            yield each()

    @contextmanager
    def snapshot(self, plans: Sequence[Plan], streams: int) -> Iterator[tuple[Source, int]]:
        """Each connection's own: no two servers can share one."""
        every = [(s, replace(p, extract=m)) for p in plans for s, m in self._members(p.extract)]
        with ExitStack() as stack:
            frozen = dict(self._sources)
            for name, source in self._sources.items():
                if own := [plan for s, plan in every if s is source]:
                    frozen[name], streams = stack.enter_context(source.snapshot(own, streams))
            yield MergedSource(frozen), streams

    def _describe(self, spec: TableSpec) -> Extract:
        places, members, notes = dict[str, str](), list[Extract](), list[str]()
        for name, source in self._sources.items():
            names, own = cache(source.names), []
            for schema, table in spec.members or [(spec.source_schema, spec.table)]:
                if spec.query or table in names(schema):
                    usual = schema in (None, source.default_schema())
                    origin = f"{name}/{table}" if usual else f"{name}/{schema}.{table}"
                    own.append(replace(spec, source_schema=schema, table=table, origin=origin))
            if spec.origin_column and any(len(each.origin) > ORIGIN_LENGTH for each in own):
                raise DbmigError(f"{name} is too long for origin_column; name it, as in eu=URL")
            with blamed_on(name * (len(self._sources) > 1)):
                found = source.describe(own) if own else []
            members += [replace(e, origin=each.origin) for e, each in zip(found, own, strict=True)]
            places |= {each.origin: name for each in own}
            notes += [f"the source {name} has no such table"] * (not own)
        with blamed_on(spec.table):
            extract = merged(spec, members, json.dumps(places))
            if spec.mode in ("sync", "window") and not spec.origin_column and len(members) > 1:
                if not all(isinstance(source, SqlSource) for source in self._sources.values()):
                    raise DbmigError(f"{spec.mode} from several collections needs origin_column")
        return replace(extract, notes=(*extract.notes, *notes))

    def _members(self, extract: Extract) -> list[tuple[Source, Extract]]:
        if not extract.members:
            return [(self._first, extract)]
        places = json.loads(extract.detail)
        for name in set(places.values()) - self._sources.keys():
            raise StalePlan(
                f"it was planned with the source {name}, which is not given; plan again"
            )
        return [(self._sources[places[member.origin]], member) for member in extract.members]

    def _parts(self, plan: Plan, piece: Slice) -> list[tuple[Source, Plan, Slice]]:
        """A slice is of one table, unless it is a range of a comparison."""
        members = self._members(plan.extract)
        if not (plan.extract.members and piece.bounds):
            return [(source, replace(plan, extract=member), piece) for source, member in members]
        number, columns, bounds = json.loads(piece.bounds)
        (source, member), slicing = members[number], replace(plan.slicing, columns=tuple(columns))
        return [
            (source, replace(plan, extract=member, slicing=slicing), replace(piece, bounds=bounds))
        ]

    def _checked(self, plan: Plan, own: Extract, batches: Iterator[Batch]) -> Iterator[Batch]:
        """A stage that has every row refuses a repeated key by itself."""
        step = plan.increment
        if plan.extract.origin_column or not (own.key and step.cursor) or step.whole:
            return batches
        from .clashes import unclashing  # which loads Arrow

        members = self._members(plan.extract)
        others = [(s, m) for s, m in members if m is not own and isinstance(s, SqlSource)]
        return unclashing(batches, own, others)

"""Decides which tables a source is spread over, and checks the ones that are there."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

from ...dialects.session import WHOLE_ROWS
from ...model.errors import DbmigError, blamed_on
from ...model.guards import foreign_rows
from ...model.names import digest, fit
from ...model.options import MAX_SHARDS, TableSpec
from ...model.plans import Branch, Drift, Extract, Layout, Leaf
from ...model.shards import Sharding
from ...model.tables import Column, Name
from ...model.types import Kind
from ...sql.drift import holds
from ...sql.naming import Naming
from ...sql.selection import column_named
from ...sql.target import SqlTarget

MOST_TABLES = 1024  # on one server, which publishes them in one transaction
_SAMPLED = 100


def spreads(spec: TableSpec) -> bool:
    return bool(spec.shard_key) or spec.layout == "per_key"


def trunk_of(table: Name) -> Name:
    return Name(table.schema, f"{table.table}_*")


def leaf_id(plan_id: str, table: Name) -> str:
    return digest(f"{plan_id} {table.table}")


def owner(migration: str, trunk: Name, extract: Extract, how: Sharding | None, place: str) -> str:
    """The migration's name in a leaf's ledger. It says how the rows were shared out.

    Later runs compare this text with the stored one, so its wording is part of the stored format.
    """
    shards = f"{how.count} shards by {how.by} of {extract.columns[how.column].name}" if how else ""
    ways = [shards, "a table per key" * bool(extract.branches), place]
    return f"{migration} as {trunk.table}: {', '.join(filter(None, ways))}"


def place_of(server: int, servers: int) -> str:
    return f"target {server + 1} of {servers}"


def narrowed(extract: Extract, branch: int, numbers: Sequence[int], sharded: bool) -> Extract:
    """What one leaf gets of an extract."""
    names = dict(extract.branches[branch].columns) if extract.branches else {}
    columns = [extract.columns[number] for number in numbers]
    old, lost = (
        extract.definition,
        [f"foreign key {k.name}" for k in extract.definition.foreign_keys],
    )
    if sharded:  # each shard would hand out the same numbers
        lost += [f"the numbering of {column.name}" for column in columns if column.counter]
        lost += [f"the uniqueness of {i.name} between shards" for i in old.indexes if i.unique]
        columns = [replace(c, counter="", attributes="") if c.counter else c for c in columns]
    return replace(
        extract,
        columns=tuple(replace(c, name=names.get(c.name, c.name)) for c in columns),
        definition=replace(old, name=None, foreign_keys=(), left_out=(*old.left_out, *lost)),
        cursor=extract.cursor * any(column.name == extract.cursor for column in columns),
        members=tuple(Extract("", member.origin, ()) for member in extract.members),
        detail="",
        branches=(),
        fields=(),
    )


@dataclass(frozen=True)
class Sketch:
    """A leaf, before its server has been asked."""

    server: int
    shard: int
    branch: int
    numbers: tuple[int, ...]
    table: Name
    extract: Extract


class Spreading:
    """The design of one spread table."""

    def __init__(self, servers: Sequence[SqlTarget], extract: Extract, spec: TableSpec) -> None:
        self._servers, self._spec, self._sharding = servers, spec, None
        with blamed_on(extract.label):
            if spec.shard_key and spec.shard_count:
                names = [column.name for column in extract.columns]
                renamed = dict(extract.definition.copied).get(spec.shard_key, spec.shard_key)
                given = spec.shard_key if spec.shard_key in names else renamed
                number = names.index(column_named(given, names))
                column = replace(extract.columns[number], formula="")  # we need its values
                self._sharding = Sharding.on(number, column, spec.shard_count, spec.shard_by)
                columns = (*extract.columns[:number], column, *extract.columns[number + 1 :])
                extract = replace(extract, columns=columns)
            self._extract, self._stems = extract, [s.name(spec, extract) for s in servers]
            self.sketches = list(self._sketches())

    def layout(self, layouts: Sequence[Layout]) -> Layout:
        """The trunk's, from one for each sketch."""
        trunk = trunk_of(self._stems[0])
        leaves = [
            Leaf(s.server, s.shard, s.branch, replace(layout, is_leaf=True), s.numbers)
            for s, layout in zip(self.sketches, layouts, strict=True)
        ]
        with blamed_on(self._extract.label):
            leaves, refusals = self._placed(trunk, leaves)
            columns = self._columns(leaves)
        drifts = [leaf.layout.drift for leaf in leaves]
        missing = (
            self._extract.columns[number].name
            for sketch, drift in zip(self.sketches, drifts, strict=True)
            for number, column in zip(sketch.numbers, sketch.extract.columns, strict=True)
            if column.name in drift.missing
        )
        return Layout(
            trunk,
            columns,
            layouts[0].key,
            exists=any(leaf.layout.exists and not leaf.early for leaf in leaves),
            notes=tuple(dict.fromkeys(note for layout in layouts for note in layout.notes)),
            drift=Drift(
                tuple(statement for drift in drifts for statement in drift.alterations),
                tuple(dict.fromkeys(missing)),
                next(filter(None, [*refusals, *(drift.refusal for drift in drifts)]), ""),
            ),
            origins=layouts[0].origins,
            wire=WHOLE_ROWS * self._undecoded(layouts),
            leaves=tuple(replace(f, layout=replace(f.layout, notes=(), wire="")) for f in leaves),
            sharding=self._sharding,
        )

    def _undecoded(self, layouts: Sequence[Layout]) -> bool:
        """Whether rows can be dealt out in PostgreSQL's own format, with just their key read."""
        if self._sharding is None or self._extract.branches:
            return False
        key = self._extract.columns[self._sharding.column].type
        plain = key.kind in (Kind.INTEGER, Kind.TEXT, Kind.BINARY) and not key.unsigned
        # Merged tables' keys may have to be listed, to find any that two of them have.
        listed = (
            self._extract.members
            and self._extract.columns[self._sharding.column].name not in self._extract.key
        )
        return (
            plain
            and not (listed or key.collation)
            and all(layout.wire == "binary" for layout in layouts)
        )

    def _sketches(self) -> Iterator[Sketch]:
        extract, spec, servers = self._extract, self._spec, len(self._servers)
        count, branches = spec.shard_count or 1, extract.branches or [Branch("", ())]
        if count < servers:
            raise DbmigError(f"{count} shards cannot fill {servers} targets")
        if (most := -(-count // servers) * len(branches)) > MOST_TABLES:
            raise DbmigError(
                f"one server would get {most:,} tables, and the limit is {MOST_TABLES:,}; "
                "use fewer shards or keys, or more targets"
            )
        dialect = self._servers[0].database.dialect
        numbers = [self._numbers(branch) for branch in range(len(branches))]
        extracts = [narrowed(extract, *each, count > 1) for each in enumerate(numbers)]
        for shard, (number, branch) in product(range(count), enumerate(branches)):
            stem = self._stems[shard % servers]
            suffix = Naming.of(extract, dialect, spec)(f"x_{branch.name}")[1:] * bool(branch.name)
            name = fit(stem.table + suffix, lambda n: dialect.syntax.accepts(f"{n}_{MAX_SHARDS}"))
            table = Name(stem.schema, name + f"_{shard}" * bool(self._sharding))
            yield Sketch(shard % servers, shard, number, numbers[number], table, extracts[number])

    def _numbers(self, branch: int) -> tuple[int, ...]:
        extract = self._extract
        names = [column.name for column in extract.columns]
        if not branch:
            others = {name for each in extract.branches[1:] for name, _ in each.columns}
            return tuple(number for number, name in enumerate(names) if name not in others)
        lead = [*extract.key, *([names[self._sharding.column]] if self._sharding else [])]
        # A sync would rewrite each of a user's rows for the sake of its cursor.
        lead += [extract.cursor] * (self._spec.mode in ("append", "window"))
        own = [name for name, _ in extract.branches[branch].columns]
        return tuple(map(names.index, dict.fromkeys([*lead, *own])))

    def _columns(self, leaves: Sequence[Leaf]) -> tuple[Column, ...]:
        """Values are checked once, and so have to fit every leaf alike."""
        found: dict[int, tuple[Column, Name]] = {}
        for leaf in leaves:
            table = leaf.layout.table
            for number, column in zip(leaf.numbers, leaf.layout.columns, strict=True):
                first, home = found.setdefault(number, (column, table))
                alike = holds(first.type, column.type) and holds(column.type, first.type)
                if not alike or first.generated != column.generated:
                    raise DbmigError(
                        f"column {column.name} is {column.type.native} in {table} but "
                        f"{first.type.native} in {home}; make them alike"
                    )
        if self._sharding and (key := found[self._sharding.column][0]).generated:
            raise DbmigError(f"shard_key {key.name} is computed by the target")
        shared = set(leaves[0].numbers)
        return tuple(
            found[n][0] if n in shared else replace(found[n][0], name=old.name, nullable=True)
            for n, old in enumerate(self._extract.columns)
        )

    def _placed(self, trunk: Name, leaves: list[Leaf]) -> tuple[list[Leaf], list[str]]:
        """The leaves with what the ledgers know of them, and any reasons to refuse."""
        history = self._servers[0].ledger.histories([trunk])[trunk]
        refusals, early = [], set[tuple[int, Name]]()
        for number, (server, stem) in enumerate(zip(self._servers, self._stems, strict=True)):
            place = place_of(number, len(self._servers))
            mark, _, way = owner("", trunk, self._extract, self._sharding, place).partition("*: ")
            with server.database.reading() as session:
                names = server.database.dialect.catalog.names(session, stem.schema)
            start = stem.table[:8].lower()  # a long name is cut short
            alike = [Name(stem.schema, name) for name in names if name.lower().startswith(start)]
            ours = set()
            for table, past in server.ledger.histories(alike).items():
                if not past.landed or f"{mark}*: " not in past.landed.migration:
                    continue
                ours.add(table)
                if (was := past.landed.migration.rpartition("*: ")[2]) != way:
                    refusals.append(
                        f"{table} was filled as {was}, and this run has {way}; restore that count "
                        "and order, or reshard into another target_table"
                    )
                planned = (leaf_id(entry.id, table) for entry in history.entries)
                if not history.landed and past.landed.id in planned:
                    early.add((number, table))
            own = [leaf for leaf in leaves if leaf.server == number]
            strangers = [f for f in own if f.layout.table not in ours and server.has_rows(f.layout)]
            if history.landed and not self._spec.overwrite:
                refusals += [foreign_rows(leaf.layout.table) for leaf in strangers]
            elif strangers and self._spec.start_from is not None:
                refusals += self._misplaced(server, own, {table.table for table in alike})
        return [replace(f, early=(f.server, f.layout.table) in early) for f in leaves], refusals

    def _misplaced(self, server: SqlTarget, leaves: list[Leaf], names: set[str]) -> list[str]:
        """Why tables that another tool has filled do not look like our shards, by a sample."""
        how, syntax = self._sharding, server.database.syntax
        if how is None:
            return []
        stem = leaves[0].layout.table.table.rpartition("_")[0]
        numbered = {name for name in names if re.fullmatch(rf"{re.escape(stem)}_\d+", name)}
        odd = sorted(numbered - {leaf.layout.table.table for leaf in leaves})
        for leaf in (leaf for leaf in leaves if leaf.layout.exists):
            column = leaf.layout.columns[leaf.numbers.index(how.column)]
            value = syntax.select(syntax.quote(column.name), column.type)
            query = f"SELECT {value} AS dbmig_0 FROM {syntax.table(leaf.layout.table)}"
            with server.database.reading() as session:
                batches = [*session.read(syntax.first(query, _SAMPLED), [column], "")]
            from ...model.routing import all_in  # which loads Arrow

            if not all(all_in(batch.data.column(0), how, leaf.shard) for batch in batches):
                odd.append(leaf.layout.table.table)
        return [
            f"{name} does not fit {how.count} shards by {how.by} on these targets" for name in odd
        ]

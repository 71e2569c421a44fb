"""Decides the target's columns: those of a new table, or a match with the one that is there."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cache, partial

from ..dialects import dialect_for
from ..dialects.base import Dialect
from ..dialects.session import Session
from ..model.errors import DbmigError, blamed_on
from ..model.increments import CURSOR_MODES
from ..model.names import find, fit_all, hashed
from ..model.options import TableSpec
from ..model.plans import Extract, Layout, Past
from ..model.tables import Column, Definition, Name, Table
from ..model.types import Kind, Special, Type, convertible
from .definition import Namer, define, link, unique_keys
from .drift import follow
from .loosen import loosened
from .missing_keys import find_missing_keys
from .naming import Naming
from .subscribers import SubscriberGuard
from .windows import sorts_alike

# Below this size, changing rows in place is quicker than making sure that a swap is safe.
SWAP_BYTES = 4 << 20

Parents = dict[Name | None, Extract]


@dataclass(frozen=True)
class Designer:
    dialect: Dialect
    session: Session | None  # None if there is no target, only its dialect
    past: Callable[[Name], Past] = lambda table: Past()

    def layouts(
        self,
        extracts: Sequence[Extract],
        specs: Sequence[TableSpec],
        names: Sequence[Name],
        paced: bool,
    ) -> list[Layout]:
        dialect, session = self.dialect, self.session
        names = self._apart(extracts, names)
        tables = dialect.catalog.tables(session, names) if session else {}
        refuse_idle_overrides(extracts, specs)

        @cache
        def taken(schema: str) -> set[str]:
            return (
                {name.lower() for name in dialect.catalog.taken(session, schema)}
                if session
                else set()
            )

        paced |= bool(session and not session.bulk)  # either way, rows have to be decoded
        namer, layouts = Namer(dialect, taken, names), []
        subscribers = SubscriberGuard(dialect, session) if session else None
        loose = list(map(loosened, extracts, specs, strict=True))
        parents = {extract.definition.name: extract for extract in extracts}
        for extract, model, spec, name in zip(extracts, loose, specs, names, strict=True):
            with blamed_on(extract.label):
                if session and name in tables:
                    layout = self._matched(session, tables[name], model, spec, parents)
                    layout = self._add_missing_keys(tables[name], model, layout, spec, namer)
                else:
                    layout = self._new(name, model, spec, parents)
                    layout = define(dialect, model, layout, spec, namer)
                    layout = replace(layout, swap=dialect.ddl.renames(layout))
                # A comparison's slice reads all members, and their streams cannot be joined.
                joins = bool(extract.members) and spec.mode == "mirror"
                decoded = paced or joins
                wire = dialect.types.wire(extract.columns, layout.columns, decoded)
                wire *= extract.inner is None  # a transform needs the values
                layout = replace(layout, wire=wire, origins=_origins(extract, layout))
                if subscribers and not layout.drift.refusal:
                    layout = subscribers.guard_layout(layout)
                if not layout.drift.refusal:
                    check_types(extract, layout)
                    _check_mode(extract, layout, spec)
            layouts.append(layout)
        return list(link(dialect, loose, layouts, specs, namer))

    def _new(self, name: Name, extract: Extract, spec: TableSpec, parents: Parents) -> Layout:
        dialect, olds = self.dialect, extract.columns
        types = self._types(extract, spec, parents)
        columns, notes, naming = [], [], Naming.of(extract, dialect, spec)
        for old, of, new_name in zip(olds, types, self._column_names(extract, spec), strict=True):
            self._require_known(extract, old, of, spec)
            if (
                of.collation
                and self.session
                and not dialect.catalog.has_collation(self.session, of.collation)
            ):
                notes.append(f"not carried over: the collation {of.collation} of {old.name}")
                of = replace(of, collation="")
            # A database that lets its own keys be NULL can go on doing so.
            lenient = dialect.nullable_keys and old.type.dialect == dialect.name
            lenient &= spec.mode != "sync"
            lenient &= not dialect.ddl.can_count(Column(old.name, of), extract.key)
            nulled = any(
                _NULLING.get(odd) in (spec.lossy or ()) for odd in old.type.specials - of.specials
            )
            blanks = old.type.kind in (Kind.TEXT, Kind.BINARY) and not old.type.no_empty
            nulled |= blanks and of.no_empty and "empty_strings" in (spec.lossy or ())
            nullable = (old.nullable or nulled) and (lenient or old.name not in extract.key)
            columns.append(Column(new_name, of, nullable))
            if new_name != naming(old.name):
                notes.append(f"column {old.name} is named {new_name}")
        new_names = {old.name: new.name for old, new in zip(olds, columns, strict=True)}
        key = tuple(new_names[name] for name in extract.key)
        return Layout(name, tuple(columns), key, swap=True, notes=tuple(notes))

    def _types(self, extract: Extract, spec: TableSpec, parents: Parents) -> list[Type]:
        dialect, session = self.dialect, self.session
        linked = dialect.ddl.like_types_in_links
        olds = _like_parents(extract, parents) if linked else extract.columns
        cursor = [(extract.cursor,)] * bool(extract.cursor)
        types = dialect.types.choose(olds, unique_keys(extract, spec) + cursor)
        parse = partial(dialect.catalog.declared, session) if session else dialect.types.parse
        given = (override(extract, old, spec) for old in olds)
        return [parse(text) if text else of for text, of in zip(given, types, strict=True)]

    def _require_known(self, extract: Extract, old: Column, of: Type, spec: TableSpec) -> None:
        same = (old.type.dialect, old.type.native) == (self.dialect.name, of.native)
        if not (old.type.known or same or override(extract, old, spec)):
            raise DbmigError(
                f"column {old.name} has the unknown type {old.type.native}; "
                f"say what it should become with types ({old.name}=TYPE) or type_map"
            )

    def _matched(
        self, session: Session, table: Table, extract: Extract, spec: TableSpec, parents: Parents
    ) -> Layout:
        if table.view:
            raise DbmigError(f"the target {table.name} is a view")
        if not table.transactional:
            raise DbmigError(
                f"the target {table.name} cannot roll back, so readers could see half a load; "
                "change its engine to InnoDB"
            )
        old_names = [column.name for column in extract.columns]
        present = [column.name for column in table.columns]
        wanted: dict[str, Column] = {}
        types, names = self._types(extract, spec, parents), self._column_names(extract, spec)
        for old, of, fitted in zip(extract.columns, types, names, strict=True):
            name = fitted if fitted in present else find(old.name, present)
            if (
                name is None
                or name in wanted
                or (name not in (old.name, fitted) and name in old_names)
            ):
                name = fitted
                if spec.on_drift != "ignore":
                    self._require_known(extract, old, of, spec)
            wanted[name] = Column(name, of, old.nullable and old.name not in extract.key)
        if len(wanted) < len(old_names):
            raise DbmigError(f"two columns would fill the same one of the target {table.name}")
        past = cache(partial(self.past, table.name))
        policy = spec.on_drift or "own"
        columns, drift = follow(self.dialect.ddl, table, extract, [*wanted.values()], policy, past)
        for column in columns:
            if column.counter == "always" and not self.dialect.ddl.writes_counters:
                raise DbmigError(
                    f"the target {table.name} generates {column.name} always, and takes no other "
                    "value there; have it generated by default, or leave it out with columns"
                )
        written = {column.name for column in columns if not column.generated}
        keys = [key for key in table.keys() if written.issuperset(key)]  # noqa: SIM118
        key = keys[0] if keys else ()
        if spec.mode == "append":  # it matches whole rows
            key = ()
        if spec.mode == "sync":
            key = tuple(columns[old_names.index(name)].name for name in extract.key) or key
            columns = [replace(c, nullable=False) if c.name in key else c for c in columns]
        notes = [
            f"column {new.name} is computed by the target"
            for old, new in zip(extract.columns, columns, strict=True)
            if new.generated and not old.formula
        ]
        swap = self.dialect.swap if extract.size >= SWAP_BYTES else None
        # A stage like the table would not notice that the key comes twice.
        swap = swap if not key or set(key) in map(set, keys) else None
        extra = any(not c.generated and c.name not in written for c in table.columns)
        obstacle = swap and ("columns of its own" if extra else swap.obstacle(session, table))
        if obstacle and spec.mode in (None, "full"):
            notes.append(f"changed in place rather than swapped, to keep {obstacle}")
        swapped = bool(swap) and not obstacle
        # On the stage, a check fails with the row at hand. Some servers want its name to be new.
        named = self.dialect.ddl.constraint_names_per_table
        checks = table.checks if written.issuperset(present) else ()
        definition = Definition(checks=tuple(replace(c, name=c.name * named) for c in checks))
        return Layout(
            table.name, tuple(columns), key, definition, True, swapped, "", tuple(notes), drift
        )

    def _add_missing_keys(
        self, table: Table, extract: Extract, layout: Layout, spec: TableSpec, namer: Namer
    ) -> Layout:
        if spec.mode in CURSOR_MODES or extract.delivery:
            return layout
        missing = find_missing_keys(self.dialect, table, extract, layout, spec, namer)
        if missing and self.past(table.name).ours:
            return replace(layout, missing_keys=missing)
        return layout

    def _column_names(self, extract: Extract, spec: TableSpec) -> list[str]:
        names = map(Naming.of(extract, self.dialect, spec), (c.name for c in extract.columns))
        return fit_all(names, self.dialect.syntax.accepts, self.dialect.syntax.fold_column)

    def _apart(self, extracts: Sequence[Extract], names: Sequence[Name]) -> list[Name]:
        """Give a new name to each table that differs from an earlier one only in case."""
        syntax, session = self.dialect.syntax, self.session
        filled_by: dict[Name, str] = {}
        folded, apart = set(), []
        for extract, name in zip(extracts, names, strict=True):
            if first := filled_by.get(name):
                raise DbmigError(
                    f"{first} and {extract.label} would both fill {name}; give one a target_table"
                )
            filled_by[name] = extract.label
            place = name.schema, syntax.fold_table(session, name.table) if session else name.table
            if place in folded:
                name = Name(name.schema, hashed(name.table, syntax.accepts))
            folded.add(place)
            apart.append(name)
        return apart


# Lossy rules that turn a value into NULL, by the values that they apply to.
_NULLING = {
    Special.ZERO_DATE: "zero_dates",
    Special.FAR_DATE: "far_dates",
    Special.BC_DATE: "far_dates",
    Special.NAN: "non_finite",
    Special.INFINITY: "non_finite",
}


def _origins(extract: Extract, layout: Layout) -> tuple[str, tuple[str, ...]] | None:
    if not extract.origin_column:
        return None
    number = [column.name for column in extract.columns].index(extract.origin_column)
    return layout.columns[number].name, tuple(member.origin for member in extract.members)


def override(extract: Extract, column: Column, spec: TableSpec) -> str | None:
    """The user's type for a column: by table and column, by column, then by the first glob."""
    types, native = spec.types or {}, column.type.native.lower()
    by_type = (
        text
        for glob, text in (spec.type_map or {}).items()
        if native == glob.lower() or fnmatchcase(native, glob.lower())
    )
    by_name = (types[name] for name in _spellings(column, spec) if name in types)
    return next(by_name, None) or next(by_type, None)


def _spellings(column: Column, spec: TableSpec) -> list[str]:
    names = [f"{spec.table}.{column.name}", column.name]
    if not (spec.types and column.type.dialect):
        return names
    plain = dialect_for(column.type.dialect).syntax.plain
    return [names[0], f"{plain(spec.table)}.{plain(column.name)}", names[1], plain(column.name)]


def refuse_idle_overrides(extracts: Sequence[Extract], specs: Sequence[TableSpec]) -> None:
    pairs = list(zip(extracts, specs, strict=True))
    used = {
        name
        for extract, spec in pairs
        for column in (extract.columns if spec.types else ())
        for name in _spellings(column, spec)
    }
    for extract, spec in pairs:
        for name in (spec.types or {}).keys() - used:
            raise DbmigError(f"{extract.label}: no column named {name}, which types names")


def _like_parents(extract: Extract, parents: Parents) -> tuple[Column, ...]:
    """The columns as types are chosen for them: an integer goes by the one that it refers to."""
    ours, columns = dict(extract.definition.copied), {c.name: c for c in extract.columns}
    for key in extract.definition.foreign_keys:
        if parent := parents.get(key.parent):
            theirs, copied = {c.name: c for c in parent.columns}, dict(parent.definition.copied)
            for name, other in zip(key.columns, key.parent_columns, strict=True):
                child, model = columns.get(ours.get(name, "")), theirs.get(copied.get(other, ""))
                if child and model and child.type.kind is model.type.kind is Kind.INTEGER:
                    columns[child.name] = replace(child, type=model.type, counter=model.counter)
    return tuple(columns.values())


def check_types(extract: Extract, layout: Layout) -> None:
    for old, new in zip(extract.columns, layout.columns, strict=True):
        if old.type.mixed and not layout.wire and new.type.kind in (Kind.ANY, Kind.NUMERIC_ANY):
            raise DbmigError(
                f"column {old.name} holds values of several types, which keep their types only if "
                "every column has the same affinity in the target"
            )
        if not (new.generated or convertible(old.type, new.type)):
            raise DbmigError(
                f"column {old.name} is {old.type.native or old.type.kind} at the source, which "
                f"does not convert to {new.type.native}; cast it in columns, or change the type"
            )


def _check_mode(extract: Extract, layout: Layout, spec: TableSpec) -> None:
    if spec.mode == "sync" and not layout.key:
        raise DbmigError("sync needs a primary or unique key; name the columns with key")
    for old, new in zip(extract.columns, layout.columns, strict=True):
        if new.generated and (old.name == extract.cursor or new.name in layout.key):
            raise DbmigError(f"{spec.mode} goes by {new.name}, which the target computes")
        if old.name == extract.cursor and spec.mode == "window":
            if not sorts_alike(old.type, new.type):
                raise DbmigError(
                    f"the cursor {old.name} is {new.type.native} in the target, where it sorts "
                    "differently; choose its type with types"
                )

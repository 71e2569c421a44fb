"""Matches the entries of `tables` against what the source has."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

from ..model.errors import DbmigError
from ..model.names import find, suggestion
from ..model.options import Settings, TableSpec
from ..model.protocols import Source


def choose(source: Source, settings: Settings, allow_unmatched: bool = False) -> list[TableSpec]:
    """A spec for each table, from the most specific entry that names it.

    A table that is named outright more than once is copied once for each entry. A pattern in
    `only_tables` that matches no table is an error, unless `allow_unmatched` is set.
    """
    names_in, schemas = cache(source.names), cache(source.schemas)
    matches = partial(_matches, source)

    def in_schemas(spec: TableSpec) -> list[TableSpec]:
        """Read `schema.table`, unless a table really has that dot in its name."""
        glob, _, rest = spec.table.partition(".")
        if not rest or spec.source_schema:
            return [spec]
        if (
            source.default_schema() is not None
            and not _is_glob(glob)
            and matches(spec.table, names_in(None))
        ):
            return [spec]
        fitting = [schema for schema in schemas() if source.fits(schema, glob)]
        return [replace(spec, source_schema=schema, table=rest) for schema in fitting] or [spec]

    named: list[TableSpec] = []
    globbed: dict[tuple[str | None, str], TableSpec] = {}
    merging: dict[tuple[str | None, str], TableSpec | None] = {}  # the entry, if it is such a one
    for spec in sorted(settings.tables, key=_specificity):
        if spec.query:
            named.append(spec)
            continue
        entries = [(each, names_in(each.source_schema)) for each in in_schemas(spec)]
        if not any(matches(entry.table, names) for entry, names in entries):
            raise _nothing_for(*entries[0]) if len(entries) == 1 else _nothing_for(spec, {})
        for entry, names in entries:
            found = [replace(entry, table=name) for name in matches(entry.table, names)]
            merges = _merges(spec) and not (len(entries) == 1 and find(entry.table, names))
            if find(entry.table, names) and not merges:
                named += [each for each in found if each not in named]
                continue
            for each in found:
                globbed[each.source_schema, each.table] = each
                merging[each.source_schema, each.table] = spec if merges else None
    for spec in named:
        globbed.pop((spec.source_schema, spec.table), None)
    kept = [s for s in globbed.values() if not _among(source, s, settings.exclude)]
    if not kept and not named:
        raise DbmigError("exclude leaves no table to copy")
    for spec in filter(_merges, settings.tables):
        own = [each for each in kept if merging.get((each.source_schema, each.table)) is spec]
        if own:
            named.append(replace(spec, members=sorted((s.source_schema, s.table) for s in own)))
            kept = [each for each in kept if each not in own]
    specs = sorted([*kept, *named], key=lambda spec: (spec.source_schema or "", spec.table))
    if not settings.only_tables:
        return specs
    if not allow_unmatched and (unmatched := find_unmatched(source, specs, settings.only_tables)):
        tables = [spec.table for spec in specs]
        patterns = ", ".join(pattern + suggestion(pattern, tables) for pattern in unmatched)
        raise DbmigError(f"only_tables: this run has no table that matches {patterns}")
    return [spec for spec in specs if _among(source, spec, settings.only_tables)]


def find_unmatched(
    source: Source, specs: Sequence[TableSpec], patterns: Sequence[str]
) -> list[str]:
    """The names and globs among `patterns` that match none of `specs`."""
    return [each for each in patterns if not any(_among(source, spec, [each]) for spec in specs)]


def _nothing_for(spec: TableSpec, names: dict[str, bool]) -> DbmigError:
    place = f" in {spec.source_schema}" if spec.source_schema else ""
    what = "matches" if _is_glob(spec.table) else "is named"
    hint = suggestion(spec.table, names)
    return DbmigError(f"no table of the source{place} {what} {spec.table}{hint}")


def _merges(spec: TableSpec) -> bool:
    """Whether all that a glob matches are to fill one table. A bare * is only the default."""
    fixed = spec.target_table and "{table}" not in spec.target_table
    apart = "{schema}" in f"{spec.target_schema}{spec.target_table}"
    return bool(fixed and _is_glob(spec.table)) and not (apart or spec.query or spec.table == "*")


def _specificity(spec: TableSpec) -> int:
    return len(spec.table.replace("*", "").replace("?", ""))


def _is_glob(pattern: str) -> bool:
    return any(mark in pattern for mark in "*?[")


def _matches(source: Source, pattern: str, names: dict[str, bool]) -> list[str]:
    if exact := find(pattern, names):
        return [exact]
    ordinary = (name for name, whole in names.items() if whole and not name.startswith("_dbmig"))
    return [name for name in ordinary if source.fits(name, pattern)]


def _among(source: Source, spec: TableSpec, globs: Sequence[str]) -> bool:
    spellings = {spec.table, ".".join(filter(None, (spec.source_schema, spec.table)))}
    return any(source.fits(spelt, glob) for spelt in spellings for glob in globs)

"""What a source's tables, columns and indexes are called in the target."""

import re
from dataclasses import dataclass

from ..dialects import dialect_for
from ..dialects.base import Dialect
from ..dialects.syntax import Syntax
from ..model.errors import DbmigError
from ..model.names import fit, renamed
from ..model.options import TableSpec
from ..model.plans import Extract
from ..model.tables import Name


@dataclass(frozen=True)
class Naming:
    """Unless a rule says otherwise, a name that needs no quotes goes on needing none."""

    source: Syntax | None
    target: Syntax
    rule: str | None

    @classmethod
    def between(cls, source: str, target: Dialect, spec: TableSpec) -> Naming:
        return cls(dialect_for(source).syntax if source else None, target.syntax, spec.naming)

    @classmethod
    def of(cls, extract: Extract | None, target: Dialect, spec: TableSpec) -> Naming:
        dialects = (column.type.dialect for column in extract.columns) if extract else ()
        return cls.between(next(filter(None, dialects), ""), target, spec)

    def __call__(self, name: str) -> str:
        if self.rule or not (self.source and self.source.upper_names):
            return self.given(renamed(name, self.rule))
        return name if self.target.upper_names else self.source.plain(name)

    def given(self, name: str) -> str:
        return name if self.rule in ("keep", "lower") else self.target.ordinary(name)

    def filled(self, pattern: str, name: Name) -> str:
        """A user's name, with its {table} and {schema}."""
        values = {"{table}": self(name.table), "{schema}": self(name.schema)}
        sample = re.sub("{table}|{schema}", "x", pattern)
        parts = re.split("({table}|{schema})", pattern)
        folds = self.given(sample) != sample
        return "".join(values.get(part, part.upper() if folds else part) for part in parts)


def table_name(
    dialect: Dialect, spec: TableSpec, extract: Extract | None
) -> tuple[str | None, str]:
    """The target's schema, if one is asked for, and table."""
    source, naming = extract and extract.definition.name, Naming.of(extract, dialect, spec)
    origin = source.schema if source else spec.source_schema or ""
    given = spec.query and naming.source
    name = Name(origin, given.ordinary(spec.table) if given else spec.table)
    table = naming.filled(spec.target_table or "{table}", name)
    if "{table}" in (spec.target_table or "{table}"):
        table = fit(table, dialect.syntax.accepts)
    if not dialect.syntax.accepts(table) or table.lower().startswith("_dbmig"):
        raise DbmigError(f"the target cannot have a table named {table}")
    return spec.target_schema and naming.filled(spec.target_schema, name), table

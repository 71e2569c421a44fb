"""Finds the columns whose values can change between two reads of an unchanged row."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import sqlglot
from sqlglot import exp

from ..dialects.base import Dialect
from ..dialects.session import Session
from ..model.tables import Name
from .expressions import is_volatile
from .reading import Reading
from .selection import Output
from .trigger_writes import expand_routines

type NamedExpression = tuple[str, exp.Expr]  # a column's lower-case name, and its expression

_DATE_LITERAL = re.compile(r"\d{4}-?\d\d-?\d\d")


def find_volatile_outputs(
    dialect: Dialect, session: Session, reading: Reading, outputs: Sequence[Output]
) -> tuple[str, ...]:
    """Those that draw on a clock, a random value, or a literal that a template may have rendered.

    Names are followed through subqueries and views with no regard to scope.
    """
    analysis = _Analysis(dialect, session)
    sql_by_name = {each.name.lower(): each.sql for each in outputs if each.sql}
    volatile = {name for name, sql in sql_by_name.items() if is_volatile(sql)}
    definitions = [(name, t) for name, sql in sql_by_name.items() if (t := analysis.parse(sql))]
    if not reading.stored:
        names = [column.name for column in reading.inputs]
        definitions += analysis.list_definitions(f"SELECT * FROM {reading.relation}", names)
    volatile |= {name for name, tree in definitions if analysis.is_volatile_itself(tree)}
    while (
        found := {name for name, tree in definitions if _list_columns(tree) & volatile} - volatile
    ):
        volatile |= found
    return tuple(each.name for each in outputs if (each.column or each.name).lower() in volatile)


@dataclass(frozen=True)
class _Analysis:
    dialect: Dialect
    session: Session

    def parse(self, sql: str) -> exp.Expr | None:
        try:
            return sqlglot.parse_one(sql, read=self.dialect.syntax.grammar or None)
        except sqlglot.errors.SqlglotError:  # its columns are compared, which loses no row
            return None

    def list_definitions(
        self, query: str, result_names: Sequence[str]
    ) -> Iterator[NamedExpression]:
        """Those of a query, and of the views that it reads."""
        catalog, stored_case = self.dialect.catalog, self.dialect.syntax.ordinary
        schema = catalog.place(self.session)[1] or ""
        pending, seen = [(query, result_names)], set[Name]()
        while pending:
            sql, names = pending.pop()
            if (tree := self.parse(sql)) is None:
                continue
            yield from _list_definitions(tree, names)
            tables = {
                Name(stored_case(table.db) or schema, stored_case(table.name))
                for table in tree.find_all(exp.Table)
            }
            views = (catalog.read_view(self.session, table) for table in tables - seen)
            pending += [(view, ()) for view in views if view]
            seen |= tables

    def is_volatile_itself(self, tree: exp.Expr) -> bool:
        if is_volatile(tree.unalias().sql(dialect=self.dialect.syntax.grammar or None)):
            return True
        if any(_DATE_LITERAL.search(literal.name) for literal in tree.find_all(exp.Literal)):
            return True
        calls = " ".join(call.name for call in tree.find_all(exp.Anonymous))
        if calls and is_volatile(expand_routines(self.dialect, self.session, calls)):
            return True
        # In a union, a constant tells the branches apart.
        is_constant = tree.find(exp.Literal) and not tree.find(exp.Column, exp.Star)
        return bool(is_constant) and not tree.find_ancestor(exp.SetOperation)


def _list_definitions(tree: exp.Expr, result_names: Sequence[str]) -> Iterator[NamedExpression]:
    for select in tree.find_all(exp.Select):
        if select.find_ancestor(exp.Where, exp.Having):  # it gives no column of the result
            continue
        name_lists = _list_positional_names(select)
        if select.parent_select is tree:  # the server makes up the names of unnamed columns
            name_lists.append(list(result_names))
        items = select.selects
        for index, item in enumerate(items):
            # After a star, count from the end.
            position = index - len(items) if any(e.is_star for e in items[:index]) else index
            names = [each[position] for each in name_lists if len(each) >= len(items)]
            if not item.is_star:
                yield from ((name.lower(), item) for name in {item.output_name, *names} if name)
    for values in tree.find_all(exp.Values):
        for names in (values.alias_column_names, *_list_positional_names(values)):
            for row in values.expressions:
                yield from zip(map(str.lower, names), row.expressions, strict=False)
    for table in tree.find_all(exp.Table):
        if isinstance(table.this, exp.Func):
            yield from ((n.lower(), table.this) for n in (table.alias, *table.alias_column_names))


def _list_positional_names(query: exp.Expr) -> list[list[str]]:
    """What a union's first branch, or the column list of a view or subquery, calls its columns."""
    lists, parent = [], query.parent
    while isinstance(parent, exp.SetOperation | exp.Subquery | exp.CTE | exp.Create | exp.From):
        if isinstance(parent, exp.SetOperation):
            lists.append(parent.named_selects)
        elif isinstance(parent, exp.Create):
            lists.append([column.name for column in parent.this.expressions])
        elif isinstance(parent, exp.From):  # through SELECT *, the columns keep their positions
            select = parent.parent
            is_bare_star = isinstance(select, exp.Select) and [*select.selects] == [exp.Star()]
            if not (select and is_bare_star) or select.args.get("joins"):
                break
            parent = select
        else:
            lists.append(parent.alias_column_names)
        parent = parent.parent
    return lists


def _list_columns(tree: exp.Expr) -> set[str]:
    return {column.name.lower() for column in tree.find_all(exp.Column)}

"""Translates the small part of SQL that all our databases evaluate alike."""

import re
from typing import Any

import sqlglot
from sqlglot import exp

from ..dialects.base import Dialect
from ..model.names import find
from ..model.tables import Column
from ..model.types import DATES, NUMBERS, Kind
from .expressions import Columns, ignores_case

_EQUALITIES = (exp.EQ, exp.NEQ, exp.In)
_COMPARISONS = (*_EQUALITIES, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)
_DATE_FORMS = {"day": r"[1-9]\d{3}-\d\d-\d\d", "date": r"[1-9]\d{3}-\d\d-\d\d \d\d:\d\d:\d\d"}
_ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Neg, exp.Abs)


class _Untranslatable(Exception):
    pass


def translate(
    sql: str, columns: Columns, source: Dialect, target: Dialect, computing: Column | None
) -> str | None:
    """A condition, or the formula of the column `computing`. None if it might differ there."""
    try:
        tree = sqlglot.parse_one(sql, read=source.syntax.grammar).transform(_simplified)
        translator = _Translator(columns, source, target)
        wanted = "number" if computing else "truth"
        if translator.sort(tree) != wanted or not target.ddl.can_check(translator.used):
            return None
        if computing and (
            translator.inexact or computing.type.kind not in (Kind.INTEGER, Kind.DECIMAL)
        ):
            return None
        if computing and (not computing.type.enforced or any(c.generated for c in translator.used)):
            return None
        rounds = computing and any("." in n.this for n in tree.find_all(exp.Literal))
        if computing and (rounds or any(c.type.scale for c in translator.used)):
            if target.family == "sqlite":
                return None
            # PostgreSQL rounds a result to its column without a word, and MySQL with a warning.
            tree = exp.Round(this=tree, decimals=exp.Literal.number(computing.type.scale or 0))
        return str(tree.transform(translator.respelt).sql(dialect=target.syntax.grammar))
    except sqlglot.errors.SqlglotError, _Untranslatable:
        return None


def _simplified(node: Any) -> Any:
    """Undo what catalogs add in printing: casts of literals, character sets, ANY for IN."""
    if isinstance(node, exp.National):
        return exp.Literal.string(node.this)
    inner = node
    while isinstance(inner, exp.Cast | exp.Paren | exp.Introducer):
        inner = inner.expression if isinstance(inner, exp.Introducer) else inner.this
    if isinstance(inner, exp.Literal) and inner is not node:
        numeric = isinstance(node, exp.Cast) and node.to.is_type(*exp.DataType.NUMERIC_TYPES)
        return exp.Literal.number(inner.this) if numeric else inner.copy()
    widening = (
        isinstance(node, exp.Cast)
        and node.to.is_type("text", "decimal")
        and not node.to.expressions
    )
    if widening and isinstance(inner, exp.Column):
        return inner.copy()
    if isinstance(node, exp.EQ | exp.NEQ) and (array := node.expression.find(exp.Array)):
        quantifier = node.expression.sql().upper()
        if quantifier.startswith("ANY" if isinstance(node, exp.EQ) else "ALL"):
            members = [member.transform(_simplified) for member in array.expressions]
            among = exp.In(this=node.this.transform(_simplified), expressions=members)
            return among if isinstance(node, exp.EQ) else exp.Not(this=among)
    return node


class _Translator:
    def __init__(self, columns: Columns, source: Dialect, target: Dialect) -> None:
        self._columns, self._source, self._target = columns, source, target
        self._lacking = source.ddl.lacks & {"length"} | target.ddl.lacks
        self.used: list[Column] = []
        self.inexact = False  # some number is a float on one side

    def sort(self, node: Any) -> str:
        """What kind of value a node has. Raises for any node outside the known list."""
        if isinstance(node, exp.Paren):
            return self.sort(node.this)
        if isinstance(node, exp.Column):
            return self._column(node)
        if isinstance(node, exp.Literal):
            if not node.this and "empty" in self._lacking:
                raise _Untranslatable
            return "text" if node.is_string else "number"
        if isinstance(node, exp.Boolean) and "truth" not in self._lacking:
            return "truth"
        if isinstance(node, exp.Is) and isinstance(node.expression, exp.Null):
            self._pair(node.this)
            return "truth"
        sorts = {self.sort(part) for part in node.iter_expressions()}
        if isinstance(node, exp.And | exp.Or | exp.Not) and sorts == {"truth"}:
            return "truth"
        if isinstance(node, _ARITHMETIC) and sorts == {"number"} and not self.inexact:
            return "number"
        if isinstance(node, exp.Length) and sorts == {"text"} and not node.args.get("binary"):
            if "length" not in self._lacking:
                return "number"
        ordered = sorts in ({"number"}, {"date"}, {"day"})
        for sort, form in _DATE_FORMS.items():
            literals = (part for part in node.iter_expressions() if self.sort(part) == "text")
            dated = all(part.is_string and re.fullmatch(form, part.this) for part in literals)
            ordered |= sorts == {sort, "text"} and dated and "dates" not in self._lacking
        if isinstance(node, _COMPARISONS) and ordered:
            return "truth"
        if isinstance(node, _EQUALITIES) and sorts in ({"text"}, {"truth"}):
            return "truth"
        raise _Untranslatable

    def respelt(self, node: Any) -> Any:
        if isinstance(node, _EQUALITIES) and self._ignores_case(node):
            node = node.copy()
            for part in list(node.iter_expressions()):
                part.replace(exp.Lower(this=part.transform(self.respelt)))
            return node
        syntax = self._target.syntax
        if isinstance(node, exp.Literal) and node.is_string:
            return exp.var(syntax.literal(node.this))
        if not isinstance(node, exp.Column):
            return node
        new = self._pair(node)[1]
        # Some servers compute with integers in 64 bits or more, where others would overflow.
        if isinstance(node.parent, _ARITHMETIC) and new.type.kind is Kind.INTEGER and syntax.wide:
            return exp.var(f"CAST({syntax.quote(new.name)} AS {syntax.wide})")
        return exp.var(syntax.quote(new.name))

    def _ignores_case(self, node: Any) -> bool:
        pairs = [
            self._pair(part) for part in node.iter_expressions() if isinstance(part, exp.Column)
        ]
        return any(ignores_case(old) and not ignores_case(new) for old, new in pairs)

    def _column(self, node: Any) -> str:
        old, new = self._pair(node)
        kind, loose = old.type.kind, new.type.kind is Kind.NUMERIC_ANY
        if kind in NUMBERS and (new.type.kind in NUMBERS or loose):
            self.inexact |= kind is Kind.FLOAT or (
                kind is Kind.DECIMAL and (loose or not old.type.enforced)
            )
            if (kind, old.type.size) != (Kind.FLOAT, 32):
                return "number"
        padded = (
            old.type.fixed
            and self._source.family == "postgres" != self._target.family
            and not new.type.fixed
        )
        if kind is new.type.kind is Kind.TEXT and not (old.type.labels or padded):
            return "text"
        if kind in DATES and not old.type.zoned and (new.type.kind in DATES or loose):
            return "day" if kind is Kind.DATE else "date"
        if kind is Kind.BOOLEAN and "truth" not in self._lacking | self._source.ddl.lacks:
            return "truth"
        raise _Untranslatable

    def _pair(self, node: Any) -> tuple[Column, Column]:
        name = find(node.name, self._columns) if isinstance(node, exp.Column) else None
        if name is None:
            raise _Untranslatable
        self.used.append(self._columns[name][1])
        return self._columns[name]

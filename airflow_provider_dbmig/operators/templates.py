"""Renders the Jinja in the options that a DAG's author wrote, once.

Airflow's own rendering does not fit them: it reads any value that ends in `.sql` as a file, skips
the keys of a mapping, and turns a table named 2024 into a number or a list of names into text.
"""

import ast
import json
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import jinja2
from jinja2 import nodes

from ..model import values
from ..model.errors import SettingsError

type Reader = Callable[[Any], Any]

_SQL_OPTIONS = ("where", "query", "deleted_when", "pre_sql", "post_sql")
# Jinja drops a final newline, and stored digests of these options were computed without it.
_ALWAYS_RENDERED = ("where", "query")
# These may render blank, which unsets them. A blank target_table must not pick another table.
_OPTIONAL = (
    *("where", "name", "only_tables", "exclude", "pre_sql", "post_sql"),
    *("from_", "to", "start_from"),
)


def check_syntax(environment: jinja2.Environment, options: Mapping[str, Any]) -> None:
    for name, value in options.items():
        for source in filter(values.has_template, values.list_strings(value)):
            with _naming_option(name):
                environment.parse(source)


@dataclass(frozen=True)
class OptionRenderer:
    environment: jinja2.Environment  # one that renders text, whatever the DAG's does
    context: Mapping[str, Any]
    readers: Mapping[str, Reader]
    is_native: bool  # the DAG or task has render_template_as_native_obj
    literal_ids: Collection[int]  # of the strings that came from an XCom

    def render_options(self, options: Mapping[str, Any]) -> dict[str, Any]:
        rendered = dict(options)
        for name, value in options.items():
            if any(self._is_template(name, text) for text in values.list_strings(value)):
                with _naming_option(name):
                    result = self._render_value(name, value)
                rendered[name] = None if result is None else self._convert(name, result)
        return rendered

    def _is_template(self, name: str, text: str) -> bool:
        if id(text) in self.literal_ids:
            return False
        if name in _ALWAYS_RENDERED or _is_file(name, text):
            return True
        starts = ("variable_start_string", "block_start_string", "comment_start_string")
        return any(getattr(self.environment, start) in text for start in starts)

    def _render_value(self, name: str, value: Any) -> Any:
        if isinstance(value, Mapping):
            pairs = ([self._render_value(name, part) for part in pair] for pair in value.items())
            return {str(key): str(item) for key, item in pairs}
        if isinstance(value, list | tuple):
            items = []
            for item in value:
                result = self._render_value(name, item)
                if isinstance(result, list):
                    items += result
                elif result is not None or item is None:
                    items.append(result)
            return items
        if not isinstance(value, str) or not self._is_template(name, value):
            return value
        result = self._evaluate(name, value)
        if result is None or not str(result).strip():
            if name not in _OPTIONAL:
                raise SettingsError(f"{name}: the template {value!r} rendered no value")
            return None
        if isinstance(result, Sequence) and not isinstance(result, str | bytes):
            return list(result)
        return result.strip() if name == "where" and isinstance(result, str) else result

    def _evaluate(self, name: str, source: str) -> Any:
        """Text, or the value itself if `source` is a single expression."""
        if _is_file(name, source):
            return self.environment.get_template(source).render(self.context)
        tree = self.environment.parse(source)
        match tree.body:
            case [nodes.Output(nodes=[expression])]:
                tree.body = [nodes.Assign(nodes.Name("result", "store"), expression, lineno=1)]
                module = self.environment.from_string(tree).make_module(dict(self.context))
                return vars(module)["result"]
        return self.environment.from_string(tree).render(self.context)

    def _convert(self, name: str, result: Any) -> Any:
        """The first form of `result` that the option accepts. Text comes before a number."""
        forms: list[Any] = [result]
        if isinstance(result, list):
            forms.append([str(item) if type(item) is int else item for item in result])
        elif not isinstance(result, Mapping):
            text = str(result)
            forms.insert(0, text)
            with suppress(ValueError):
                forms.append(json.loads(text.lower()))  # a Variable holds a number as text
            if self.is_native and text.startswith(("[", "{")):
                with suppress(ValueError, SyntaxError, TypeError):
                    forms.insert(0, ast.literal_eval(text))
        return next((form for form in forms if values.accepts(self.readers[name], form)), result)


def _is_file(name: str, text: str) -> bool:
    return name in _SQL_OPTIONS and text.endswith(".sql")


@contextmanager
def _naming_option(name: str) -> Iterator[None]:
    try:
        yield
    except jinja2.TemplateNotFound as error:
        raise SettingsError(f"{name}: there is no template file {error.name}") from None
    except jinja2.TemplateError as error:
        raise SettingsError(
            f"{name}: invalid Jinja template: {error.message}; put literal braces between "
            "{% raw %} and {% endraw %}"
        ) from None

"""An operator's tables and options as one template field, and the operator that renders it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from airflow.sdk import BaseOperator
from airflow.sdk.exceptions import AirflowFailException

from ..model import values
from ..model.errors import SettingsError
from ..model.options import Settings, TableSpec, declared
from ..model.redaction import redact_values
from .templates import OptionRenderer, Reader, check_syntax


def get_readers(*holders: type) -> dict[str, Reader]:
    """The reader of each option. `table` may render to several names."""
    readers = {item.name: item.metadata["read"] for each in holders for item in declared(each)}
    return readers | {"table": values.globs}


def get_spec_options(spec: TableSpec) -> dict[str, Any]:
    """`table`, and the options that are set, under their public names."""
    options = {item.name: getattr(spec, item.name) for item in declared(spec)}
    return {"table": spec.table} | {k: value for k, value in options.items() if value is not None}


def list_deferred(options: Mapping[str, Any], readers: Mapping[str, Reader]) -> list[str]:
    """The options that can be validated only after rendering, such as a templated `mode`."""
    return [
        name
        for name, value in options.items()
        if name in readers
        if values.has_template(value) and not values.accepts(readers[name], value)
    ]


_READERS = get_readers(TableSpec, Settings)
_RUN_OPTIONS = frozenset(item.name for item in declared(Settings))


@dataclass(frozen=True, repr=False)
class OptionSet:
    tables: list[dict[str, Any]]  # as `get_spec_options` gives them
    options: dict[str, Any]
    is_rendered: bool = False

    @classmethod
    def from_arguments(cls, tables: Any, options: dict[str, Any]) -> OptionSet:
        entries = [tables] if isinstance(tables, str | TableSpec) else tables
        if not (entries and isinstance(entries, list | tuple)):
            entries = Settings.of(tables).tables  # the default, or its error
        specs = (each if isinstance(each, TableSpec) else TableSpec(each) for each in entries)
        return cls(list(map(get_spec_options, specs)), options)

    def render(self, renderer: OptionRenderer) -> OptionSet:
        tables = []
        for entry in map(renderer.render_options, self.tables):
            names = entry["table"] if isinstance(entry["table"], list) else [entry["table"]]
            tables += [entry | {"table": name} for name in names]
        return OptionSet(tables, renderer.render_options(self.options), is_rendered=True)

    def build_settings(self) -> Settings:
        """Before rendering, the result serves only to validate what is known and to build the DAG."""
        Settings.of(**dict.fromkeys(self.options))  # refuses unknown names
        run_options = {k: value for k, value in self.options.items() if k in _RUN_OPTIONS}
        defaults = {k: value for k, value in self.options.items() if k not in _RUN_OPTIONS}
        specs = [TableSpec(**self._replace_deferred(defaults | entry)) for entry in self.tables]
        return Settings.of(specs, **self._replace_deferred(run_options))

    def _replace_deferred(self, options: dict[str, Any]) -> dict[str, Any]:
        if self.is_rendered:
            return options
        # Values that pass the checks across options. The trigger form follows this mode.
        substitutes = {"mode": "sync" if options.get("cursor") else "mirror", "shard_count": 1}
        return options | {name: substitutes.get(name) for name in list_deferred(options, _READERS)}

    def serialize(self) -> Any:
        """What Airflow stores, and shows under Rendered Templates."""
        return redact_values({"tables": self.tables, **self.options})

    def __repr__(self) -> str:
        return repr(self.serialize())


class TemplatedOperator(BaseOperator):
    """Has an OptionSet, `option_set`, among its template fields."""

    readers: ClassVar[Mapping[str, Reader]] = _READERS
    option_set: OptionSet
    # The arguments that `option_set` was built from. A mapped task may get them from an XCom.
    _option_arguments: Sequence[Any] = ()

    def check_templates(self) -> None:
        environment = self.get_template_env()
        for options in (self.option_set.options, *self.option_set.tables):
            check_syntax(environment, options)

    def render_template(
        self, content: Any, context: Any, jinja_env: Any = None, seen_oids: set[int] | None = None
    ) -> Any:
        if not isinstance(content, OptionSet):
            return super().render_template(content, context, jinja_env, seen_oids)
        if content.is_rendered:
            return content
        dag = self.get_dag()
        from_xcom = [each for each in self._option_arguments if id(each) in (seen_oids or ())]
        is_native = getattr(self, "render_template_as_native_obj", None)
        if is_native is None:
            is_native = bool(dag and dag.render_template_as_native_obj)
        renderer = OptionRenderer(
            dag.get_template_env(force_sandboxed=True) if dag else self.get_template_env(),
            context,
            self.readers,
            is_native,
            literal_ids=set(map(id, values.list_strings(from_xcom))),
        )
        try:
            return content.render(renderer)
        except SettingsError as error:
            raise AirflowFailException(str(error)) from None

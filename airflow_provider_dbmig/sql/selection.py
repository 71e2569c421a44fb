"""Turns the `columns` option into a list of outputs."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace

from ..model.errors import DbmigError
from ..model.names import find, suggestion
from ..model.options import TableSpec


@dataclass(frozen=True)
class Output:
    name: str
    column: str | None = None  # a column of the source,
    sql: str | None = None  # or an expression over them


def column_named(name: str, names: Collection[str]) -> str:
    if (found := find(name, names)) is None:
        raise DbmigError(f"no column named {name}{suggestion(name, names)}")
    return found


def select(spec: TableSpec, names: list[str], stored: Callable[[str], str] = str) -> list[Output]:
    """With `*`, a rename or an expression under a column's own name takes that column's place.

    `stored` spells a name that the user gives as the source would.
    """
    entries = list(_entries(spec, names))
    left_out = {value for verb, value in entries if verb == "drop"}
    listed = [
        value if value.name in names else replace(value, name=stored(value.name))
        for _, value in entries
        if isinstance(value, Output)
    ]
    if listed and not any(verb == "all" for verb, _ in entries):
        outputs = [output for output in listed if output.column not in left_out]
    else:
        outputs = []
        for name in names:
            instead = [o for o in listed if name in (o.column, o.name) and o not in outputs]
            if any(name in (o.column, o.name) for o in listed):
                outputs += instead
            elif name not in left_out:
                outputs.append(Output(name, name))
        outputs += [output for output in listed if output not in outputs]
    seen = set()
    for output in outputs:
        if output.name in seen:
            raise DbmigError(f"two columns would be named {output.name}")
        seen.add(output.name)
    if not outputs:
        raise DbmigError("there are no columns to copy")
    return outputs


def _entries(spec: TableSpec, names: list[str]) -> Iterator[tuple[str, Output | str]]:
    for entry in spec.columns or ():
        if not isinstance(entry, str):
            yield from (("take", _derived(new, old, names)) for new, old in entry.items())
        elif entry in names:
            yield "take", Output(entry, entry)
        elif entry == "*":
            yield "all", entry
        elif entry.startswith("-"):
            yield "drop", column_named(entry[1:], names)
        elif "=" in entry:
            new, _, old = entry.partition("=")
            yield "take", _derived(new.strip(), old.strip(), names)
        else:
            found = column_named(entry, names)
            yield "take", Output(found, found)


def _derived(name: str, origin: str, names: list[str]) -> Output:
    if not name or not origin:
        raise DbmigError(f"columns takes NEW=OLD or NEW=SQL, not {name}={origin}")
    column = find(origin, names)
    return Output(name, column, None if column else origin)

"""Digests that are stored, and so must not change with a Python name or a new option."""

from collections.abc import Callable

from ..model.names import digest

_SCALAR_TYPES = (str, bytes, int, float, bool, type(None))


class NamedValues:
    """Values under a tag and keys that belong to the stored format. Their order does too.

    Pass a value that a later release adds only when it is not at its default, or every stored
    digest would change.
    """

    def __init__(self, tag: str, /, **values: object) -> None:
        self.tag, self.values = tag, values


def hash_values(
    value: object, length: int = 16, format_other: Callable[[object], str] | None = None
) -> str:
    """Hash scalars, and lists, tuples, dicts and NamedValues of them.

    Any other type raises TypeError, unless `format_other` gives its text.
    """
    return digest(format_literal(value, format_other), length)


def format_literal(value: object, format_other: Callable[[object], str] | None = None) -> str:
    """The text that is hashed: Python's literal syntax, with `Tag(key=value)` for NamedValues."""

    def format_item(item: object) -> str:
        if type(item) in _SCALAR_TYPES:
            return repr(item)
        if isinstance(item, NamedValues):
            pairs = (f"{key}={format_item(each)}" for key, each in item.values.items())
            return f"{item.tag}({', '.join(pairs)})"
        if type(item) is list:
            return f"[{', '.join(map(format_item, item))}]"
        if type(item) is tuple:
            return f"({', '.join(map(format_item, item))}{',' if len(item) == 1 else ''})"
        if type(item) is dict:
            pairs = (f"{format_item(key)}: {format_item(each)}" for key, each in item.items())
            return f"{{{', '.join(pairs)}}}"
        if isinstance(item, str):  # a subclass, such as a member of a StrEnum
            return repr(str.__str__(item))
        if format_other is None:
            raise TypeError(f"{type(item).__name__} has no stored form; pass NamedValues")
        return format_other(item)

    return format_item(value)

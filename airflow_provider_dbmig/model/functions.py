"""Tells one of a user's functions from another."""

import inspect
from collections.abc import Callable

from .names import digest


def version_of(function: Callable[..., object]) -> str:
    """Changes with its source text."""
    inner = getattr(function, "func", function)
    try:
        return digest(inspect.getsource(inner if inspect.isroutine(inner) else type(inner)))
    except OSError, TypeError:  # it was typed in
        code = getattr(inner, "__code__", None)
        return digest(repr(code and (code.co_code, code.co_names)))


def name_of(function: Callable[..., object]) -> str:
    inner = getattr(function, "func", function)
    name: str = getattr(inner, "__qualname__", type(inner).__name__)
    return f"{name} {version_of(inner)[:6]}" if name.endswith("<lambda>") else name

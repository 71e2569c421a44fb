"""Removes passwords from text. Every error, log line and report passes through here."""

import re
from typing import Any

MASK = "***"

# A password may hold any character unescaped, so these patterns would rather mask too much.
_USERINFO = r"""
    (:/+(?!user:password@)[^\s/:\[]*:)  # a Path has one slash; "user:password" is our own example
    (?!\*\*\*@)
    (?: (?!\d+/)(?:(?!\s\S*://).)*      # up to the last @ before the next URL
      | \S*                             # after what looks like a port, not beyond whitespace
    )(?=@)
"""
_PARAMETER = r"""
    ( (?:password|passwd|pwd)(?:\s*=\s*|%3D|['"]:\s*(?=['"]))
    | [?&;][\w.]*(?:secret|token|delegation|secret_?access_?key|secret_key)=
    | SESSION_TOKEN:
    )
    (?!\*\*\*(?:[\s&;:,]|$))
    (?: '(?:\\.|[^'\\])*'(?!\w) | "(?:\\.|[^"\\])*"(?!\w) | \{(?:\}\}|[^}])*\}(?!\w)
      | \S.*?(?=[&;\s]\w+=|[:,;]\s|$)   # up to the next parameter, or the end of the clause
    )
"""
# These forms also fit row keys and SQL, so they apply only to command-line arguments.
_ARGUMENT = r"""
    ( (?<!\S)(?:--pass(?:word|wd)?\s+|-p(?=\S))
    | (?<![^\s'"=])[\w.-]+(?::(?!/)|/)(?=\S+@)  # user:password@host, user/password@host
    )
    (?:\S+(?=@)|\S+)
"""
_FLAGS = re.VERBOSE | re.IGNORECASE | re.MULTILINE


def redact_text(text: str) -> str:
    """Mask the passwords of URLs, query parameters and key=value connection strings."""
    for pattern in (_USERINFO, _PARAMETER):
        text = re.sub(pattern, rf"\1{MASK}", text, flags=_FLAGS)
    return text


def redact_arguments(text: str) -> str:
    """As `redact_text`, and also the ways in which other clients take a password."""
    return re.sub(_ARGUMENT, rf"\1{MASK}", redact_text(text), flags=_FLAGS)


def redact_values(value: Any) -> Any:
    """Apply `redact_text` to each string within lists, tuples and the values of dicts."""
    if isinstance(value, str):
        return redact_text(value)
    if isinstance(value, dict):
        return {key: redact_values(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [redact_values(item) for item in value]
    return value

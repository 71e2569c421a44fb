"""Masks escaped characters while a file is split into rows and fields, and restores them after.

The parsers' own escape options would drop the backslash of `\\N` and of `C:\\data`.
"""

import pyarrow.compute as pc

from ...model.cells import Array, contents
from ...model.errors import DbmigError

# Unicode reserves these noncharacters for a program's internal use.
_MASKS = _ESCAPE, _QUOTE, _CR, _LF, SEPARATOR_MASK = (
    "\ufdd0",
    "\ufdd1",
    "\ufdd2",
    "\ufdd3",
    "\ufdd4",
)
_MASK_PREFIX = _ESCAPE.encode()[:2]


class Escapes:
    """An escape character before itself, the quote, the separator or a line break."""

    def __init__(self, escape: str, quote: str, separator: str = "") -> None:
        self._escape = escape
        # The escape character comes first, so that an escaped one escapes nothing.
        pairs = zip(_MASKS, (escape, quote, "\r", "\n", separator), strict=True)
        self._characters = {mask: text for mask, text in pairs if text}

    def mask(self, data: bytes) -> bytes:
        """Masking twice changes nothing, so a partial row can be masked again with its rest."""
        if self._escape.encode() in data:
            for mask, text in self._characters.items():
                data = data.replace((self._escape + text).encode(), mask.encode())
        return data.replace(f"{_CR}\n".encode(), f"{_CR}{_LF}".encode())

    def unmask_cells(self, cells: Array) -> Array:
        if _MASK_PREFIX in bytes(contents(cells)[0]):
            for mask, text in self._characters.items():
                cells = pc.replace_substring(cells, mask, text)
        return cells

    def unmask_text(self, text: str, keep_escapes: bool = False) -> str:
        prefix = self._escape if keep_escapes else ""
        for mask, character in self._characters.items():
            text = text.replace(mask, prefix + character)
        return text


def count_masked_lines(data: bytes, newline: bytes) -> int:
    return data.count((_LF if newline == b"\n" else _CR).encode())


def reject_mask_characters(data: bytes) -> None:
    if _MASK_PREFIX in data and any(mask.encode() in data for mask in _MASKS):
        raise DbmigError("with escape set, it cannot hold the characters U+FDD0 to U+FDD4")

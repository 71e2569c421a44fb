"""Tab-separated lines with backslash escapes, which COPY and LOAD DATA both read."""

from collections.abc import Iterable, Sequence

import pyarrow.compute as pc

from ..model.cells import Array, contents

ESCAPES = (("\\", "\\\\"), ("\t", "\\t"), ("\n", "\\n"), ("\r", "\\r"))


def replace_all(cells: Array, pairs: Iterable[tuple[str, str]]) -> Array:
    """Apply replacements in order. A byte search first spares the many columns that need none."""
    data = bytes(contents(cells)[0])
    for old, new in pairs:
        if old.encode() in data:
            cells = pc.replace_substring(cells, old, new)
    return cells


def lines(columns: Sequence[Array]) -> memoryview:
    """Join text columns that have been escaped."""
    last = pc.binary_join_element_wise(columns[-1].fill_null("\\N"), "", "\n")
    rows = pc.binary_join_element_wise(
        *columns[:-1], last, "\t", null_handling="replace", null_replacement="\\N"
    )
    return contents(rows)[0]

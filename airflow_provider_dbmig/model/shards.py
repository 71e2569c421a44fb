"""Which shard a key belongs to. Applications repeat this rule, so it can never change."""

import re
import zlib
from dataclasses import dataclass
from uuid import UUID

from .errors import DbmigError
from .tables import Column
from .types import Kind

_RULES = {  # the first is the default
    Kind.INTEGER: ("integer", "hash"),
    Kind.DECIMAL: ("integer",),
    Kind.TEXT: ("digits", "hash", "integer"),
    Kind.UUID: ("hash",),
    Kind.BINARY: ("hash",),
}


def shard_of(key: int | str | bytes | UUID, count: int, by: str | None = None) -> int:
    """The shard that holds a key, from 0 up to `count`. It is on target `shard % len(targets)`.

    `by` is the migration's `shard_by`. Raises ValueError for a key that gives no number.
    """
    by = by or ("integer" if isinstance(key, int) else "digits" if isinstance(key, str) else "hash")
    if by == "hash":
        return zlib.crc32(key if isinstance(key, bytes) else str(key).rstrip(" ").encode()) % count
    if by == "digits":
        return int(re.sub("[^0-9]", "", str(key))) % count
    if by != "integer":
        raise ValueError(f"by must be integer, digits or hash, not {by!r}")
    return int(key) % count


@dataclass(frozen=True)
class Sharding:
    column: int  # of the extract
    count: int
    by: str

    @classmethod
    def on(cls, number: int, column: Column, count: int, by: str | None) -> Sharding:
        rules = _RULES.get(column.type.kind, ())
        if not rules or (by or rules[0]) not in rules:
            way = f"set shard_by to {' or '.join(rules)}" if rules else "choose an id"
            raise DbmigError(
                f"shard_key {column.name} is {column.type.native or column.type.kind}, which gives "
                f"no number{f' by {by}' * bool(rules)}; {way}"
            )
        return cls(number, count, by or rules[0])

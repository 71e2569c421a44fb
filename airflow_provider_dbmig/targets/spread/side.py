"""A server's leaves as one side of a comparison."""

from collections import defaultdict
from collections.abc import Sequence

from ...dialects.syntax import Syntax
from ...model.comparison import Comparison
from ...model.plans import Layout, Leaf
from ...model.tables import Name
from ...sql.database import Database
from ...sql.side import SHARD_COLUMN, SqlSide, table_side

_JOINED = 100  # queries in one union; SQLite takes 500


def leaves_side(
    database: Database, trunk: Layout, tables: Sequence[tuple[Leaf, Name]], comparison: Comparison
) -> SqlSide:
    """`tables` has each leaf with its table, or its stage."""
    by_shard = defaultdict(list)
    for leaf, table in tables:
        by_shard[leaf.shard].append((leaf, table))
    numbers = [pair.number for pair in comparison.pairs]
    queries = [_whole_rows(database.syntax, trunk, numbers, each) for each in by_shard.values()]
    return table_side(database, f"({_union(queries, 'UNION ALL')}) dbmig_all", trunk, comparison)


def _whole_rows(
    syntax: Syntax, trunk: Layout, numbers: Sequence[int], tables: Sequence[tuple[Leaf, Name]]
) -> str:
    """One shard's rows as they were before they were split into branches."""
    names = {number: syntax.quote(trunk.columns[number].name) for number in numbers}
    shard = f"{tables[0][0].shard} AS {SHARD_COLUMN}"
    if len(tables) == 1:
        own = dict(zip(tables[0][0].numbers, tables[0][0].layout.columns, strict=True))
        values = (
            f"{syntax.quote(own[n].name) if n in own else 'NULL'} AS {names[n]}" for n in names
        )
        return f"SELECT {', '.join(values)}, {shard} FROM {syntax.table(tables[0][1])}"
    shared = set.intersection(*(set(leaf.numbers) for leaf, _ in tables))
    link = [names[n] for n in names if trunk.columns[n].name in trunk.key] or [
        names[number] for number in sorted(shared)
    ]
    keys = _union([f"SELECT {', '.join(link)} FROM {syntax.table(t)}" for _, t in tables], "UNION")
    rest, found = f"({keys}) dbmig_keys", dict[int, str]()
    for place, (leaf, table) in enumerate(tables):
        alias = f"dbmig_{place}"
        item = f"{syntax.table(table)} {alias}"
        match = " AND ".join(f"{alias}.{name} = dbmig_keys.{name}" for name in link)
        for number, column in zip(leaf.numbers, leaf.layout.columns, strict=True):
            value = f"{alias}.{syntax.quote(column.name)}"
            # Servers join some 60 tables at most, but without a key there is no index to look in.
            found.setdefault(
                number, f"(SELECT {value} FROM {item} WHERE {match})" if trunk.key else value
            )
        rest += "" if trunk.key else f" LEFT JOIN {item} ON {match}"
    values = (
        f"{f'dbmig_keys.{name}' if name in link else found.get(n, 'NULL')} AS {name}"
        for n, name in names.items()
    )
    return f"SELECT {', '.join(values)}, {shard} FROM {rest}"


def _union(queries: Sequence[str], operator: str) -> str:
    if len(queries) > _JOINED:
        groups = (queries[start : start + _JOINED] for start in range(0, len(queries), _JOINED))
        queries = [f"SELECT * FROM ({_union(group, operator)}) dbmig_some" for group in groups]
    return f" {operator} ".join(queries)

"""Notices rows in a target that the migration did not put there."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

from ..dialects.session import Session
from ..dialects.syntax import Syntax
from ..model.plans import Layout, Tally
from ..model.tables import Column
from ..model.types import Kind
from .database import Database
from .ranges import Bounds, numbered

_KEYLESS_COLUMNS = 3  # enough to tell rows apart; hashing all would cost as much as the copy


def tallied(layout: Layout) -> list[Column]:
    keyed = [column for column in layout.written if column.name in layout.key]
    return keyed or list(layout.written[:_KEYLESS_COLUMNS])


def tally(session: Session, syntax: Syntax, relation: str, columns: Sequence[Column]) -> Tally:
    return tallies(session, syntax, [(relation, columns)])[0]


def tallies(
    session: Session, syntax: Syntax, tables: Sequence[tuple[str, Sequence[Column]]]
) -> list[Tally]:
    """In one query. Each table is a FROM item and its columns to sum."""
    queries = (
        f"SELECT {n}, {syntax.count}, {syntax.total(numbered(syntax, columns) if columns else '0')} "
        f"FROM {relation}"
        for n, (relation, columns) in enumerate(tables)
    )
    found = sorted(session.rows(" UNION ALL ".join(queries)))
    return [
        Tally(rows, str(checksum or 0), tuple(column.name for column in columns))
        for (_, rows, checksum), (_, columns) in zip(found, tables, strict=True)
    ]


def tally_in_ranges(
    database: Database,
    relation: str,
    columns: Sequence[Column],
    key: Sequence[str],
    expected: int,
    workers: int = 2,
) -> Tally:
    """On a connection for each range of a unique key, and so not in one snapshot."""
    syntax = database.syntax
    lead = [column for column in columns if column.name in key[:1]]
    cuts: set[int] = set()
    if lead and lead[0].type.kind is Kind.INTEGER and not lead[0].nullable:
        name = syntax.quote(lead[0].name)
        with database.reading() as session:
            [ends] = session.rows(f"SELECT min({name}), max({name}) FROM {relation}")
            least, most = (int(end or 0) for end in ends)
            # A key with no gaps has a known sum, and a bare count is several times as quick.
            whole = len(key) == len(columns) == 1 and expected == most - least + 1
            if whole and session.value(f"SELECT {syntax.count} FROM {relation}") == expected:
                return Tally(expected, str((least + most) * expected // 2), (*key,))
        cuts = {least + (most - least) * number // workers for number in range(1, workers)}

    def count(bounds: Bounds) -> Tally:
        within = f" WHERE {bounds.condition(syntax, lead)}" if cuts else ""
        with database.reading() as session:
            return tally(session, syntax, relation + within, columns)

    points = [(), *((cut,) for cut in sorted(cuts)), ()]
    with ThreadPoolExecutor(workers) as pool:
        parts = list(pool.map(count, (Bounds(*pair) for pair in pairwise(points))))
    checksum = sum(int(part.checksum) for part in parts)
    return Tally(sum(part.rows for part in parts), str(checksum), parts[0].columns)

"""Looks at a source before it is read: how far each cursor has got, and what is still open."""

import time
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise

from ..dialects.base import Dialect, Transactions
from ..dialects.session import Session
from ..model.cursors import Cursor
from ..model.errors import blamed_on
from ..model.increments import UNSEEN, Sight
from ..model.plans import Extract
from ..model.types import Special
from .database import Database
from .reading import Reading, reading_of
from .windows import compare

# Most transactions end within these seconds. Each that does not costs a second reading.
_WAITS = (0.01, 0.03, 0.12, 0.2)
_TOP_ROWS = 200  # among which to look for numbers that must not take the mark with them
_APART = 1000  # times the spread of all the others


def observe(database: Database, tables: Sequence[tuple[Extract, Cursor]]) -> list[Sight]:
    dialect, sights = database.dialect, []
    for extract, cursor in tables:
        with blamed_on(extract.label):
            ceiling = _ceiling(database, cursor)
            with database.reading() as session:
                sights.append(_sight(session, dialect, extract, cursor, ceiling))
    # Afterwards: whoever holds a lower value than those is then either seen or has ended.
    found = _lasting(database) if sights else Transactions()
    return [
        sight
        if cursor.type.version and not found.replica
        else replace(
            sight,
            open=found.open,
            prepared=found.prepared,
            blind=found.blind or sight.blind,
            replica=found.replica,
        )
        for sight, (_, cursor) in zip(sights, tables, strict=True)
    ]


def _ceiling(database: Database, cursor: Cursor) -> str | None:
    """The least version that can yet be committed. It has to be read before the rows are."""
    if not cursor.type.version:
        return None
    with database.reading() as session:
        return cursor.printed(session.value(database.syntax.oldest_version))


def _sight(
    session: Session, dialect: Dialect, extract: Extract, cursor: Cursor, ceiling: str | None
) -> Sight:
    syntax, reading = dialect.syntax, replace(reading_of(extract), deleted="")
    clock, value = dialect.activity.clock(session), reading.cursor
    tests = [f"{value} IS NOT NULL"]
    if ceiling:
        tests.append(compare(syntax, value, cursor, "<", ceiling))
    elif cursor.timed:
        tests.append(compare(syntax, value, cursor, "<=", cursor.at(clock)))
    elif cursor.type.specials & {Special.NAN, Special.INFINITY}:
        tests.append(syntax.compare(value, cursor.type, "<", 1e308))
    greatest = None
    # A row that was numbered by hand, far past the counter, must not take the mark with it.
    if not cursor.timed and (counter := extract.counters.get(cursor.name, 1)) > 1:
        greatest = _greatest(session, dialect, reading, cursor, *tests, f"{value} < {counter}")
    if greatest is None:
        greatest = _greatest(session, dialect, reading, cursor, *tests)
    for _ in range(2):  # with a T, and with a space
        if now := cursor.horizon(greatest, clock):
            tests.append(compare(syntax, value, cursor, "<=", now))
            greatest = _greatest(session, dialect, reading, cursor, *tests)
    numbered = "" if cursor.timed else reading.cursor_input or cursor.name
    blind = dialect.activity.blind_spot(session, reading.name if reading.stored else None, numbered)
    return Sight(clock, greatest, blind=blind * (not ceiling), indexed=reading.finds_by_cursor)


def _greatest(
    session: Session, dialect: Dialect, reading: Reading, cursor: Cursor, *tests: str
) -> str | None:
    syntax, value = dialect.syntax, reading.cursor
    query = reading.query(f"{syntax.bound(value, cursor.type)} AS dbmig_0", *tests)
    count = _TOP_ROWS if cursor.family == "number" else 1
    rows = session.rows(syntax.first(f"{query} ORDER BY {value} DESC", count))
    top = [text for (found,) in rows if (text := cursor.printed(found)) is not None]
    return top[outliers([*map(Fraction, top)]) if count > 1 else 0] if top else None


def outliers(top: Sequence[Fraction]) -> int:
    """How many of some falling numbers stand far apart, as a sentinel or a time in another unit does."""
    if len(top) < 2:
        return 0
    gap, below = max((a - b, n) for n, (a, b) in enumerate(pairwise(top), 1))
    apart = gap > _APART * (top[0] - top[-1] - gap + 1) and 10 * gap > abs(top[below])
    return below + outliers(top[below:]) if apart else 0


def _lasting(database: Database) -> Transactions:
    def look() -> Transactions:
        with database.glancing() as session:
            return database.dialect.activity.transactions(session)

    found = look()
    for seconds in _WAITS:
        if not found.open:
            break
        time.sleep(seconds)
        again = look()
        if UNSEEN not in again.prepared:
            found = replace(again, open=found.open & again.open)
    return found

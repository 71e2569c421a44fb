"""Turns a filled stage into one that is ready to publish."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

from ..dialects.base import Dialect
from ..dialects.ddl import Ddl
from ..dialects.session import Session
from ..model.errors import DbmigError, StalePlan
from ..model.plans import Layout, Plan, State, Tally
from ..model.tables import Column, Index, Name
from . import design
from .database import Database
from .ledger import SqlLedger
from .stages import whole
from .tally import tallied, tallies, tally_in_ranges

_ANALYSED_ROWS = 10_000  # below this, statistics change no query plan


def build(ddl: Ddl, table: Name, layout: Layout) -> list[str]:
    """What follows CREATE TABLE for a new table, foreign keys aside."""
    indexes = [ddl.create_index(table, layout, index) for index in layout.definition.indexes]
    return [*indexes, *ddl.finish_table(table, layout)]


def index_names(dialect: Dialect, stage: Name, layout: Layout) -> dict[str, str]:
    """The name of each index on the stage, with the name that it is to have."""
    stem = stage.table.replace("_stage", "")  # an old Oracle allows 30 bytes
    return {
        f"{stem}_{number}" if dialect.ddl.renames_indexes else index.name: index.name
        for number, index in enumerate(layout.definition.indexes)
    }


def prepare(
    database: Database, ledger: SqlLedger, plans: Sequence[Plan], workers: int
) -> dict[str, list[str]]:
    """Returns notes by plan id."""
    lot, notes = len(plans) > 1, {}
    with database.writing([ledger.lock(plan.table) for plan in plans]) as session:
        receipts = whole(session, ledger, plans)
        if not (plans := [plan for plan in plans if plan.id in receipts]):
            return {}
        large = not lot and plans[0].extract.size >= design.SWAP_BYTES
        apart = database.dialect.ddl.indexes_at_once and large
        stages = [(ledger.quoted_stage(plan), tallied(plan.layout)) for plan in plans]
        copied = [sum(receipt.rows for receipt in receipts[plan.id]) for plan in plans]
        with _counting(database, session, stages, apart) as count:
            for plan in plans:
                stage = ledger.stage(plan)
                notes[plan.id] = _index(database, session, plan, stage, workers * apart, lot)
                _finish(database.dialect, session, plan.layout, stage)
            if large and database.dialect.ddl.scans_on_one_core:
                key = plans[0].layout.key
                counted = [tally_in_ranges(database, *stages[0], key, copied[0], workers)]
            else:
                counted = count()
        for plan, staged, rows in zip(plans, counted, copied, strict=True):
            if staged.rows != rows:
                raise StalePlan(f"the stage holds {staged.rows} rows, but {rows} were copied")
            # A sample is as large for each leaf as for one table, so the server takes it later.
            leaf = plan.layout.is_leaf and plan.increment.whole
            if (large or staged.rows >= _ANALYSED_ROWS) and not leaf:
                for statement in database.syntax.analyse(ledger.stage(plan), _joined(plan)):
                    session.defer(statement)
            ledger.update(session, plan, state=State.PREPARED, tally=staged)
    return notes


def _finish(dialect: Dialect, session: Session, layout: Layout, stage: Name) -> None:
    if dialect.swap and layout.exists and layout.swap:
        dialect.swap.complete(session, layout.table, stage)
        return
    extras = [] if layout.exists else dialect.ddl.finish_table(stage, layout)
    for statement in [*dialect.ddl.finish_stage(stage, layout), *extras]:
        session.defer(statement)


@contextmanager
def _counting(
    database: Database, session: Session, stages: list[tuple[str, list[Column]]], apart: bool
) -> Iterator[Callable[[], list[Tally]]]:
    """An index is written on one core, so where it can, the count runs meanwhile."""
    if not apart:
        yield lambda: tallies(session, database.syntax, stages)
        return
    admitted, built, stage = threading.Event(), threading.Event(), stages[0][0]

    def count() -> list[Tally]:
        with database.reading() as other:
            other.shape(f"SELECT 1 FROM {stage} WHERE 1 = 0")
            admitted.set()
            pause = 0.005
            while not (database.dialect.ddl.time_to_count(other, stage) or built.wait(pause)):
                pause *= 1.05  # so that a long build is asked about seldom
            return tallies(other, database.syntax, stages)

    def result() -> list[Tally]:
        session.flush()
        built.set()
        return counted.result()

    with ThreadPoolExecutor(1) as pool:
        counted = pool.submit(count)
        counted.add_done_callback(lambda _: admitted.set())
        admitted.wait()  # or it could queue behind a lock that we hold until it is done
        try:
            yield result
        finally:
            built.set()


def _index(
    database: Database, session: Session, plan: Plan, stage: Name, apart: int, lot: bool
) -> list[str]:
    """Build the indexes that the stage lacks, on `apart` other connections or else on this one.

    An index that only speeds up queries may fail, except in a lot.
    """
    dialect, layout = database.dialect, plan.layout
    if not layout.definition.indexes:
        return []
    wanted = dict(zip(index_names(dialect, stage, layout), layout.definition.indexes, strict=True))
    if apart or not dialect.transactional_ddl:  # then an earlier attempt may have built some
        for index in dialect.catalog.tables(session, [stage])[stage].indexes:
            wanted.pop(index.name, None)

    statements = [
        dialect.ddl.create_index(stage, layout, replace(wanted[n], name=n)) for n in wanted
    ]
    if lot:
        for statement in statements:
            session.defer(statement)
        return []

    def create(statement: str, index: Index) -> str:
        try:
            if apart:
                with database.writing() as other:
                    other.run(statement)
            elif dialect.transactional_ddl:
                with session.savepoint():
                    session.run(statement)
            else:
                session.run(statement)
        except DbmigError as error:
            if type(error) is not DbmigError or (index.unique and index.plain):
                raise
            return f"not carried over: index {index.name} ({str(error).removeprefix('target: ')})"
        return ""

    with ThreadPoolExecutor(apart or 1) as pool:
        return list(filter(None, pool.map(create, statements, wanted.values())))


def _joined(plan: Plan) -> Sequence[str]:
    """The columns that a merge goes by. A stage that may become the table needs all."""
    cursor = plan.extract.cursor and plan.partner(plan.extract.cursor).name
    joined = () if plan.increment.whole else plan.layout.key or [cursor] * bool(cursor)
    return joined or [column.name for column in plan.layout.written]

"""Names the row behind a unique key's error, which a server does not."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ..dialects.session import Session
from ..model.errors import BadValue, StalePlan
from ..model.plans import Plan
from ..model.tables import Name, Table
from .database import Database
from .ledger import SqlLedger
from .ranges import shown
from .replace import NEW, Replacement


@contextmanager
def naming_duplicates(
    database: Database, ledger: SqlLedger, plans: Sequence[Plan]
) -> Iterator[None]:
    """A constraint that fails after the load names no row, so look for one in the stage."""
    try:
        yield
    except BadValue as error:
        with database.reading() as session:
            tables = database.dialect.catalog.tables(session, [plan.table for plan in plans])
            for plan in plans:
                layout, table = plan.layout, tables.get(plan.table)
                indexes = table.indexes if table else layout.definition.indexes
                unique = [index.columns for index in indexes if index.unique and index.plain]
                written = {column.name for column in layout.written}
                for key in filter(written.issuperset, filter(None, [layout.key, *unique])):
                    if found := duplicate(database, session, ledger.stage(plan), key, layout.key):
                        raise StalePlan(
                            f"{found}, which {plan.table} keeps unique. If the source was being "
                            "written to, run again or set consistent; else mend it, or filter with where"
                        ) from None
                for key in filter(written.issuperset, [table.key, *unique] if table else ()):
                    if key and (found := _clash(database, session, ledger.stage(plan), plan, key)):
                        raise StalePlan(found) from None
        raise StalePlan(f"the target rejected a row: {error}") from None


def _clash(
    database: Database, session: Session, stage: Name, plan: Plan, unique: Sequence[str]
) -> str:
    """A staged row whose unique value is held by a row that a merge leaves as it is."""
    if plan.increment.whole:
        return ""
    syntax, layout = database.syntax, plan.layout
    job = Replacement(syntax, Table(plan.table, ()), stage, layout.written, layout.key)
    key = layout.key or [plan.partner(name).name for name in plan.extract.key]
    other = job.unstaged() if layout.key else syntax.differs(job.columns, job.old, NEW)
    if plan.extract.delivery:
        key, other = layout.key, "1 = 1"
    query = f"SELECT {syntax.quote_all(key, f'{NEW}.') or 1} FROM {job.old}, {job.new}"
    found = session.rows(syntax.first(f"{query} WHERE {job.equal(unique)} AND {other}"))
    if not found:
        return ""
    row = f"row {', '.join(key)} = {shown(found[0])}" if key else "a row"
    why = (
        "to keep both, drop that unique key; if the source has deleted the other row, you can "
        "delete it there too, which discards it for good"
    )
    if plan.extract.delivery:
        why = "a file only adds rows"
    elif plan.increment.mode == "append":
        why = "append keeps every version of a row, so drop that key"
    return f"{row} shares its {', '.join(unique)} with another that {plan.table} holds; {why}"


def duplicate(
    database: Database, session: Session, stage: Name, unique: Sequence[str], key: Sequence[str]
) -> str:
    """Names a row by its key alone, as another unique column may well hold secrets."""
    syntax = database.syntax
    names, table = syntax.quote_all(unique), syntax.table(stage)
    twice = f"SELECT {names} FROM {table} GROUP BY {names} HAVING count(*) > 1"
    query = f"SELECT {syntax.quote_all(key) or 1} FROM {table} WHERE {syntax.listed(unique, twice)}"
    found = session.rows(syntax.first(query))
    if not found:
        return ""
    row = f"row {', '.join(key)} = {shown(found[0])}" if key else "a row"
    return f"{row} shares its {', '.join(unique)} with another"

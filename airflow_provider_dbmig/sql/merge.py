"""Changes only some rows of a table: by key, within a scope, or by adding what it lacks."""

from collections.abc import Sequence
from dataclasses import replace

from ..dialects.session import Session
from ..model.comparison import Comparison
from ..model.cursors import Cursor, Window
from ..model.deliveries import mingled
from ..model.errors import Overtaken, StalePlan
from ..model.increments import GONE
from ..model.plans import Plan, Receipt
from ..model.tables import Column
from ..model.types import Kind, Type
from .append import build_append
from .database import Database
from .deliveries import scope_of
from .expressions import ignores_case
from .partial import Merge
from .ranges import shown
from .replace import NEW, Replacement
from .side import origin_scope, table_side
from .windows import compare, sorts_alike, within


def merge_for(
    session: Session,
    database: Database,
    plan: Plan,
    whole: Replacement,
    receipts: Sequence[Receipt],
    raced: bool,
) -> Merge:
    """Work out what a plan changes. `raced` if another plan has landed since it was made.

    This writes to the stage, which a failure rolls back.
    """
    step, syntax = plan.increment, whole.syntax
    columns = [column for column in whole.columns if column.name != GONE]
    job = Merge(syntax, whole.table, whole.stage, columns, whole.key)
    if plan.extract.delivery:
        scope = step.corrects and scope_of(syntax, job.table, step.corrects)
        if step.corrects and not scope:
            raise StalePlan(mingled(step.corrects))
        job = replace(job, key=(), scopes=[scope] if scope else [])
        if step.corrects and job.matches_content:  # which deletes only the rows that differ
            count = f"SELECT {syntax.count} FROM {syntax.own_rows(job.table)} WHERE {scope}"
            if session.value(count) > step.corrects.rows:
                raise StalePlan(mingled(step.corrects))
        return job
    if step.renews:
        return _scoped(session, plan, job, ["1 = 1"])
    if roll := plan.layout.roll:  # a row that was read, and went to another leaf or to none
        keys = f"SELECT {syntax.quote_all(job.key)} FROM {syntax.table(roll)}"
        job = replace(job, tombstones=_bury(session, job, [syntax.listed(job.key, keys)]))
        if step.cursor is None:
            _refuse_lookalikes(session, plan, job, [])
            return job
    if step.cursor is None:
        side = table_side(database, job.old, plan.layout, Comparison.mirroring(plan))
        parts = (
            (plan.slicing.slices[r.slice].part, r.buckets) for r in receipts if r.buckets != ()
        )
        return _scoped(session, plan, job, [side.picks(*part) or "1 = 1" for part in parts])
    if step.mode == "window":
        return _window(session, plan, job, step.cursor, raced)
    if step.mode == "sync":
        return _sync(session, plan, job, step.cursor, raced)
    return build_append(session, plan, job, step.cursor)


def _window(session: Session, plan: Plan, job: Merge, cursor: Cursor, raced: bool) -> Merge:
    syntax, name = job.syntax, job.syntax.quote(plan.partner(cursor.name).name)
    window = plan.increment.window

    def outside(rows: str, side: str, *more: str) -> bool:
        tests = [*more, f"NOT ({within(syntax, f'{side}.{name}', cursor, window)})"]
        return bool(session.rows(syntax.first(f"SELECT 1 FROM {rows} WHERE {' AND '.join(tests)}")))

    if outside(job.new, NEW):
        raise StalePlan(
            f"some rows of the window fall outside it in {plan.table}, where {cursor.name} "
            "sorts or rounds differently; give it the source's type there"
        )
    # A row has moved between windows, and there is no telling who read it last.
    if raced and job.key and outside(f"{job.old}, {job.staged}", job.old, job.equal(job.key)):
        raise Overtaken
    return _scoped(session, plan, job, [within(syntax, f"{job.old}.{name}", cursor, window)])


def _scoped(session: Session, plan: Plan, job: Merge, scopes: Sequence[str]) -> Merge:
    """The rows within the scopes that the stage lacks are to go."""
    if ours := origin_scope(job.syntax, plan.layout):
        scopes = [f"{scope} AND {ours}" for scope in scopes]
    if not job.key:
        return replace(job, scopes=scopes)
    _refuse_lookalikes(session, plan, job, scopes)
    unset = _unset(job)
    rest = [f"{scope} AND ({' OR '.join(unset)})" for scope in scopes if unset]
    return replace(job, tombstones=job.tombstones + _bury(session, job, scopes), scopes=rest)


def _bury(session: Session, job: Merge, scopes: Sequence[str]) -> int:
    """Stage a deletion for each row within the scopes whose key the stage lacks."""
    syntax, names = job.syntax, job.syntax.quote_all(column.name for column in job.columns)
    columns = [*(replace(c, counter="") for c in job.columns), Column(GONE, Type(Kind.INTEGER))]
    absent = f"SELECT {names}, 1 FROM {syntax.own_rows(job.table)} WHERE {job.unstaged()}"
    absent += "".join(f" AND NOT ({test})" for test in _unset(job))
    return sum(
        session.run(syntax.insert_from(syntax.table(job.stage), columns, f"{absent} AND {scope}"))
        for scope in scopes
    )


def _unset(job: Merge) -> list[str]:
    nullable = (name for name in job.key if job.table.column(name).nullable)
    return [job.syntax.is_null(job.syntax.quote(name)) for name in nullable]


def _sync(session: Session, plan: Plan, job: Merge, cursor: Cursor, raced: bool) -> Merge:
    syntax, step, column, kept = job.syntax, plan.increment, plan.partner(cursor.name), 0
    stage, table = syntax.table(job.stage), syntax.own_rows(job.table)
    _refuse_lookalikes(session, plan, job, [])
    if not sorts_alike(cursor.type, column.type):
        if raced:
            raise Overtaken
    elif raced or step.doubted != Window():
        held, read = (f"{side}.{syntax.quote(column.name)}" for side in (job.old, stage))
        tests = [f"{job.old}.{n} = {stage}.{n}" for n in map(syntax.quote, job.key)]
        tests.append(" > ".join(syntax.sortable(side, cursor.type) for side in (held, read)))
        if step.trusted and not raced:
            tests.append(compare(syntax, held, cursor, "<=", step.trusted))
        behind = "1 = 1"
        if step.doubted and step.doubted.lower is not None and not raced:
            behind = compare(syntax, read, cursor, "<", step.doubted.lower)
        older = (
            f"{stage} WHERE {behind} AND EXISTS (SELECT 1 FROM {table} WHERE {' AND '.join(tests)})"
        )
        if raced and session.rows(syntax.first(f"SELECT 1 FROM {older}")):
            raise Overtaken  # only the source can say which is the newer
        if not raced:
            kept = session.run(f"DELETE FROM {older}")
    flagged = job.tombstones or any(column.name == GONE for column in plan.layout.columns)
    count = session.value(f"SELECT count({job.gone}) FROM {stage}") if flagged else 0
    return replace(job, tombstones=count, kept=kept)


def _refuse_lookalikes(session: Session, plan: Plan, job: Merge, scopes: Sequence[str]) -> None:
    """Two rows that the source tells apart must not overwrite each other in the target."""
    loose, padded = [], job.syntax.pads_text
    for old, new in zip(plan.extract.columns, plan.layout.columns, strict=True):
        exact = old.type.kind is Kind.TEXT and not ignores_case(old)
        if new.name in job.key:
            loose += [new] * (
                exact and (padded or new.type.collation not in ("", old.type.collation))
            )
        elif old.name in plan.extract.key and not new.generated:
            loose.append(new)
    if not (loose and job.key):
        return
    syntax = job.syntax
    # A row within the scopes was read too, so it is either staged or gone.
    outside = [f"CASE WHEN {scope} THEN 1 ELSE 0 END = 0" for scope in scopes]
    other = f"SELECT 1 FROM {job.staged} WHERE {job.equal(job.key)}"
    other += f" AND {syntax.differs(loose, job.old, NEW)}"
    names = syntax.quote_all(job.key)
    tests = [syntax.listed(job.key, f"SELECT {names} FROM {job.staged}"), f"EXISTS ({other})"]
    query = (
        f"SELECT {names} FROM {syntax.own_rows(job.table)} WHERE {' AND '.join(tests + outside)}"
    )
    if found := session.rows(syntax.first(query)):
        raise StalePlan(
            f"row {', '.join(job.key)} = {shown(found[0])} of {plan.table} would be overwritten by "
            f"another, as its key does not tell {', '.join(c.name for c in loose)} apart as the "
            "source's does; give it the source's key, with an exact collation"
        )

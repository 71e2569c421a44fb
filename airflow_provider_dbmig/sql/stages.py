"""What the ledger has to say about a stage, wherever its rows are kept."""

import secrets
from collections.abc import Callable, Sequence

from ..dialects.session import Session
from ..model.errors import DbmigError, IncompleteCopy, Overtaken, StalePlan
from ..model.plans import Entry, Plan, Receipt, State
from .database import Database
from .ledger import SEALED, SqlLedger
from .ledger_tables import gone


def reset(
    database: Database,
    ledger: SqlLedger,
    plans: Sequence[Plan],
    empty: Callable[[Session, Plan], object],
) -> str | None:
    token = secrets.token_hex(8)
    with database.writing([ledger.lock(min(plan.table for plan in plans))]) as session:
        entries = ledger.entries_in(session, plans)
        if any(entry.state is State.ABANDONED for entry in entries):
            raise gone()
        overtaken = any(entry.state is State.OVERTAKEN for entry in entries)
        if overtaken or all(entry.token == SEALED for entry in entries):
            return None
        for plan, entry in zip(plans, entries, strict=True):
            if entry.state is not State.OPEN:
                raise gone()
            # This waits for any slice in flight, as each holds a share lock on the entry.
            ledger.update(session, plan, token=token)
            if entry.token:
                ledger.forget_slices(session, plan.table, plan.id)
                empty(session, plan)
    return token


def seal(database: Database, ledger: SqlLedger, plans: Sequence[Plan], token: str) -> None:
    with database.writing([ledger.lock(min(plan.table for plan in plans))]) as session:
        for plan in plans:
            if ledger.entry_in(session, plan).token != token:
                raise DbmigError("another task has taken over this table")
            ledger.update(session, plan, token=SEALED)


def whole(session: Session, ledger: SqlLedger, plans: Sequence[Plan]) -> dict[str, list[Receipt]]:
    """By id, the receipts of the stages that are to be prepared. Raises if one is not fit for it."""
    found = zip(
        plans, ledger.entries_in(session, plans), ledger.receipts_in(session, plans), strict=True
    )
    return {plan.id: receipts for plan, entry, receipts in found if _due(plan, entry, receipts)}


def _due(plan: Plan, entry: Entry, receipts: Sequence[Receipt]) -> bool:
    if entry.state is State.ABANDONED:
        raise gone()
    if entry.state is State.OVERTAKEN:
        raise Overtaken
    if entry.state is not State.OPEN:
        return False
    slices = len(plan.slicing.slices)
    if plan.slicing.one_snapshot and entry.token != SEALED:
        raise IncompleteCopy("its snapshot was not copied in full; retry that task")
    if missing := slices - len(receipts):
        raise IncompleteCopy(
            f"{missing} of {slices} slices are not copied; retry them, and the rest are kept"
        )
    copied, rejected = sum(r.rows for r in receipts), sum(r.rejected for r in receipts)
    if rejected > (most := plan.tolerance.most(copied + rejected)):
        raise StalePlan(
            f"{rejected:,} bad rows, where max_bad_rows allows {most:,}; see _dbmig_rejects"
        )
    return True

"""Rows that arrive under a name, as a file's do, and must reach their table once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from .errors import Needless, Refused


@dataclass(frozen=True)
class Delivery:
    name: str
    digest: str  # changes with its content, or with how that is read
    date: str = ""  # in ISO form; a later one's rows are newer
    adds: bool = False  # to the table's rows, rather than taking their place
    # Columns that have one value in all of its rows, the coarsest first.
    scope: tuple[tuple[str, str], ...] = ()
    rows: int = field(default=0, compare=False)  # once it has landed
    batch_date: str = ""  # in ISO form; version 0.1.0 did not record it
    content_digest: str = ""  # of the unpacked bytes, whatever the archive; only if it `adds`
    allow_duplicates: bool = False


def corrected(
    new: Delivery, past: Sequence[Delivery], stands: Callable[[Delivery], bool]
) -> Delivery | None:
    """The earlier delivery whose rows have to go. Raises if this one is not to be loaded.

    `stands` tells whether the table still has a delivery's rows.
    """
    if newer := find_superseding(new, past):
        raise Needless(f"superseded by {newer.name}")
    mine = next((old for old in past if old.name == new.name and stands(old)), None)
    if mine and mine.digest == new.digest and (new.adds or (new.date and new.date == mine.date)):
        raise Needless("loaded already")
    others = [old for old in past if old.name != new.name]
    if duplicate := next((old for old in others if _is_duplicate(new, old) and stands(old)), None):
        cause = f"it has the same content and batch date as {duplicate.name}"
        if mine and mine.rows:  # skipping it would leave the rows of its earlier version
            raise Refused(
                f"the file has changed since it was loaded, and now {cause}; correct the file, or "
                "set allow_duplicates to replace its earlier rows with a second copy of those"
            )
        raise Needless(f"loaded already: {cause}; to add its rows again, set allow_duplicates")
    if not (mine and mine.rows and new.adds):
        return None
    if not mine.scope or any(old.rows and set(old.scope) >= set(mine.scope) for old in others):
        raise Refused(mingled(mine))
    return mine


def find_superseding(new: Delivery, past: Sequence[Delivery]) -> Delivery | None:
    """The loaded file whose date makes `new` obsolete."""
    if not new.date:
        return None
    for old in past:
        if new.adds:
            if old.name != new.name and not old.adds and old.date >= new.date:
                return old
        elif old.date > new.date:
            return old
    return None


def _is_duplicate(new: Delivery, old: Delivery) -> bool:
    if new.allow_duplicates or not (new.adds and old.rows):
        return False
    if old.content_digest:
        has_same_content = old.content_digest == new.content_digest
    else:
        has_same_content = old.digest == new.digest
    return has_same_content and _has_same_batch_date(new, old)


def _has_same_batch_date(new: Delivery, old: Delivery) -> bool:
    if old.batch_date:
        return old.batch_date == new.batch_date
    # A record of version 0.1.0 has it only as the value of batch_column, which may lack dashes.
    if old.scope and (value := old.scope[0][1]) != old.name:
        return value.replace("-", "") == new.batch_date.replace("-", "")
    return old.date == new.date or not (old.date and new.date)


def mingled(old: Delivery) -> str:
    option_name = "file_column" if old.scope else "batch_column"
    return (
        f"another {old.name} has been loaded, and its rows cannot be told from the others, as there "
        f"was no {option_name}; to keep those rows and add this file's, load it under a new name. "
        "To replace them, back up the table and delete them first, which discards them for good"
    )

"""Small tables are dealt with in lots, as a transaction for each would cost more than its rows."""

from collections.abc import Sequence

from .plans import Plan

_SMALL_BYTES = 1 << 20


def lots[Item](items: Sequence[Item], size: int) -> list[Sequence[Item]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def is_small(plan: Plan) -> bool:
    """Whether it can share a transaction, and lose little if that has to be done again."""
    layout = plan.layout
    apart = layout.leaves or layout.is_leaf or layout.exists == layout.swap
    return plan.extract.size < _SMALL_BYTES and len(plan.slicing.slices) == 1 and not apart

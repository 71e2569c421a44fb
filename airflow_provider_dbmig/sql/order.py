"""The order in which to change tables, where each statement has to keep every foreign key."""

from collections.abc import Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import TYPE_CHECKING

from ..model.tables import ForeignKey

if TYPE_CHECKING:
    from .replace import Replacement


def parents_first(jobs: Sequence[Replacement], keys: Sequence[ForeignKey]) -> list[Replacement]:
    """A cycle is broken at a key that can be NULL for a while. Failing that, the server decides."""
    named = {job.table.name: job for job in jobs}
    links = [key for key in keys if key.child != key.parent and {key.child, key.parent} <= {*named}]

    def loose(key: ForeignKey) -> list[str]:
        child = named[key.child]
        usable = child.key and child.writes(key.columns)
        return [name for name in key.columns if usable and child.table.column(name).nullable]

    while True:
        parents = {name: {key.parent for key in links if key.child == name} for name in named}
        try:
            return [named[name] for name in TopologicalSorter(parents).static_order()]
        except CycleError as error:
            edges = set(pairwise(error.args[1]))
        weakest = max((key for key in links if (key.parent, key.child) in edges), key=loose)
        links.remove(weakest)
        child = named[weakest.child]
        named[weakest.child] = replace(child, later=(*child.later, *loose(weakest)))

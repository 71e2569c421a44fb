"""Each server's share of a spread plan.

Every leaf has a plan of its own in its server's ledger, and is prepared and published as any table
is. So has the trunk, on each server: its receipts there commit with that server's rows, and its
stage is the roll. The first server's trunk commits last, and is the one that the engine sees.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...model.cursors import Window
from ...model.increments import GONE, Increment, Mark
from ...model.plans import Extract, History, Layout, Leaf, Plan, Slice, Slicing
from ...model.tables import Column, Name
from ...sql import witness
from ...sql.expressions import ignores_case
from ...sql.ledger_tables import gone
from ...sql.target import SqlTarget
from .design import leaf_id, narrowed, owner, place_of


@dataclass(frozen=True)
class Share:
    server: SqlTarget
    trunk: Plan
    leaves: Sequence[tuple[Leaf, Plan]]

    @property
    def plans(self) -> list[Plan]:
        return [plan for _, plan in self.leaves]


def strays(plan: Plan) -> bool:
    """Whether a row can be in another shard when it is next read."""
    if (how := plan.layout.sharding) is None:
        return False
    old, new = plan.extract.columns[how.column], plan.layout.columns[how.column]
    respelt = ignores_case(old) or ignores_case(new) or "citext" in old.type.native
    return old.name not in plan.extract.key or (how.by == "hash" and respelt)


def may_clash(plan: Plan) -> bool:
    """Whether two sources' rows of one key could go to two shards, where no index would object."""
    merges = len(plan.extract.members) > 1 and not plan.extract.origin_column
    return bool(merges and plan.layout.key and strays(plan))


def keeps_roll(plan: Plan) -> bool:
    step = plan.increment
    by_key = step.mode in ("sync", "window") and plan.layout.key
    some = not (replaces_all(plan) or step.renews)
    return bool(by_key and some and (strays(plan) or plan.extract.branches))


def replaces_all(plan: Plan) -> bool:
    return plan.increment.whole and not plan.increment.window.bounded


def leaves_on(plan: Plan, server: int) -> list[Leaf]:
    return [leaf for leaf in plan.layout.leaves if leaf.server == server]


def trunk_on(plan: Plan, server: int) -> Name:
    return Name(leaves_on(plan, server)[0].layout.table.schema, plan.table.table)


def open_share(servers: Sequence[SqlTarget], number: int, plan: Plan) -> Share:
    """Enter and stage what `plan`, which the first server has entered, needs on one server."""
    server, leaves, table = servers[number], leaves_on(plan, number), trunk_on(plan, number)
    histories = server.ledger.histories([table, *(leaf.layout.table for leaf in leaves)])
    trunk = plan
    if number:
        extract = Extract(plan.extract.label, plan.extract.origin, (), filter=plan.extract.filter)
        trunk = _bare(plan, extract, Layout(table, ()))
        trunk = server.enter(replace(trunk, generation=histories[table].next_generation))
    keys = [c for c in plan.layout.columns if c.name in plan.layout.key] or plan.layout.columns[:1]
    listing = Layout(table, tuple(Column(column.name, column.type) for column in keys))
    with server.database.writing() as session:
        session.run(server.database.dialect.ddl.create_table(listing, server.ledger.stage(trunk)))
        server.ledger.protection.protect_stages(session, {server.ledger.stage(trunk): None})
    place = place_of(number, len(servers))
    name = owner(plan.migration, plan.table, plan.extract, plan.layout.sharding, place)
    roll = server.ledger.stage(trunk) if keeps_roll(plan) else None
    drafts = (leaf_plan(server, plan, f, histories[f.layout.table], roll) for f in leaves)
    staged = [server.stage([replace(draft, migration=name)])[draft.id] for draft in drafts]
    return Share(server, trunk, list(zip(leaves, staged, strict=True)))


def load_share(server: SqlTarget, number: int, plan: Plan) -> Share:
    leaves, table = leaves_on(plan, number), trunk_on(plan, number)
    ids = [leaf_id(plan.id, leaf.layout.table) for leaf in leaves]
    wanted = [*zip((leaf.layout.table for leaf in leaves), ids, strict=True)]
    found = server.ledger.load_all(wanted + [(table, plan.id)] * bool(number))
    if len(found) < len(ids) + bool(number):
        raise gone()
    plans = (replace(found[each], overwrite=plan.overwrite) for each in ids)
    return Share(server, found.get(plan.id, plan), list(zip(leaves, plans, strict=True)))


def leaf_plan(
    server: SqlTarget, plan: Plan, leaf: Leaf, history: History, roll: Name | None = None
) -> Plan:
    step, layout, numbers = plan.increment, leaf.layout, leaf.numbers
    whole = not layout.exists or replaces_all(plan)
    if not (whole or leaf.branch) and plan.extract.columns[-1].name == GONE:
        numbers += (len(plan.extract.columns) - 1,)
    extract = narrowed(plan.extract, leaf.branch, numbers, sharded=False)
    count = len(plan.layout.leaves)
    extract = replace(extract, rows=extract.rows // count, size=extract.size // count, notes=())
    if not whole:
        layout = replace(server.merging(extract, layout), roll=roll)
    before, mark = history.landed and history.landed.mark, None
    if step.mark and not leaf.branch:
        # The trunk's mark has a witness if it is the one that the leaves were found to hold.
        kept = before.witness if before and step.mark.witness and not whole else ""
        mark = Mark(step.mark.cursor, step.mark.fit, step.mark.value, step.mark.clock, witness=kept)
    step = replace(step, whole=whole, base=history.landings, mark=mark, reset=None, windows={})
    step = replace(step, notes=(), standings={}, cursor=step.cursor if extract.cursor else None)
    if plan.extract.branches:  # one table must not keep a version that the others give up
        step = replace(step, doubted=Window())
    return replace(
        _bare(plan, extract, layout),
        id=leaf_id(plan.id, layout.table),
        generation=history.next_generation,
        increment=step,
    )


def holds(server: SqlTarget, number: int, plan: Plan, mark: Mark) -> bool:
    """Whether a server's leaves still have the rows that brought the trunk to this mark."""
    leaves, syntax = leaves_on(plan, number), server.database.syntax
    histories = server.ledger.histories([leaf.layout.table for leaf in leaves])
    for leaf in leaves:
        landed = histories[leaf.layout.table].landed
        if leaf.branch:
            if landed and landed.tally.rows and not server.has_rows(leaf.layout):
                return False
            continue
        if not (leaf.layout.exists and landed and landed.mark and landed.mark.clock >= mark.clock):
            return False
        if landed.mark.fit != mark.fit:  # it has published a run that another server has not
            return False
        extract = narrowed(plan.extract, 0, leaf.numbers, sharded=False)
        own = replace(plan, extract=extract, layout=leaf.layout)
        with server.database.reading() as session:
            if not witness.stands(
                session, syntax, own, syntax.table(own.table), landed.mark.witness
            ):
                return False
    return True


def _bare(plan: Plan, extract: Extract, layout: Layout) -> Plan:
    """The first server's trunk alone answers for the snapshot, the bounds and the bad rows."""
    slices = tuple(Slice("", part=piece.part) for piece in plan.slicing.slices)
    step = Increment(plan.increment.mode, plan.increment.lane, run=plan.increment.run)
    slicing = Slicing(plan.slicing.strategy, "", slices)
    return replace(plan, extract=extract, layout=layout, slicing=slicing, increment=step)

"""One or more SQL databases as a target. A table that is not spread goes straight to the first."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import replace

from ...model.comparison import Comparison
from ...model.deliveries import Delivery
from ...model.errors import DbmigError, Overtaken, StalePlan, TransientError
from ...model.increments import Mark
from ...model.options import TableSpec
from ...model.plans import Extract, Layout, Plan, State
from ...model.protocols import TargetSide, Writer
from ...model.servers import ConnectedServer
from ...model.sides import JointTarget
from ...model.tables import Column, Name, Serial
from ...sql.database import Database
from ...sql.target import SqlTarget
from . import publish, shares
from .design import Spreading, spreads, trunk_of
from .ledger import SpreadLedger
from .publish import at_once
from .side import leaves_side


class SpreadTarget:
    def __init__(self, databases: Sequence[Database], work_schema: str | None) -> None:
        self._servers = [SqlTarget(database, work_schema) for database in databases]
        self._first = self._servers[0]
        self.ledger = SpreadLedger(self._servers, work_schema)

    @property
    def forks(self) -> bool:
        return all(server.forks for server in self._servers)

    @property
    def max_writers(self) -> int | None:
        return self._first.max_writers

    @property
    def lot(self) -> int:
        return self._first.lot

    def servers(self) -> list[ConnectedServer]:
        found = [server.database.identify_server() for server in self._servers]
        if len({server.database.dialect.name for server in self._servers}) > 1:
            raise DbmigError("the targets have to be databases of one kind")
        return found

    def cancel(self) -> None:
        for server in self._servers:
            server.cancel()

    def close(self) -> None:
        for server in self._servers:
            server.close()

    def name(self, spec: TableSpec) -> Name:
        return trunk_of(self._first.name(spec)) if spreads(spec) else self._first.name(spec)

    def design(
        self, extracts: Sequence[Extract], specs: Sequence[TableSpec], paced: bool
    ) -> list[Layout]:
        pairs = list(zip(extracts, specs, strict=True))
        if len(self._servers) > 1:
            self._refuse_misfits(pairs)
        spread = {n: Spreading(self._servers, *p) for n, p in enumerate(pairs) if spreads(p[1])}
        found: dict[tuple[int, int], Layout] = {}
        for number, server in enumerate(self._servers):
            # All of a server's tables at once, so that their indexes get names of their own.
            asked = {
                (n, 0): (extract, spec, server.name(spec, extract))
                for n, (extract, spec) in enumerate(pairs)
                if n not in spread
            }
            asked |= {
                (n, place): (sketch.extract, specs[n], sketch.table)
                for n, each in spread.items()
                for place, sketch in enumerate(each.sketches)
                if sketch.server == number
            }
            ours, their_specs, names = zip(*asked.values(), strict=True) if asked else ((), (), ())
            found.update(zip(asked, server.layouts(ours, their_specs, names, paced), strict=True))
        return [
            spread[n].layout([found[n, i] for i in range(len(spread[n].sketches))])
            if n in spread
            else found[n, 0]
            for n in range(len(pairs))
        ]

    def has_rows(self, layout: Layout, of: Delivery | None = None) -> bool:
        return any(
            server.has_rows(table, of) for server, table in self._tables(layout, early=False)
        )

    def shared(self, layout: Layout) -> bool:
        return any(server.shared(table) for server, table in self._tables(layout))

    def expects(self, spec: TableSpec) -> tuple[bool, list[Column]]:
        return self._first.expects(spec)

    def holds(self, plan: Plan, mark: Mark) -> bool:
        if not plan.layout.leaves:
            return self._first.holds(plan, mark)
        return not mark.witness or all(
            shares.holds(server, number, plan, mark) for number, server in enumerate(self._servers)
        )

    def merging(self, extract: Extract, layout: Layout) -> Layout:
        return self._first.merging(extract, replace(layout, wire="") if layout.leaves else layout)

    def explain(self, plan: Plan) -> list[str]:
        """One shard stands for all."""
        tables = [leaf.layout for leaf in plan.layout.leaves if not leaf.shard] or [plan.layout]
        return [line for each in tables for line in self._first.explain(replace(plan, layout=each))]

    def alter(self, layout: Layout) -> None:
        for server, table in self._tables(layout):
            if table.drift.alterations:
                server.alter(table)

    def turn(self, tables: Sequence[Name]) -> AbstractContextManager[None]:
        return self._first.turn(tables)

    def stage(self, plans: Sequence[Plan]) -> dict[str, Plan]:
        if not (plan := plans[0]).layout.leaves:
            return self._first.stage(plans)
        with self.turn([plan.table]):
            before = self.ledger.histories([plan.table])[plan.table]
            plan = self._first.enter(plan)
            # One that has just been replaced may have had other leaves.
            for entry in (entry for entry in before.entries if entry.state.pending):
                old = self.ledger.load(plan.table, entry.id)
                if old and not (state := self.ledger.entry(old).state).pending:
                    self.discard(old, state)
            self.ledger.known[plan.id, plan.overwrite] = at_once(
                lambda number: shares.open_share(self._servers, number, plan),
                range(len(self._servers)),
            )
        return {plan.id: plan}

    def reset(self, plans: Sequence[Plan]) -> str | None:
        token = self._first.reset(plans)
        for plan in (plan for plan in plans if plan.layout.leaves and token):
            for number, share in enumerate(self.ledger.shares(plan)):
                share.server.empty(share.plans + [share.trunk] * bool(number))
        return token

    def seal(self, plans: Sequence[Plan], token: str) -> None:
        self._first.seal(plans, token)

    def side(self, layout: Layout, comparison: Comparison, staged: Plan | None) -> TargetSide:
        if not layout.leaves:
            return self._first.side(layout, comparison, staged)
        sides = []
        for number, server in enumerate(self._servers):
            if staged:
                leaves = self.ledger.shares(staged)[number].leaves
                tables = [(leaf, server.ledger.stage(plan)) for leaf, plan in leaves]
            else:
                present = (f for f in layout.leaves if f.server == number and f.layout.exists)
                tables = [(leaf, leaf.layout.table) for leaf in present]
            sides += [leaves_side(server.database, layout, tables, comparison)] if tables else []
        return JointTarget(sides)

    @contextmanager
    def writer(self, plan: Plan, number: int, token: str) -> Iterator[Writer | None]:
        # The first server's transaction ends last, so its receipt speaks for all.
        with ExitStack() as stack:
            found = self.ledger.shares(plan) if plan.layout.leaves else []
            first = stack.enter_context(self._first.writer(plan, number, token))
            if not (first and found):
                yield first
                return
            from .writer import SpreadWriter  # which loads Arrow

            writers = [(found[0], first)]
            for share in found[1:]:
                if writer := stack.enter_context(share.server.writer(share.trunk, number, "")):
                    writers.append((share, writer))
                elif plan.slicing.one_snapshot or shares.keeps_roll(plan) or shares.strays(plan):
                    raise Overtaken("a slice was cut off between two servers' commits; run again")
            yield SpreadWriter(plan, writers)

    def prepare(self, plans: Sequence[Plan], workers: int) -> dict[str, list[str]]:
        if not (plan := plans[0]).layout.leaves:
            return self._first.prepare(plans, workers)
        return {plan.id: publish.prepare(plan, self.ledger.shares(plan), workers)}

    def tied(self, tables: Sequence[Name]) -> list[list[Name]]:
        return self._first.tied(tables)

    def publish(self, plans: Sequence[Plan], patient: bool = True) -> None:
        if not (plan := plans[0]).layout.leaves:
            self._first.publish(plans, patient)
            return
        publish.publish(plan, self.ledger.shares(plan), lambda: self.has_rows(plan.layout))

    def complete(self, plans: Sequence[Plan]) -> dict[str, list[str]]:
        notes = self._first.complete([plan for plan in plans if not plan.layout.leaves])
        for plan in (plan for plan in plans if plan.layout.leaves):
            found = (share.server.complete(share.plans) for share in self.ledger.shares(plan))
            notes[plan.id] = sorted({n for each in found for some in each.values() for n in some})
        return notes

    def follow(self, serials: Sequence[Serial], spec: TableSpec) -> list[Serial]:
        return self._first.follow(serials, spec)

    def execute(self, statements: Sequence[str]) -> None:
        for server in self._servers:
            server.execute(statements)

    def discard(self, plan: Plan, state: State) -> None:
        self._first.discard(plan, state)
        for number, server in enumerate(self._servers if plan.layout.leaves else ()):
            with suppress(StalePlan):  # it was never staged there
                share = shares.load_share(server, number, plan)
                for each in (*share.plans, share.trunk):
                    server.discard(each, state)

    def sweep(self, tables: Sequence[Name]) -> None:
        self._first.sweep(tables)
        for server in self._servers[1:] if tables else ():
            with suppress(TransientError):  # the report has to tell of a server that is down
                own = server.database.place[1]
                homes = {table.schema for table in tables} | ({own} if own else set())
                server.sweep([Name(home, "") for home in homes])

    def _tables(self, layout: Layout, early: bool = True) -> list[tuple[SqlTarget, Layout]]:
        if not layout.leaves:
            return [(self._first, layout)]
        return [(self._servers[f.server], f.layout) for f in layout.leaves if early or not f.early]

    def _refuse_misfits(self, pairs: Sequence[tuple[Extract, TableSpec]]) -> None:
        servers = [(server.identity.instance_id, server.database) for server in self.servers()]
        for extract, spec in pairs:
            if not spec.shard_key:
                raise DbmigError(f"{extract.label}: several targets need shard_key and shard_count")
            homes = (server.ledger.home(server.name(spec, extract)) for server in self._servers)
            if len({*zip(servers, homes, strict=True)}) < len(servers):
                raise DbmigError("two of the targets are one database, or share a work_schema")

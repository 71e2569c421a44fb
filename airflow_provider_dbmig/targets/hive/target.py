"""Hive as a target: Parquet files in a shared folder, and the ledger in another database."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext, suppress

from ...model.address import Address
from ...model.comparison import Comparison
from ...model.deliveries import Delivery
from ...model.errors import DbmigError, LockTimeout, blamed_on
from ...model.increments import Mark
from ...model.names import digest
from ...model.options import TableSpec
from ...model.plans import Extract, Layout, Plan, State
from ...model.protocols import TargetSide, Writer
from ...model.servers import ConnectedServer, ServerIdentity
from ...model.tables import Column, Name, Serial
from ...sql import stages
from ...sql.database import Database
from ...sql.design import refuse_idle_overrides
from . import syntax
from .catalog import describe, has_database
from .client import PORT, Client
from .design import NO_VERIFY, creation, design
from .folder import Folder
from .ledger import HiveLedger
from .names import table_name
from .publish import publish
from .stage import prepare, stage_name
from .tally import tally
from .types import parse
from .writer import writing


class HiveTarget:
    max_writers, lot = None, 1

    def __init__(self, address: Address, hdfs_folder: str, state: Database) -> None:
        self._hive, self._folder, self._state = Client(address), Folder(hdfs_folder), state
        cluster = address.options.get("cluster") or f"{address.host}:{address.port or PORT}"
        self._cluster = f"hive {cluster}"  # part of the ledger's keys
        self.ledger = HiveLedger(state, self._hive, self._cluster, self._folder)

    @property
    def forks(self) -> bool:
        # The clients of other file systems have threads, or a JVM.
        return self._folder.local and self._state.forks

    def servers(self) -> list[ConnectedServer]:
        return [ConnectedServer(ServerIdentity(self._hive.address.label, self._cluster))]

    def cancel(self) -> None:
        self._hive.cancel()
        self._state.cancel()

    def close(self) -> None:
        self._hive.close()
        self._state.close()

    def shared(self, layout: Layout) -> bool:
        return False  # `design` refuses origins

    def name(self, spec: TableSpec, extract: Extract | None = None) -> Name:
        return table_name(spec, extract, self._hive.address.database)

    def design(
        self, extracts: Sequence[Extract], specs: Sequence[TableSpec], paced: bool
    ) -> list[Layout]:
        refuse_idle_overrides(extracts, specs)
        layouts, filled_by = [], dict[Name, str]()
        for extract, spec in zip(extracts, specs, strict=True):
            name = self.name(spec, extract)
            if spec.shard_key or spec.origin_column or extract.branches:
                raise DbmigError("Hive takes no shard_key, origin_column or layout per_key")
            if first := filled_by.get(name):
                raise DbmigError(
                    f"{first} and {extract.label} would both fill {name}; give one a target_table"
                )
            filled_by[name], table = extract.label, describe(self._hive, name)
            with blamed_on(extract.label):
                layouts.append(design(name, table, extract, spec))
        return layouts

    def has_rows(self, layout: Layout, of: Delivery | None = None) -> bool:
        """Rows that a killed run left do not count, so that its retry is not refused for them."""
        if not (layout.exists and (table := describe(self._hive, layout.table))):
            return False
        partition = table.partition(of)
        if not self._hive.rows(f"SELECT 1 FROM {syntax.rows_of(table.name, partition)} LIMIT 1"):
            return False
        with self._state.reading() as session:
            lane = digest(of.name) if of and of.adds else None
            attempts = self.ledger.unrecorded(session, table.name, lane)
        left = {t for plan, t in attempts if table.partition(plan.extract.delivery) == partition}
        return not any(tally(self._hive, table, partition, each.columns) == each for each in left)

    def expects(self, spec: TableSpec) -> tuple[bool, list[Column]]:
        if table := describe(self._hive, self.name(spec)):
            return True, [*table.every.values()]
        return False, [Column(name, parse(text)) for name, text in (spec.types or {}).items()]

    def merging(self, extract: Extract, layout: Layout) -> Layout:
        return layout

    def explain(self, plan: Plan) -> list[str]:
        return [] if plan.layout.exists else [creation(plan)]

    def stage(self, plans: Sequence[Plan]) -> dict[str, Plan]:
        [plan] = plans
        if not (plan.layout.exists or has_database(self._hive, plan.table.schema)):
            self._hive.run(f"CREATE DATABASE IF NOT EXISTS {syntax.quote(plan.table.schema)}")
        self.ledger.create(plan.table)
        with self._state.writing([self.ledger.lock(plan.table)]) as session:
            [plan] = self.ledger.open(session, plans)
        self._folder.make(plan.id)
        return {plan.id: plan}

    def reset(self, plans: Sequence[Plan]) -> str | None:
        # Files without a receipt are never read, so there is no stage to empty.
        return stages.reset(self._state, self.ledger, plans, lambda *_: None)

    def seal(self, plans: Sequence[Plan], token: str) -> None:
        stages.seal(self._state, self.ledger, plans, token)

    def writer(self, plan: Plan, number: int, token: str) -> AbstractContextManager[Writer | None]:
        return writing(self._folder, self.ledger, plan, number, token)

    def prepare(self, plans: Sequence[Plan], workers: int) -> dict[str, list[str]]:
        [plan] = plans
        prepare(self._hive, self._folder, self.ledger, plan)
        return {}

    def publish(self, plans: Sequence[Plan], patient: bool = True) -> None:
        [plan] = plans
        publish(self._hive, self.ledger, plan)

    def execute(self, statements: Sequence[str]) -> None:
        self._hive.run_for_user(statements)

    def discard(self, plan: Plan, state: State) -> None:
        self.ledger.discard(plan, state)

    def sweep(self, tables: Sequence[Name]) -> None:
        staged = self._folder.plan_ids() if tables else set()
        for table, history in self.ledger.histories(tables).items():
            for entry in history.entries:
                if entry.id in staged and not entry.state.pending:
                    with suppress(LockTimeout):  # someone is looking at it; a later run will get it
                        self._hive.run(f"DROP TABLE IF EXISTS {stage_name(table, entry.id)}")
                        self._folder.remove(entry.id)

    # Hive has no foreign keys, sequences or locks to hold, and `design` refuses what needs the rest.

    def tied(self, tables: Sequence[Name]) -> list[list[Name]]:
        return [[table] for table in tables]

    def complete(self, plans: Sequence[Plan]) -> dict[str, list[str]]:
        return {}

    def follow(self, serials: Sequence[Serial], spec: TableSpec) -> list[Serial]:
        return []

    def turn(self, tables: Sequence[Name]) -> AbstractContextManager[None]:
        return nullcontext()

    def holds(self, plan: Plan, mark: Mark) -> bool:
        return False

    def alter(self, layout: Layout) -> None:
        self.execute(layout.drift.alterations)

    def side(self, layout: Layout, comparison: Comparison, staged: Plan | None) -> TargetSide:
        raise DbmigError(NO_VERIFY)

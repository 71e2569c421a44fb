"""The ledger of one Hive, in a state database that others may share."""

from collections.abc import Sequence
from dataclasses import replace

from ...dialects.session import VALUE, Lock, Session
from ...model.deliveries import Delivery
from ...model.names import digest
from ...model.plans import Plan, State, Tally
from ...model.tables import Name
from ...sql.database import Database
from ...sql.deliveries import DELIVERIES
from ...sql.ledger import SqlLedger
from .catalog import describe
from .client import Client
from .folder import Folder


class HiveLedger(SqlLedger):
    def __init__(self, state: Database, hive: Client, cluster: str, folder: Folder) -> None:
        super().__init__(state, None)
        self.state, self._hive, self._cluster, self._folder = state, hive, cluster, folder

    def home(self, table: Name) -> str:
        return self.state.schema(None)

    def lock(self, table: Name) -> Lock:
        return Lock(f"{self._cluster} {table}", self.home(table))

    def create(self, table: Name) -> None:
        super().create(replace(table, schema=self.home(table)))

    def intact(self, plan: Plan) -> bool:
        if self.entry(plan).state.pending:
            return plan.id in self._folder.plan_ids()
        return describe(self._hive, plan.table) is not None

    def awaits(self, plan: Plan, number: int, token: str) -> bool:
        """Whether a slice is still to be copied. This claims nothing."""
        with self.state.writing() as session:
            done = (receipt.slice for receipt in self.receipts_in(session, [plan])[0])
            return self._admits(session, plan, token) and number not in done

    def unrecorded(
        self, session: Session, table: Name, lane: str | None
    ) -> list[tuple[Plan, Tally]]:
        """The plans that may have reached Hive since the last that is known to have.

        `lane` is a file's, or None for the plans that replace the whole table.
        """
        entries = (
            self.history(session, table).entries if self._exists(session, self.home(table)) else ()
        )
        entries = tuple(
            e for e in entries if (e.mode == "full" if lane is None else e.lane == lane)
        )
        last = max((entry.generation for entry in entries if entry.state.landed), default=0)
        prepared = (entry for entry in entries if entry.generation > last and entry.tally.checksum)
        return [(plan, e.tally) for e in prepared if (plan := self._load(session, table, e.id))]

    def near(self, session: Session, table: Name, new: Delivery) -> list[Delivery]:
        return self._deliveries(session, table).near(new)

    def forget(self, session: Session, table: Name, old: Delivery) -> None:
        session.run(
            f"""DELETE FROM {self._table(self.home(table), DELIVERIES)}
            WHERE target_key = {VALUE} AND name_key = {VALUE}""",
            *(self._key(session, table), digest(old.name, 32)),
        )

    def discard(self, plan: Plan, state: State) -> None:
        with self.state.writing([self.lock(plan.table)]) as session:
            if self.entry_in(session, plan).state.pending:
                self.update(session, plan, state=state)

    def finish(self, plans: Sequence[Plan], statements: Sequence[str]) -> None:
        if statements and any(self.entry(plan).state is State.PUBLISHED for plan in plans):
            self._hive.run_for_user(statements)
        super().finish(plans, ())

    def _key(self, session: Session, table: Name) -> str:
        return digest(f"{self._cluster}\0{table.schema}\0{table.table}", 32)

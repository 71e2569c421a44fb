"""Any SQL database as a target."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial

from ..dialects.base import Dialect
from ..dialects.session import Lock, Session
from ..model.comparison import Comparison
from ..model.deliveries import Delivery
from ..model.errors import BadValue, LockTimeout
from ..model.increments import GONE, Mark
from ..model.lots import lots
from ..model.options import TableSpec
from ..model.plans import Extract, Layout, Plan, Receipt, Reject, State
from ..model.protocols import Batch
from ..model.tables import Column, ForeignKey, Name, Serial
from ..model.types import Kind, Type
from . import stages, witness
from .complete import complete
from .database import Database, Endpoint
from .deliveries import scope_of
from .design import Designer
from .duplicates import naming_duplicates
from .ledger import SqlLedger
from .naming import table_name
from .prepare import build, prepare
from .publish import Gate, Publisher
from .serials import follow
from .side import SqlSide, origin_scope, table_side
from .trigger_writes import TriggerWrites


class SqlTarget(Endpoint):
    def __init__(self, database: Database, work_schema: str | None) -> None:
        super().__init__(database)
        self.ledger = SqlLedger(database, work_schema)
        self._foreign_keys: list[ForeignKey] = []
        self._turns: set[Name] = set()

    @property
    def max_writers(self) -> int | None:
        return self.database.dialect.max_writers

    @property
    def lot(self) -> int:
        return self.database.dialect.lot

    def name(self, spec: TableSpec, extract: Extract | None = None) -> Name:
        schema, table = table_name(self.database.dialect, spec, extract)
        return Name(self.database.schema(schema), table)

    def design(
        self, extracts: Sequence[Extract], specs: Sequence[TableSpec], paced: bool
    ) -> list[Layout]:
        return self.layouts(
            extracts, specs, list(map(self.name, specs, extracts, strict=True)), paced
        )

    def layouts(
        self,
        extracts: Sequence[Extract],
        specs: Sequence[TableSpec],
        names: Sequence[Name],
        paced: bool,
    ) -> list[Layout]:
        dialect = self.database.dialect
        with self.database.reading() as session:
            designer = Designer(dialect, session, partial(self.ledger.past, session))
            return designer.layouts(extracts, specs, names, paced)

    def shared(self, layout: Layout) -> bool:
        syntax = self.database.syntax
        if not (layout.exists and layout.origins) or layout.origins[0] in layout.drift.missing:
            return False
        others = f"FROM {syntax.table(layout.table)} WHERE NOT ({origin_scope(syntax, layout)})"
        with self.database.reading() as session:
            return bool(session.rows(syntax.first(f"SELECT 1 {others}")))

    def has_rows(self, layout: Layout, of: Delivery | None = None) -> bool:
        if not layout.exists:
            return False
        dialect, syntax = self.database.dialect, self.database.syntax
        query = f"SELECT 1 FROM {syntax.table(layout.table)}"
        with self.database.glancing() as session:
            if of and of.scope:
                [table] = dialect.catalog.tables(session, [layout.table]).values()
                query += f" WHERE {scope_of(syntax, table, of) or '1 = 1'}"
            return bool(session.rows(syntax.first(query)))

    def expects(self, spec: TableSpec) -> tuple[bool, list[Column]]:
        catalog, syntax, name = self.database.dialect.catalog, self.database.syntax, self.name(spec)
        with self.database.reading() as session:
            if table := catalog.tables(session, [name]).get(name):
                columns = list(table.columns)
            else:
                given = (spec.types or {}).items()
                columns = [Column(n, catalog.declared(session, text)) for n, text in given]
            # Where a declared type promises nothing, it still says what is meant.
            nothing = ", ".join(f"NULL AS {syntax.quote(column.name)}" for column in columns)
            if columns:
                columns = catalog.inspect(session, f"SELECT {nothing} WHERE 1 = 0", columns, True)
        return bool(table), columns

    def holds(self, plan: Plan, mark: Mark) -> bool:
        syntax = self.database.syntax
        with self.database.reading() as session:
            return witness.stands(session, syntax, plan, syntax.table(plan.table), mark.witness)

    def merging(self, extract: Extract, layout: Layout) -> Layout:
        columns = layout.columns
        if len(extract.columns) > len(columns):
            columns += (self._gone(),)
        # Keys are looked for in the other sources on their way, and so have to be decoded.
        wire = layout.wire * (not (extract.members and extract.cursor) or bool(layout.origins))
        return replace(layout, columns=columns, swap=False, wire=wire)

    def explain(self, plan: Plan) -> list[str]:
        if plan.layout.exists:
            return list(plan.layout.drift.alterations)
        return script(self.database.dialect, [plan.layout])

    def alter(self, layout: Layout) -> None:
        if not self.database.dialect.named_locks:
            self.ledger.create(layout.table)
        with self.database.writing([self.ledger.lock(layout.table)]) as session:
            for alteration in layout.drift.alterations:
                for statement in self.database.dialect.ddl.patiently(alteration):
                    session.run(statement)

    @contextmanager
    def turn(self, tables: Sequence[Name]) -> Iterator[None]:
        # With one writer, holding anything would shut out our own slices.
        if self.max_writers == 1 or self._turns.issuperset(tables):
            yield
            return
        for table in () if self.database.dialect.named_locks else tables:
            self.ledger.create(table)
        with self.database.holding([self.ledger.turn(table) for table in tables]):
            self._turns.update(tables)
            try:
                yield
            finally:
                self._turns.difference_update(tables)

    def stage(self, plans: Sequence[Plan]) -> dict[str, Plan]:
        for plan in plans:
            self.ledger.create(plan.table)
        if needs := _needs([plan.layout for plan in plans if not plan.layout.exists]):
            with self.database.writing([Lock("_dbmig")]) as session:
                for name, statement in needs.items():
                    if not self.database.dialect.catalog.has_type(session, name):
                        session.run(statement)
        with self.database.writing([self.ledger.lock(plan.table) for plan in plans]) as session:
            plans = self.ledger.open(session, plans)
            for plan in plans:
                self._create_stage(session, plan)
            self._protect_stages(session, plans)
        return {plan.id: plan for plan in plans}

    def _create_stage(self, session: Session, plan: Plan) -> None:
        dialect, layout, stage = self.database.dialect, plan.layout, self.ledger.stage(plan)
        checks = not layout.exists and layout.definition.checks
        if checks and plan.generation > 1 and not dialect.ddl.constraint_names_per_table:
            # A dead stage still has their names.
            for name in map(dialect.syntax.table, self.ledger.leftovers(session, stage.schema)):
                for statement in dialect.syntax.drop_tables([name]):
                    session.run(statement)
        if dialect.swap and layout.exists and layout.swap:
            statements = dialect.swap.clone(session, plan.table, stage)
        else:
            statements = [dialect.ddl.create_table(self._staging(plan), stage)]
        for statement in statements:
            session.defer(statement)

    def _protect_stages(self, session: Session, plans: Sequence[Plan]) -> None:
        targets = [plan.table if plan.layout.exists else None for plan in plans]
        stages = dict(zip(map(self.ledger.stage, plans), targets, strict=True))
        self.ledger.protection.protect_stages(session, stages)
        for plan in plans:
            if plan.layout.exists and plan.tolerance.bad_rows:
                self.ledger.protection.protect_rejects(
                    session, self.ledger.home(plan.table), plan.table
                )

    def enter(self, plan: Plan) -> Plan:
        """As `stage`, but for the stage itself."""
        self.ledger.create(plan.table)
        with self.database.writing([self.ledger.lock(plan.table)]) as session:
            return self.ledger.open(session, [plan])[0]

    def reset(self, plans: Sequence[Plan]) -> str | None:
        return stages.reset(self.database, self.ledger, plans, self._empty)

    def empty(self, plans: Sequence[Plan]) -> None:
        """Undo the slices of plans that nothing is writing to."""
        with self.database.writing() as session:
            for plan, receipts in zip(plans, self.ledger.receipts_in(session, plans), strict=True):
                if receipts:
                    self._empty(session, plan)
                    self.ledger.forget_slices(session, plan.table, plan.id)

    def _empty(self, session: Session, plan: Plan) -> None:
        session.run(f"{self.database.syntax.empty_table} {self.ledger.quoted_stage(plan)}")

    def seal(self, plans: Sequence[Plan], token: str) -> None:
        stages.seal(self.database, self.ledger, plans, token)

    @contextmanager
    def writer(self, plan: Plan, number: int, token: str) -> Iterator[SqlWriter | None]:
        with self.database.writing() as session:
            claimed = self.ledger.claim(session, plan, number, token)
            stage = self.ledger.quoted_stage(plan)
            yield SqlWriter(session, self.ledger, plan, number, stage, token) if claimed else None

    def prepare(self, plans: Sequence[Plan], workers: int) -> dict[str, list[str]]:
        with naming_duplicates(self.database, self.ledger, plans):
            return prepare(self.database, self.ledger, plans, workers)

    def side(self, layout: Layout, comparison: Comparison, staged: Plan | None) -> SqlSide:
        syntax = self.database.syntax
        relation = syntax.table(self.ledger.stage(staged) if staged else layout.table)
        if not staged:
            with self.database.reading() as session:
                [table] = self.database.dialect.catalog.tables(session, [layout.table]).values()
            relation = syntax.own_rows(table)
        return table_side(self.database, relation, layout, comparison)

    def foreign_keys(self, tables: Sequence[Name]) -> list[ForeignKey]:
        with self.database.glancing() as session:
            return self.database.dialect.catalog.foreign_keys(session, tables)

    def tied(self, tables: Sequence[Name]) -> list[list[Name]]:
        self._foreign_keys = self.foreign_keys(tables)
        groups = {table: [table] for table in tables}
        links = [(key.child, key.parent) for key in self._foreign_keys]
        for one, other in [*links, *self._list_trigger_links(tables)]:
            child, parent = groups.get(one), groups.get(other)
            if child and parent and child is not parent:
                parent += child
                groups.update(dict.fromkeys(child, parent))
        return [group for table, group in groups.items() if group[0] == table]

    def _list_trigger_links(self, tables: Sequence[Name]) -> list[tuple[Name, Name]]:
        """A trigger's table, with each table that it may write to."""
        if len(tables) < 2:
            return []
        dialect = self.database.dialect
        with self.database.glancing() as session:
            analysis = TriggerWrites(dialect, session, tables)
            return [
                (trigger.table, written)
                for trigger in dialect.triggers.list_triggers(session, tables)
                for written in sorted(analysis.find_written_tables(trigger))
            ]

    def publish(self, plans: Sequence[Plan], patient: bool = True) -> None:
        publisher = replace(self.publisher(), patient=patient)
        with naming_duplicates(self.database, self.ledger, plans):
            publisher.publish(plans, self._foreign_keys, publisher.may_rename(plans))

    def publisher(self, gate: Gate | None = None) -> Publisher:
        return Publisher(self.database, self.ledger, self._turns, gate)

    def complete(self, plans: Sequence[Plan]) -> dict[str, list[str]]:
        return complete(self.database, self.ledger, plans)

    def follow(self, serials: Sequence[Serial], spec: TableSpec) -> list[Serial]:
        return follow(self.database, serials, spec)

    def execute(self, statements: Sequence[str]) -> None:
        with self.database.writing() as session:
            for statement in statements:
                session.run_for_user(statement)

    def discard(self, plan: Plan, state: State) -> None:
        with self.database.writing([self.ledger.lock(plan.table)]) as session:
            if self.ledger.entry_in(session, plan).state.pending:
                self.ledger.update(session, plan, state=state)

    def sweep(self, tables: Sequence[Name]) -> None:
        syntax = self.database.syntax
        for home in {self.ledger.home(table) for table in tables}:
            with self.database.glancing() as session:
                names = [syntax.table(name) for name in self.ledger.leftovers(session, home)]
            for some in lots(names, 50):
                # Someone is looking at one; a later run will get it.
                with suppress(LockTimeout), self.database.writing() as session:
                    for statement in syntax.drop_tables(some):
                        session.defer(statement)

    def _staging(self, plan: Plan) -> Layout:
        """The stage of a table that is changed in place has just the columns that we write."""
        layout = plan.layout
        if not layout.exists:
            return layout
        columns = [Column(column.name, column.type, column.nullable) for column in layout.written]
        if not plan.increment.whole and layout.key and columns[-1].name != GONE:
            columns.append(self._gone())
        definition = replace(layout.definition, foreign_keys=())
        return replace(layout, columns=tuple(columns), definition=definition)

    def _gone(self) -> Column:
        [of] = self.database.dialect.types.choose([Column(GONE, Type(Kind.INTEGER, 32))], [])
        return Column(GONE, of)


def script(
    dialect: Dialect, layouts: Sequence[Layout], session: Session | None = None
) -> list[str]:
    """Statements that create these tables, with all that they have, and need but `session` lacks."""
    ddl, needs = dialect.ddl, _needs(layouts).items()
    statements = [
        s for name, s in needs if not (session and dialect.catalog.has_type(session, name))
    ]
    for layout in layouts:
        statements += [ddl.create_table(layout), *build(ddl, layout.table, layout)]
    keys = (key for layout in layouts for key in layout.definition.foreign_keys)
    return statements + ([] if ddl.inline_foreign_keys else list(map(ddl.add_foreign_key, keys)))


def _needs(layouts: Sequence[Layout]) -> dict[str, str]:
    return dict(
        need for layout in layouts for column in layout.columns for need in column.type.needs
    )


@dataclass
class SqlWriter:
    session: Session
    ledger: SqlLedger
    plan: Plan
    number: int
    stage: str
    token: str
    stored: int = 0
    rejected: int = 0

    def write(self, batches: Iterable[Batch], wire: str) -> None:
        layout = self.plan.layout
        columns = [replace(c, counter="") if layout.exists else c for c in layout.written]
        self.stored += self.session.write(self.stage, columns, batches, wire)

    def attempt(self, batch: Batch) -> None:
        with self.session.savepoint():
            self.write([batch], "")

    def set_aside(self, rejects: Sequence[Reject]) -> None:
        self.ledger.set_aside(self.session, self.plan, self.number, rejects, self.rejected)
        self.rejected += len(rejects)

    def sign(self, receipt: Receipt) -> None:
        if self.stored != receipt.rows:
            raise BadValue(f"{receipt.rows} rows were sent, but {self.stored} were stored")
        self.ledger.sign(self.session, self.plan, receipt, self.token)

"""The stage as Hive sees it: an external table, with a partition for each receipt."""

from collections.abc import Sequence

from ...model.errors import StalePlan
from ...model.plans import Plan, Receipt, State, Tally
from ...model.tables import Column, Name
from ...model.types import Kind
from ...sql.ledger_format import STAGE
from ...sql.stages import whole
from . import syntax
from .catalog import PARTITION
from .client import Client
from .folder import Folder
from .ledger import HiveLedger
from .tally import terms
from .types import staged
from .writer import attempt_of


def stage_name(table: Name, plan_id: str) -> str:
    return syntax.table(Name(table.schema, STAGE + plan_id))


def staged_rows(plan: Plan) -> str:
    """What follows FROM. In its strict mode, Hive wants a condition on the partitions."""
    return f"{stage_name(plan.table, plan.id)} WHERE `slice` >= 0"


def staged_values(plan: Plan) -> dict[str, str]:
    """By the names of the target's columns."""
    return {column.name: f"`c{number}`" for number, column in enumerate(plan.layout.columns)}


def prepare(hive: Client, folder: Folder, ledger: HiveLedger, plan: Plan) -> None:
    with ledger.state.reading() as session:
        if (receipts := whole(session, ledger, [plan]).get(plan.id)) is None:
            return
    copied = sum(receipt.rows for receipt in receipts)
    _declare(hive, folder, plan, receipts)
    found = _counted(hive, plan)
    if found.rows != copied:
        raise StalePlan(
            f"Hive finds {found.rows} staged rows, but {copied} were copied; "
            "it has to see the same files in hdfs_folder as every worker"
        )
    with ledger.state.writing([ledger.lock(plan.table)]) as session:
        if ledger.entry_in(session, plan).state is State.OPEN:
            ledger.update(session, plan, state=State.PREPARED, tally=found)


def _declare(hive: Client, folder: Folder, plan: Plan, receipts: Sequence[Receipt]) -> None:
    columns = [Column(f"c{n}", staged(c.type)) for n, c in enumerate(plan.layout.columns)]
    stage = stage_name(plan.table, plan.id)
    hive.run(
        f"CREATE EXTERNAL TABLE IF NOT EXISTS {stage} ({syntax.declared(columns)}) "
        f"PARTITIONED BY (`slice` int) STORED AS PARQUET "
        f"LOCATION {syntax.literal(folder.url(plan.id))}"
    )
    places = {r.slice: syntax.literal(folder.url(plan.id, attempt_of(r))) for r in receipts}
    listed = " ".join(f"PARTITION (`slice` = {n}) LOCATION {place}" for n, place in places.items())
    hive.run(f"ALTER TABLE {stage} ADD IF NOT EXISTS {listed}")


def _counted(hive: Client, plan: Plan) -> Tally:
    """Also finds times that the server would change, before any old row has gone."""
    sql = staged_values(plan)
    columns = [column for column in plan.layout.columns if column.attributes != PARTITION]
    times = [column for column in columns if column.type.kind is Kind.TIMESTAMP]
    changes = "".join(
        f", count(CASE WHEN CAST({syntax.cast(sql[c.name], c)} AS string) <=> {sql[c.name]} "
        "THEN NULL ELSE 1 END)"
        for c in times
    )
    selected = terms([(sql[column.name], column) for column in columns]) + changes
    [(rows, checksum, *changed)] = hive.rows(f"SELECT {selected} FROM {staged_rows(plan)}")
    for column, count in zip(times, changed, strict=True):
        if count:
            raise StalePlan(
                f"column {column.name}: Hive would change {count:,} of its times, as it does those "
                f"that its time zone skips; keep it as text with types ({column.name}=string)"
            )
    return Tally(rows, str(checksum), tuple(column.name for column in columns))

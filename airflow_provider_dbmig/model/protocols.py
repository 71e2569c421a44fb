"""All that the engine knows about sources, targets and ledgers."""

from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Protocol

from .comparison import Comparison, Pair, Part
from .cursors import Cursor, Window
from .deliveries import Delivery
from .increments import Increment, Mark, Sight
from .options import TableSpec
from .plans import (
    Entry,
    Extract,
    History,
    Layout,
    Plan,
    Recalled,
    Receipt,
    Reject,
    Slice,
    Slicing,
    State,
)
from .provenance import Failure
from .results import Listing
from .servers import ConnectedServer
from .tables import Column, Name, Serial

BATCH_BYTES = 2 << 20  # large enough to hide the cost per call, small enough to stay in cache

Recall = Callable[[TableSpec], Recalled | None]


@dataclass(frozen=True)
class Batch:
    """Rows on their way: an Arrow record batch, or a piece of the layout's wire format.

    Where a wire format hides its row count, `rows` is a guess that a later batch corrects.
    """

    data: Any
    rows: int
    size: int
    rejects: Sequence[Reject] = ()  # rows that could not be read; they count in `rows`
    # For a source with its own way to name a row: from its number, a column and a reason.
    blame: Callable[[int, str, str], Reject] | None = None


class Side(Protocol):
    """One side of a comparison. The server does the hashing, so no reader of ours is trusted."""

    def extremes(self) -> tuple[int, int] | None:
        """The least and greatest value of the comparison's range column."""

    def sums(self, part: Part) -> dict[int, tuple[int, int]]:
        """Each bucket's number of rows, and the sum of their hashes."""

    def rows(self, part: Part, buckets: Collection[int]) -> Generator[tuple[Any, ...]]:
        """The rows of some buckets, in order of bucket: that number, then each column as text."""


class TargetSide(Side, Protocol):
    """In a sharded comparison, each of its rows ends with the number of the shard that holds it."""

    def find_misplaced_buckets(self, part: Part) -> set[int]:
        """The buckets with a row whose stored shard key does not give the shard that holds it."""

    def parse_texts(self, pair: Pair, texts: Collection[str]) -> dict[str, str]:
        """How the server prints each text once it is in the pair's column. Omits invalid ones."""


class Endpoint(Protocol):
    @property
    def forks(self) -> bool:
        """Whether its driver still works in a forked process."""

    def servers(self) -> Sequence[ConnectedServer]:
        """Each of its databases."""

    def cancel(self) -> None:
        """Stop running queries, from any thread, and refuse further ones."""

    def close(self) -> None:
        """Close idle connections. The endpoint stays usable."""


class Source(Endpoint, Protocol):
    def schemas(self) -> list[str]: ...

    def default_schema(self) -> str | None: ...

    def names(self, schema: str | None) -> dict[str, bool]:
        """Everything readable in a schema, and whether a glob should take it."""

    def fits(self, name: str, glob: str) -> bool:
        """Whether a user means this table or schema by a name or glob."""

    def describe(self, specs: Sequence[TableSpec]) -> list[Extract]:
        """One extract for each spec, proven readable."""

    def listing(self, schema: str | None) -> Listing: ...

    def others(self, schema: str | None) -> list[str]:
        """What a schema holds besides tables."""

    def serials(self, schema: str) -> list[Serial]:
        """Those of `others` that are sequences which can be carried over."""

    def reads(self, extract: Extract, tables: Collection[Name], server: int) -> Name | None:
        """One of these tables, on one of `servers`, that the extract reads, even through a view."""

    def side(self, extract: Extract, comparison: Comparison) -> Side: ...

    def has_rows(self, extract: Extract, cursor: Cursor | None = None, below: str = "") -> bool:
        """Whether there is any row, or with a cursor, any below that value."""

    def observe(self, tables: Sequence[tuple[Extract, Cursor]]) -> list[Sight]:
        """Each table's greatest cursor value, and what could still be committed behind it."""

    def narrow(self, extract: Extract, increment: Increment) -> Extract:
        """The rows of a window. For a sync, deleted ones come too, with the column GONE."""

    def slice(self, extract: Extract, spec: TableSpec, count: int) -> Slicing:
        """Cut at most `count` slices, plus one for NULLs, that hold each row once."""

    def explain(self, plan: Plan, piece: Slice) -> str: ...

    def read(self, plan: Plan, piece: Slice, wire: str) -> AbstractContextManager[Iterator[Batch]]:
        """Stream a slice in the format `wire`, or as Arrow if that is empty."""

    def snapshot(
        self, plans: Sequence[Plan], streams: int
    ) -> AbstractContextManager[tuple[Source, int]]:
        """A source frozen in time, and how many of `streams` it can serve at once."""


class Writer(Protocol):
    """One slice's transaction on the stage."""

    def write(self, batches: Iterable[Batch], wire: str) -> None:
        """Stream batches. After an error the transaction is lost."""

    def attempt(self, batch: Batch) -> None:
        """Write an Arrow batch whole, or raise BadValue and stay usable."""

    def set_aside(self, rejects: Sequence[Reject]) -> None: ...

    def sign(self, receipt: Receipt) -> None:
        """Record the receipt that will commit with the rows."""


class Target(Endpoint, Protocol):
    @property
    def max_writers(self) -> int | None: ...

    @property
    def lot(self) -> int:
        """How many small tables it can stage, prepare or publish in one go, all or none."""

    def design(
        self, extracts: Sequence[Extract], specs: Sequence[TableSpec], paced: bool
    ) -> list[Layout]:
        """One layout for each extract. `paced` rules out wire formats that hide row counts."""

    def has_rows(self, layout: Layout, of: Delivery | None = None) -> bool:
        """Whether there is any row, or any within a delivery's scope."""

    def shared(self, layout: Layout) -> bool:
        """Whether there is any row from another source than the layout's origins."""

    def name(self, spec: TableSpec) -> Name: ...

    def expects(self, spec: TableSpec) -> tuple[bool, list[Column]]:
        """Whether a table exists, and the columns that it has or that `types` gives it.

        For a source whose values have no types of their own.
        """

    def holds(self, plan: Plan, mark: Mark) -> bool:
        """Whether the table still has the rows that brought it to this mark."""

    def merging(self, extract: Extract, layout: Layout) -> Layout:
        """The layout for changing only some rows, from a narrowed extract."""

    def explain(self, plan: Plan) -> list[str]: ...

    def alter(self, layout: Layout) -> None:
        """Make the alterations of the layout's drift."""

    def stage(self, plans: Sequence[Plan]) -> dict[str, Plan]:
        """Enter each plan in the ledger, in place of its lane's pending one, and create its stage.

        Returns them by id. Raises Overtaken if another run has entered one since they were drafted.
        """

    def turn(self, tables: Sequence[Name]) -> AbstractContextManager[None]:
        """Keep other runs from publishing these tables, where the target can."""

    def reset(self, plans: Sequence[Plan]) -> str | None:
        """Empty stages that share a snapshot, unless they are sealed.

        Returns the token that their next writers must show.
        """

    def seal(self, plans: Sequence[Plan], token: str) -> None:
        """Record that these stages were filled from one snapshot."""

    def side(self, layout: Layout, comparison: Comparison, staged: Plan | None) -> TargetSide: ...

    def writer(self, plan: Plan, number: int, token: str) -> AbstractContextManager[Writer | None]:
        """Begin a slice, or yield None if it has a receipt already."""

    def prepare(self, plans: Sequence[Plan], workers: int) -> dict[str, list[str]]:
        """Count and index the stages. Returns notes by plan id."""

    def tied(self, tables: Sequence[Name]) -> list[list[Name]]:
        """Groups of tables that can only be published together."""

    def publish(self, plans: Sequence[Plan], patient: bool = True) -> None:
        """Publish a group or lot, whole or not at all. If `patient`, outwait whoever holds it."""

    def complete(self, plans: Sequence[Plan]) -> dict[str, list[str]]:
        """Give published tables their foreign keys and counters. Returns notes by plan id."""

    def follow(self, serials: Sequence[Serial], spec: TableSpec) -> list[Serial]:
        """Create these sequences, or move them forward. Returns those that are now there."""

    def execute(self, statements: Sequence[str]) -> None: ...

    def discard(self, plan: Plan, state: State) -> None:
        """Give up a pending plan. Its stage goes at the next sweep."""

    def sweep(self, tables: Sequence[Name]) -> None:
        """Remove what earlier plans for these tables left behind."""


class Ledger(Protocol):
    def histories(self, tables: Sequence[Name]) -> dict[Name, History]: ...

    def entries(self, plans: Sequence[Plan]) -> list[Entry]: ...

    def window_of(self, table: Name, run: str, due: float) -> Window | None:
        """What a run read the first time: every row if that is forgotten, None if it never did."""

    def deliveries(self, table: Name, new: Delivery) -> list[Delivery]:
        """Those that the table holds, as far as they bear on a new one."""

    def record_resume(self, plan: Plan, resumed_by: str) -> None:
        """Store the provenance of the run that goes on with a plan.

        `resumed_by` names that run if it is another one, and so reads the plan's window too.
        """

    def list_latest_plans(self, table: Name) -> dict[Name, Plan]:
        """The latest plan of each table that shares a ledger with `table`."""

    def find_failures(self, tables: Collection[Name]) -> dict[Name, Failure]: ...

    def record_failures(self, failures: Sequence[Failure]) -> None: ...

    def clear_failures(self, tables: Sequence[Name]) -> None: ...

    def load(self, table: Name, plan_id: str) -> Plan | None: ...

    def load_all(self, wanted: Sequence[tuple[Name, str]]) -> dict[str, Plan]:
        """By id, those that it has of some tables' plans."""

    def intact(self, plan: Plan) -> bool:
        """Whether the stage, or the table that it became, is still there."""

    def receipts(self, plans: Sequence[Plan]) -> list[list[Receipt]]: ...

    def finish(self, plans: Sequence[Plan], statements: Sequence[str]) -> None:
        """Note that these plans' run has ended. If that is news, run `statements` with it."""


class MarkStore(Protocol):
    """Shows marks to people, who may edit them. The ledger has the last word."""

    def name(self, table: Name) -> str: ...

    def read(self, table: Name) -> str | None: ...

    def write(self, table: Name, text: str) -> None: ...

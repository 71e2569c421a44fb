"""What the planning step decides, and what the ledger remembers of it."""

from dataclasses import dataclass, field
from enum import StrEnum

from .cursors import Window
from .deliveries import Delivery
from .increments import Changes, Increment, Mark
from .provenance import Provenance
from .shards import Sharding
from .tables import Column, Definition, Field, Index, Name

ORIGIN_LENGTH = 200


@dataclass(frozen=True)
class Branch:
    """Some of an extract's columns, as a table of their own.

    An extract's first branch has every row. Any other has the rows with a value in its columns,
    and the target adds the key.
    """

    name: str  # follows the table's
    columns: tuple[tuple[str, str], ...]  # the name of each in the extract, and in the table


@dataclass(frozen=True)
class Extract:
    """The rows that a source offers for one target table."""

    label: str
    origin: str  # the source's full name, without its host
    columns: tuple[Column, ...]
    key: tuple[str, ...] = ()
    definition: Definition = field(default_factory=Definition)
    counters: dict[str, int] = field(default_factory=dict)
    filter: str = ""  # changes when a different set of rows is asked for
    detail: str = ""  # how to read it; only the source looks inside
    cursor: str = ""
    cursor_sql: str = ""  # changes when other values are meant
    recipe: str = ""  # the same, for the columns that are not simply copied
    unbound: tuple[
        str, ...
    ] = ()  # columns that owe nothing to the row, such as the time of loading
    volatile: tuple[str, ...] = ()  # for append: columns that can change while their row does not
    delivery: Delivery | None = None
    branches: tuple[Branch, ...] = ()
    # Its columns come from its values, so a new one is NULL in every row that was read before.
    sparse: bool = False
    members: tuple[Extract, ...] = ()  # the tables that it merges, each under its origin
    origin_column: str = ""
    inner: Extract | None = None  # the rows as they are before a user's transform
    fields: tuple[Field, ...] = ()  # of its documents, to show
    notes: tuple[str, ...] = ()
    rows: int = 0  # estimated
    size: int = 0  # estimated, in bytes


@dataclass(frozen=True)
class Recalled:
    """What was last published, for a source that finds its columns by looking at its rows."""

    extract: Extract
    since: str | None  # rows whose cursor is below this have been looked at


@dataclass(frozen=True)
class Slice:
    label: str = "all rows"
    bounds: str = ""  # only the source looks inside
    rows: int = 0  # estimated
    # In a comparison: its range, and once the sides are summed, the buckets that differ.
    part: tuple[int | None, int | None] = (None, None)
    buckets: tuple[int, ...] | None = None


@dataclass(frozen=True)
class Slicing:
    strategy: str
    reason: str
    slices: tuple[Slice, ...]
    columns: tuple[str, ...] = ()
    one_snapshot: bool = False  # rows could move between slices that were read at different times
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Drift:
    """How an existing table has fallen behind its source."""

    alterations: tuple[str, ...] = ()  # statements for us to run
    missing: tuple[str, ...] = ()  # the source's columns that it lacks
    refusal: str = ""


@dataclass(frozen=True)
class Leaf:
    """One of the tables that a plan's rows are spread over."""

    server: int
    shard: int
    branch: int
    layout: Layout
    numbers: tuple[int, ...]  # of its columns in the extract
    early: bool = False  # it holds a first load that the other servers have yet to publish


@dataclass(frozen=True)
class Layout:
    """The target's side of a plan."""

    table: Name
    columns: tuple[Column, ...]  # one for each column of the extract
    key: tuple[str, ...] = ()
    definition: Definition = field(default_factory=Definition)  # what we would give the table
    exists: bool = False
    swap: bool = False  # the stage is built to take the table's place
    wire: str = ""  # a bulk format in which rows pass from the source undecoded
    notes: tuple[str, ...] = ()
    drift: Drift = Drift()
    # Where rows name their source: that column, and the sources whose rows may be changed.
    origins: tuple[str, tuple[str, ...]] | None = None
    # With leaves, `table` is no table but their name in the ledger, such as users_*.
    leaves: tuple[Leaf, ...] = ()
    sharding: Sharding | None = None
    is_leaf: bool = False
    roll: Name | None = (
        None  # for a leaf: lists the keys that were read, whichever leaf they are in
    )
    missing_keys: tuple[Index, ...] = ()  # to add once the rows are published

    @property
    def written(self) -> tuple[Column, ...]:
        return tuple(column for column in self.columns if not column.generated)


@dataclass(frozen=True)
class Tolerance:
    """What the user allows to happen to rows that the target cannot hold."""

    bad_rows: int | float = 0  # a count, or below 1 a share
    lossy: tuple[str, ...] = ()

    def most(self, rows: int) -> int:
        return int(self.bad_rows * rows if self.bad_rows < 1 else self.bad_rows)


@dataclass(frozen=True)
class Plan:
    id: str
    generation: int
    migration: str
    extract: Extract
    layout: Layout
    slicing: Slicing
    asked: str  # the slicing options that were given
    tolerance: Tolerance = Tolerance()
    verify: bool = False
    overwrite: bool = False
    increment: Increment = field(default_factory=Increment)
    provenance: Provenance = field(default_factory=Provenance)
    triggers: str = "check"

    @property
    def table(self) -> Name:
        return self.layout.table

    def partner(self, name: str) -> Column:
        """The target's column for one of the extract."""
        return self.layout.columns[[column.name for column in self.extract.columns].index(name)]


@dataclass(frozen=True)
class Ticket:
    """A reference to a plan, small enough for an XCom."""

    table: Name
    id: str
    seal: str
    overwrite: bool = False


class State(StrEnum):
    OPEN = "open"
    PREPARED = "prepared"
    SWAPPING = "swapping"  # between the two commits around DDL that commits by itself
    PUBLISHED = "published"
    FINISHED = "finished"
    RELEASED = "released"
    ABANDONED = "abandoned"
    OVERTAKEN = "overtaken"  # given up too, but its run is to plan again and not to fail

    @property
    def pending(self) -> bool:
        return self in (State.OPEN, State.PREPARED, State.SWAPPING)

    @property
    def landed(self) -> bool:
        return self in (State.PUBLISHED, State.FINISHED, State.RELEASED)


@dataclass(frozen=True)
class Tally:
    """Enough about a table's rows to notice that someone else has added some."""

    rows: int = 0
    checksum: str = ""
    columns: tuple[str, ...] = ()


@dataclass(frozen=True)
class Entry:
    """A plan's line in the ledger."""

    id: str
    generation: int
    state: State
    migration: str
    filter: str
    planned_at: float
    changed_at: float
    tally: Tally
    method: str = ""  # how it was published
    ours: bool = False  # this plan, or an earlier one, created the table
    token: str = ""
    mode: str = "full"
    lane: str = ""
    run: str = ""
    window: Window = field(default_factory=Window)
    landing: int = 0  # its place in the order in which the table's plans were published
    mark: Mark | None = None  # the table's, once this plan had landed
    changes: Changes | None = None  # None if every row was replaced
    tombstones: int = 0  # rows that a sync found deleted, whether or not the table had them
    provenance: Provenance = field(default_factory=Provenance)


@dataclass(frozen=True)
class History:
    entries: tuple[Entry, ...] = ()  # the recent ones, oldest first

    @property
    def landed(self) -> Entry | None:
        """The plan that last changed the table."""
        landed = (entry for entry in self.entries if entry.state.landed)
        return max(landed, key=lambda entry: entry.landing, default=None)

    @property
    def landings(self) -> int:
        return self.landed.landing if self.landed else 0

    @property
    def next_generation(self) -> int:
        return self.entries[-1].generation + 1 if self.entries else 1

    def latest(self, lane: str) -> Entry | None:
        return next((entry for entry in reversed(self.entries) if entry.lane == lane), None)


@dataclass(frozen=True)
class Past:
    ours: bool = False  # we created the table
    plan: Plan | None = None  # that last changed it


@dataclass(frozen=True)
class Receipt:
    slice: int
    rows: int
    size: int
    started_at: float
    seconds: float
    rejected: int = 0
    changed: dict[str, int] = field(default_factory=dict)  # values, by column and lossy rule
    buckets: tuple[int, ...] | None = None  # that a comparison found to differ; None is all


@dataclass(frozen=True)
class Reject:
    key: str
    column: str
    reason: str
    content: str  # the whole row, as JSON or as its file has it

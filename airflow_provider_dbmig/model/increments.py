"""What a run does that does not simply replace every row, and what it leaves for the next."""

from dataclasses import dataclass, field

from .cursors import Cursor, Window
from .deliveries import Delivery

CURSOR_MODES = ("window", "append", "sync")
GONE = "_dbmig_gone"  # a stage's column, which is not NULL in the rows that are to be deleted
# Runs in one lane do the same work, so a table has one pending plan for each. A window is a lane.
MARK_LANE, REFRESH_LANE = "mark", "refresh"
UNSEEN = "unseen"  # stands for the transactions of a moment when they could not be listed


@dataclass(frozen=True)
class Sight:
    """What a source showed of a table just before it was read."""

    clock: float  # the source's own
    greatest: str | None  # of the cursor's values that are not in the future
    open: frozenset[str] = frozenset()  # transactions
    prepared: frozenset[str] = frozenset()  # which may have been seen under another name
    blind: str = ""  # why `open` may lack some
    replica: bool = False
    indexed: bool = True
    members: dict[str, Sight] = field(default_factory=dict)  # of merged tables, by origin


@dataclass(frozen=True)
class Mark:
    """The high-water mark, and all that can yet arrive behind it. None is before every row."""

    cursor: str
    fit: str  # a digest of what it is a mark of
    value: str | None
    clock: float = 0
    trail: tuple[tuple[float, str | None], ...] = ()  # earlier marks, by clock
    open: dict[str, str | None] = field(default_factory=dict)  # the least that each could write
    columns: tuple[str, ...] = ()
    added: dict[str, str | None] = field(default_factory=dict)  # the mark when a column came
    edit: str = ""  # the rewind that has been obeyed
    witness: str = ""  # a row that a target with this mark holds; only the target looks inside
    members: dict[str, Mark] = field(default_factory=dict)  # of merged tables, by origin


@dataclass(frozen=True)
class Standing:
    """How one of a merged table's sources was last loaded."""

    mode: str
    filter: str
    filled: bool  # it has had rows


@dataclass(frozen=True)
class Increment:
    mode: str = "full"
    lane: str = ""
    whole: bool = True  # the stage replaces every row of the target
    renews: bool = False  # it replaces every row of its sources, in a table that has others' too
    base: int = 0  # how many plans had landed when this one was made
    run: str = ""  # the scheduler's name for the run
    cursor: Cursor | None = None
    window: Window = field(default_factory=Window)
    windows: dict[str, Window] = field(default_factory=dict)  # of merged tables, by origin
    standings: dict[str, Standing] = field(default_factory=dict)  # of all whose rows it leaves
    mark: Mark | None = None  # to be saved with the rows
    trusted: str | None = None  # a target's row past this was stamped ahead of its time
    doubted: Window | None = None  # a row that is read in this may have committed late
    reset: Mark | None = None  # what a backfill leaves, where there is no mark to leave alone
    # Columns that the target's rows lack up to a cursor value, or with "" throughout.
    lacking: dict[str, str] = field(default_factory=dict)
    purged: bool = False  # the source has no row in the window or before it
    buckets: int = 0  # for each slice of a comparison
    stride: int = 0
    bucket_version: int = 1  # of the rule that assigns rows to those buckets
    corrects: Delivery | None = None  # whose rows are to go
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Changes:
    inserted: int = 0
    updated: int = 0
    deleted: int = 0
    kept: int = 0  # rows whose version in the target was the newer


@dataclass(frozen=True)
class Occasion:
    """What a scheduler knows about a run."""

    run: str = ""
    due: float = 0  # slices that were read earlier could lack rows of the run's interval
    began: float = 0  # when it was first meant to run, by hand too
    backfill: bool = False
    cleared: bool = False
    interval: tuple[float, float] | None = None
    timezone: str = "UTC"
    dag_id: str = ""
    run_id: str = ""  # as the UI shows it; `run` is a digest

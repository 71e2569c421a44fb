"""What a run reports."""

from dataclasses import dataclass, field

from .errors import DbmigError
from .increments import Changes
from .tables import Field


@dataclass(frozen=True)
class TableResult:
    table: str
    target: str
    status: str  # "done" or "failed"
    rows: int = 0
    bytes: int = 0
    seconds: float = 0.0
    strategy: str = ""
    slices: int = 0
    resumed_slices: int = 0  # copied by an earlier attempt
    slice_rows: tuple[int, ...] = ()
    rejected: int = 0
    changed: dict[str, int] = field(default_factory=dict)  # values, by column and lossy rule
    verified: bool = False
    published: str = ""  # "created", "swapped", "in place", "merged" or "skipped"
    mode: str = "full"
    window: str = ""  # of the cursor, in words
    changes: Changes | None = None  # None if every row was replaced
    mark: str | None = None
    notes: tuple[str, ...] = ()
    error: str | None = None
    transient: bool = False


@dataclass(frozen=True)
class Report:
    tables: tuple[TableResult, ...]
    rows: int
    seconds: float
    ok: bool
    notes: tuple[str, ...] = ()
    error: str | None = None  # of the run, beyond any one table

    def errors(self) -> list[str]:
        failed = [f"{table.table}: {table.error}" for table in self.tables if table.error]
        return [*failed, self.error] if self.error else failed


@dataclass(frozen=True)
class SlicePreview:
    label: str
    estimated_rows: int
    sql: str


@dataclass(frozen=True)
class TablePreview:
    """What a run would do with one table."""

    table: str
    target: str
    estimated_rows: int
    strategy: str
    reason: str
    one_snapshot: bool
    slices: tuple[SlicePreview, ...]
    ddl: tuple[str, ...]
    notes: tuple[str, ...]
    resumes: bool
    refusal: str | None
    mode: str = "full"
    window: str = ""
    fields: tuple[Field, ...] = ()  # of a collection


@dataclass(frozen=True)
class Finding:
    """Values of one column that the target cannot hold, for one reason."""

    table: str
    column: str
    cause: str
    count: int
    examples: tuple[str, ...]
    remedy: str


@dataclass(frozen=True)
class Verdict:
    """How a target differs from its source. The lists hold examples, by key."""

    table: str
    source_rows: int = 0
    target_rows: int = 0
    missing: int = 0
    extra: int = 0
    changed: int = 0
    missing_keys: tuple[str, ...] = ()
    extra_keys: tuple[str, ...] = ()
    changed_keys: tuple[str, ...] = ()
    columns: dict[str, int] = field(default_factory=dict)  # changed values, by column
    misplaced: int = 0  # rows that have the right values but are in the wrong shard
    misplaced_keys: tuple[str, ...] = ()

    @property
    def equal(self) -> bool:
        return not (self.missing or self.extra or self.changed or self.misplaced)

    def __str__(self) -> str:
        if self.equal:
            return f"{self.source_rows:,} rows are equal"
        counts = {"missing": self.missing, "extra": self.extra}
        counts |= {"in the wrong shard": self.misplaced, "changed": self.changed}
        keys = (self.missing_keys, self.extra_keys, self.misplaced_keys, self.changed_keys)
        parts = [
            f"{count:,} {what} "
            + (
                f"({'; '.join(examples)}{'; ...' * (count > len(examples))})"
                if examples
                else "(no key)"
            )
            for (what, count), examples in zip(counts.items(), keys, strict=True)
            if count
        ]
        return ", ".join(parts) + (f" in {', '.join(self.columns)}" if self.columns else "")


@dataclass(frozen=True)
class Listing:
    catalogs: tuple[str, ...]
    schemas: tuple[str, ...]
    tables: tuple[Listed, ...]


@dataclass(frozen=True)
class Listed:
    schema: str
    table: str
    kind: str
    estimated_rows: int
    key: tuple[str, ...]


@dataclass(frozen=True)
class Run:
    planned_at: str
    mode: str
    state: str
    window: str
    rows: int  # that were read
    changes: Changes | None
    dbmig_version: str = ""  # empty for a load by 0.1.0
    dag_id: str = ""
    run_id: str = ""


@dataclass(frozen=True)
class Status:
    """What a target's ledger says about one table."""

    target: str
    migration: str
    state: str
    loaded_at: str | None
    cursor: str | None
    mark: str | None
    runs: tuple[Run, ...]  # the newest first
    error: str | None = None  # of the latest run, if that failed
    failed_at: str | None = None
    rejected_rows: int = 0  # in _dbmig_rejects, and not read again since


class MigrationFailed(DbmigError):
    """Some tables failed. `report` covers all of them, including those that were published."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report

    def __str__(self) -> str:
        return "\n".join(self.report.errors())

"""Reports and previews as plain text, which reads the same on a terminal and in a log."""

from collections.abc import Sequence

from ..model.increments import Changes
from ..model.results import Finding, Listing, Report, Status, TablePreview, TableResult, Verdict
from ..model.tables import Field

_SLICES_SHOWN = 8
_FIELDS_SHOWN = 100
_RUNS_SHOWN = 3  # for each of several tables


def printable(text: str) -> str:
    """Keep a name from breaking a line or driving the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def grid(
    header: Sequence[str], rows: Sequence[Sequence[str]], right: Sequence[int] = ()
) -> list[str]:
    lines = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return [
        "  ".join(
            cell.rjust(width) if number in right else cell.ljust(width)
            for number, (cell, width) in enumerate(zip(line, widths, strict=True))
        ).rstrip()
        for line in lines
    ]


def report_text(report: Report) -> str:
    header = ("table", "target", "result", "rows", "MB", "seconds", "slices")
    lines = grid(header, [_row(table) for table in report.tables], right=(3, 4, 5))
    lines += [printable(f"{t.table}: {note}") for t in report.tables for note in _remarks(t)]
    lines += map(printable, report.notes)
    done = sum(not table.error for table in report.tables)
    lines.append(
        f"{done} of {len(report.tables)} tables, {report.rows:,} rows, {report.seconds:.1f} s"
    )
    return "\n".join(lines)


def _remarks(table: TableResult) -> list[str]:
    remarks = [
        f"changed by a lossy rule, {what}: {count:,}" for what, count in table.changed.items()
    ]
    if table.rejected:
        remarks.append(f"bad rows set aside in _dbmig_rejects: {table.rejected:,}")
    if table.mode != "full" and not table.error:
        parts = [f"{table.mode} of {table.window}" if table.window else table.mode]
        parts += [_changes(table.changes)] if table.changes else []
        parts += [f"mark {table.mark}"] if table.mark is not None else []
        remarks.insert(0, "; ".join(parts))
    return [*remarks, *table.notes]


def _changes(changes: Changes) -> str:
    counts = {"inserted": changes.inserted, "updated": changes.updated, "deleted": changes.deleted}
    counts["kept, as the target's cursor is ahead"] = changes.kept
    return ", ".join(f"{n:,} {what}" for what, n in counts.items() if n) or "nothing changed"


def _row(table: TableResult) -> tuple[str, ...]:
    slices = f"{table.slices} by {table.strategy}" if table.slices > 1 else str(table.slices or "")
    if table.resumed_slices:
        slices += f", {table.resumed_slices} resumed"
    figures = f"{table.rows:,}", f"{table.bytes / 1e6:,.1f}", f"{table.seconds:.1f}"
    result = (table.published or "FAILED") + ", verified" * table.verified
    return table.table, table.target, result, *figures, slices


def preview_text(previews: Sequence[TablePreview]) -> str:
    return "\n\n".join("\n".join(_preview(preview)) for preview in previews)


def _preview(preview: TablePreview) -> list[str]:
    lines = [f"{preview.table} -> {preview.target}, about {preview.estimated_rows:,} rows"]
    if preview.refusal:
        return [*map(printable, lines), printable(f"  would be refused: {preview.refusal}")]
    if preview.mode != "full":
        lines.append(f"  {preview.mode}" + f" of {preview.window}" * bool(preview.window))
    count = len(preview.slices)
    how = f"{count} slices by {preview.strategy}" if count > 1 else "1 slice"
    lines.append(f"  {how}: {preview.reason}" + "; resumes an earlier run" * preview.resumes)
    if count > 1:
        shown = preview.slices[:_SLICES_SHOWN]
        lines += [f"    {piece.label}  (about {piece.estimated_rows:,} rows)" for piece in shown]
        lines += [f"    and {count - len(shown)} more"] * (count > len(shown))
    lines += [f"  {line}" for line in _fields(preview.fields)]
    lines += [f"  note: {note}" for note in preview.notes]
    statements = [*preview.ddl, preview.slices[min(1, count - 1)].sql]
    lines += [f"  {line}" for statement in statements for line in f"{statement};".split("\n")]
    return [printable(line) for line in lines]


def _fields(fields: Sequence[Field]) -> list[str]:
    rows = [
        (f.path, ", ".join(f.types), f"{f.fill:.1%}", ", ".join(f.columns))
        for f in fields[:_FIELDS_SHOWN]
    ]
    more = [f"and {len(fields) - len(rows)} more; see --json"] * (len(fields) > len(rows))
    return grid(("field", "types", "filled", "column"), rows, right=[2]) + more if rows else []


def findings_text(findings: Sequence[Finding]) -> str:
    lines = []
    for found in findings:
        examples = f" (such as {'; '.join(found.examples)})" if found.examples else ""
        lines.append(
            f"{found.table}, column {found.column}: {found.count:,} with {found.cause}{examples}"
        )
        lines.append(f"  {found.remedy}")
    return "\n".join(map(printable, lines)) or "Every value fits."


def verdicts_text(verdicts: Sequence[Verdict]) -> str:
    equal = sum(verdict.equal for verdict in verdicts)
    lines = [printable(f"{verdict.table}: {verdict}") for verdict in verdicts]
    return "\n".join([*lines, f"{equal} of {len(verdicts)} tables are equal"])


def listing_text(listing: Listing) -> str:
    places = {"catalogs": listing.catalogs, "schemas": listing.schemas}
    lines = [printable(f"{what}: {', '.join(names)}") for what, names in places.items() if names]
    rows = [
        (t.schema, t.table, t.kind, f"{t.estimated_rows:,}", ", ".join(t.key))
        for t in listing.tables
    ]
    start = 0 if listing.schemas else 1
    header = ("schema", "table", "kind", "rows", "key")
    return "\n".join(lines + grid(header[start:], [row[start:] for row in rows], right=[3 - start]))


def status_text(statuses: Sequence[Status]) -> str:
    if not statuses:
        return "No migration has been here."
    header = ("target", "migration", "state", "loaded (UTC)", "cursor", "mark")
    rows = [
        (s.target, s.migration, s.state, s.loaded_at or "", s.cursor or "", s.mark or "")
        for s in statuses
    ]
    problems = [f"{s.target}: failed at {s.failed_at}: {s.error}" for s in statuses if s.error]
    problems += [
        f"{s.target}: rejected rows in _dbmig_rejects: {s.rejected_rows:,}"
        for s in statuses
        if s.rejected_rows
    ]
    runs = [
        (
            *(s.target, run.planned_at, run.mode, run.state, f"{run.rows:,}"),
            *(_changes(run.changes) if run.changes else "", run.window),
            f"{run.dag_id} {run.run_id}".strip(),
        )
        for s in statuses
        for run in s.runs[: None if len(statuses) == 1 else _RUNS_SHOWN]
    ]
    of_runs = ("target", "planned (UTC)", "mode", "state", "rows read", "changes", "window", "run")
    sections = [grid(header, rows), [*map(printable, problems)], grid(of_runs, runs, right=[4])]
    return "\n\n".join("\n".join(lines) for lines in sections if lines)

"""Migrations without Airflow."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from .dialects import dialect_for
from .endpoints import Places, address_of, list_source_addresses, open_source, open_target
from .engine import flow
from .engine import verify as verifying
from .engine.choose import choose
from .engine.job import Job, Observer
from .engine.plan import preview
from .engine.pool import in_background
from .engine.recall import recall
from .engine.sizing import LOCAL_SLICE_BYTES
from .engine.survey import survey
from .model.address import Address
from .model.errors import DbmigError, SettingsError
from .model.options import Settings, TableSpec
from .model.processing import Handler, Processed, Processing
from .model.results import Finding, Listing, MigrationFailed, Report, Status, TablePreview, Verdict
from .model.tables import Name
from .model.values import globs
from .report.progress import Lines
from .sql.database import Database
from .sql.design import Designer
from .sql.naming import table_name
from .sql.serials import as_script
from .sql.target import SqlTarget, script
from .targets.spread.design import spreads, trunk_of

Tables = str | TableSpec | Sequence[str | TableSpec] | None

_log = logging.getLogger("airflow_provider_dbmig")


def migrate(source: Places, target: Places, tables: Tables = None, **options: Any) -> Report:
    """Copy tables from one database to another, and return the report.

    `source` and `target` are URLs or Airflow connection ids, or for shards lists of them. `tables`
    holds names, globs and TableSpecs, and defaults to every table. `docs/options.md` lists the
    options.

    Raises MigrationFailed, which carries the report, if any table failed, and DbmigError if the
    run could not begin.
    """
    with open_job(source, target, Settings.of(tables, **options).checked()) as job:
        report = flow.run(job)
    if not report.ok:
        raise MigrationFailed(report)
    return report


def load(file: str | PathLike[str], target: str, table: str, **options: Any) -> Report:
    """Load one file, plain or packed, into a table, which is created if need be.

    `docs/files.md` lists the options. Raises as `migrate` does.
    """
    with open_load(Path(file), target, table, options) as job:
        report = flow.run(job)
    if not report.ok:
        raise MigrationFailed(report)
    return report


@contextmanager
def open_load(
    path: Path,
    target: str | Address,
    table: str,
    options: dict[str, Any],
    observer: Observer | None = None,
    name: str = "",
) -> Iterator[Job]:
    """`name` is the file's, if its path has another."""
    from .sources.files.opening import settings_of, source_for

    form, arrival, settings = settings_of(table, options)
    writer, ledger = open_target(target, settings)
    with closing(writer):
        source = source_for(path, name or path.name, form, arrival, settings.tables[0], writer)
        yield Job(source, writer, ledger, settings, observer or Lines(_log.info))


def process_rows(
    source: str,
    table: str,
    handler: Handler | None = None,
    *,
    target: str | None = None,
    state: str | None = None,
    **options: Any,
) -> Processed:
    """Call `handler(rows, connection)` for a table's rows, each once, on several workers.

    Without a handler, the rows go to a table in `target`. `docs/processing.md` has the guarantee
    and the options. Raises DbmigError if the run could not finish; running it again goes on.
    """
    from .claims import flow as claiming  # which loads Arrow

    processing = Processing.of(table, handler, options)
    places = (address_of(place) if place else None for place in (target, state))
    with claiming.open_job(processing, address_of(source), next(places), next(places)) as job:
        return claiming.run(job, _log.info)


def plan(
    source: Places, target: Places, tables: Tables = None, **options: Any
) -> list[TablePreview]:
    """Say what `migrate` would do with the same arguments. Changes nothing."""
    with open_job(source, target, Settings.of(tables, **options).checked()) as job:
        return preview(job, LOCAL_SLICE_BYTES)


def check(source: Places, target: Places, tables: Tables = None, **options: Any) -> list[Finding]:
    """Find the values that the target could not hold. Changes nothing."""
    from .engine import check as checking  # which loads Arrow

    with open_job(source, target, Settings.of(tables, **options)) as job:
        return checking.check(job)


def verify(source: Places, target: Places, tables: Tables = None, **options: Any) -> list[Verdict]:
    """Compare each table with its copy. Takes the options that the copy was made with."""
    verdicts = []
    with open_job(source, target, Settings.of(tables, **options)) as job:
        plans = [each for _, each in in_background(job, lambda: survey(job))]
        for outcome in verifying.verify(job, job.source, plans, job.settings.workers, staged=False):
            if isinstance(outcome, DbmigError):
                raise outcome
            verdicts.append(outcome)
    return verdicts


def ddl(
    source: Places, dialect: str, tables: Tables = None, **options: Any
) -> tuple[list[str], list[str]]:
    """The statements that would create the tables in a dialect, and notes. Needs no target."""
    settings, target = Settings.of(tables, **options), dialect_for(dialect)
    if any(map(spreads, settings.tables)):
        raise SettingsError("ddl gives whole tables; plan shows those of a shard, or of per_key")
    with closing(open_source(source, settings)) as reader:
        specs = choose(reader, settings)
        extracts = reader.describe(specs)
        whole = next((s for s in settings.tables if s.table.rpartition(".")[2] == "*"), None)
        homes = sorted({e.definition.name.schema for e in extracts if e.definition.name and whole})
        serials = [serial for home in homes for serial in reader.serials(home)]
    places = (
        table_name(target, spec, extract) for spec, extract in zip(specs, extracts, strict=True)
    )
    names = [Name(target.syntax.ordinary(schema or ""), table) for schema, table in places]
    layouts = Designer(target, None).layouts(extracts, specs, names, paced=False)
    schemas = []
    for schema in sorted({name.schema for name in names} - {""}):
        with suppress(DbmigError):  # not every server has a statement for it
            schemas.append(target.ddl.create_schema(schema))
    notes = [f"{layout.table}: {note}" for layout in layouts for note in layout.notes]
    sequences = as_script(target, serials, whole) if whole else []
    return schemas + script(target, layouts) + sequences, notes


def listing(source: str, **options: Any) -> Listing:
    """The catalogs, schemas and tables of a database."""
    settings = Settings.of(**options)
    with closing(open_source(source, settings)) as reader:
        return reader.listing(settings.tables[0].source_schema)


def release(
    target: str,
    table: str,
    *,
    target_schema: str | None = None,
    work_schema: str | None = None,
    undo: bool = False,
) -> None:
    """Retire the migration that fills a table, so that no later run touches it."""
    with closing(SqlTarget(Database(address_of(target), "target"), work_schema)) as endpoint:
        name = endpoint.name(TableSpec(table, target_schema=target_schema))
        if not endpoint.ledger.histories([name])[name].landed:
            spread = endpoint.ledger.histories([trunk_of(name)])
            name = trunk_of(name) if spread[trunk_of(name)].landed else name
        endpoint.ledger.release(name, undo)
        endpoint.sweep([name])


def status(
    target: str,
    tables: Sequence[str] | None = None,
    *,
    target_schema: str | None = None,
    work_schema: str | None = None,
) -> list[Status]:
    """What a target's ledger says about its tables: their marks and their recent runs."""
    from .sql.status import statuses

    with closing(Database(address_of(target), "target")) as database:
        return statuses(database, globs(tables or "*"), target_schema, work_schema)


@contextmanager
def open_job(
    source: Places,
    target: Places,
    settings: Settings,
    observer: Observer | None = None,
) -> Iterator[Job]:
    """Nothing connects until a step needs it."""
    writer, ledger = open_target(target, settings)
    reader = open_source(source, settings, partial(recall, writer, ledger))
    addresses = partial(list_source_addresses, source, settings)
    observer = observer or Lines(_log.info)
    job = Job(reader, writer, ledger, settings, observer, list_source_addresses=addresses)
    with closing(job):
        yield job

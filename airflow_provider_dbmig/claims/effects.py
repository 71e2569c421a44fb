"""What is done with rows: the user's handler is called, or they are written to a table."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from typing import Any, NoReturn

from ..dialects.session import Lock, Session
from ..model.conversion import Conversion
from ..model.errors import BadValue, Cancelled, DbmigError, TimedOut, TransientError, origin_of
from ..model.natural import dicts, natural
from ..model.plans import Extract, Layout
from ..model.processing import Processing
from ..model.protocols import Batch
from ..sql.keys import Key
from ..sql.target import SqlTarget, script
from .table import Rows

Effect = Callable[[Session | None, Rows], None]
_CAUSE_LENGTH = 900  # characters that any server takes as plain text


class Failure(Exception):
    """The first argument is fit for a log. The second may quote a row."""


class _Lent:
    """The driver's connection, but for the calls that would end our transaction."""

    def __init__(self, connection: Any) -> None:
        self._connection = connection

    def __getattr__(self, name: str) -> Any:
        return getattr(self._connection, name)

    def commit(self, *_: object) -> NoReturn:
        raise _Misuse("the handler must not commit, roll back or close; dbmig does that for it")

    rollback = close = executescript = __enter__ = __exit__ = commit


class _Misuse(DbmigError):
    pass


def handling(options: Processing, extract: Extract) -> Effect:
    handler, shaped = options.handler, natural if options.arrow else dicts
    assert handler is not None

    def call(session: Session | None, rows: Rows) -> None:
        try:
            given = shaped(rows.data, extract.columns)
        except UnicodeError:
            raise Failure(*["text that is not valid UTF-8"] * 2) from None
        with session.lent() if session else nullcontext():
            try:
                handler(given, session and _Lent(session.connection))
            except _Misuse, Cancelled:
                raise
            except Exception as error:
                if session and session.cancelled:
                    raise Cancelled from None
                ours = session and isinstance(error, session.driver_errors)
                if session and ours and not isinstance(error, OSError | UnicodeError):
                    sorted_as = session.translate(error)
                    if isinstance(sorted_as, TransientError) and type(sorted_as) is not TimedOut:
                        raise sorted_as from None
                raise Failure(origin_of(error), f"{type(error).__name__}: {error}") from None

    return call


def target_layout(target: SqlTarget, options: Processing, extract: Extract, create: bool) -> Layout:
    # The rows bring their own numbers, and no counter would follow them.
    columns = tuple(
        replace(c, counter="", attributes="") if c.counter else c for c in extract.columns
    )
    definition = replace(extract.definition, foreign_keys=())
    extract = replace(extract, columns=columns, definition=definition)
    database, spec = target.database, replace(options.spec, on_drift="stop")
    [layout] = target.design([extract], [spec], paced=True)
    if layout.drift.missing:
        raise DbmigError(f"the target {layout.table} has no column {layout.drift.missing[0]}")
    if create and not layout.exists:
        if layout.drift.refusal:
            raise DbmigError(layout.drift.refusal)
        dialect = database.dialect
        with database.writing([Lock("_dbmig")] * dialect.named_locks) as session:
            if layout.table.schema not in ("", *dialect.catalog.schemas(session)):
                session.run(dialect.ddl.create_schema(layout.table.schema))
            if not dialect.catalog.tables(session, [layout.table]):
                for statement in script(dialect, [layout], session):
                    session.run(statement)
    return layout


def writing(target: SqlTarget, extract: Extract, layout: Layout) -> Effect:
    conversion = Conversion(extract, layout)
    table = target.database.syntax.table(layout.table)

    def write(session: Session | None, rows: Rows) -> None:
        assert session is not None
        screened, _, faults = conversion.screen(rows.data, ())
        try:
            for fault in faults:
                raise BadValue(fault.limit.cause, extract.columns[fault.column].name)
            batch = Batch(conversion.convert(screened), len(rows), 0)
            if session.write(table, layout.written, [batch], "") != len(rows):
                raise BadValue("the table did not keep the row")
        except BadValue as error:
            raise Failure(str(error), str(error)) from None

    return write


def apply(effect: Effect, session: Session | None, rows: Rows, tries: int) -> dict[Key, Failure]:
    """Returns the rows that keep failing. What failed is undone, and halved to find them."""
    for _ in range(tries if len(rows) == 1 else 1):
        if (failure := _attempt(effect, session, rows)) is None:
            return {}
    if len(rows) == 1:
        assert failure is not None
        return {rows.keys[0]: failure}
    half = len(rows) // 2
    return apply(effect, session, rows[:half], tries) | apply(effect, session, rows[half:], tries)


def cause_of(failure: Failure) -> str:
    """As any database can store it."""
    return str(failure.args[1])[:_CAUSE_LENGTH].replace("\0", "").encode(errors="replace").decode()


def _attempt(effect: Effect, session: Session | None, rows: Rows) -> Failure | None:
    begin, undo, release = session.savepoints if session else ("", "", "")

    def run(statement: str) -> None:
        if session and statement:
            session.run(statement)

    run(begin)
    try:
        effect(session, rows)
        try:
            run(release)
            return None
        except TransientError, Cancelled:
            raise
        except DbmigError:
            cause = "the handler went on after a failed statement"
            raise Failure(cause, cause) from None
    except Failure as failure:
        try:
            run(undo)
        except TransientError, Cancelled:
            raise
        except DbmigError:
            raise DbmigError(
                f"the transaction ended inside the handler ({failure.args[0]}), as it does on "
                "COMMIT, on some DDL, or on a deadlock that is caught; its effects may repeat"
            ) from None
        run(release)
        return failure

"""The connections to one database."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from functools import cached_property

from ..dialects import dialect_for
from ..dialects.base import Dialect
from ..dialects.session import Lock, Session
from ..dialects.syntax import Syntax
from ..model.address import Address
from ..model.errors import Cancelled, DbmigError
from ..model.servers import ConnectedServer

_IDLE_SECONDS = 30  # after which a server or firewall may have dropped a connection


class Database:
    def __init__(self, address: Address, role: str) -> None:
        self.address, self.role = address, role
        self._named = dialect_for(address.scheme)
        self._idle: list[tuple[Session, float]] = []
        self._busy: set[Session] = set()
        self._cancelled = False

    @cached_property
    def dialect(self) -> Dialect:
        if self._named.refine is None:
            return self._named
        with self.session() as session:
            return self._named.refine(session)

    @property
    def syntax(self) -> Syntax:
        return self._named.syntax

    @property
    def forks(self) -> bool:
        # Whoever hands out tokens, such as a task's supervisor, talks to one process only.
        return self.dialect.forks and not self.address.token

    @cached_property
    def place(self) -> tuple[str, str | None]:
        catalog = self.dialect.catalog
        with self.glancing() as session:
            return catalog.place(session)

    @cached_property
    def _schemas(self) -> list[str]:
        catalog = self.dialect.catalog
        with self.glancing() as session:
            return catalog.schemas(session)

    def fits(self, name: str, glob: str) -> bool:
        spellings = {name, ".".join(map(self.syntax.plain, name.split(".")))}
        return any(spelt == glob or fnmatchcase(spelt, glob) for spelt in spellings)

    def schema(self, given: str | None) -> str:
        """The schema that an option names, or else the connection's own."""
        if given and not self.dialect.has_schemas:
            raise DbmigError(f"{self.role}: {self.dialect.name} has no schemas, such as {given}")
        if given and (folded := self.syntax.ordinary(given)) != given:
            given = given if given in self._schemas else folded
        schema = given or self.place[1]
        if schema is None:
            raise DbmigError(f"{self.role}: name a database in the URL, or give {self.role}_schema")
        return schema

    def identify_server(self) -> ConnectedServer:
        catalog = self.dialect.catalog
        with self.glancing() as session:
            return catalog.identify_server(session)

    def sessions(self) -> list[Session]:
        return [*self._busy.copy(), *(session for session, _ in self._idle.copy())]

    @contextmanager
    def session(self) -> Iterator[Session]:
        """Lend a connection. After an error it is closed, whatever state it was left in."""
        session = self._reuse() or self._named.connect(self.address, self.role)
        self._busy.add(session)
        try:
            if self._cancelled:
                raise Cancelled
            yield session
        except BaseException:
            session.close()
            raise
        else:
            self._idle.append((session, time.monotonic()))
        finally:
            self._busy.discard(session)

    @contextmanager
    def reading(self) -> Iterator[Session]:
        with self.session() as session:
            session.begin(write=False)
            yield session
            session.commit()

    @contextmanager
    def glancing(self) -> Iterator[Session]:
        """Reading that needs no snapshot, and so may save a round trip."""
        with self.session() as session:
            session.begin_glance()
            yield session
            session.commit()

    @contextmanager
    def writing(self, locks: Sequence[Lock] = ()) -> Iterator[Session]:
        with self.session() as session:
            session.begin(write=True, locks=locks)
            yield session
            session.commit()

    @contextmanager
    def holding(self, locks: Sequence[Lock]) -> Iterator[None]:
        """Hold locks on a connection that does nothing else."""
        with self.writing(locks) as session:
            session.flush()
            self._busy.discard(session)  # or a forked worker would cancel it on its way out
            yield

    def cancel(self) -> None:
        self._cancelled = True
        self.interrupt()

    def interrupt(self) -> None:
        """Stop the running statements, but allow further ones."""
        for session in self._busy.copy():
            session.cancel()

    def close(self) -> None:
        while session := self._reuse():
            session.close()

    def _reuse(self) -> Session | None:
        with suppress(IndexError):
            while True:
                session, since = self._idle.pop()
                if time.monotonic() - since < _IDLE_SECONDS and not session.closed:
                    return session
                session.close()
        return None


class Endpoint:
    """What the SQL source and target have in common."""

    def __init__(self, database: Database) -> None:
        self.database = database

    @property
    def forks(self) -> bool:
        return self.database.forks

    def servers(self) -> list[ConnectedServer]:
        return [self.database.identify_server()]

    def cancel(self) -> None:
        self.database.cancel()

    def close(self) -> None:
        self.database.close()

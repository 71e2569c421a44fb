"""What a server shows of the triggers on its tables."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass

from ..model.tables import Name
from .session import Session


@dataclass(frozen=True)
class Trigger:
    name: str
    table: Name
    body: str
    # Statements that turn it off and on again. Empty where they would commit by themselves.
    disable: str = ""
    enable: str = ""


class Triggers(ABC):
    @abstractmethod
    def list_triggers(self, session: Session, tables: Collection[Name]) -> list[Trigger]:
        """Those that our writes to these tables can fire."""

    def may_be_hidden(self, session: Session, schema: str) -> bool:
        """Whether this login lacks the privilege to see them."""
        return False

    def read_routines(self, session: Session, names: Collection[str]) -> dict[str, str]:
        """The bodies of the users' routines that have these lower-case names."""
        return {}

    def count_writes(self, session: Session) -> dict[Name, int]:
        """For each table, a counter that rises with this session's writes, if the server has one."""
        return {}

    def count_nested_statements(self, session: Session) -> int:
        """A counter that rises when a trigger runs a statement, where triggers may be hidden."""
        return 0

    def fire_deferred(self, session: Session) -> None:  # noqa: B027
        """Fire the triggers that would otherwise wait for the commit."""

"""A write that changes only some rows of a table."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..model.increments import GONE
from .replace import NEW, Replacement


@dataclass(frozen=True)
class Merge(Replacement):
    """With a key, the stage lists the rows to delete as well. Without one, scopes do."""

    tombstones: int = 0
    kept: int = 0

    partial = True

    @property
    def gone(self) -> str:
        return self.syntax.quote(GONE)

    @property
    def new(self) -> str:
        if not self.tombstones:
            return self.staged
        return f"(SELECT * FROM {self.syntax.table(self.stage)} WHERE {self.gone} IS NULL) {NEW}"

    @property
    def deletes(self) -> bool:
        return bool(self.tombstones or self.scopes)

    def doomed(self) -> str:
        buried = f"{self.equal(self.key)} AND {NEW}.{self.gone} IS NOT NULL"
        ways = [f"EXISTS (SELECT 1 FROM {self.staged} WHERE {buried})"] * bool(self.tombstones)
        # Never NULL, as it is negated.
        ways += [f"CASE WHEN {scope} THEN 1 ELSE 0 END = 1" for scope in self.scopes]
        return " OR ".join(ways) or "1 = 0"

    def delete(self, identical: bool = False) -> Iterator[str]:
        syntax = self.syntax
        if self.matches_content:
            yield from super().delete()
            return
        if self.tombstones:
            listed = f"SELECT {syntax.quote_all(self.key)} FROM {syntax.table(self.stage)}"
            listed += f" WHERE {self.gone} IS NOT NULL"
            yield syntax.delete_matching(self.table, self.key, listed)
        for scope in self.scopes:
            yield f"DELETE FROM {syntax.own_rows(self.table)} WHERE {scope}"

"""Looks at a file before it is loaded: its columns, their types, and how it spells them."""

from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from ...model.cells import Array
from ...model.errors import DbmigError, blamed_on
from ...model.names import renamed
from ...model.options import TableSpec
from ...model.tables import Column
from ...sql.selection import select
from .archives import Package
from .blocks import Member
from .fields import Field
from .guesses import Guess, fields_of
from .head import folded


@dataclass(frozen=True)
class Matching:
    """Which of a file's fields goes to which column."""

    spec: TableSpec
    expected: Sequence[Column]  # the target's
    exists: bool
    filled: Sequence[str]  # columns that do not come from the file

    @property
    def known(self) -> list[str]:
        """Names that a header may have."""
        given = (
            e.rpartition("=")[2].lstrip("-") for e in self.spec.columns or () if isinstance(e, str)
        )
        return [*(column.name for column in self.expected), *given]

    def column(self, name: str) -> Column | None:
        alike = [column for column in self.expected if folded(column.name) == folded(name)]
        return next((c for c in alike if c.name == name), alike[0] if len(alike) == 1 else None)

    def places(self, member: Member) -> dict[str, int]:
        """Each column, with the number of its field."""
        places = self._by_header(member) if member.shape.names else self._by_position(member)
        named: dict[str, int] = {}
        for name, place in places:
            found = self.exists and self.column(name)
            plain = (
                "_".join(name.lower().split())
                if member.shape.names and not self.spec.naming
                else name
            )
            if (name := found.name if found else renamed(plain, self.spec.naming)) in named:
                raise DbmigError(f"two of its columns are named {name}; rename one with columns")
            named[name] = place
        for name in filter(lambda name: folded(name) in map(folded, named), self.filled):
            raise DbmigError(f"it has a column {name}, which is meant to be filled for it")
        return named

    def _by_header(self, member: Member) -> list[tuple[str, int]]:
        names = [name or f"column_{n}" for n, name in enumerate(member.shape.names, 1)]
        if self.exists and not (self.spec.columns or any(map(self.column, names))):
            raise DbmigError(
                "its first row names none of the table's columns; if that is no header, turn header off"
            )
        if not self.spec.columns:
            return list(zip(names, range(len(names)), strict=True))
        # An entry may spell a name in any of its ways.
        spelt = {folded(name): name for name in self.known[len(self.expected) :]}
        names = [spelt.get(folded(name), name) for name in names]
        outputs = select(self.spec, names)
        for output in (output for output in outputs if output.column is None):
            raise DbmigError(f"no column named {output.sql}")
        return [(output.name, names.index(output.column or "")) for output in outputs]

    def _by_position(self, member: Member) -> list[tuple[str, int]]:
        filled = {*map(folded, self.filled)}
        own = [c.name for c in self.expected if not c.generated and folded(c.name) not in filled]
        names = [str(name) for name in self.spec.columns or ()] or own * self.exists
        names = names or [f"column_{n + 1}" for n in range(member.shape.width)]
        member.expect(len(names))
        return [(name, place) for place, name in enumerate(names) if not name.startswith("-")]


@dataclass(frozen=True)
class Survey:
    fields: dict[str, Field]
    row_bytes: int
    has_rows: bool
    notes: tuple[str, ...]


def members(package: Package, matching: Matching) -> Iterator[tuple[Member, dict[str, int]]]:
    """Those that are not empty, each with the places of the same columns."""
    first: set[str] | None = None
    for index, (name, stream) in enumerate(package.members()):
        with blamed_on(name):
            read_columns = partial(_read_columns, package, matching, index)
            member = Member(name, stream, package.form, matching.known, read_columns)
            if member.empty:
                continue
            places = matching.places(member)
            if first not in (None, places.keys()):
                raise DbmigError("its columns are not those of the first; pick files with members")
        first = set(places)
        yield member, places


def _read_columns(package: Package, matching: Matching, index: int) -> Generator[Sequence[Array]]:
    """All rows of the member at `index`, summary rows included."""
    form = replace(package.form, check_structure=False)
    read_columns = partial(_read_columns, package, matching, index)
    for member_index, (name, stream) in enumerate(package.members()):
        if member_index == index:
            member = Member(name, stream, form, matching.known, read_columns)
            matching.places(member)  # sets the width of a file with no header
            yield from (block.columns for block in member.blocks() if block.columns)
            return


def survey(package: Package, matching: Matching, tick: Callable[[], None]) -> Survey:
    """Reads on only while a column's type or spelling is open."""
    guesses: dict[str, Guess] = {}
    rows, size, notes, separator = 0, 0, list[str](), ""

    def guess(name: str) -> Guess:
        column = matching.column(name)
        return Guess(name, column.type if column else None, package.form)

    def read() -> None:
        nonlocal rows, size, separator
        for member, places in members(package, matching):
            guesses.update({name: guess(name) for name in places if name not in guesses})
            separator = member.shape.separator
            if member.shape.title:
                notes.append(f"{member.shape.title} line(s) above the header were passed over")
            with blamed_on(member.name):
                for block in member.blocks():
                    tick()
                    for name, place in places.items() if block.columns else ():
                        guesses[name].see(block.columns[place])
                    rows += len(block.unreadable) + (len(block.columns[0]) if block.columns else 0)
                    size += len(block.data)
                    if not any(each.open for each in guesses.values()):
                        return

    read()
    if not guesses:
        names = [str(name) for name in matching.spec.columns or ()]
        names = names or [
            c.name for c in matching.expected if c.name not in matching.filled and not c.generated
        ]
        if package.form.header or not names:
            raise DbmigError("it is empty, with not even a header")
        guesses = {name: guess(name) for name in names if not name.startswith("-")}
    return Survey(
        fields_of(guesses, separator), max(size // max(rows, 1), 1), bool(rows), tuple(notes)
    )

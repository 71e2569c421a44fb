"""Gives each kind of value at each path its column, and keeps the columns of the last run."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count

from ...model.errors import DbmigError
from ...model.plans import Branch
from ...serialization.records import pin_keys
from .documents import ID, NUMBERS, Path
from .forms import forms_for, holds
from .shaping import Shaping, under

Found = Mapping[Path, Counter[str]]  # how many values of each kind

_TOTALS = "totals"
_CURSORS = ("integer", "double", "decimal", "text", "objectid", "date")


@pin_keys(
    name="name",
    form="form",
    path="path",
    made="made",
    variant="variant",
    branch="branch",
    guessed="guessed",
)
@dataclass(frozen=True)
class Slot:
    name: str
    form: str
    path: Path = ()
    made: str = ""  # "document" or "total", if it does not hold the value at its path
    variant: str = ""  # what ends its name, if its path has another column before it
    branch: str = ""
    guessed: bool = False  # there was no document to show its form


class Arranger:
    def __init__(self, shaping: Shaping, kept: Sequence[Slot], reserved: Iterable[str]) -> None:
        self._shaping, self._slots = shaping, list(kept)
        self._made = list(_made(shaping))
        fixed = [*reserved, *(slot.name for slot in (*kept, *self._made))]
        self._used = {name.lower() for name in fixed}
        self._promised = {name.lower() for _, name in shaping.picks if name}
        self._branches = {_TOTALS, *(slot.branch.lower() for slot in kept)}

    def arrange(self, found: Found, incremental: bool) -> tuple[Slot, ...]:
        shaping = self._shaping
        paths = (*found, *(slot.path for slot in self._slots))
        parents = {path[:length] for path in paths for length in range(len(path))}
        first = shaping.named if shaping.layout == "json" else shaping.key
        for path in dict.fromkeys((*first, *found, *shaping.singles)):
            kinds = found.get(path, Counter())
            own = [n for n, slot in enumerate(self._slots) if slot.path == path and not slot.made]
            lacking = Counter({k: n for k, n in kinds.items() if not self._held(own, k)})
            if not (own or kinds):
                guess = "objectid" if path == ID else "date" if path == shaping.cursor else "text"
                self._add(path, guess, guessed=True)
            elif lacking and path in shaping.singles:
                self._single(path, own, lacking, incremental)
            elif lacking:
                self._several(path, own, lacking, path in parents and not shaping.whole(path))
        for slot in self._slots:
            if shaping.cursor == slot.path and not slot.made and slot.form not in _CURSORS:
                raise DbmigError(
                    f"the cursor {slot.name} must hold only dates, only numbers, only strings or "
                    "only ObjectIds"
                )
        return (*self._slots, *(slot for slot in self._made if slot not in self._slots))

    def _held(self, own: list[int], kind: str) -> bool:
        return any(holds(self._slots[number].form, kind) for number in own)

    def _single(self, path: Path, own: list[int], kinds: Counter[str], incremental: bool) -> None:
        if not own:
            form, *others = forms_for(kinds)
            self._add(path, "mixed" if others or form == "json" else form)
            return
        old = self._slots[own[0]]
        numbers = NUMBERS.issuperset(kinds) and holds(old.form, "int")
        same_text = old.form == "objectid" or (numbers and old.form == "integer")
        if incremental and not same_text and path != self._shaping.cursor:
            raise DbmigError(
                f"{old.name} now also holds {min(kinds)}, so the rows in the target would no longer "
                "be found by it; leave such documents out with where, or load into another "
                "target_table. Dropping this one works too, but deletes its history"
            )
        self._slots[own[0]] = replace(old, form="decimal" if numbers else "mixed")

    def _several(self, path: Path, own: list[int], kinds: Counter[str], parent: bool) -> None:
        whole_numbers = [number for number in own if self._slots[number].form == "integer"]
        if whole_numbers and NUMBERS.intersection(kinds):
            self._slots[whole_numbers[0]] = replace(self._slots[whole_numbers[0]], form="decimal")
            kinds = Counter({kind: n for kind, n in kinds.items() if kind not in NUMBERS})
        for number, form in enumerate(forms_for(kinds), len(own) + parent):
            self._add(path, form, f"__{form}" * bool(number))

    def _add(self, path: Path, form: str, variant: str = "", guessed: bool = False) -> None:
        shaping, branch = self._shaping, ""
        name = shaping.name(path) + variant
        if variant or not shaping.given(path):
            name = _unique(name, self._used | self._promised)
        elif name.lower() in self._used:
            raise DbmigError(f"two columns would be named {name}")
        self._used.add(name.lower())
        if shaping.layout == "per_key" and under(path, shaping.map):
            earlier = (slot.branch for slot in self._slots if slot.path == path)
            branch = next(earlier, "") or _unique(path[-1] or "_", self._branches)
            self._branches.add(branch.lower())
        self._slots.append(Slot(name, form, path, "", variant, branch, guessed))


def kept_slots(slots: Sequence[Slot], old: Shaping, new: Shaping) -> list[Slot]:
    """Those of an earlier run that the options still ask for."""
    made = list(_made(new))
    return [
        slot
        for slot in slots
        if (slot in made if slot.made else old.role(slot.path) == new.role(slot.path))
        and not slot.guessed
    ]


def branches(slots: Sequence[Slot], others: Sequence[str]) -> tuple[Branch, ...]:
    """`others` are columns that belong with the totals too."""
    columns: dict[str, list[tuple[str, str]]] = defaultdict(list, {_TOTALS: []})
    used = {"total"}
    for slot in (*slots, *(Slot(name, "text") for name in others)):
        if slot.branch:
            columns[slot.branch].append((slot.name, f"value{slot.variant}"))
        else:
            name = "total" if slot.made else _unique(slot.name, used)
            used.add(name.lower())
            columns[_TOTALS].append((slot.name, name))
    return tuple(Branch(name, tuple(pairs)) for name, pairs in columns.items())


def _made(shaping: Shaping) -> Iterable[Slot]:
    if shaping.map:
        yield Slot(f"{shaping.name(shaping.map)}_total", "decimal", shaping.map, "total")
    if shaping.layout == "json":
        yield Slot("document", "json", made="document")


def _unique(name: str, taken: set[str]) -> str:
    names = (f"{name}_{number}" if number > 1 else name for number in count(1))
    return next(each for each in names if each.lower() not in taken)

"""What the options say about which fields become columns, and under what names."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from ...model.errors import DbmigError
from ...model.increments import CURSOR_MODES
from ...model.options import TableSpec
from ...serialization.records import pin_keys
from .documents import ID, Path


@pin_keys(
    layout="layout",
    everything="everything",
    picks="picks",
    dropped="dropped",
    key="key",
    cursor="cursor",
    shard="shard",
    map="map",
)
@dataclass(frozen=True)
class Shaping:
    layout: str = "wide"
    everything: bool = True  # fields are taken without being picked
    picks: tuple[tuple[Path, str], ...] = ()  # each with its new name, if it has one
    dropped: tuple[str, ...] = ()  # paths, or names of columns
    key: tuple[Path, ...] = ()
    cursor: Path = ()
    shard: Path = ()
    map: Path = ()

    @classmethod
    def of(cls, spec: TableSpec, known: Mapping[str, Path], has_id: bool) -> Shaping:
        """`known` has the paths that are met with, by the names that their columns would have."""

        def path(name: str) -> Path:
            renamed = (each for each, new in picks.items() if name == (new or "_".join(each)))
            return next(renamed, None) or known.get(name) or tuple(name.split("."))

        layout, entries = spec.layout or "json", list(_entries(spec))
        picks: dict[Path, str] = {}
        for new, old in entries:
            if new or not (old == "*" or old.startswith("-")):
                if (picked := known.get(old) or tuple(old.split("."))) in picks:
                    raise DbmigError(f"columns names {old} twice")
                picks[picked] = new
        dropped = tuple(old[1:] for new, old in entries if not new and old.startswith("-"))
        everything = layout != "json" and (not picks or ("", "*") in entries)
        key = tuple(path(name) for name in spec.key or () if name != spec.origin_column)
        if len(set(key)) < len(key):
            raise DbmigError("key names a column twice")
        if spec.key is None and has_id and "_id" not in dropped:
            key = (ID,)
        cursor = path(spec.cursor) if spec.cursor and spec.mode in CURSOR_MODES else ()
        shard = spec.shard_key if spec.shard_key != spec.origin_column else None
        mapped = path(spec.map_field) if spec.map_field else ()
        if layout == "per_key":
            picks.setdefault(mapped, "")
        picked_all = tuple(picks.items())
        return cls(
            layout,
            everything,
            picked_all,
            dropped,
            key,
            cursor,
            path(shard) if shard else (),
            mapped,
        )

    @cached_property
    def singles(self) -> list[Path]:
        """The paths that have one column each, whatever they hold."""
        return list(dict.fromkeys(filter(None, (*self.key, self.cursor, self.shard))))

    @cached_property
    def named(self) -> list[Path]:
        return list(dict.fromkeys((*self.key, *self._picks, *self.singles)))

    @cached_property
    def _picks(self) -> dict[Path, str]:
        return dict(self.picks)

    def whole(self, path: Path) -> bool:
        return path in self.singles or (self.layout == "json" and path in self._picks)

    def takes(self, path: Path) -> bool:
        if self.whole(path) or self.layout == "json":
            return self.whole(path)
        for start in _starts(path):  # the nearest word on it decides
            if ".".join(start) in self.dropped or self.whole(start):
                return False
            if start in self._picks:
                return True
        return self.everything

    def below(self, path: Path) -> Collection[str] | None:
        if self.takes(path) and not self.whole(path):
            return None
        return dict.fromkeys(each[len(path)] for each in self.named if under(each, path))

    def given(self, path: Path) -> str:
        """The name that the user gave to the column of this very path."""
        return self._picks.get(path, "")

    def name(self, path: Path) -> str:
        start = next(filter(self.given, _starts(path)), ())
        return "_".join((self.given(start),) * bool(start) + path[len(start) :]) or "_"

    def role(self, path: Path) -> tuple[object, ...]:
        """While this stays the same, so do the path's columns."""
        branches = self.layout == "per_key" and under(path, self.map)
        return self.takes(path), self.name(path), path in self.singles, branches


def under(path: Path, parent: Path) -> bool:
    return len(path) > len(parent) and path[: len(parent)] == parent


def _starts(path: Path) -> Iterator[Path]:
    return (path[:length] for length in range(len(path), 0, -1))


def _entries(spec: TableSpec) -> Iterator[tuple[str, str]]:
    """Each entry of `columns` as its new name, if any, and the rest."""
    for entry in spec.columns or ():
        if isinstance(entry, str):
            new, _, old = ("", "", entry) if entry.startswith("-") else entry.rpartition("=")
            yield new.strip(), old.strip()
        else:
            yield from entry.items()

"""Dataclasses as JSON, under keys that stay the same when a field is renamed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import MISSING, dataclass, fields, is_dataclass
from functools import cached_property
from typing import Any

import msgspec
from msgspec import inspect

from ..model.errors import DbmigError

VERSION_KEY = "$version"

type Upgrade = Callable[[dict[str, Any]], dict[str, Any]]

_SCALAR_TYPES = frozenset({str, int, float, bool, type(None)})
# For each class: field name, stored key, and the value at which the key is omitted, or MISSING.
_PINNED: dict[type, list[tuple[str, str, Any]]] = {}


@dataclass(frozen=True)
class OptionalKey:
    """A key that is omitted at its field's default, so that adding it changes no stored digest."""

    key: str


def pin_keys[Record](**keys: str | OptionalKey) -> Callable[[type[Record]], type[Record]]:
    """Give every field of a dataclass its stored key, as `field_name="stored_key"`."""

    def register(cls: type[Record]) -> type[Record]:
        declared = {field.name: field for field in fields(cls)}  # type: ignore[arg-type]
        if mismatched := sorted(declared.keys() ^ keys.keys()):
            raise TypeError(f"the fields and pinned keys of {cls.__name__} differ in {mismatched}")
        _PINNED[cls] = [
            (name, key.key, declared[name].default)
            if isinstance(key, OptionalKey)
            else (name, key, MISSING)
            for name, key in keys.items()
        ]
        return cls

    return register


def apply_stored_keys(value: Any) -> Any:
    """Replace each dataclass within `value` by a dict under its pinned keys."""
    kind = type(value)
    if kind in _SCALAR_TYPES:
        return value
    if kind is tuple or kind is list:
        return [apply_stored_keys(item) for item in value]
    if kind is dict:
        return {key: apply_stored_keys(item) for key, item in value.items()}
    if kind not in _PINNED:
        if is_dataclass(value):
            raise TypeError(f"{kind.__name__} has no pinned keys")
        return value
    stored = {}
    for name, key, omitted_at in _PINNED[kind]:
        item = getattr(value, name)
        if omitted_at is MISSING or item != omitted_at:
            stored[key] = item if type(item) in _SCALAR_TYPES else apply_stored_keys(item)
    return stored


def encode_canonical(value: object) -> str:
    """JSON with sorted keys and no version, for a digest or for part of another record."""
    return msgspec.json.encode(apply_stored_keys(value), order="sorted").decode()


class RecordFormat[Record]:
    """The stored form of a dataclass whose keys are pinned.

    A record with no version is version 1. `upgrades[0]` turns version 1 into 2, and so on.
    """

    def __init__(self, cls: type[Record], upgrades: Sequence[Upgrade] = ()) -> None:
        self._cls, self._upgrades = cls, upgrades
        self.version = len(upgrades) + 1

    def encode(self, record: Record | None) -> str:
        return msgspec.json.encode(record and self._add_version(record)).decode()

    def decode(self, text: str) -> Record:
        return self.from_dict(msgspec.json.decode(text, type=dict[str, Any]))

    def decode_optional(self, text: str) -> Record | None:
        return None if text == "null" else self.decode(text)

    def to_dict(self, record: Record) -> dict[str, Any]:
        """With JSON's types only, as an XCom needs."""
        return msgspec.json.decode(self.encode(record), type=dict[str, Any])

    def from_dict(self, stored: Mapping[str, Any]) -> Record:
        data = dict(stored)
        version = data.pop(VERSION_KEY, 1)
        if version > self.version:
            raise DbmigError(
                f"a stored record has version {version}, and this dbmig reads up to version "
                f"{self.version}; upgrade dbmig"
            )
        for upgrade in self._upgrades[version - 1 :]:
            data = upgrade(data)
        return msgspec.convert(_apply_field_names(data, self._type_info), self._cls)

    def _add_version(self, record: Record) -> dict[str, Any]:
        return {VERSION_KEY: self.version, **apply_stored_keys(record)}

    @cached_property
    def _type_info(self) -> inspect.Type:
        return inspect.type_info(self._cls)


def _apply_field_names(data: Any, info: inspect.Type) -> Any:
    """The inverse of `apply_stored_keys`. Data of the wrong type is left for msgspec to refuse."""
    if type(data) is dict:
        if isinstance(info, inspect.DataclassType):
            types = {field.name: field.type for field in info.fields}
            return {
                name: item if type(item) in _SCALAR_TYPES else _apply_field_names(item, types[name])
                for name, key, _ in _PINNED[info.cls]
                if (item := data.get(key, MISSING)) is not MISSING
            }
        if isinstance(info, inspect.DictType):
            return {key: _apply_field_names(item, info.value_type) for key, item in data.items()}
    elif type(data) is list:
        if isinstance(info, inspect.CollectionType):
            return [_apply_field_names(item, info.item_type) for item in data]
        if isinstance(info, inspect.TupleType) and len(data) == len(info.item_types):
            return list(map(_apply_field_names, data, info.item_types, strict=True))
    if isinstance(info, inspect.UnionType):
        for member in info.types:  # at most one takes an object, and at most one an array
            data = _apply_field_names(data, member)
    return data

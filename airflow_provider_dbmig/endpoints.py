"""From URLs and connection ids to a source and a target. Nothing connects yet."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib import import_module

from .model.address import Address
from .model.errors import SettingsError
from .model.options import Settings
from .model.protocols import Ledger, Recall, Source, Target
from .sources.merged.source import MergedSource
from .sql.database import Database
from .sql.source import SqlSource
from .targets.spread.target import SpreadTarget

# One database or several, each by its URL or connection id. A mapping gives sources their names.
Places = str | Address | Sequence[str] | Mapping[str, str | Address]


def open_source(places: Places, settings: Settings, recall: Recall = lambda _: None) -> Source:
    addresses = _addresses(places, settings.source_catalog, "source")
    if settings.consistent and len(addresses) > 1:
        raise SettingsError("consistent takes one source, as no two servers share a snapshot")
    sources: dict[str, Source] = {}
    for name, address in addresses.items():
        if address.scheme == "mongodb":
            mongo = import_module(f"{__package__}.sources.mongo")
            sources[name] = mongo.open_source(address, recall)
        else:
            role = f"source {len(sources) + 1}" if len(addresses) > 1 else "source"
            sources[name] = SqlSource(Database(address, role))
    if not settings.transforms:
        return MergedSource(sources)
    from .sources.transformed import TransformedSource  # which loads Arrow

    return TransformedSource(MergedSource(sources), settings.transforms)


def list_source_addresses(places: Places, settings: Settings) -> list[str]:
    return [each.label for each in _addresses(places, settings.source_catalog, "source").values()]


def open_target(places: Places, settings: Settings) -> tuple[Target, Ledger]:
    addresses = [*_addresses(places, settings.target_catalog, "target").values()]
    if [address.scheme for address in addresses] != ["hive"]:
        roles = [f"target {n + 1}" for n in range(len(addresses))] if addresses[1:] else ["target"]
        target = SpreadTarget([*map(Database, addresses, roles, strict=True)], settings.work_schema)
        return target, target.ledger
    if not (settings.state and settings.hdfs_folder):
        raise SettingsError(
            "Hive needs state, a database for the ledger, and hdfs_folder, for its files"
        )
    hive = import_module(f"{__package__}.targets.hive.target").HiveTarget(
        addresses[0], settings.hdfs_folder, Database(address_of(settings.state), "state")
    )
    return hive, hive.ledger


def address_of(place: str | Address, catalog: str | None = None) -> Address:
    if isinstance(place, Address):
        address = place
    elif _is_url(place):
        address = Address.parse(place)
    else:
        # By name, so that Airflow is loaded only for a connection id.
        address = import_module(f"{__package__}.hooks.base").address_for(place)
    return replace(address, database=catalog) if catalog else address


def _addresses(places: Places, catalog: str | None, role: str) -> dict[str, Address]:
    given = [places] if isinstance(places, str | Address) else places
    pairs = [*given.items()] if isinstance(given, Mapping) else [*map(_named, given)]
    if not pairs:
        raise SettingsError(f"give at least one {role}")
    found = {}
    for name, place in pairs:
        address = address_of(place, catalog)
        if (name := name or address.label) in found:
            raise SettingsError(f"the {role} {name} is given twice")
        found[name] = address
    return found


def _named(place: str | Address) -> tuple[str, str | Address]:
    if not isinstance(place, str):
        return "", place
    if parts := re.fullmatch(r"([\w.-]+)=([\w+]+://.*)", place, re.S):
        return parts[1], parts[2]
    return place * (not _is_url(place)), place


def _is_url(place: str) -> bool:
    return any(mark in place for mark in ":/@= ")

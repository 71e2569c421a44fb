"""Tells one database server from another, and a replica's primary from an unrelated server."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from .tables import Name


@dataclass(frozen=True)
class ServerIdentity:
    """What is stored of a table's source server. A field is empty if the server cannot show it."""

    address: str  # without credentials
    instance_id: str  # of one running server, whichever address reached it
    data_id: str = ""  # outlives a restart, but a clone of the data directory has it too
    cluster_id: str = ""  # shared by the members of one replication set, and by no other server
    is_replica: bool = False
    # The position that it has reached in the changes of each server that has been its primary.
    history: dict[str, int] = field(default_factory=dict)
    write_origin: str = ""  # marks its own changes; a failover gives a new one
    member_ids: tuple[str, ...] = ()  # what its replicas know it by
    upstream_ids: tuple[str, ...] = ()  # the same, of the server that it replicates
    is_file: bool = False

    def is_successor_of(self, earlier: ServerIdentity) -> bool:
        """Whether this is the `earlier` server, or a member of its replication set."""
        if self.instance_id == earlier.instance_id:
            return True
        if (self.address, self.data_id) == (earlier.address, earlier.data_id):
            return True
        if self.cluster_id and self.cluster_id == earlier.cluster_id:
            return True
        if {*self.upstream_ids} & {*earlier.member_ids, *earlier.upstream_ids}:
            return True
        return bool({*self.member_ids} & {*earlier.upstream_ids}) or self._has_history_of(earlier)

    def _has_history_of(self, earlier: ServerIdentity) -> bool:
        if not earlier.history or not self.history.keys() >= earlier.history.keys():
            return False
        if self.is_replica:  # it may lag
            return True
        # A clone that has diverged lacks later changes, or writes under the same origin.
        has_all = all(self.history[origin] >= end for origin, end in earlier.history.items())
        return has_all and (earlier.is_replica or self.write_origin != earlier.write_origin)


@dataclass(frozen=True)
class ConnectedServer:
    """One database of a source or target, as a connection finds it now."""

    identity: ServerIdentity
    database: str = ""  # where a server has several, each with table names of its own
    name: str = ""  # among several sources
    # A server may replicate another if its `subscription_keys` meet the other's `publication_keys`.
    publication_keys: frozenset[str] = frozenset()
    subscription_keys: frozenset[str] = frozenset()
    replicated_tables: frozenset[Name] | None = None  # None for all
    hint: str = ""  # how to let dbmig see more, where `subscription_keys` are inferred

    def is_same_database(self, other: ConnectedServer) -> bool:
        """Whether a table's name means the same table in both."""
        same_server = self.identity.instance_id == other.identity.instance_id
        return same_server and self.database == other.database

    def is_replica_of(self, other: ConnectedServer) -> bool:
        return bool(self.subscription_keys & other.publication_keys)


def describe_set_member(identity: ServerIdentity, database: str, key: str) -> ConnectedServer:
    """For a server whose primary and replicas all show one `key`, which is empty if it has none."""
    keys = frozenset([key] if key else [])
    if identity.is_replica:
        return ConnectedServer(identity, database, subscription_keys=keys)
    return ConnectedServer(identity, database, publication_keys=keys)


def describe_server_change(
    stored: Mapping[str, ServerIdentity], current: Mapping[str, ServerIdentity]
) -> str:
    """Names a source, by its key in both, that is now on an unrelated server. Empty if none is."""
    for name, identity in current.items():
        if (earlier := stored.get(name)) and not identity.is_successor_of(earlier):
            if earlier.address == identity.address:
                return f"another server than the one that is now at {identity.address}"
            return f"{earlier.address}, and the source {identity.address} is another server"
    return ""

"""Which MySQL or MariaDB server this is, and what it replicates."""

import re
from typing import Any

from ...model.errors import DbmigError
from ...model.servers import ConnectedServer, ServerIdentity
from ..session import Session, marks
from .session import is_mariadb

type Row = dict[str, Any]

_VARIABLES = (
    *("hostname", "port", "datadir", "server_id", "server_uuid", "log_bin", "report_host"),
    *("group_replication_group_name", "gtid_slave_pos", "gtid_binlog_state"),
)
# MariaDB marks a change with the server_id alone. Unrelated servers share the ids below this.
_LEAST_DISTINCTIVE_SERVER_ID = 1000


def identify_server(session: Session) -> ConnectedServer:
    query = f"SHOW GLOBAL VARIABLES WHERE variable_name IN ({marks(_VARIABLES)})"
    variables = dict(session.rows(query, *_VARIABLES))
    identify = _identify_mariadb if is_mariadb(session) else _identify_mysql
    return identify(session, variables)


def _identify_mysql(session: Session, variables: Row) -> ConnectedServer:
    uuid = variables["server_uuid"]
    history = _parse_gtid_set(session.value("SELECT @@GLOBAL.gtid_executed") or "")
    other_origins = history.keys() - {uuid}
    channels = _read_status(session, "SHOW REPLICA STATUS")
    upstream_ids = {channel["Source_UUID"] for channel in channels or ()} - {""}
    subscription_keys = {f"replica {uuid}", *upstream_ids}
    if channels != []:  # a replica of a replica, or one whose status is hidden
        subscription_keys |= other_origins
    replicas = _read_status(session, "SHOW REPLICAS") or []
    identity = ServerIdentity(
        address=session.address.label,
        instance_id=_format_instance_id(variables),
        data_id=uuid,
        cluster_id=variables.get("group_replication_group_name") or "",
        is_replica=(bool(other_origins) and _is_read_only(session)) or bool(channels),
        history=history,
        write_origin=uuid,
        member_ids=(uuid,),
        upstream_ids=tuple(sorted(upstream_ids)),
    )
    return ConnectedServer(
        identity,
        publication_keys=frozenset({uuid, *(f"replica {r['Replica_UUID']}" for r in replicas)}),
        subscription_keys=frozenset(subscription_keys),
        hint="grant REPLICATION CLIENT on it" if channels is None else "",
    )


def _identify_mariadb(session: Session, variables: Row) -> ConnectedServer:
    server_id, port = int(variables["server_id"]), variables["port"]
    applied = _parse_mariadb_gtids(variables.get("gtid_slave_pos", ""))
    positions = _parse_mariadb_gtids(variables.get("gtid_binlog_state", ""))
    for origin, position in applied.items():
        positions[origin] = max(position, positions.get(origin, 0))
    channels = _read_status(session, "SHOW ALL SLAVES STATUS")
    upstream_ids = {
        _format_member_id(
            channel["Master_Host"], channel["Master_Port"], channel["Master_Server_Id"]
        )
        for channel in channels or ()
    }
    other_origins = applied.keys() - {server_id}
    if channels is not None:
        other_origins |= {channel["Master_Server_Id"] for channel in channels}
        other_origins = {o for o in other_origins if channels and o >= _LEAST_DISTINCTIVE_SERVER_ID}
    hosts = {session.address.host or "localhost", variables["hostname"], variables["report_host"]}
    member_ids = {_format_member_id(host, port, server_id) for host in hosts if host}
    publication_keys = set(member_ids)
    if variables["log_bin"] == "ON":
        publication_keys.add(f"server_id {server_id}")
    cluster = dict(session.rows("SHOW GLOBAL STATUS LIKE 'wsrep_cluster_state_uuid'"))
    identity = ServerIdentity(
        address=session.address.label,
        instance_id=_format_instance_id(variables),
        data_id=f"{variables['datadir']} {server_id}",
        cluster_id=cluster.get("wsrep_cluster_state_uuid", "").strip("0-"),
        is_replica=(bool(applied) and _is_read_only(session)) or bool(channels),
        history={
            f"server_id {origin}": position
            for origin, position in positions.items()
            if origin >= _LEAST_DISTINCTIVE_SERVER_ID
        },
        write_origin=str(server_id),
        member_ids=tuple(sorted(member_ids)),
        upstream_ids=tuple(sorted(upstream_ids)),
    )
    return ConnectedServer(
        identity,
        publication_keys=frozenset(publication_keys),
        subscription_keys=frozenset(upstream_ids | {f"server_id {o}" for o in other_origins}),
        hint="grant SLAVE MONITOR on it" if channels is None else "",
    )


def _format_instance_id(variables: Row) -> str:
    names = ("hostname", "port", "datadir", "server_id", "server_uuid")
    return " ".join(["mysql", *(variables.get(name, "") for name in names)])


def _format_member_id(host: str, port: object, server_id: int) -> str:
    return f"{host}:{port} {server_id}".lower()


def _is_read_only(session: Session) -> bool:
    return session.value("SELECT @@read_only") not in (0, "OFF")


def _read_status(session: Session, statement: str) -> list[Row] | None:
    """None if the login lacks the privilege."""
    try:
        with session.cursor(statement) as cursor:
            names = [column[0] for column in cursor.description or ()]
            return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]
    except DbmigError as error:
        if type(error) is not DbmigError:
            raise
        return None


def _parse_gtid_set(text: str) -> dict[str, int]:
    """The last transaction number of each server UUID, from `uuid:1-5:7,uuid:1`."""
    positions = {}
    for entry in filter(None, "".join(text.split()).split(",")):
        uuid, _, ranges = entry.partition(":")
        positions[uuid] = max(map(int, re.findall(r"\b\d+\b", ranges)))
    return positions


def _parse_mariadb_gtids(text: str) -> dict[int, int]:
    """The last sequence number of each server_id, from `domain-server_id-sequence,...`."""
    positions: dict[int, int] = {}
    for server_id, sequence in re.findall(r"\d+-(\d+)-(\d+)", text):
        positions[int(server_id)] = max(int(sequence), positions.get(int(server_id), 0))
    return positions

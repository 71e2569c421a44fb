"""Which PostgreSQL server this is, and what it replicates. None of it needs a privilege."""

from ...model.errors import DbmigError
from ...model.servers import ConnectedServer, ServerIdentity
from ...model.tables import Name
from ..session import Session

# A logical slot and a publication, as the publisher and as the subscriber list them.
_SERVER = """
SELECT extract(epoch FROM pg_postmaster_start_time())::text AS start_time,
       current_database() AS database, pg_is_in_recovery() AS is_standby,
       EXISTS (SELECT FROM pg_stat_replication) AS has_standbys,
       EXISTS (SELECT FROM pg_stat_wal_receiver) AS is_streaming,
       ARRAY(SELECT slot_name || ' ' || pubname FROM pg_replication_slots, pg_publication
             WHERE database = current_database()) AS slots,
       ARRAY(SELECT subslotname || ' ' || unnest(subpublications)
             FROM pg_subscription JOIN pg_database d ON d.oid = subdbid
             WHERE datname = current_database() AND subslotname IS NOT NULL) AS subscriptions,
       has_function_privilege('pg_control_system()', 'EXECUTE')
           AND has_function_privilege('pg_control_checkpoint()', 'EXECUTE') AS shows_control_data"""

# After a promotion, the last checkpoint is on the old timeline for a while.
_CONTROL_DATA = """
SELECT system_identifier::text, CASE WHEN pg_is_in_recovery()
       THEN greatest(timeline_id, min_recovery_end_timeline)
       ELSE ('x' || left(pg_walfile_name(pg_current_wal_lsn()), 8))::bit(32)::int END
FROM pg_control_system(), pg_control_checkpoint(), pg_control_recovery()"""

_SUBSCRIBED_TABLES = """
SELECT nspname, relname FROM pg_subscription_rel JOIN pg_class c ON c.oid = srrelid
JOIN pg_namespace n ON n.oid = relnamespace"""


def identify_server(session: Session) -> ConnectedServer:
    [row] = session.rows(_SERVER)
    start_time, database, is_standby, has_standbys, is_streaming, *rest = row
    slots, subscriptions, shows_control_data = rest
    system_id, timeline = _read_control_data(session) if shows_control_data else ("", 0)
    identity = ServerIdentity(
        address=session.address.label,
        instance_id=f"postgres {system_id} {start_time}",
        data_id=system_id,
        is_replica=is_standby,
        history={system_id: timeline} if system_id else {},
        write_origin=str(timeline),
    )
    # A restored backup has its original's identifier, but as a rule a timeline of its own. If the
    # standby is streaming, a server with no standby is not its primary either.
    any_primary = f"wal {system_id} {timeline} {database}"
    streaming_primary = f"streaming {any_primary}"
    publication_keys, subscription_keys = set(slots), set(subscriptions)
    if system_id and is_standby:
        subscription_keys.add(streaming_primary if is_streaming else any_primary)
    elif system_id:
        publication_keys |= {any_primary, streaming_primary} if has_standbys else {any_primary}
    tables = None
    if subscriptions and not is_standby:
        tables = frozenset(Name(*name) for name in session.rows(_SUBSCRIBED_TABLES))
    return ConnectedServer(
        identity,
        database,
        publication_keys=frozenset(publication_keys),
        subscription_keys=frozenset(subscription_keys),
        replicated_tables=tables,
    )


def _read_control_data(session: Session) -> tuple[str, int]:
    try:
        [(system_id, timeline)] = session.rows(_CONTROL_DATA)
    except DbmigError as error:  # a hosted server may have no WAL functions
        if type(error) is not DbmigError:
            raise
        return "", 0
    return system_id, timeline

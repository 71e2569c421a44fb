"""PostgreSQL's triggers, and its rules, which can change a write in the same ways."""

from collections import defaultdict
from collections.abc import Collection

from ...model.tables import Name
from ..session import VALUE, Session
from ..triggers import Trigger, Triggers
from .fragments import FIRST_USER_OID
from .syntax import SYNTAX

# Each partition has its own copy of its parent's row triggers, and may have others.
_TRIGGERS = f"""
WITH given (position, oid) AS (
    SELECT position, to_regclass(name) FROM unnest({VALUE}::text[]) WITH ORDINALITY u (name, position)),
found (position, oid, kind, name, enabled, body) AS (
    SELECT position, tgrelid, 'TRIGGER', tgname, tgenabled,
           format('%s; %s', pg_get_functiondef(tgfoid), encode(tgargs, 'escape'))
    FROM given JOIN pg_trigger ON NOT tgisinternal AND tgrelid = ANY (
        given.oid::oid || ARRAY(SELECT relid::oid FROM pg_partition_tree(given.oid)))
    UNION ALL
    SELECT position, ev_class, 'RULE', rulename, ev_enabled,
           substring(pg_get_ruledef(r.oid) FROM ' DO (.*)')
    FROM given JOIN pg_rewrite r ON ev_class = given.oid AND ev_type <> '1')
SELECT position, format('%I.%I', nspname, relname), kind, name, enabled = 'A', body
FROM found JOIN pg_class c ON c.oid = found.oid JOIN pg_namespace n ON n.oid = relnamespace
WHERE enabled IN ('O', 'A') ORDER BY position, name"""

_ROUTINES = f"""
SELECT lower(proname), pg_get_functiondef(oid) FROM pg_proc
WHERE lower(proname) = ANY ({VALUE}::text[]) AND oid >= {FIRST_USER_OID} AND prokind IN ('f', 'p')"""

_WRITES = """
SELECT nspname, c.relname, sum(n_tup_ins + n_tup_upd + n_tup_del)::bigint
FROM pg_stat_xact_user_tables JOIN pg_class c ON c.oid = coalesce(pg_partition_root(relid), relid)
JOIN pg_namespace n ON n.oid = relnamespace
WHERE n_tup_ins + n_tup_upd + n_tup_del > 0 GROUP BY 1, 2"""


class PostgresTriggers(Triggers):
    def list_triggers(self, session: Session, tables: Collection[Name]) -> list[Trigger]:
        names, triggers = list(tables), []
        rows = session.rows(_TRIGGERS, [SYNTAX.table(name) for name in names])
        for position, relation, kind, name, fires_always, body in rows:
            alter, what = f"ALTER TABLE ONLY {relation}", f"{kind} {SYNTAX.quote(name)}"
            disable = f"SET LOCAL lock_timeout = '3s'; {alter} DISABLE {what}"
            enable = f"{alter} ENABLE {'ALWAYS ' if fires_always else ''}{what}"
            triggers.append(Trigger(name, names[position - 1], body, disable, enable))
        return triggers

    def read_routines(self, session: Session, names: Collection[str]) -> dict[str, str]:
        bodies = defaultdict[str, str](str)
        for name, body in session.rows(_ROUTINES, list(names)):
            bodies[name] += f"{body};"  # a name can be overloaded
        return bodies

    def count_writes(self, session: Session) -> dict[Name, int]:
        return {Name(schema, table): count for schema, table, count in session.rows(_WRITES)}

    def fire_deferred(self, session: Session) -> None:
        session.run("SET CONSTRAINTS ALL IMMEDIATE")

"""MySQL's triggers. None can be disabled, and dropping one commits by itself."""

from collections.abc import Collection

from ...model.tables import Name
from ..session import VALUE, Session, marks
from ..triggers import Trigger, Triggers
from .tables import select_by_table

_SEES_TRIGGERS = f"""
SELECT 1 FROM (
    SELECT grantee FROM information_schema.user_privileges WHERE privilege_type = 'TRIGGER'
    UNION ALL SELECT grantee FROM information_schema.schema_privileges
    WHERE privilege_type = 'TRIGGER' AND {VALUE} LIKE table_schema) AS granted
WHERE REPLACE(grantee, '''', '') = CURRENT_USER()"""

_STATEMENT_COUNTERS = """SHOW SESSION STATUS
WHERE LEFT(variable_name, 4) = 'Com_' OR variable_name = 'Questions'"""


class MySqlTriggers(Triggers):
    def list_triggers(self, session: Session, tables: Collection[Name]) -> list[Trigger]:
        columns = "trigger_name, action_statement"
        found = select_by_table(
            session, tables, "triggers", columns, "event_object_schema", "event_object_table"
        )
        return [
            Trigger(name, table, body or "") for table, rows in found.items() for name, body in rows
        ]

    def may_be_hidden(self, session: Session, schema: str) -> bool:
        if (key := f"hides triggers in {schema}") not in session.settings:
            session.settings[key] = not session.rows(_SEES_TRIGGERS, schema)
        return bool(session.settings[key])

    def count_nested_statements(self, session: Session) -> int:
        counters = dict(session.rows(_STATEMENT_COUNTERS))
        # Questions counts only the client's statements. SET NEW.column writes to no other table.
        own = int(counters.pop("Questions")) + int(counters["Com_set_option"])
        return sum(map(int, counters.values())) - own

    def read_routines(self, session: Session, names: Collection[str]) -> dict[str, str]:
        rows = session.rows(
            f"""SELECT LOWER(routine_name), routine_definition FROM information_schema.routines
            WHERE routine_schema <> 'sys' AND LOWER(routine_name) IN ({marks([*names])})""",
            *names,
        )
        return {
            name: ";".join(body or "" for other, body in rows if other == name) for name, _ in rows
        }


TRIGGERS = MySqlTriggers()

from collections.abc import Sequence

from ...model.tables import Column, Name, Table
from ...model.types import Kind, Type
from ..session import VALUE, Session
from ..syntax import Syntax, Value


class PostgresSyntax(Syntax):
    grammar = "postgres"
    share_lock = " FOR SHARE"
    insert_rows = "INSERT INTO {table} ({columns}) OVERRIDING SYSTEM VALUE"
    wide = "decimal"
    page_sample = " TABLESAMPLE SYSTEM ({})"
    page_column = "ctid"

    def accepts(self, name: str) -> bool:
        return len(name.encode()) <= 63

    def literal(self, value: Value) -> str:
        return super().literal(f"\\x{value.hex()}" if isinstance(value, bytes) else value)

    def text_literal(self, text: str) -> str:
        quoted = "'" + text.replace("'", "''") + "'"
        return "E" + quoted.replace("\\", "\\\\") if "\\" in text else quoted

    def select(self, expression: str, of: Type) -> str:
        if of.kind is Kind.BOOLEAN:
            return f"{expression}::boolean::int"
        if of.kind is Kind.BINARY:
            return f"encode({expression}, 'hex')"
        if of.kind is Kind.TIMESTAMP and of.zoned:
            return f"{expression} AT TIME ZONE 'UTC'"
        return f"{expression}::numeric" if "money" in (of.native, of.base) else expression

    def strip_zeros(self, expression: str, of: Type) -> str:
        if of.kind is Kind.TEXT:
            return f"regexp_replace({expression}, '[.]0*$|([.].*[1-9])0+$', {self.literal('\\1')})"
        return f"trim_scale({expression})" if of.kind is Kind.DECIMAL else expression

    def bound(self, expression: str, of: Type) -> str:
        return f"{expression}::text"

    def hash(self, expressions: Sequence[str]) -> str:
        if len(expressions) == 1:
            return f"hashtext({expressions[0]}::text)"
        return f"hashtext(ROW({', '.join(expressions)})::text)"

    def page_bounds(self, session: Session, table: Name, count: int) -> list[Value]:
        pages = session.value(
            f"""SELECT max(pg_relation_size(oid)) / current_setting('block_size')::int FROM pg_class
            WHERE (oid = {VALUE}::regclass OR oid IN (SELECT relid FROM pg_partition_tree({VALUE})))
              AND current_setting('server_version_num')::int >= 140000""",
            *[self.table(table)] * 2,
        )
        starts = {(pages or 0) * number // count for number in range(count)} - {0}
        return [f"({page},0)" for page in sorted(starts)]

    def scattered(self, session: Session, table: Name, column: str) -> bool:
        query = f"""SELECT bool_and(abs(correlation) < 0.3) FROM pg_stats
            WHERE (schemaname, tablename, attname) = ({VALUE}, {VALUE}, {VALUE})"""
        return bool(session.value(query, table.schema, table.table, column))

    def differs(self, columns: Sequence[Column], left: str, right: str) -> str:
        names = [column.name for column in columns]
        rows = (f"ROW({self.quote_all(names, side + '.')})::record" for side in (left, right))
        return " *<> ".join(rows)

    def fingerprint(self, values: Sequence[tuple[str, Type]]) -> str:
        row = ", ".join(value for value, _ in values)
        return f"sha256(convert_to(ROW({row})::text, 'UTF8'))"

    def together(self, session: Session, statements: Sequence[str]) -> list[int]:
        if len(statements) < 2:
            return super().together(session, statements)
        steps = (f"_dbmig_{n} AS ({each} RETURNING 1)" for n, each in enumerate(statements))
        counts = (f"(SELECT count(*) FROM _dbmig_{n})" for n in range(len(statements)))
        return list(session.rows(f"WITH {', '.join(steps)} SELECT {', '.join(counts)}")[0])

    def favour_indexes(self) -> list[str]:
        # The first look at each row is mostly a wait for its page, which workers can share.
        settings = ["random_page_cost = 0.1", "jit = off", "parallel_setup_cost = 100"]
        settings += [
            "min_parallel_table_scan_size = '2MB'",
            "min_parallel_index_scan_size = '64kB'",
        ]
        return ["; ".join(f"SET LOCAL {setting}" for setting in settings)]

    def room_to_group(self) -> list[str]:
        # The planner expects a group for each row, and would sort them on disk.
        return [
            """SET LOCAL enable_sort = off; SET LOCAL jit = off;
            SELECT set_config('work_mem', '64MB', true) WHERE current_setting('work_mem') = '4MB'"""
        ]

    def exclude_writers(self, table: Table) -> list[str]:
        # Autovacuum gives way after deadlock_timeout, a second, which only a superuser may shorten.
        return [
            f"""SELECT set_config('deadlock_timeout', '20ms', true)
            WHERE current_setting('is_superuser')::boolean;
            SET LOCAL lock_timeout = '3s'; LOCK TABLE {self.own_rows(table)} IN EXCLUSIVE MODE;
            SET LOCAL lock_timeout = 0"""
        ]

    def drop_tables(self, tables: Sequence[str]) -> list[str]:
        return [f"SET LOCAL lock_timeout = '3s'; DROP TABLE IF EXISTS {', '.join(tables)}"]

    def analyse(self, table: Name, columns: Sequence[str]) -> list[str]:
        # A tenth of the usual sample will do for now. As the columns are named, the table still
        # counts as unanalysed, and autovacuum takes a full one.
        return [
            f"""SELECT set_config('default_statistics_target', '10', true)
            WHERE current_setting('autovacuum')::boolean;
            ANALYZE {self.table(table)} ({self.quote_all(columns)})"""
        ]


SYNTAX = PostgresSyntax()

"""What each T-SQL statement becomes, and the state of a session that statements change."""

import re

from tsql_tables import NAME, TABLE, Definition
from tsql_text import HELD, Refusal, quote

_RULES = []
_HINTS = r"TABLOCKX?|HOLDLOCK|REPEATABLEREAD|INDEX\(\d+\)|UPDLOCK|READPAST|READCOMMITTEDLOCK"
_HINT = rf"(?<!\w)({TABLE}) WITH \(((?:{_HINTS}|, )+)\)"


def rule(pattern):
    def register(method):
        _RULES.append((re.compile(pattern, re.S), method))
        return method

    return register


class Session:
    """Each rule returns PostgreSQL's statements. The last takes the parameters and gives the result."""

    def __init__(self, ask):
        self.ask = ask
        self.level, self.open, self.implicit, self.identity = "READ COMMITTED", False, False, None
        self.count, self.variable = 0, ""

    def respell(self, text, bare):
        self.text = text
        bare = " ".join(bare.split())
        if bare.count("?") > 2098:  # the call itself takes two
            raise Refusal(8003, "The server supports a maximum of 2100 parameters.")
        for pattern, method in _RULES:
            if found := pattern.fullmatch(bare):
                return method(self, *found.groups()) or []
        raise Refusal(102, f"Incorrect syntax near '{bare.split()[0]}'.")

    @rule(r"SET (?:NOCOUNT|TEXTSIZE|ANSI_NULLS,|NUMERIC_ROUNDABORT,|DEADLOCK_PRIORITY) .*")
    @rule(r"DECLARE @\w+ int|ALTER DATABASE \w+ SET SINGLE_USER .*")
    @rule(r"CREATE USER \w+ WITHOUT LOGIN|GRANT SELECT TO \w+")
    def nothing(self):
        pass

    @rule(r"SET IMPLICIT_TRANSACTIONS (ON|OFF)")
    def set_implicit(self, how):
        self.implicit = how == "ON"

    @rule(r"SET LOCK_TIMEOUT (-?\d+)")
    def set_timeout(self, milliseconds):
        return [f"SET lock_timeout = {max(int(milliseconds), 0)}"]

    @rule(r"SET TRANSACTION ISOLATION LEVEL (.*)")
    def set_level(self, level):
        self.level = level

    @rule(r"BEGIN TRANSACTION")
    def begin(self):
        if self.open or self.implicit:
            raise Refusal(266, "This would nest transactions, and one COMMIT would not end them.")
        snapshot = self.level == "SNAPSHOT"
        if snapshot and not self.ask("SELECT max(snapshot_isolation_state) FROM databases"):
            raise Refusal(3952, "Snapshot isolation is not allowed in this database.")
        self.open = True
        return ["BEGIN" + " ISOLATION LEVEL REPEATABLE READ" * snapshot]

    @rule(r"(IF @@TRANCOUNT > 0 )?(COMMIT|ROLLBACK)")
    def end(self, guarded, how):
        was, self.open = self.open, False
        if not (was or guarded):
            raise Refusal(3902, "The request has no corresponding BEGIN TRANSACTION.")
        return [how] * was

    @rule(r"(SAVE|ROLLBACK) TRANSACTION (\w+)")
    def savepoint(self, how, name):
        return [f"{'SAVEPOINT' if how == 'SAVE' else 'ROLLBACK TO'} {name}"]

    @rule(rf"SET IDENTITY_INSERT ({TABLE}) (ON|OFF)")
    def set_identity(self, table, how):
        table = self.text.restored(table)
        if not self.ask(
            "SELECT 1 FROM identity_columns WHERE object_id = CAST(? AS regclass)", table
        ):
            raise Refusal(8106, "The table does not have the identity property.")
        if how == "ON" and self.identity not in (None, table):
            raise Refusal(8107, "IDENTITY_INSERT is already ON for another table.")
        if self.identity == table:
            self.ask("SELECT reseed(CAST(CAST(? AS regclass) AS int))", table)
        self.identity = table if how == "ON" else None

    @rule(rf"DBCC CHECKIDENT\(({HELD}), RESEED, (-?\d+)\) WITH NO_INFOMSGS")
    def reseed(self, table, number):
        self.ask(f"SELECT reseed(object_id(?), {number})", self.text.value(table))

    @rule(rf"EXEC @\w+ = sys.sp_getapplock ({HELD}), .*, -1")
    def lock(self, name):
        if not self.open:
            raise Refusal(1202, "A lock that a transaction owns needs a transaction.")
        return [f"DO $$BEGIN PERFORM pg_advisory_xact_lock(hashtext({self.text.sql(name)})); END$$"]

    @rule(r"SELECT (@\w+|ROWCOUNT_BIG\(\))")
    def outcome(self, what):
        return [f"SELECT {0 if what[0] == '@' else self.count}"]

    @rule(rf"WAITFOR DELAY ({HELD})")
    def wait(self, time):
        return [f"SELECT pg_sleep_for({self.text.sql(time)})"]

    @rule(r"DECLARE @text nvarchar\(3750\) = (.*)")
    def declare(self, value):
        self.variable = self.ask(f"SELECT quote_literal({self.text.sql(value)})")

    @rule(rf"EXEC sys.sp_addextendedproperty {HELD}, @text, (.*)")
    def comment(self, levels):
        names = [quote(self.text.value(name)) for name in levels.split(", ")[1::2]]
        what = "TABLE" if len(names) == 2 else "COLUMN"
        return [f"COMMENT ON {what} {'.'.join(names)} IS {self.variable}"]

    @rule(rf"EXEC sys.sp_rename ({HELD}), ({HELD}), {HELD}")
    def rename(self, old, new):
        if column := re.fullmatch(r"(\[.*\]\.\[.*\])\.\[(.*)\]", self.text.value(old)):
            table = self.ask("SELECT object_id(?)::regclass::text", column[1])
            return [
                f"ALTER TABLE {table} RENAME {quote(column[2])} TO {quote(self.text.value(new))}"
            ]
        table = self.ask("SELECT object_id(?)::regclass::text", self.text.value(old))
        return [f"ALTER TABLE {table} RENAME TO {quote(self.text.value(new))}"]

    @rule(rf"ALTER SCHEMA ({NAME}) TRANSFER ({TABLE})")
    def transfer(self, schema, table):
        return [self.text.sql(f"ALTER TABLE {table} SET SCHEMA {schema}")]

    @rule(rf"IF SCHEMA_ID\(({HELD})\) IS NULL EXEC\({HELD}\)")
    def create_schema(self, name):
        return [f"CREATE SCHEMA IF NOT EXISTS {quote(self.text.value(name))}"]

    @rule(rf"EXECUTE AS USER = ({HELD})")
    def impersonate(self, user):
        return [self.text.sql(f"SET mssql.impersonates = {user}")]

    @rule(r"(G|D)(?:RANT|ENY) (VIEW DEFINITION|UNMASK)(?: ON (?:\w+::)?(\S+))? TO \w+")
    def permit(self, state, permission, securable):
        return [f"INSERT INTO permissions VALUES ('{state}', '{permission}', '{securable or ''}')"]

    @rule(r"CREATE FUNCTION \S+\(@\w+ int\) RETURNS TABLE WITH SCHEMABINDING AS .* WHERE @\w+(.*)")
    def create_predicate(self, test):
        self.variable = test

    @rule(r"CREATE SECURITY POLICY (\S+) ADD FILTER PREDICATE \S+\((\w+)\) ON (\S+)")
    def create_policy(self, name, column, table):
        return [
            f"""WITH gone AS (DELETE FROM {table} WHERE NOT {column}{self.variable} RETURNING 1)
            INSERT INTO policies (name, target, withheld) SELECT '{name}', object_id('{table}'), count(*) FROM gone"""
        ]

    @rule(r"ALTER TABLE (\w+) ALTER COLUMN (\w+) ADD MASKED WITH .*")
    def mask(self, table, column):
        return [f"INSERT INTO masks VALUES (object_id('{table}'), '{column}')"]

    @rule(rf"IF (\(.*\)) THROW (\d+), ({HELD}), 1")
    def throw(self, condition, number, message):
        if self.ask(f"SELECT 1 WHERE {self.text.sql(condition)}"):
            raise Refusal(int(number), self.text.value(message))

    @rule(r"CREATE DATABASE (\w+) COLLATE Latin1_General_100_CS_AS")
    def create_database(self, name):
        return [f"CREATE DATABASE {name} TEMPLATE {self.ask('SELECT db_name()')}_model"]

    @rule(r"ALTER DATABASE (\w+) SET (\w+) (ON|OFF)(?: WITH ROLLBACK IMMEDIATE)?")
    def set_option(self, name, option, how):
        return [f"ALTER DATABASE {name} SET mssql.{option} = '{how}'"]

    @rule(r"DROP DATABASE (\w+)")
    def drop_database(self, name):
        return [f"DROP DATABASE {name} WITH (FORCE)"]

    @rule(rf"CREATE TABLE ({TABLE}) \((.*)\)")
    def create_table(self, table, body):
        return Definition(self.text, table, self.ask).create(body)

    @rule(rf"ALTER TABLE ({TABLE}) (ADD|ALTER COLUMN) (.*)")
    def alter_table(self, table, how, item):
        definition = Definition(self.text, table, self.ask)
        return definition.add(item) if how == "ADD" else definition.alter(item)

    @rule(rf"CREATE (UNIQUE )?INDEX ({NAME}) ON ({TABLE}) (\(.*?\))(?: WHERE (.*))?")
    def create_index(self, unique, name, table, columns, condition):
        return Definition(self.text, table, self.ask).index(unique, name, columns, condition)

    @rule(rf"DROP INDEX ({NAME}) ON ({TABLE})")
    def drop_index(self, name, table):
        query = """SELECT indexrelid::regclass::text FROM pg_index JOIN pg_class c ON c.oid = indexrelid
            WHERE indrelid = CAST(? AS regclass) AND split_part(relname, '~', 1) = ?"""
        return [f"DROP INDEX {self.ask(query, self.text.sql(table), self.text.value(name))}"]

    @rule(r"CREATE TRIGGER (\w+) ON (\w+) AFTER UPDATE AS (.*)")
    def create_trigger(self, name, table, body):
        return [
            f"CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN {self.text.sql(body)}; RETURN NULL; END$$",
            f"CREATE TRIGGER {name} AFTER UPDATE ON {table} REFERENCING NEW TABLE AS inserted EXECUTE FUNCTION {name}()",
        ]

    @rule(rf"(INSERT INTO ({TABLE}) (?:\([^()]*\) )?)(.*)")
    def insert(self, head, table, rows):
        if rows.startswith("VALUES") and rows.count("), (") >= 1000:
            raise Refusal(10738, "The number of row value expressions exceeds 1000.")
        explicit = self.identity == self.text.restored(table)
        return self.plain(head + "OVERRIDING SYSTEM VALUE " * explicit + rows)

    @rule(r"((?:SELECT|UPDATE|DELETE|TRUNCATE|DROP|ALTER|CREATE (?:VIEW|SEQUENCE|SCHEMA)) .*)")
    def plain(self, bare):
        first = ["BEGIN"] * (self.implicit and not self.open)
        self.open |= self.implicit
        for table, hints in re.findall(_HINT, bare):
            if "TABLOCK" in hints and self.open:
                mode = "EXCLUSIVE" if "TABLOCKX" in hints else "SHARE"
                first.append(self.text.sql(f"LOCK {table} IN {mode} MODE"))
        locks = " FOR UPDATE" * ("UPDLOCK" in bare) + " SKIP LOCKED" * ("READPAST" in bare)
        return [*first, self.text.sql(re.sub(_HINT, r"\1", bare)) + locks]

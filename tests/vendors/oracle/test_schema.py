"""Names, sequences, indexes and the dictionary."""

import re
from pathlib import Path

import pytest
from sqlalchemy.dialects.oracle import dictionary
from sqlglot import exp, parse_one
from sqlglot.optimizer.scope import traverse_scope

from airflow_provider_dbmig import DbmigError, ddl, migrate
from airflow_provider_dbmig.dialects import oracle
from airflow_provider_dbmig.dialects.oracle import ORACLE, queries
from airflow_provider_dbmig.model.tables import Column, Name

from .. import grammars

EXAMPLE = Path(__file__).parents[3] / "dags_examples" / "from_oracle.py"
# SQLAlchemy has no use for these.
OTHER_VIEWS = {
    "all_col_privs": "table_schema table_name privilege",
    "all_dependencies": "owner name type referenced_owner referenced_name referenced_link_name",
    "all_external_tables": "owner table_name",
    "all_policies": "object_owner object_name enable sel",
    "all_tab_privs": "table_schema table_name privilege",
    "all_triggers": "table_owner table_name trigger_name trigger_body status",
    "dual": "",
    "nls_database_parameters": "parameter value",
    "session_privs": "privilege",
}


def test_our_queries_ask_for_columns_that_the_dictionary_has():
    views = {name: set(columns.split()) for name, columns in OTHER_VIEWS.items()}
    for name, table in dictionary.dictionary_meta.tables.items():
        views[name.removesuffix(dictionary.DB_LINK_PLACEHOLDER)] = set(table.columns.keys())
    texts = [*vars(queries.QUERIES).values(), *queries.QUERIES.indexes, queries.SEQUENCES]
    texts += [queries.CHARSET, queries.DEFAULT, queries.LAST_NUMBER, queries.UNSEEN_CHILDREN]
    texts += [queries.MAY_HAVE_UNSEEN_CHILDREN, queries.FILTERED_CHILDREN]
    views["dba_constraints"] = views["all_constraints"]
    asked = set()
    for text in (text for text in texts if text and isinstance(text, str)):
        text = text.replace("\0", "1").replace("{names}", "1").replace("{match}", "1 = 1")
        for scope in traverse_scope(parse_one(text, read="oracle")):
            for column in scope.find_all(exp.Column):
                owner = scope
                while column.table and column.table not in owner.sources:
                    owner = owner.parent
                [view] = [owner.sources[column.table]] if column.table else owner.sources.values()
                asked.add((view.name, column.name))
    assert len(asked) > 90
    assert {(view, name) for view, name in asked if name not in views[view]} == set()


def test_capitals_become_ordinary_names_and_quoted_ones_stay(ora, pg, other):
    names = 'ORDER_ID NUMBER(5), "MixedCase" NUMBER(5), "WITH SPACE" NUMBER(5), "SELECT" NUMBER(5)'
    ora.native(f'CREATE TABLE orders ({names}); CREATE TABLE "Log" ("small" NUMBER(5))')
    migrate(ora.url, pg.url)
    assert pg.columns("orders") == ["order_id", "MixedCase", "WITH SPACE", "select"]
    migrate(pg.url, other.url, ["orders"])
    migrate(ora.url, other.url, ["Log"])
    query = "SELECT table_name, column_name FROM all_tab_cols WHERE owner = '{}' AND table_name IN ('ORDERS', 'Log')"
    ours, theirs = (sorted(db.fetch(query.format(db.name.upper()))) for db in (ora, other))
    assert ours == theirs
    assert len(ours) == 5


def test_names_stop_at_30_bytes_on_an_older_database(pg, ora, monkeypatch, sent):
    real = oracle._dialect
    monkeypatch.setattr(oracle, "_dialect", lambda _, *rest: real(30, *rest))
    table, column = "t" * 40, "é" * 20
    pg.run(
        f"""CREATE TABLE {table} (id int PRIMARY KEY, {column}a int UNIQUE, {column}b int CHECK ({column}b > 0),
            FOREIGN KEY ({column}b) REFERENCES {table}); INSERT INTO {table} VALUES (1, 2, 1)"""
    )
    for _ in range(2):
        migrate(pg.url, ora.url, verify=True)
    [name] = [name for name in ora.tables() if not name.startswith("_dbmig")]
    assert ora.table(name) == [(1, 2, 1)]
    names = re.findall(r'"([^"]+)"|(\w+)', re.sub("'[^']*'", "", " ".join(sent)))
    assert max(len("".join(name).encode()) for name in names) <= 30


def test_sequences_go_on_from_where_they_were(ora, pg, other):
    ora.native("CREATE SEQUENCE tickets START WITH 100 INCREMENT BY 5 NOCACHE")
    ora.fill(rows=1)
    for given in (100, 105):
        assert ora.value("SELECT tickets.NEXTVAL FROM dual") == given
        migrate(ora.url, pg.url)
        migrate(ora.url, other.url)
    assert pg.value("SELECT nextval('tickets')") == 110
    assert other.value("SELECT tickets.NEXTVAL FROM dual") == 110
    pg.run("SELECT setval('tickets', 500)")
    migrate(ora.url, pg.url)
    assert pg.value("SELECT nextval('tickets')") == 505


def test_a_sequence_from_postgres(pg, ora):
    pg.fill(rows=1)
    pg.run("CREATE SEQUENCE down INCREMENT -2; SELECT nextval('down')")
    migrate(pg.url, ora.url)
    assert ora.value("SELECT down.NEXTVAL FROM dual") == -3


@pytest.mark.parametrize("dialect", ["postgres", "oracle"])
def test_a_default_from_a_sequence_that_is_named_like_the_targets_own(ora, database, dialect):
    ora.native(
        """CREATE SEQUENCE t_id_seq START WITH 50 NOCACHE;
        CREATE TABLE t (id NUMBER(9) DEFAULT t_id_seq.NEXTVAL PRIMARY KEY, n NUMBER(9));
        INSERT INTO t (n) VALUES (1), (2); DELETE FROM t WHERE n = 2"""
    )
    target = database(dialect)
    for _ in range(2):
        assert migrate(ora.url, target.url).notes == ()
    target.run("INSERT INTO t (n) VALUES (3)")
    assert target.value("SELECT id FROM t WHERE n = 3") >= 52


def test_a_sequence_behind_a_users_table_moves_past_its_rows(lite, ora):
    lite.fill(rows=30)
    ora.native(
        """CREATE SEQUENCE ids;
        CREATE TABLE t (id NUMBER(9) DEFAULT ids.NEXTVAL PRIMARY KEY, n NUMBER(9), s VARCHAR2(9))"""
    )
    migrate(lite.url, ora.url)
    assert ora.value("SELECT ids.NEXTVAL FROM dual") == 31


def test_an_identity_keeps_its_step(ora, other):
    ora.native(
        """CREATE TABLE t (id NUMBER GENERATED ALWAYS AS IDENTITY (START WITH 10 INCREMENT BY 5), n NUMBER(1));
        INSERT INTO t (n) VALUES (1)"""
    )
    migrate(ora.url, other.url)
    other.run("INSERT INTO t (n) VALUES (2), (3)")
    old, first, second = sorted(row[0] for row in other.table("t"))
    assert (old, first > old, second - first) == (10, True, 5)


def test_an_index_goes_into_its_tables_schema(pg, ora, sent):
    pg.run("CREATE TABLE t (a int); CREATE INDEX by_a ON t (a)")
    migrate(pg.url, ora.url)
    assert any(each.startswith(f'CREATE INDEX "{ora.name.upper()}".') for each in sent)
    assert ora.indexes("t") == {"by_a"}


def test_rows_with_a_null_in_a_unique_key_do_not_clash(pg, ora):
    pg.run(
        "CREATE TABLE t (a int, b int, UNIQUE (a, b)); INSERT INTO t VALUES (1, NULL), (1, NULL)"
    )
    [_, index] = ddl(pg.url, "oracle")[0]
    assert 'CASE WHEN "A" IS NOT NULL AND "B" IS NOT NULL THEN "A" END' in index
    for _ in range(2):
        migrate(pg.url, ora.url)
    assert ora.table("t") == [(1, None)] * 2


def test_a_schema_is_never_created(lite, ora):
    lite.fill(rows=1)
    with pytest.raises(DbmigError, match="an Oracle schema is a user"):
        migrate(lite.url, ora.url, target_schema="nobody_here")


@pytest.mark.parametrize(
    ("old", "new", "can"),
    [
        ("NUMBER(10)", "NUMBER(20,2)", True),
        ("VARCHAR2(5 CHAR)", "VARCHAR2(9 CHAR)", True),
        ("VARCHAR2(5 CHAR)", "CLOB", False),
        ("NUMBER(10)", "BINARY_DOUBLE", False),
    ],
)
def test_only_what_oracle_can_alter_is_altered(old, new, can):
    columns = (Column("c", ORACLE.types.parse(native)) for native in (old, new))
    assert bool(ORACLE.ddl.alter_column(Name("S", "T"), *columns, False)) is can


def test_statements_that_the_emulator_cannot_run_pass_the_grammar():
    syntax, statements = ORACLE.syntax, ['SELECT 1 FROM "S"."T" AS OF SCN 1 WHERE ROWNUM = 1']
    for native in ("JSON", "XMLTYPE", "BOOLEAN", "UROWID", "TIMESTAMP(9) WITH TIME ZONE"):
        column = Column("C", ORACLE.types.parse(native))
        value, differs = syntax.select('"C"', column.type), syntax.differs([column], "a", "b")
        statements.append(f"SELECT {value} FROM t a, t b WHERE {differs}")
    assert grammars.errors("oracle", statements) == []


def test_the_example(ora, pg, connect, load_dag):
    ora.fill("employees", rows=5)
    ora.native(
        """CREATE TABLE shifts (began TIMESTAMP WITH TIME ZONE);
        INSERT INTO shifts VALUES (TIMESTAMP '2024-01-01 10:00:00 +01:00')"""
    )
    connect("hr_oracle", ora)
    connect("warehouse", pg)
    assert load_dag(EXAMPLE.read_text().replace('"HR"', repr(ora.name))).test().state == "success"
    assert pg.rows("SELECT * FROM hr.employees ORDER BY id") == ora.table("employees")
    assert pg.value("SELECT began FROM hr.shifts").hour == 9

"""What the server leaves out, or undoes, without an error."""

from contextlib import closing, suppress
from types import SimpleNamespace

import pytest

from airflow_provider_dbmig import DbmigError, migrate
from airflow_provider_dbmig.dialects.mssql import MSSQL, session
from airflow_provider_dbmig.dialects.mssql.catalog import MsSqlCatalog
from airflow_provider_dbmig.dialects.mssql.errors import among
from airflow_provider_dbmig.model.address import Address
from airflow_provider_dbmig.model.errors import BadValue
from airflow_provider_dbmig.model.tables import Name

SEES = "GRANT VIEW DEFINITION TO reader"


def guard(db, below):
    db.native("CREATE SCHEMA guard")
    db.native(
        f"""CREATE FUNCTION guard.allows(@id int) RETURNS TABLE WITH SCHEMABINDING
        AS RETURN SELECT 1 AS allowed WHERE @id < {below}"""
    )
    db.native("CREATE SECURITY POLICY guard.few ADD FILTER PREDICATE guard.allows(id) ON dbo.t")


@pytest.fixture
def reader(ms, monkeypatch):
    """dbmig acts as a user who has only SELECT."""
    ms.fill(rows=5)
    ms.native("CREATE USER reader WITHOUT LOGIN; GRANT SELECT TO reader")
    monkeypatch.setattr(session, "_SETTINGS", f"EXECUTE AS USER = 'reader'; {session._SETTINGS}")


@pytest.mark.parametrize(
    ("grants", "cause"),
    [
        ("GRANT SELECT TO reader", "VIEW DEFINITION"),
        ("GRANT VIEW DEFINITION ON SCHEMA::dbo TO reader", "VIEW DEFINITION"),
        (f"{SEES}; DENY VIEW DEFINITION ON SCHEMA::guard TO reader", "VIEW DEFINITION"),
        (f"{SEES}; DENY VIEW DEFINITION ON OBJECT::guard.few TO reader", "VIEW DEFINITION"),
        (SEES, "a row security policy"),
    ],
)
def test_a_policy_stops_the_copy_whether_or_not_it_shows(ms, pg, reader, grants, cause):
    guard(ms, 3)
    ms.native(grants)
    with pytest.raises(DbmigError, match=cause):
        migrate(ms.url, pg.url)
    assert "t" not in pg.tables()
    assert migrate(ms.url, pg.url, as_seen=True).rows == 2


def test_neither_a_filter_nor_a_query_gets_past_a_policy(ms, pg):
    ms.fill(rows=5)
    guard(ms, 3)
    for options in ({"where": "id > 0"}, {"query": "SELECT id FROM t"}):
        with pytest.raises(DbmigError, match="a row security policy.*as_seen"):
            migrate(ms.url, pg.url, "t", **options)


def test_select_and_view_definition_are_enough(ms, pg, reader):
    ms.native("CREATE VIEW v AS SELECT * FROM t")
    ms.native(SEES)
    assert migrate(ms.url, pg.url, ["t", "v"]).rows == 10


def test_a_view_is_as_hidden_as_what_it_reads(ms, pg):
    ms.fill(rows=5)
    ms.native("CREATE VIEW counted AS SELECT id, COUNT(*) AS n FROM t GROUP BY id")
    ms.native("CREATE VIEW v AS SELECT * FROM counted")
    guard(ms, 3)
    with pytest.raises(DbmigError, match=r"a row security policy \(in dbo.t\)"):
        migrate(ms.url, pg.url, "v")
    assert migrate(ms.url, pg.url, "v", as_seen=True).rows == 2


@pytest.mark.parametrize("answer", [[("dbo", "far", "SN")], [(None, None, None)], DbmigError("x")])
def test_a_view_that_cannot_be_followed_is_refused(ms, pg, monkeypatch, answer):
    ms.fill(rows=1)
    ms.native("CREATE VIEW v AS SELECT * FROM t")
    real = session.MsSqlSession.rows

    def rows(self, query, *values):
        if "referenced_entities" not in query:
            return real(self, query, *values)
        if isinstance(answer, Exception):
            raise answer
        return answer

    monkeypatch.setattr(session.MsSqlSession, "rows", rows)
    with pytest.raises(DbmigError, match="cannot be traced"):
        migrate(ms.url, pg.url, "v")


def test_a_union_of_the_target_is_not_copied_over_it(ms):
    ms.fill(rows=3)
    ms.native("CREATE VIEW v AS SELECT * FROM t WHERE id = 1 UNION SELECT * FROM t WHERE id = 2")
    with pytest.raises(DbmigError, match="read"):
        migrate(ms.url, ms.url, "v", target_table="t", overwrite=True)
    assert len(ms.table("t")) == 3


def test_a_view_is_read_with_the_types_that_it_has_now(ms, pg, monkeypatch):
    ms.native("CREATE TABLE t (s varchar(9)); INSERT INTO t VALUES ('abcdefghi')")
    ms.native("CREATE VIEW v AS SELECT s FROM t")
    real = MsSqlCatalog.column
    # As the catalog has it if the table's column was widened after the view was made.
    monkeypatch.setattr(
        MsSqlCatalog, "column", lambda self, row: real(self, (*row[:2], 3, *row[3:]))
    )
    migrate(ms.url, pg.url, "v")
    assert pg.table("v") == [("abcdefghi",)]


def test_a_mask_counts_column_by_column(ms, pg, reader):
    ms.native("ALTER TABLE t ALTER COLUMN n ADD MASKED WITH (FUNCTION = 'default()')")
    ms.native(SEES)
    with pytest.raises(DbmigError, match="masked columns"):
        migrate(ms.url, pg.url)
    ms.native("GRANT UNMASK TO reader")
    assert migrate(ms.url, pg.url).rows == 5
    ms.native("DENY UNMASK ON dbo.t(n) TO reader")
    with pytest.raises(DbmigError, match="masked columns"):
        migrate(ms.url, pg.url)


@pytest.mark.parametrize("mode", ["full", "mirror"])
def test_a_target_with_hidden_rows_is_left_alone(pg, ms, mode):
    pg.fill(rows=1)
    ms.fill(rows=5)
    guard(ms, 3)
    with pytest.raises(DbmigError, match="sees fewer rows"):
        migrate(pg.url, ms.url, mode=mode, overwrite=True)
    assert len(ms.table("t")) == 2


def test_a_target_whose_policy_hides_nothing_is_loaded(pg, ms):
    pg.fill(rows=1)
    ms.fill(rows=5)
    guard(ms, 9)
    migrate(pg.url, ms.url, overwrite=True)
    assert ms.table("t") == pg.table("t")


def test_what_follows_a_lost_transaction_is_not_committed(ms):
    ms.native("CREATE TABLE t (n int)")
    with closing(MSSQL.connect(Address.parse(ms.url), "target")) as target:
        target.begin(write=True)
        target.run("INSERT INTO t VALUES (1)")
        with suppress(BadValue):
            target.run("INSERT INTO t VALUES (CAST('x' AS int))")
        target.run("INSERT INTO t VALUES (2)")
        with pytest.raises(DbmigError, match="undid the transaction"):
            target.commit()
    assert ms.table("t") == []


def test_a_transaction_that_outlives_an_error_commits(ms):
    ms.native("CREATE TABLE t (n int PRIMARY KEY)")
    with closing(MSSQL.connect(Address.parse(ms.url), "target")) as target:
        target.begin(write=True)
        target.run("INSERT INTO t VALUES (1)")
        with pytest.raises(BadValue):
            target.run("INSERT INTO t VALUES (1)")
        target.commit()
    assert ms.table("t") == [(1,)]


def test_a_duplicate_that_an_index_ignores_is_an_error():
    error = among([("[01000] (3604)", "[SQL Server]Duplicate key was ignored.")], "target")
    assert isinstance(error, BadValue)
    assert "a duplicate key" in str(error)


def test_xml_keeps_its_white_space(pg, ms):
    text = "<p><b>a</b> <i>b</i></p>"
    pg.run(f"CREATE TABLE t (id int PRIMARY KEY, x text); INSERT INTO t VALUES (1, '{text}')")
    ms.native("CREATE TABLE t (id int PRIMARY KEY, x xml)")
    migrate(pg.url, ms.url, overwrite=True)
    assert ms.value("SELECT CAST(x AS nvarchar(max)) FROM t").replace("&#x20;", " ") == text


def test_stage_gets_the_denials_of_its_target():
    statements = []
    fake_session = SimpleNamespace(rows=lambda *_: [("odd] role",)], run=statements.append)
    stages = {Name("dbo", "stage"): Name("dbo", "t"), Name("dbo", "new_stage"): None}
    MSSQL.privileges.hide_tables(fake_session, stages)
    assert statements == ["DENY SELECT ON [dbo].[stage] TO [odd]] role]"]

"""What the server would let go wrong without a word."""

from contextlib import closing

import oracledb
import pytest

from airflow_provider_dbmig import DbmigError, MigrationFailed, migrate
from airflow_provider_dbmig.dialects.oracle import ORACLE, catalog, queries, session
from airflow_provider_dbmig.dialects.oracle.session import OracleSession
from airflow_provider_dbmig.model.address import Address

APPEND = {"mode": "append", "cursor": "n"}


def append_a_lookalike(pg, ora, kind, length):
    """A row comes in place of one that differs from it only at the end of a LOB."""
    start = "x" * (length - 1)
    pg.run(f"CREATE TABLE t (n int NOT NULL, body {kind})")
    pg.run(f"INSERT INTO t VALUES (1, '{start}a'), (1, ''), (1, NULL)")
    migrate(pg.url, ora.url, **APPEND)
    pg.run(f"UPDATE t SET body = '{start}b' WHERE length(body) > 0")
    migrate(pg.url, ora.url, **APPEND)


@pytest.mark.parametrize("kind", ["text", "bytea"])
def test_append_tells_lobs_apart_by_their_end(pg, ora, kind):
    append_a_lookalike(pg, ora, kind, 901)
    migrate(pg.url, ora.url, **APPEND)
    assert len(ora.table("t")) == len(set(ora.table("t"))) == 4


@pytest.mark.parametrize("kind", ["text", "bytea"])
def test_only_long_lobs_take_a_grant(pg, ora, monkeypatch, kind):
    monkeypatch.setattr(session, "_HASH_A_LOB", "SELECT no_such_function(1) FROM dual")
    append_a_lookalike(pg, ora, kind, 900)
    pg.run(f"INSERT INTO t VALUES (1, '{'x' * 901}')")
    with pytest.raises(MigrationFailed, match="EXECUTE on DBMS_CRYPTO"):
        migrate(pg.url, ora.url, **APPEND)
    assert len(ora.table("t")) == 4


@pytest.fixture
def blind(pg, ora):
    """A copy whose columns ignore case."""
    text = "VARCHAR2(9 CHAR) COLLATE BINARY_CI"
    ora.native(f"CREATE TABLE t (k {text} PRIMARY KEY, s {text}, n NUMBER(10) NOT NULL)")
    pg.run("CREATE TABLE t (k varchar(9) PRIMARY KEY, s varchar(9), n int NOT NULL)")
    pg.run("INSERT INTO t VALUES ('a', 'word', 1), ('b', NULL, 1)")


@pytest.mark.usefixtures("blind")
@pytest.mark.parametrize("how", [{}, {"mode": "mirror"}, {"mode": "sync", "cursor": "n"}])
def test_a_change_of_case_alone_arrives(pg, ora, how):
    migrate(pg.url, ora.url, **how)
    assert ora.value("SELECT count(*) FROM t WHERE s = 'WORD'") == 1
    pg.run("UPDATE t SET s = upper(s)")
    migrate(pg.url, ora.url, **how)
    assert ora.table("t") == [("a", "WORD", 1), ("b", None, 1)]


@pytest.mark.usefixtures("blind")
def test_keys_that_differ_in_case_do_not_overwrite_each_other(pg, ora):
    migrate(pg.url, ora.url, mode="sync", cursor="n")
    pg.run("DELETE FROM t WHERE k = 'a'; INSERT INTO t VALUES ('A', 'other', 2)")
    with pytest.raises(MigrationFailed, match="would be overwritten by another"):
        migrate(pg.url, ora.url, mode="sync", cursor="n")
    assert ora.table("t")[0] == ("a", "word", 1)


@pytest.mark.usefixtures("blind")
def test_a_sources_collation_stays_behind(ora, other, lite):
    ora.run("INSERT INTO t VALUES ('a', 'Word', 1)")
    for target in (other, lite):
        migrate(ora.url, target.url, verify=True)
        assert target.table("t") == [("a", "Word", 1)]


@pytest.fixture
def parent(lite, ora):
    """A copy whose source has since lost a row."""
    lite.fill(rows=3)
    migrate(lite.url, ora.url)
    lite.run("DELETE FROM t WHERE id = 3")


def hide(monkeypatch, view, by):
    for name in ("UNSEEN_CHILDREN", "FILTERED_CHILDREN"):
        monkeypatch.setattr(session, name, getattr(queries, name).replace(view, by))


@pytest.mark.usefixtures("parent")
@pytest.mark.parametrize("columns", ["", "(id)"])
def test_a_delete_that_could_cascade_out_of_sight_is_refused(
    lite, ora, other, monkeypatch, columns
):
    ora.execute(f"GRANT REFERENCES {columns} ON t TO {other.name}")
    with monkeypatch.context() as patch:
        hide(patch, "dba_constraints", "no_such_view")
        with pytest.raises(MigrationFailed, match="grant it SELECT on DBA_CONSTRAINTS"):
            migrate(lite.url, ora.url)
    assert len(ora.table("t")) == 3
    migrate(lite.url, ora.url)
    assert len(ora.table("t")) == 2


@pytest.mark.usefixtures("parent")
def test_an_owner_who_let_nobody_refer_needs_no_grant(lite, ora, monkeypatch):
    hide(monkeypatch, "dba_constraints", "no_such_view")
    migrate(lite.url, ora.url)
    assert len(ora.table("t")) == 2


@pytest.mark.usefixtures("parent")
@pytest.mark.parametrize("rule", ["CASCADE", "SET NULL"])
def test_an_unseen_child_keeps_its_rows(lite, ora, other, monkeypatch, rule):
    ora.execute(f"GRANT REFERENCES ON t TO {other.name}")
    other.native(f"CREATE TABLE c (id NUMBER(19) REFERENCES {ora.name}.t ON DELETE {rule})")
    other.run("INSERT INTO c VALUES (3)")
    # The stand-in shows every table to everyone.
    monkeypatch.setattr(catalog.OracleCatalog, "foreign_keys", lambda *_, **__: [])
    hide(monkeypatch, "all_constraints v WHERE", "all_constraints v WHERE 1 = 0 AND")
    with pytest.raises(MigrationFailed, match=rf"cascade to rows of {other.name.upper()}\.C that"):
        migrate(lite.url, ora.url)
    assert other.table("c") == [(3,)]


@pytest.mark.usefixtures("parent")
def test_a_child_behind_a_row_policy_is_refused(lite, ora, monkeypatch):
    ora.native("CREATE TABLE c (id NUMBER(19) REFERENCES t ON DELETE CASCADE)")
    policy = f"'{ora.name.upper()}' AS object_owner, 'C' AS object_name, 'YES' AS enable"
    hide(monkeypatch, "all_policies", f"(SELECT {policy}, 'YES' AS sel FROM dual)")
    with pytest.raises(MigrationFailed, match="grant it EXEMPT ACCESS POLICY"):
        migrate(lite.url, ora.url)
    assert len(ora.table("t")) == 3


@pytest.mark.parametrize("cluster", [True, False, oracledb.DatabaseError("ORA-06550")])
def test_hosts_tell_databases_apart_only_outside_a_cluster(ora, monkeypatch, cluster):
    def callfunc(*_):
        if isinstance(cluster, Exception):
            raise cluster
        return cluster

    monkeypatch.setattr(oracledb.Cursor, "callfunc", callfunc)
    seen = set()
    for host in ("one", "two"):
        monkeypatch.setattr(catalog, "HOST", f"SELECT '{host}' FROM dual")
        with closing(OracleSession(Address.parse(ora.url), "source")) as each:
            seen.add(ORACLE.catalog.identify_server(each).identity.instance_id)
    assert len(seen) == (1 if cluster else 2)


def test_a_table_is_not_copied_onto_itself(ora):
    ora.fill(rows=1)
    with pytest.raises(DbmigError, match="never copied onto itself"):
        migrate(ora.url, ora.url, overwrite=True)

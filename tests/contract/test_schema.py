"""A new table gets the schema around its rows, on every route."""

import threading

import pytest

from airflow_provider_dbmig import MigrationFailed, TableSpec, ddl, migrate, verify
from airflow_provider_dbmig.api import listing

from ..databases import DRIVER_ERRORS


def shop(db):
    serial = (
        "INTEGER" if db.dialect == "sqlite" else "integer AUTO_INCREMENT" if db.mysql else "serial"
    )
    moment = "datetime" if db.mysql or db.dialect == "sqlite" else "timestamp"
    db.run(
        f"""CREATE TABLE people (id {serial} PRIMARY KEY, mail varchar(30) UNIQUE, best integer,
            label varchar(9) NOT NULL DEFAULT 'it''s é', tries integer DEFAULT -1,
            cost decimal(5,2) DEFAULT 1.50, made {moment} DEFAULT CURRENT_TIMESTAMP,
            CHECK (tries >= -1 AND label IN ('it''s é', 'b')));
        CREATE TABLE pets (id integer PRIMARY KEY, owner integer, name varchar(9),
            FOREIGN KEY (owner) REFERENCES people (id) ON DELETE CASCADE);
        CREATE INDEX by_name ON pets (name, owner DESC);
        INSERT INTO people (id, mail, best) VALUES (1, 'a', 5), (41, 'b', NULL);
        INSERT INTO pets VALUES (5, 1, 'rex')"""
    )
    if db.dialect != "sqlite":  # a cycle
        db.run("ALTER TABLE people ADD FOREIGN KEY (best) REFERENCES pets (id)")


def rejects(db, statement):
    if db.dialect == "sqlite":
        db.run("PRAGMA foreign_keys = ON")
    try:
        db.run(statement)
    except DRIVER_ERRORS:
        return True
    return False


def assert_whole(db):
    assert "by_name" in db.indexes("pets")
    db.run("INSERT INTO people (mail) VALUES ('new')")
    [(number, label, tries, cost, made)] = db.rows(
        "SELECT id, label, tries, cost, made FROM people WHERE mail = 'new'"
    )
    assert (number > 41, label, tries, float(cost), str(made) > "2025") == (
        True,
        "it's é",
        -1,
        1.5,
        True,
    )
    assert rejects(db, "INSERT INTO people (mail) VALUES ('a')")
    assert rejects(db, "INSERT INTO people (tries) VALUES (-2)")
    assert rejects(db, "INSERT INTO people (label) VALUES ('c')")
    assert rejects(db, "INSERT INTO pets VALUES (6, 999, 'stray')")
    db.run("INSERT INTO pets VALUES (7, 41, 'tom'); DELETE FROM people WHERE id = 41")
    assert db.rows("SELECT id FROM pets") == [(5,)]


def test_schema_arrives_and_survives_a_second_run(source, target, swapping):
    shop(source)
    report = migrate(source.url, target.url, slices=2, verify=True)
    notes = [note for table in report.tables for note in table.notes]
    assert notes in (
        [],
        ["not carried over: the collation of mail, whose key now tells case apart"],
    )
    source.run("INSERT INTO people (id, mail) VALUES (2, 'c'); UPDATE pets SET owner = 2")
    migrate(source.url, target.url)
    assert all(verdict.equal for verdict in verify(source.url, target.url))
    assert_whole(target)
    assert source.dialect == "sqlite" or rejects(target, "UPDATE people SET best = 999")


def test_printed_ddl_makes_the_same_schema(source, target):
    shop(source)
    for statement in ddl(source.url, target.dialect)[0]:
        target.native(statement)
    migrate(source.url, target.url)
    assert_whole(target)


def test_indexes_and_constraints_can_be_left_off(pg, target):
    shop(pg)
    migrate(pg.url, target.url, indexes=False, constraints=False)
    assert "by_name" not in target.indexes("pets")
    assert not rejects(target, "INSERT INTO people (mail, tries, best) VALUES ('a', -2, 999)")
    assert rejects(target, "INSERT INTO pets VALUES (5, 1, 'twin')")


def test_generated_columns(source, target):
    source.run(
        """CREATE TABLE t (id integer PRIMARY KEY, w integer, twice bigint GENERATED ALWAYS AS (w * 2) STORED,
        loud varchar(9) GENERATED ALWAYS AS (upper(s)) STORED, s varchar(9));
        INSERT INTO t (id, w, s) VALUES (1, 4, 'x')"""
    )
    for _ in range(2):
        notes = migrate(source.url, target.url, verify=True).tables[0].notes
        assert target.table("t") == [(1, 4, 8, "X", "x")], notes
    target.run("UPDATE t SET w = 5")
    assert target.value("SELECT twice FROM t") == (
        8 if source.dialect == "sqlite" != target.dialect else 10
    )


def test_comments(server, target):
    server.run("CREATE TABLE t (id integer COMMENT 'it''s') COMMENT 'all'" if server.mysql else
               "CREATE TABLE t (id integer); COMMENT ON TABLE t IS 'all'; COMMENT ON COLUMN t.id IS 'it''s'")  # fmt: skip
    notes = migrate(server.url, target.url).tables[0].notes
    if target.dialect == "sqlite":
        assert notes == ("not carried over: comments",)
    else:
        assert target.comments("t", "id") == ("all", "it's")


@pytest.mark.needs("routines")
def test_what_stays_behind_is_listed(my, pg):
    my.run(
        """CREATE TABLE t (id int PRIMARY KEY, body text, FULLTEXT words (body), KEY by_body (body(10)),
            at timestamp NULL ON UPDATE CURRENT_TIMESTAMP, CONSTRAINT odd CHECK (body REGEXP 'a'));
        CREATE VIEW v AS SELECT 1; CREATE PROCEDURE p() SELECT 1;
        CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW SET @a = 1"""
    )
    report = migrate(my.url, pg.url)
    assert report.notes == ("not carried over: routine p; view v",)
    for thing in ("triggers", "index words", "check odd", "ON UPDATE"):
        assert thing in report.tables[0].notes[0]
    assert "by_body" in pg.indexes("t")


def test_orphans_are_reported_and_cost_no_rows(lite, target):
    shop(lite)
    lite.run("INSERT INTO pets VALUES (6, 77, 'stray')")
    for _ in range(2):
        [_, pets] = migrate(lite.url, target.url).tables
        assert "no parent for owner = 77" in pets.notes[0].lower()
        assert target.table("pets") == lite.table("pets")
    lite.run("DELETE FROM pets WHERE id = 6")
    migrate(lite.url, target.url)
    assert_whole(target)


def test_a_text_key_and_a_narrower_child_can_be_linked_in_mysql(pg, my):
    pg.run(
        """CREATE TABLE a (id bigint PRIMARY KEY, code text UNIQUE, body text); CREATE INDEX ON a (body);
        CREATE TABLE b (a smallint REFERENCES a, code text REFERENCES a (code))"""
    )
    assert [table.notes for table in migrate(pg.url, my.url).tables] == [(), ()]
    assert rejects(my, "INSERT INTO b VALUES (1, NULL)")
    assert rejects(my, "INSERT INTO b VALUES (NULL, 'x')")


@pytest.mark.needs("open sql")
def test_numbers_are_not_given_out_again(server, database):
    shop(server)
    server.run(
        "INSERT INTO people (id, mail) VALUES (90, 'gone'); DELETE FROM people WHERE id = 90"
    )
    if not server.mysql:
        server.run("SELECT setval('people_id_seq', 90)")
    for target in (database("postgres"), database("mysql")):
        migrate(server.url, target.url)
        target.run("INSERT INTO people (mail) VALUES ('new')")
        assert target.value("SELECT max(id) FROM people") == 91


def test_an_unsigned_counter_and_index_names_from_two_tables(my, pg):
    for name in ("Cats", "Dogs"):
        my.run(
            f"CREATE TABLE {name} (RowNo bigint unsigned AUTO_INCREMENT PRIMARY KEY, n int, KEY ByN (n))"
        )
        my.run(f"INSERT INTO {name} VALUES (7, 1)")
    migrate(my.url, pg.url, naming="snake", target_table="old_{table}")
    assert (pg.indexes("old_cats"), pg.indexes("old_dogs")) == (
        {"old_cats_pkey", "by_n"}, {"old_dogs_pkey", "old_dogs_by_n"},
    )  # fmt: skip
    assert pg.value("INSERT INTO old_dogs (n) VALUES (1) RETURNING row_no") == 8


def test_overrides_by_column_come_before_those_by_type(my, pg):
    my.run("CREATE TABLE t (a tinyint(1), b tinyint(1)); CREATE TABLE u (b tinyint(1))")
    my.run("INSERT INTO t VALUES (1, 1); INSERT INTO u VALUES (0)")
    migrate(my.url, pg.url, type_map={"TINYINT*": "bool"}, types={"t.b": "text"}, verify=True)
    assert repr((pg.table("t"), pg.table("u"))) == "([(True, '1')], [(False,)])"


@pytest.mark.needs("schemas")
def test_every_schema(pg, database):
    target = database("postgres")
    pg.run(
        "CREATE SCHEMA a; CREATE TABLE a.t (id int PRIMARY KEY); CREATE TABLE t (id int REFERENCES a.t)"
    )
    assert [(t.schema, t.table, t.key) for t in listing(pg.url).tables] == [
        ("a", "t", ("id",)),
        ("public", "t", ()),
    ]
    migrate(pg.url, target.url, "*.*", target_schema="x_{schema}")
    assert rejects(target, "INSERT INTO x_public.t VALUES (1)")
    assert not rejects(target, "INSERT INTO x_a.t VALUES (1); INSERT INTO x_public.t VALUES (1)")


def test_pre_and_post_sql_run_once_across_retries(lite, server):
    lite.fill()
    lite.run("UPDATE t SET n = NULL WHERE id = 90")
    server.run(
        "CREATE TABLE log (s text); CREATE TABLE t (id int PRIMARY KEY, n int NOT NULL, s text)"
    )
    options = {
        "pre_sql": "INSERT INTO log VALUES ('pre%')",
        "post_sql": ["INSERT INTO later SELECT count(*) FROM t"],
    }
    with pytest.raises(MigrationFailed, match="NULL"):
        migrate(lite.url, server.url, **options)
    lite.run("UPDATE t SET n = 0")
    with pytest.raises(MigrationFailed, match=r"post_sql: .*(later|does not exist)"):
        migrate(lite.url, server.url, **options)
    server.run("CREATE TABLE later (n int)")
    migrate(lite.url, server.url, **options)
    assert (server.table("log"), server.table("later")) == ([("pre%",)], [(100,)])


def test_consistent_reads_all_tables_at_one_instant(source, pg):
    for name in "abc":
        source.fill(name, rows=300)
    if source.dialect == "sqlite":
        source.run("PRAGMA journal_mode = WAL")
    stop = threading.Event()

    def write():
        with source.again() as writer:
            while not stop.wait(0.002):
                writer.run(
                    "BEGIN;" + "".join(f"UPDATE {name} SET n = n + 1;" for name in "abc") + "COMMIT"
                )

    thread = threading.Thread(target=write)
    thread.start()
    try:
        for _ in range(2):
            migrate(
                source.url, pg.url, ["*", TableSpec("b", slices=5)], consistent=True, verify=True
            )
            moved = " UNION ".join(f"SELECT n - id * 10 FROM {name}" for name in "abc")
            assert len(pg.rows(moved)) == 1
    finally:
        stop.set()
        thread.join()


def test_checks_and_formulas_that_need_care(pg, target):
    pg.run(
        """CREATE TABLE t (s varchar(5) CHECK (s NOT IN ('a', 'b')), c char(3) CHECK (length(c) = 2),
            m timestamp CHECK (m > '2000-01-01'), p numeric(9,2),
            gross numeric(9,2) GENERATED ALWAYS AS (p * 1.175) STORED);
        INSERT INTO t VALUES ('c', 'ab', '2020-01-01', 1.11)"""
    )
    notes = migrate(pg.url, target.url, verify=True).tables[0].notes
    assert rejects(target, "UPDATE t SET s = 'b'")
    noted = "check t_m_check" in " ".join(notes)
    assert rejects(target, "UPDATE t SET m = '1999-01-01'") or (noted and target.lacks)


def test_defaults_and_labels_that_mysqls_catalog_garbles(my, target):
    my.run(
        """CREATE TABLE t (id int PRIMARY KEY, b varbinary(4) DEFAULT 0x00ff, s varchar(4) DEFAULT '😀',
            e enum('ok 👍', 'a'));
        INSERT INTO t (id, e) VALUES (1, 'ok 👍')"""
    )
    migrate(my.url, target.url)
    target.run("INSERT INTO t (id) VALUES (2)")
    assert target.table("t") == [(1, b"\0\xff", "😀", "ok 👍"), (2, b"\0\xff", "😀", None)]


def test_counters_keep_their_ways(pg, lite, database):
    pg.run("CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY (START 1000 INCREMENT 2), n int)")
    lite.run(
        """CREATE TABLE t (id INTEGER PRIMARY KEY AUTOINCREMENT, n int);
        INSERT INTO t VALUES (1001, 1); DELETE FROM t"""
    )
    for source, expected in ((pg, [1001, 1003]), (lite, [1002, 1003])):
        target = database(source.dialect)
        migrate(source.url, target.url)
        target.run("INSERT INTO t (n) VALUES (1), (1)")
        assert [row[0] for row in target.table("t")] == expected


def test_an_unsigned_counter_stays_a_number_in_sqlite(my, lite):
    my.run(
        """CREATE TABLE a (id serial PRIMARY KEY); INSERT INTO a VALUES (2), (10);
        CREATE TABLE b (a bigint unsigned, FOREIGN KEY (a) REFERENCES a (id)); INSERT INTO b VALUES (10)"""
    )
    migrate(my.url, lite.url, verify=True)
    assert (lite.value("SELECT max(id) FROM a"), lite.table("b")) == (10, [(10,)])


def test_storage_options_that_stay_behind_are_listed(lite, pg, database):
    my = database("mysql")
    my.run("CREATE TABLE u (n int, KEY by_n (n) INVISIBLE)")
    lite.run("CREATE TABLE t (id INTEGER PRIMARY KEY) WITHOUT ROWID")
    assert "invisibility of index by_n" in migrate(my.url, pg.url).tables[0].notes[0]
    assert "WITHOUT ROWID" in migrate(lite.url, pg.url).tables[0].notes[0]

"""Triggers on an existing target."""

import pytest

from airflow_provider_dbmig import MigrationFailed, load, migrate

from ..databases import OPEN_DIALECTS
from .test_deployments import granted

MODES = [
    {},
    {"mode": "sync", "cursor": "v"},
    {"mode": "append", "cursor": "v"},
    {"mode": "window", "cursor": "v", "from_": 0},
    {"mode": "mirror"},
]


@pytest.fixture(params=OPEN_DIALECTS)
def target(request, database):
    return database(request.param)


def create_trigger(db, name, statement, table="t", event="INSERT"):
    action = f"BEGIN {statement}; END"
    if db.dialect == "postgres":
        body = f"BEGIN {statement}; RETURN NEW; END"
        db.run(f"CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $${body}$$")
        action = f"EXECUTE FUNCTION {name}()"
    db.run(f"CREATE TRIGGER {name} AFTER {event} ON {table} FOR EACH ROW {action}")


def create_setting_trigger(db, column):
    for name, event in (("stamp", "INSERT"), ("stamp_again", "UPDATE")):
        if db.mysql:
            db.run(f"CREATE TRIGGER {name} BEFORE {event} ON t FOR EACH ROW SET NEW.{column} = 99")
        else:
            statement = (
                f"UPDATE t SET {column} = 99 WHERE id = NEW.id AND coalesce({column}, 0) <> 99"
            )
            create_trigger(db, name, statement, event=event)


def load_first_row(source, target, key, options):
    source.run(f"CREATE TABLE t (id integer {key}, n integer, v integer)")
    source.run("INSERT INTO t VALUES (1, 1, 1)")
    migrate(source.url, target.url, **options)
    source.run("INSERT INTO t VALUES (2, 2, 2)")


@pytest.mark.parametrize("options", MODES, ids=str)
def test_trigger_that_changes_a_copied_value_is_refused_by_name(lite, target, options):
    key = "" if options.get("mode") == "window" else "PRIMARY KEY"
    load_first_row(lite, target, key, options)
    create_setting_trigger(target, "n")
    with pytest.raises(MigrationFailed, match="trigger stamp on .*t would make .*t differ"):
        migrate(lite.url, target.url, **options)
    assert target.table("t") == [(1, 1, 1)]
    migrate(lite.url, target.url, triggers="fire", **options)
    assert target.table("t")[1] == (2, 99, 2)


@pytest.mark.parametrize("options", MODES, ids=str)
def test_triggers_that_change_nothing_copied_go_on_working(lite, target, options):
    load_first_row(lite, target, "PRIMARY KEY", options)
    target.run("ALTER TABLE t ADD extra integer; CREATE TABLE audit (id integer)")
    create_setting_trigger(target, "extra")
    create_trigger(target, "note", "INSERT INTO audit VALUES (NEW.id)")
    migrate(lite.url, target.url, **options)
    assert target.table("t") == [(1, 1, 1, None), (2, 2, 2, 99)]
    assert target.table("audit") == [(2,)]


@pytest.mark.parametrize("tables", [None, "t"])
def test_trigger_that_fills_another_copied_table_is_refused(lite, target, tables):
    lite.run("CREATE TABLE audit (id integer); INSERT INTO audit VALUES (1)")
    load_first_row(lite, target, "PRIMARY KEY", {})
    lite.run("INSERT INTO audit VALUES (2)")
    target.run("CREATE TABLE relay (id integer)")
    create_trigger(target, "note", "INSERT INTO relay VALUES (NEW.id)")
    create_trigger(target, "forward", "INSERT INTO audit VALUES (NEW.id)", "relay")
    with pytest.raises(MigrationFailed, match="trigger note on .*t would make .*audit differ"):
        migrate(lite.url, target.url, tables)
    assert (target.table("t"), target.table("audit")) == ([(1, 1, 1)], [(1,)])


def test_disabled_triggers_work_again_after_the_load(lite, target):
    load_first_row(lite, target, "PRIMARY KEY", {})
    create_setting_trigger(target, "n")
    if target.mysql:
        with pytest.raises(MigrationFailed, match="cannot disable the trigger stamp"):
            migrate(lite.url, target.url, triggers="disable")
        return
    migrate(lite.url, target.url, triggers="disable")
    target.run("INSERT INTO t VALUES (3, 3, 3)")
    assert target.table("t") == [(1, 1, 1), (2, 2, 2), (3, 99, 3)]


def test_trigger_that_changes_an_appended_file_is_refused(target, tmp_path):
    target.run("CREATE TABLE t (id integer, n integer); INSERT INTO t VALUES (1, 1)")
    create_setting_trigger(target, "n")
    (path := tmp_path / "rows.csv").write_text("id,n\n2,2\n")
    with pytest.raises(MigrationFailed, match="trigger stamp"):
        load(path, target.url, "t", mode="append")
    assert target.table("t") == [(1, 1)]
    load(path, target.url, "t", mode="append", triggers="fire")
    assert target.table("t") == [(1, 1), (2, 99)]


def test_trigger_that_the_login_cannot_see_is_refused(lite, my):
    load_first_row(lite, my, "PRIMARY KEY", {})
    create_setting_trigger(my, "n")
    with granted(my, "SELECT, INSERT, UPDATE, DELETE, CREATE, ALTER, DROP") as url:
        with pytest.raises(MigrationFailed, match="trigger.* would make"):
            migrate(lite.url, url)
    assert my.table("t") == [(1, 1, 1)]


FUNCTION = "CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN {}; RETURN NEW; END$$"


@pytest.mark.parametrize(
    "script",
    [
        FUNCTION.format("UPDATE t SET n = 0")
        + "; CREATE CONSTRAINT TRIGGER g AFTER INSERT ON t INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION f()",
        FUNCTION.format("NEW.n = 0")
        + "; CREATE TRIGGER g BEFORE INSERT ON part FOR EACH ROW EXECUTE FUNCTION f()",
        FUNCTION.format("EXECUTE format('INSERT INTO %I VALUES (0)', TG_TABLE_NAME || '_log')")
        + "; CREATE TRIGGER g AFTER INSERT ON t FOR EACH ROW EXECUTE FUNCTION f()",
        "CREATE RULE g AS ON INSERT TO t DO ALSO INSERT INTO part_log VALUES (0)",
    ],
    ids=["deferred", "partition", "dynamic", "rule"],
)
def test_other_postgres_triggers_are_checked(lite, pg, script):
    lite.run("""CREATE TABLE t (id integer, n integer); INSERT INTO t VALUES (1, 1);
        CREATE TABLE part_log (id integer)""")
    migrate(lite.url, pg.url, "part_log")
    pg.run("""CREATE TABLE t (id int, n int) PARTITION BY RANGE (id);
        CREATE TABLE part PARTITION OF t DEFAULT""")
    pg.run(script)
    with pytest.raises(MigrationFailed, match="trigger g on public.t"):
        migrate(lite.url, pg.url, "t")
    assert pg.table("t") == pg.table("part_log") == []


def test_hidden_trigger_may_write_only_to_tables_that_are_not_copied(lite, my):
    lite.run("CREATE TABLE audit (id integer)")
    load_first_row(lite, my, "PRIMARY KEY", {})
    my.run("CREATE TABLE log (id integer)")
    create_trigger(my, "note", "INSERT INTO log VALUES (NEW.id)")
    with granted(my, "SELECT, INSERT, UPDATE, DELETE, CREATE, ALTER, DROP") as url:
        migrate(lite.url, url)
        lite.run("INSERT INTO t VALUES (3, 3, 3)")
        create_trigger(my, "fill", "INSERT INTO audit VALUES (NEW.id)")
        with pytest.raises(MigrationFailed, match="would make .*audit differ"):
            migrate(lite.url, url)
    assert (my.table("log"), my.table("audit")) == ([(2,)], [])


def test_trigger_that_writes_through_a_view_is_refused(lite, my):
    lite.run("CREATE TABLE audit (id integer)")
    load_first_row(lite, my, "PRIMARY KEY", {})
    my.run("CREATE VIEW entries AS SELECT * FROM audit")
    create_trigger(my, "note", "INSERT INTO entries VALUES (NEW.id)")
    with pytest.raises(MigrationFailed, match="trigger note on .* would make .*audit differ"):
        migrate(lite.url, my.url)


def test_trigger_that_breaks_a_key_of_another_copied_table_is_named(lite, target):
    lite.run("CREATE TABLE audit (id integer PRIMARY KEY)")
    load_first_row(lite, target, "PRIMARY KEY", {})
    lite.run("INSERT INTO audit VALUES (2)")
    create_trigger(target, "note", "INSERT INTO audit VALUES (NEW.id)")
    with pytest.raises(MigrationFailed, match="trigger note on"):
        migrate(lite.url, target.url)


def test_column_that_a_trigger_fills_does_not_stop_a_keyless_reload(lite, target):
    load_first_row(lite, target, "", {})
    target.run("ALTER TABLE t ADD extra integer")
    create_setting_trigger(target, "extra")
    for _ in range(2):
        lite.run("UPDATE t SET n = n + 1")
        migrate(lite.url, target.url)
    assert target.table("t") == [(1, 3, 1, 99), (2, 4, 2, 99)]


def test_keyless_mirror_with_a_lossy_rule_passes_a_harmless_trigger(lite, pg):
    lite.run("CREATE TABLE t (s text); INSERT INTO t VALUES ('abcdef'), ('x'), ('y')")
    options = {"mode": "mirror", "types": {"s": "varchar(3)"}, "lossy": "truncate"}
    migrate(lite.url, pg.url, **options)
    create_trigger(pg, "idle", "PERFORM 1")
    lite.run("UPDATE t SET s = 'ghijkl' WHERE s = 'abcdef'")
    migrate(lite.url, pg.url, **options)
    assert pg.table("t") == [("ghi",), ("x",), ("y",)]

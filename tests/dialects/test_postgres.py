from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from airflow_provider_dbmig import DbmigError, MigrationFailed, migrate, plan

TYPES = """CREATE TYPE mood AS ENUM ('a', 'b'); CREATE DOMAIN cents AS numeric(5, 2)"""
TABLE = """CREATE TABLE t (id uuid PRIMARY KEY, m mood, ms mood[], c cents, tags text[], span interval,
    during tstzrange, net inet, j json, jb jsonb, cash money, bits varbit, at timetz, x xml, o oid, r regclass)"""
ROW = r"""INSERT INTO t VALUES (gen_random_uuid(), 'b', '{a,b}', 1.5, '[0:2]={"a,b",NULL,"\\"}',
    '1 year -2 days 00:00:00.000001', '[2020-01-01,infinity)', '::1/64', '{"a": 1,  "a": 1e400}',
    '[1.000000000000000000001]', 12.34, '0010', '10:00+05:30', 'a<b/>', 4294967295, 'pg_class')"""
AS_TEXT = "SELECT t::text FROM t"


@pytest.mark.parametrize("options", [{}, {"max_rows_per_second": 1000}])
@pytest.mark.parametrize("made", [False, True])
def test_types_stay_themselves(pg, database, options, made):
    target = database("postgres")
    pg.run(f"{TYPES}; {TABLE}; {ROW}")
    if made:
        target.run(f"{TYPES}; {TABLE}")
    migrate(pg.url, target.url, **options)
    assert target.rows(AS_TEXT) == pg.rows(AS_TEXT)


@pytest.mark.needs("open sql")
def test_types_come_back_from_other_databases(pg, target, database):
    back = database("postgres")
    pg.run(f"{TYPES}; {TABLE}; {ROW}")
    back.run(f"{TYPES}; {TABLE}")
    migrate(pg.url, target.url)
    migrate(target.url, back.url, columns="-j")
    pg.run("UPDATE t SET j = NULL")
    assert back.rows(AS_TEXT) == pg.rows(AS_TEXT)


def test_binary_decimals_are_exact_at_every_scale(pg, database):
    source = database("mysql")

    @settings(max_examples=25)
    @given(st.integers(1, 38), st.data())
    def check(size, data):
        scale = data.draw(st.integers(0, min(size, 30)))
        drawn = data.draw(
            st.lists(st.integers(1 - 10**size, 10**size - 1), min_size=10, max_size=30)
        )
        digits = [*drawn, 0, 10**size - 1, *(10**power for power in range(size))]
        source.run(f"DROP TABLE IF EXISTS t; CREATE TABLE t (id int, v decimal({size}, {scale}))")
        source.insert("t", [(n, Decimal(f"{d}e-{scale}")) for n, d in enumerate(digits)])
        pg.run("DROP TABLE IF EXISTS t")
        migrate(source.url, pg.url)
        assert repr(pg.table("t")) == repr(source.table("t"))

    check()


def test_partitions_and_heirs_arrive_once(pg, lite):
    pg.run(
        """CREATE TABLE p (id int) PARTITION BY HASH (id);
        CREATE TABLE p0 PARTITION OF p FOR VALUES WITH (MODULUS 2, REMAINDER 0);
        CREATE TABLE p1 PARTITION OF p FOR VALUES WITH (MODULUS 2, REMAINDER 1);
        INSERT INTO p SELECT generate_series(1, 2000);
        CREATE TABLE a (id int); CREATE TABLE b () INHERITS (a);
        INSERT INTO a VALUES (1); INSERT INTO b VALUES (2)"""
    )
    report = migrate(pg.url, lite.url, slices=3)
    assert {table.table: table.rows for table in report.tables} == {"a": 1, "b": 1, "p": 2000}


def test_a_swap_keeps_an_identity_going(lite, pg, swapping):
    lite.fill(rows=3)
    pg.run("CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, n int, s text)")
    pg.run("SELECT setval('t_id_seq', 50)")
    assert migrate(lite.url, pg.url).tables[0].published == "swapped"
    assert (
        pg.value("INSERT INTO t DEFAULT VALUES RETURNING id")
        == pg.value("SELECT currval('t_id_seq')")
        == 51
    )


@pytest.fixture
def guest(pg):
    """The URL of `pg` for a role with no grants."""
    pg.run(f"CREATE ROLE {pg.name} LOGIN PASSWORD 'x'")
    yield f"postgresql://{pg.name}:x@{pg.url.rpartition('@')[2]}"
    pg.run(f"DROP OWNED BY {pg.name}; DROP ROLE {pg.name}")


def test_missing_grants_and_row_security_are_errors(pg, lite, guest):
    pg.fill()
    with pytest.raises(DbmigError, match="permission denied for table t"):
        migrate(guest, lite.url)
    pg.run("GRANT SELECT ON t TO PUBLIC")
    assert migrate(guest, lite.url).rows == 100
    pg.run("ALTER TABLE t ENABLE ROW LEVEL SECURITY")
    with pytest.raises(DbmigError, match="row-level security"):
        migrate(guest, lite.url)
    with pytest.raises(DbmigError, match="permission denied for schema"):
        migrate(lite.url, guest, target_table="u")
    assert pg.tables() == ["t"]


def test_json_that_jsonb_would_change_is_refused(pg, database):
    target = database("postgres")
    pg.run(
        """CREATE TABLE t (id int PRIMARY KEY, j json); INSERT INTO t VALUES (1, '{"a": 1, "a": 2}')"""
    )
    target.run("CREATE TABLE t (id int PRIMARY KEY, j jsonb)")
    with pytest.raises(MigrationFailed, match="repeated key"):
        migrate(pg.url, target.url)


def test_own_types_and_odd_indexes_are_created(pg, database):
    target = database("postgres")
    pg.run(
        f"""{TYPES}; CREATE SCHEMA "s x"; CREATE TYPE "s x".pair AS (m mood, c cents[]);
        CREATE TYPE span AS RANGE (subtype = float8); CREATE EXTENSION hstore;
        CREATE FUNCTION own() RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT 1';
        CREATE TABLE t (m mood DEFAULT 'a', p "s x".pair, s span, h hstore, n int DEFAULT own(),
                        w text COLLATE "C", EXCLUDE USING gist (s WITH &&));
        CREATE INDEX ON t (lower(w)) WHERE m = 'b'; CREATE INDEX mine ON t ((n + own()));
        INSERT INTO t VALUES ('b', '(a,{{1.5}})', '[1,2)', 'a=>1', 1, 'x')"""
    )
    with pytest.raises(DbmigError, match=r"column h has the unknown type public\.hstore"):
        migrate(pg.url, database("mysql").url)
    [table] = migrate(pg.url, target.url, verify=True).tables
    assert table.notes == ("not carried over: the default of n; index mine",)
    for query in (
        "SELECT t::text, pg_typeof(m)::text, pg_typeof(p)::text, pg_collation_for(w) FROM t",
        "SELECT indexdef FROM pg_indexes WHERE tablename = 't' AND indexname <> 'mine' ORDER BY 1",
    ):
        assert target.rows(query) == pg.rows(query)


def test_a_decimal_with_many_idle_zeros(pg, database):
    target = database("postgres")
    pg.run(f"CREATE TABLE t (v numeric); INSERT INTO t VALUES (6.{'0' * 39})")
    target.run("CREATE TABLE t (v numeric(10, 0))")
    migrate(pg.url, target.url)
    assert target.table("t") == [(6,)]


def test_a_narrower_array_is_refused(pg, database):
    target = database("postgres")
    pg.run("CREATE TABLE t (v numeric[])")
    target.run("CREATE TABLE t (v numeric(5, 2)[])")
    with pytest.raises(DbmigError, match="does not convert"):
        migrate(pg.url, target.url)


def test_sequences_of_a_whole_schema_are_carried_and_never_moved_back(pg, database, lite):
    target = database("postgres")
    pg.run(
        """CREATE TABLE t (id serial PRIMARY KEY); CREATE SEQUENCE tickets START 10 INCREMENT 5;
        CREATE SEQUENCE down INCREMENT -1; SELECT nextval('tickets'), nextval('down')"""
    )
    migrate(pg.url, target.url, "t")
    assert target.value("SELECT to_regclass('tickets')") is None
    assert migrate(pg.url, target.url).notes == ()
    assert target.rows("SELECT nextval('tickets'), nextval('down')") == [(15, -2)]
    pg.run("SELECT setval('tickets', 100)")
    migrate(pg.url, target.url)
    assert target.rows("SELECT nextval('tickets'), nextval('down')") == [(105, -3)]
    assert "sequence down; sequence tickets" in migrate(pg.url, lite.url).notes[0]


def test_a_scattered_key_gets_fewer_slices(pg, lite, monkeypatch):
    monkeypatch.setattr("airflow_provider_dbmig.api.LOCAL_SLICE_BYTES", 8192)
    for table, key in (("near", "lpad(i::text, 32, '0')"), ("far", "md5(i::text)")):
        pg.run(f"CREATE TABLE {table} (id uuid PRIMARY KEY)")
        pg.run(f"INSERT INTO {table} SELECT {key}::uuid FROM generate_series(1, 5000) i; ANALYZE")
    far, near = (len(table.slices) for table in plan(pg.url, lite.url))
    assert far == near // 4 > 4
    assert len(plan(pg.url, lite.url, "far", slices=near)[0].slices) == near

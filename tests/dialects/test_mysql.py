import io
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from airflow_provider_dbmig import DbmigError, MigrationFailed, migrate
from airflow_provider_dbmig.api import address_of, open_job
from airflow_provider_dbmig.dialects.mysql.load import copied_lines, load
from airflow_provider_dbmig.dialects.mysql.reader import Packets
from airflow_provider_dbmig.engine.survey import survey
from airflow_provider_dbmig.model.errors import BadValue
from airflow_provider_dbmig.model.options import Settings
from airflow_provider_dbmig.model.protocols import Batch
from airflow_provider_dbmig.model.tables import Name
from airflow_provider_dbmig.sql.database import Database

from ..databases import DRIVER_ERRORS

TABLE = """CREATE TABLE t (id int unsigned AUTO_INCREMENT PRIMARY KEY, big bigint unsigned, y year,
    b bit(12), took time(6), e enum('a,b', 'it''s', 'x\\\\y'), s set('r', 'w'), z decimal(6, 2) zerofill,
    wide decimal(65, 30), old varchar(5) CHARACTER SET latin1, g geometry, fixed binary(3), j json,
    at timestamp(3) NULL, f float(7, 2), tiny tinyint(1), medium mediumint)"""
ROW = """INSERT INTO t VALUES (0, 18446744073709551615, 0, b'101', '-838:59:58.5', 'x\\\\y', 'w,r', 1.5,
    12345678901234567890123456789012345.000000000000000000000000000001, '°€é',
    ST_GeomFromText('POINT(1 2)', 3857), 'a', '{"n": 9007199254740993}', '2024-06-01 12:00:00.5',
    12345.67, -7, -8388608)"""


def test_types_come_back_from_every_database(my, target, database):
    back = database(my.dialect)
    my.run(f"{TABLE}; {ROW}")
    back.run(TABLE)
    migrate(my.url, target.url)
    migrate(target.url, back.url)
    assert back.table("t") == my.table("t")


def test_odd_dates_stay_in_mysql_and_are_refused_elsewhere(my, database, pg):
    my.run("SET sql_mode = 'ANSI_QUOTES,ALLOW_INVALID_DATES'")
    my.run("CREATE TABLE t (id int PRIMARY KEY, d date NOT NULL, m datetime(6))")
    dates = ["2020-02-29", "2021-02-29", "0000-00-00", "2020-00-15", "0000-01-01"]
    my.insert("t", [(n, day, f"{day} 01:02:03.000004") for n, day in enumerate(dates)])
    target = database(my.dialect)
    migrate(my.url, target.url, split_by="d", slices=3)
    assert target.table("t") == my.table("t")
    with pytest.raises(MigrationFailed, match="column d, row id=1: a zero or impossible date"):
        migrate(my.url, pg.url)


@pytest.mark.parametrize("charset", ["utf8mb4", "utf8mb3", "latin1", "utf16", "ucs2"])
def test_text_arrives_in_the_character_set_of_its_column(pg, my, charset):
    pg.run("CREATE TABLE t (id int PRIMARY KEY, c text, v text, l text, e text, s text)")
    pg.insert("t", [(1, "é€ü", "Ã©\t\\", "ß\n" * 99, "é", "ä,ö")])
    my.run(
        f"""CREATE TABLE t (id int PRIMARY KEY, c char(3), v varchar(4), l text,
        e enum('e', 'é') COLLATE {charset}_bin, s set('ä', 'ö')) CHARACTER SET {charset}"""
    )
    migrate(pg.url, my.url)
    assert my.table("t") == pg.table("t")


def test_bytes_that_are_not_utf8_are_refused(my):
    my.run("CREATE TABLE t (v varchar(9)) CHARACTER SET utf8mb4")
    name = Name(my.name, "t")
    with closing(Database(address_of(my.url), "target")) as database:
        with pytest.raises(BadValue, match="cannot hold"), database.writing() as session:
            columns = database.dialect.catalog.tables(session, [name])[name].columns
            load(session, "t", columns, [b"a\xffb\n"])
    assert my.table("t") == []


def test_a_wide_table_and_a_long_key_fit(pg, my):
    columns = [f"a{n} varchar(2000)" for n in range(20)] + [f"b{n} varchar(60)" for n in range(100)]
    pg.run(f"CREATE TABLE t (k text, l varchar(900), {', '.join(columns)}, PRIMARY KEY (k, l))")
    pg.insert("t", [["😀" * 60] * 122])
    migrate(pg.url, my.url)
    assert my.table("t") == pg.table("t")


def test_a_row_of_more_than_one_packet(database, lite):
    source = database("mysql")
    source.run("CREATE TABLE t (id int, v longblob)")
    lengths = [5, 0xFFFFFF - 10, 17_000_000, 6]  # the second fills a packet exactly
    for number, length in enumerate(lengths):
        source.run(f"INSERT INTO t VALUES ({number}, REPEAT(x'fe', {length}))")
    migrate(source.url, lite.url)
    assert lite.table("t") == [(n, b"\xfe" * length) for n, length in enumerate(lengths)]


def test_an_engine_that_cannot_roll_back_is_refused(lite, my):
    lite.fill()
    my.run("CREATE TABLE t (id int, n int, s text) ENGINE=MyISAM")
    with pytest.raises(DbmigError, match="InnoDB"):
        migrate(lite.url, my.url)


def test_json_that_mysql_would_round_is_refused(pg, database):
    target = database("mysql")
    pg.run(
        "CREATE TABLE t (id int PRIMARY KEY, j jsonb); INSERT INTO t VALUES (1, '[1.00000000000000000001]')"
    )
    target.run("CREATE TABLE t (id int PRIMARY KEY, j json)")
    with pytest.raises(MigrationFailed, match="would be rounded"):
        migrate(pg.url, target.url)


def test_a_trigger_that_we_cannot_see_survives(lite, my, swapping):
    lite.fill()
    my.run(f"CREATE USER {my.name} IDENTIFIED BY 'p@ss'")
    try:
        my.run(
            f"GRANT SELECT, INSERT, UPDATE, DELETE, CREATE, DROP, ALTER ON {my.name}.* TO {my.name}"
        )
        url = f"mysql://{my.name}:p%40ss@{my.url.rpartition('@')[2]}"
        migrate(lite.url, url, slices=2)
        my.run("CREATE TRIGGER no BEFORE UPDATE ON t FOR EACH ROW SIGNAL SQLSTATE '45000'")
        assert migrate(lite.url, url, slices=2).tables[0].published == "in place"
        with pytest.raises(DRIVER_ERRORS):
            my.run("UPDATE t SET n = 0")
    finally:
        my.run(f"DROP USER {my.name}")


def trickle(data, step):
    file = io.BytesIO(data)
    return lambda view: file.readinto(view[:step])


@given(st.lists(st.binary(max_size=90), max_size=12), st.integers(1, 70), st.integers(1, 9))
def test_packets_are_found_however_they_arrive(rows, step, missing):
    payloads = [*(b"\0" + row for row in rows), b"\xfe\0\0\2\0"]
    stream = b"".join(len(payload).to_bytes(4, "little") + payload for payload in payloads)
    found = [
        bytes(data[start + 5 : start + 4 + data[start]])
        for data, starts in Packets(trickle(stream, step), size=64)
        for start in starts
    ]
    assert found == rows
    with pytest.raises(ConnectionError):
        list(Packets(trickle(stream[:-missing], step), size=64))


def test_a_prefix_key_and_special_indexes_stay(my, database):
    target = database(my.dialect)
    my.run(
        """CREATE TABLE t (url varchar(2000), body text, g point NOT NULL, PRIMARY KEY (url(191)),
            FULLTEXT (body), SPATIAL KEY (g), KEY (body(9) DESC));
        INSERT INTO t VALUES (REPEAT('a', 1500), 'b', POINT(1, 2))"""
    )
    for _ in range(2):
        migrate(my.url, target.url, verify=True)
    query = """SELECT index_name, index_type, sub_part, collation FROM information_schema.statistics
               WHERE table_schema = DATABASE() AND table_name = 't' AND index_name <> 'PRIMARY' ORDER BY 1"""
    assert (target.rows(query), target.table("t")) == (my.rows(query), my.table("t"))


def test_a_table_that_cannot_be_created_holds_back_no_other(pg, my):
    pg.fill()
    pg.run(f"CREATE TABLE wide ({', '.join(f'c{n} int' for n in range(1100))})")
    with pytest.raises(MigrationFailed, match=r"^wide: target: .*[Tt]oo many columns"):
        migrate(pg.url, my.url)
    assert my.table("t") == pg.table("t")


@pytest.mark.parametrize(
    ("native", "value"),
    [
        *(("float8", value) for value in ("NaN", "Infinity", "-Infinity")),
        ("numeric(5,2)", "NaN"),
        *(("date", value) for value in ("infinity", "-infinity", "0044-03-15 BC", "10000-01-01")),
        *(("timestamptz", value) for value in ("infinity", "2020-03-15 BC", "20201-01-01")),
    ],
)
def test_undecoded_lines_hide_no_value_that_mysql_lacks(pg, my, native, value):
    pg.run(f"CREATE TABLE t (id int PRIMARY KEY, v {native}); INSERT INTO t VALUES (5, '{value}')")
    with open_job(pg.url, my.url, Settings.of()) as job:
        assert survey(job)[0][1].layout.wire == "lines"
    with pytest.raises(MigrationFailed, match="column v, row id=5"):
        migrate(pg.url, my.url)
    migrate(pg.url, my.url, lossy=["non_finite", "far_dates"])
    assert my.table("t") == [(5, None)]


@given(st.integers(0, 20))
def test_escapes_are_rewritten_wherever_a_piece_ends(cut):
    data = b"a\\f\t\\\\f\\v\n\\\\\\f\\n\n"
    pieces = [Batch(piece, 0, 0) for piece in (data[:cut], data[cut:])]
    assert b"".join(copied_lines(pieces)) == b"a\f\t\\\\f\v\n\\\\\f\\n\n"

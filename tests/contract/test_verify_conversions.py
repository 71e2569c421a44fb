"""verify and mirror know what the copy does to a value, and still find a wrong one."""

from typing import NamedTuple

import pytest

from airflow_provider_dbmig import migrate, verify
from airflow_provider_dbmig.engine import differences
from airflow_provider_dbmig.model.increments import Changes
from airflow_provider_dbmig.model.options import LOSSY
from airflow_provider_dbmig.sql.side import SqlSide

HEX = "A0EEBC999C0B4EF8BB6D6BB9BD380A1"


class Case(NamedTuple):
    source_type: str
    target_type: str
    values: tuple[str, ...]  # as SQL
    wrong_value: str  # near the copy of the first


UUIDS = Case("varchar(40)", "uuid", (f"'{HEX}1'", f"'{HEX.lower()}2'"), f"'{HEX}0'")
TO_POSTGRES = [
    UUIDS._replace(values=(*UUIDS.values, f"'{{{HEX[:4]}-{HEX[4:]}3}}'")),
    Case("text", "boolean", ("'true'", "'false'", "'1.0'"), "false"),
    Case("text", "real", ("'0.1'", "'1e11'", "'-0'"), "0.10000001"),
    Case("double precision", "real", ("0.1", "1e30"), "0.10000001"),
    Case("text", "timestamp", ("'2020-01-01T10:00'", "'2020-01-01 24:00'"), "'2020-01-01 10:01'"),
    Case("text", "timestamptz", ("'2020-01-01 01:00+02'", "'2020-01-01T00:00:00.50Z'"), "'2020-01-01 01:00Z'"),
    Case("text", "date", ("'2020-01-01 00:00'", "'2020-01-01T00:00:00.000'"), "'2020-01-02'"),
    Case("text", "time", ("'10:00'", "'00:00:00.10'"), "'10:00:01'"),
    Case("text", "interval", ("'90 minutes'", "'P1Y2D'"), "'91 minutes'"),
    Case("text", "inet", ("'10.0.0.1/32'", "'0:0::1'"), "'10.0.0.1/31'"),
    Case("text", "integer[]", ("'{1, 2}'",), "'{1,3}'"),
    Case("text", "jsonb", ("""'{"b":1.0,  "a":[1e2]}'""",), """'{"b":"1","a":[100]}'"""),
    Case("text", "varchar(3)", ("'abcdef'", "'é😀 x'"), "'abd'"),
    Case("text", "numeric(5,1)", ("'1.25'", "'-1.25e1'"), "1.2"),
    Case("double precision", "integer", ("2.5", "-0.4", "-0e0"), "2"),
    Case("double precision", "numeric(5,2)", ("1.005", "1e-7"), "1.00"),
]  # fmt: skip
CASES = {
    ("mysql", "postgres"): [
        *TO_POSTGRES,
        Case("date", "date", ("'0000-00-00'", "'2020-00-10'"), "'2020-01-01'"),
        Case("datetime(6)", "timestamp(1)", ("'2020-01-01 23:59:59.99'", "'0000-00-00'"), "'2020-01-02'"),
        Case("time(3)", "interval(0)", ("'-100:00:00.999'",), "'-100:00:01'"),
        Case("longtext", "text", (r"'a\0b'", r"concat(repeat('x', 2000000), '\0')"), "'a'"),
        Case("float", "numeric(5,1)", ("0.15", "0.25"), "0.1"),
    ],
    ("sqlite", "postgres"): [*TO_POSTGRES[:5], Case("text", "text", ("'a' || char(0) || 'b'",), "'a'")],
    ("postgres", "mysql"): [
        Case("date", "date", ("'infinity'", "'0044-03-15 BC'", "'10000-01-01'"), "'9999-12-31'"),
        Case("timestamptz", "datetime", ("'2020-01-01 10:00:00.9Z'", "'-infinity'"), "'2020-01-01 10:00:01'"),
        Case("float8", "double", ("'NaN'", "'-Infinity'", "'-0'", "1e-5", "1e15"), "0"),
        Case("numeric", "decimal(5,2)", ("-1.005", "'NaN'"), "-1.00"),
        Case("bytea", "varbinary(2)", (r"'\x00ff01'", "''"), "X'00fe'"),
        Case("text", "varbinary(2)", ("'aé'",), "'a'"),
        Case("char(8)", "varchar(3)", ("'a   b'", "'abcd'"), "'b'"),
        Case("text", "time", ("'010:00'", "'-00:00'", "'-01:00'"), "'10:00:01'"),
        Case("text", "timestamp", ("'2020-01-01 01:00:00+02:00'",), "'2020-01-01 01:00'"),
        Case("json", "json", ("""'{"b":1.50,  "a":2}'""",), "'{}'"),
    ],
    ("postgres", "mariadb"): [
        UUIDS,
        Case("text", "inet6", ("'0:0::1'",), "'::2'"),
        Case("numeric", "float", ("0.1",), "0.2"),
    ],
    ("postgres", "sqlite"): [
        Case("float8", "REAL", ("'-0'", "'NaN'", "'Infinity'"), "1"),
        Case("real", "REAL", ("0.1", "'-0'"), "0.2"),
        Case("time", "TIME", ("'10:00:00.5'",), "'10:00:00'"),
    ],
}  # fmt: skip


def create_source(source, cases, key):
    """Row n has the nth value of each case, or NULL. Returns the options of the copy."""
    columns = {f"c{index}": case for index, case in enumerate(cases)}
    definitions = "".join(f", {name} {case.source_type}" for name, case in columns.items())
    source.run(f"CREATE TABLE t (id integer{definitions}{key and f', PRIMARY KEY ({key})'})")
    for n in range(max(len(case.values) for case in cases)):
        values = (case.values[n] if n < len(case.values) else "NULL" for case in cases)
        source.run(f"INSERT INTO t VALUES ({n}, {', '.join(values)})")
    return {"types": {name: case.target_type for name, case in columns.items()}, "lossy": LOSSY}


def assert_nothing_to_change(source, target, **options):
    [verdict] = verify(source.url, target.url, **options)
    assert verdict.equal, str(verdict)
    [result] = migrate(source.url, target.url, mode="mirror", **options).tables
    assert (result.rows, result.changes, result.changed) == (0, Changes(), {})


@pytest.mark.parametrize(
    ("dialects", "key"),
    [*((dialects, "id") for dialects in CASES), (("postgres", "mysql"), "")],
    ids=str,
)
def test_converted_values_are_equal_and_wrong_ones_are_not(database, dialects, key):
    source, target = map(database, dialects)
    cases = CASES[dialects]
    options = create_source(source, cases, key)
    migrate(source.url, target.url, verify=True, **options)
    assert_nothing_to_change(source, target, **options)

    changes = ", ".join(f"c{index} = {case.wrong_value}" for index, case in enumerate(cases))
    target.run(f"UPDATE t SET {changes} WHERE id = 0")
    [verdict] = verify(source.url, target.url, **options)
    if key:
        assert (verdict.changed_keys, verdict.columns) == (
            ("id=0",),
            dict.fromkeys(options["types"], 1),
        )
    else:
        assert (verdict.missing, verdict.extra) == (1, 1)
    migrate(source.url, target.url, mode="mirror", verify=True, **options)
    assert_nothing_to_change(source, target, **options)


@pytest.mark.parametrize(
    ("source_type", "target_type", "expression", "key"),
    [
        ("varchar(20)", "varchar(4)", "concat(1000 + i, 'cut')", "k"),
        ("varchar(20)", "varchar(4)", "concat(1000 + i, 'cut')", ""),
        ("varchar(20)", "text", r"concat(i, repeat('\0', i % 2))", "k, n"),
        ("decimal(9,2)", "numeric(9,0)", "i + 0.5", "k"),
        ("datetime(6)", "timestamp(0)", "timestampadd(second, i, '2020-01-01 00:00:00.9')", "k"),
        ("char(32)", "uuid", "left(sha2(i, 256), 32)", ""),
    ],
    ids=["truncate", "truncate-no-key", "nul", "round-number", "round-time", "uuid-no-key"],
)
def test_converted_keys_are_matched(database, source_type, target_type, expression, key):
    source, target = database("mysql"), database("postgres")
    primary_key = key and f", PRIMARY KEY ({key})"
    source.run(f"CREATE TABLE t (k {source_type}, n integer, v integer{primary_key})")
    source.run(f"INSERT INTO t SELECT {expression}, i, i FROM {source.series(100)}")
    options = {"types": {"k": target_type}, "lossy": LOSSY}
    migrate(source.url, target.url, verify=True, **options)
    assert_nothing_to_change(source, target, **options)

    source.run("UPDATE t SET v = 0 WHERE n = 7; DELETE FROM t WHERE n = 9")
    [verdict] = verify(source.url, target.url, **options)
    assert (verdict.changed, verdict.missing, verdict.extra) == ((1, 0, 1) if key else (0, 1, 2))
    migrate(source.url, target.url, mode="mirror", **options)
    query = "SELECT n, v FROM t ORDER BY n"
    assert target.rows(query) == source.rows(query)


def test_mirror_keeps_a_row_whose_copy_shares_a_bucket_with_a_changed_row(lite, pg):
    # A bucket follows from the key's text, so 'abc' in the target is in the other row's bucket.
    lite.run("CREATE TABLE t (k TEXT, v REAL); INSERT INTO t VALUES ('abcdef', 1), ('abc', 2)")
    options = {"types": {"k": "varchar(3)"}, "lossy": "truncate", "mode": "mirror"}
    migrate(lite.url, pg.url, **options)
    lite.run("UPDATE t SET v = 3 WHERE v = 2")
    migrate(lite.url, pg.url, overwrite=True, **options)
    assert pg.table("t") == [("abc", 1), ("abc", 3)]


def test_truncated_values_are_equal_only_under_the_rule(pg, server):
    source, target = pg, server
    source.run("CREATE TABLE t (k varchar(9) PRIMARY KEY, s varchar(9), d decimal(5,2))")
    source.insert("t", [("first", "long text", 1.25), ("second", "ok", 2)])
    target.run("CREATE TABLE t (k varchar(3) PRIMARY KEY, s varchar(4), d decimal(5,1))")
    options = {"lossy": ["truncate", "round"], "on_drift": "stop"}
    migrate(source.url, target.url, verify=True, **options)
    assert_nothing_to_change(source, target, **options)
    [verdict] = verify(source.url, target.url, lossy="truncate", on_drift="stop")
    assert (verdict.changed, [name.lower() for name in verdict.columns]) == (1, ["d"])


def test_uuids_in_hex_are_cleared_by_their_sums_alone(source, pg, monkeypatch):
    source.run("CREATE TABLE t (k varchar(40) PRIMARY KEY, n integer)")
    source.insert("t", [(f"{HEX}{n}", n) for n in range(10)])
    options = {"types": {"k": "uuid"}}
    migrate(source.url, pg.url, **options)
    source.run("UPDATE t SET n = -1 WHERE n = 1")
    assert migrate(source.url, pg.url, mode="mirror", **options).rows == 1
    monkeypatch.delattr(SqlSide, "rows")
    assert_nothing_to_change(source, pg, **options)


def test_text_that_the_target_cannot_parse_is_a_difference(lite, pg):
    lite.run("CREATE TABLE t (id integer PRIMARY KEY, a text)")
    lite.insert("t", [(n, f"10.0.0.{n}/32") for n in range(4)])
    migrate(lite.url, pg.url, types={"a": "inet"})
    lite.run("UPDATE t SET a = 'it''s 100%s invalid' WHERE id = 2")
    assert str(verify(lite.url, pg.url)[0]) == "1 changed (id=2) in a"


def test_rows_are_matched_across_batches(pg, lite, monkeypatch):
    pg.run("CREATE TABLE t (k float8 PRIMARY KEY, v real)")
    pg.run("INSERT INTO t SELECT i, i / 10.0 FROM generate_series(1, 50) i")
    migrate(pg.url, lite.url)
    lite.run("UPDATE t SET v = 0 WHERE k = 30")
    monkeypatch.setattr(differences, "_BATCH_BYTES", 1000)
    assert str(verify(pg.url, lite.url)[0]) == "1 changed (k=30) in v"


def test_verify_before_publishing_allows_only_for_rejected_rows(lite, pg):
    lite.run("CREATE TABLE t (id integer PRIMARY KEY, s text, n text)")
    lite.insert("t", [(1, "long text", "1"), (2, "ok", "no number")])
    options = {"types": {"s": "varchar(4)", "n": "integer"}, "lossy": "truncate"}
    [result] = migrate(lite.url, pg.url, verify=True, max_bad_rows=1, **options).tables
    assert (result.verified, result.rejected, pg.table("t")) == (True, 1, [(1, "long", 1)])
    assert str(verify(lite.url, pg.url, **options)[0]) == "1 missing (id=2)"

"""verify finds a row in the wrong shard, and mirror moves it back."""

import pytest

from airflow_provider_dbmig import migrate, verify
from airflow_provider_dbmig.model.increments import Changes

from .conftest import shards


def move_row(targets, row_id):
    """To the next of four shards, which is on the other server."""
    [(shard, row)] = [
        (shard, row)
        for shard, (_, rows) in shards(targets).items()
        for row in rows
        if row[0] == row_id
    ]
    targets[shard % 2].run(f"DELETE FROM t_{shard} WHERE id = {row_id}")
    targets[(shard + 1) % 2].insert(f"t_{(shard + 1) % 4}", [row])


def assert_misplaced_row_is_found_and_moved(source, targets, has_key=True, **options):
    arguments = source.url, [db.url for db in targets], "t"
    options |= {"shard_key": "k", "shard_count": 4}
    migrate(*arguments, verify=True, **options)
    expected = shards(targets)
    move_row(targets, 2)
    [verdict] = verify(*arguments, **options)
    assert str(verdict) == f"1 in the wrong shard ({'id=2' if has_key else 'no key'})"
    assert migrate(*arguments, mode="mirror", **options).rows == 1
    assert shards(targets) == expected
    [result] = migrate(*arguments, mode="mirror", **options).tables
    assert (result.rows, result.changes) == (0, Changes())


@pytest.mark.parametrize(
    ("dialect", "rule"),
    [("postgres", "integer"), ("mysql", "hash"), ("mariadb", "integer"), ("sqlite", "hash")],
)
def test_integer_key_on_each_kind_of_target(lite, database, dialect, rule):
    targets = [database(dialect), database(dialect)]
    lite.run("CREATE TABLE t (id integer PRIMARY KEY, k integer)")
    lite.insert("t", [(n, n * 3 - 20) for n in range(12)])
    assert_misplaced_row_is_found_and_moved(lite, targets, shard_by=rule)


@pytest.mark.parametrize(
    ("source_type", "expression", "options"),
    [
        ("text", "'u' || i || '-7' || i", {}),
        ("text", "(i - 5) || '.0'", {"shard_by": "integer"}),
        ("text", "'é' || i || ' '", {"shard_by": "hash"}),
        ("numeric(30,2)", "i - 1e25", {}),
        ("uuid", "md5(i::text)::uuid", {}),
        ("bytea", "int4send(i * 256 + 32)", {}),
        # The shard follows from the source's spelling, which the target does not keep.
        ("text", "upper(md5(i::text))", {"shard_by": "hash", "types": {"k": "uuid"}}),
        ("text", "'u' || i || 'x99'", {"lossy": "truncate", "types": {"k": "varchar(3)"}}),
        ("numeric(5,1)", "i + 0.5", {"lossy": "round", "types": {"k": "integer"}}),
    ],
)
def test_each_rule_and_key_type(pg, pgs, source_type, expression, options):
    pg.run(f"CREATE TABLE t (id integer PRIMARY KEY, k {source_type})")
    pg.run(f"INSERT INTO t SELECT i, {expression} FROM generate_series(1, 12) i")
    assert_misplaced_row_is_found_and_moved(pg, pgs, **options)


def test_table_with_no_key(pg, pgs):
    pg.run("CREATE TABLE t AS SELECT i AS id, i AS k FROM generate_series(1, 12) i")
    assert_misplaced_row_is_found_and_moved(pg, pgs, has_key=False)

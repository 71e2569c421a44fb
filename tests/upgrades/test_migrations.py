"""Migrations that 0.1.0 began go on where they stopped."""

import json
from datetime import datetime

import pytest
from bson import json_util

from airflow_provider_dbmig import DbmigError, migrate, plan, release, status, verify

from ..mongo.conftest import _mongod  # noqa: F401
from ..runs import Board, Run
from .conftest import SYNC, get_ids, insert_rows
from .user_code import keep_rows

HALF_COPIED = ["half_copied_postgres", "half_copied_mysql", "half_copied_sqlite"]
SHARDS = {"shard_key": "id", "shard_count": 4, **SYNC}


def migrate_table(fixture, **options):
    return migrate(*fixture.urls, "t", **options).tables[0]


def read_all_tables(db):
    return {table: (db.columns(table), db.table(table)) for table in db.tables()}


def get_shard_ids(first, second):
    return [get_ids((first, second)[shard % 2], f"t_{shard}") for shard in range(4)]


@pytest.mark.parametrize("mode", ["sync", "append"])
def test_late_commit_behind_the_watermark_arrives(restore, mode):
    fixture = restore(f"open_transaction_{mode}")
    assert get_ids(fixture["target"]) == [1, 2, 3, 4, 5, 7, 8]
    insert_rows(fixture["source"], 9)
    result = migrate_table(fixture, **SYNC | {"mode": mode})
    assert (result.rows, result.mark) == (5, "9")  # from 5, the watermark when it began
    assert fixture["target"].table("t") == fixture["source"].table("t")


def test_variable_is_not_taken_for_an_edit(restore):
    fixture = restore("open_transaction_sync")
    variables = Board(fixture.airflow["variables"])
    insert_rows(fixture["source"], 9)
    result = Run(fixture["source"], fixture["target"], board=variables, **SYNC).whole()
    assert result.rows == 5
    assert not [note for note in result.notes if variables.name("t") in note]
    assert json.loads(variables["t"])["mark"] == "9"


def test_edited_variable_rewinds_the_watermark(restore):
    fixture = restore("open_transaction_sync")
    variables = Board(t=fixture.airflow["variables"]["t"].replace('"8"', '"2"'))
    assert Run(fixture["source"], fixture["target"], board=variables, **SYNC).whole().rows == 7


def test_timestamp_watermark_with_a_filter_and_a_time_zone_is_reused(restore):
    fixture = restore("timestamp_watermark")
    fixture["source"].insert("t", [(6, datetime(2025, 1, 6), False)])
    assert migrate_table(fixture, **SYNC, timezone="Europe/Paris", where="id < 100").rows == 2
    assert fixture["target"].table("t") == fixture["source"].table("t")


def test_pending_window_resumes(restore):
    fixture = restore("window")
    result = migrate_table(fixture, mode="window", cursor="v", slices=2, from_=5, to=17)
    assert (result.slices, result.resumed_slices) == (2, 1)
    assert get_ids(fixture["target"]) == [*range(1, 17)]


@pytest.mark.parametrize("name", HALF_COPIED)
def test_half_copied_plan_keeps_its_finished_slice(restore, name):
    fixture = restore(name)
    result = migrate_table(fixture, slices=3)
    assert (result.slices, result.resumed_slices) == (3, 1)
    assert fixture["target"].table("t") == fixture["source"].table("t")
    assert fixture["target"].stages() == []


def test_half_copied_sync_keeps_its_finished_slice(restore):
    fixture = restore("half_copied_sync")
    assert plan(*fixture.urls, "t", slices=3, **SYNC)[0].resumes
    assert migrate_table(fixture, slices=3, **SYNC).mark == "12"
    assert fixture["target"].table("t") == fixture["source"].table("t")


@pytest.mark.parametrize(
    ("name", "options"),
    [*((name, {}) for name in HALF_COPIED), ("half_copied_sync", SYNC)],
)
def test_dag_run_finishes_from_its_xcoms(restore, name, options):
    fixture = restore(name)
    target, finished_query = fixture["target"], "SELECT started_at FROM _dbmig_receipts"
    finished_slices = set(target.rows(finished_query))
    assert fixture.finish_dag_run(target, slices=3, **options).slices == 3
    assert target.table("t") == fixture["source"].table("t")
    assert finished_slices < set(target.rows(finished_query))


def test_unpublished_mirror_keeps_its_bucket_numbers(restore):
    fixture = restore("unpublished_mirror")
    fixture.finish_dag_run(fixture["target"], mode="mirror", types={"k": "uuid"}, overwrite=True)
    assert get_ids(fixture["target"]) == [1, 2, 4]


@pytest.mark.parametrize("mode", ["full", "mirror"])
def test_finished_table_is_still_owned_by_its_migration(restore, mode):
    fixture = restore(f"finished_{mode}")
    insert_rows(fixture["source"], 6)
    migrate_table(fixture, mode=mode)
    assert get_ids(fixture["target"]) == [1, 2, 3, 4, 5, 6]


def test_rows_of_another_writer_are_still_noticed(restore):
    fixture = restore("finished_full")
    insert_rows(fixture["target"], 99)
    with pytest.raises(DbmigError, match="overwrite"):
        migrate_table(fixture)
    assert 99 in get_ids(fixture["target"])


def test_sync_with_computed_and_renamed_columns_reuses_its_watermark(restore):
    fixture = restore("computed_columns")
    insert_rows(fixture["source"], 6)
    columns = ["id", "v", "label=s", "doubled=v * 2"]
    assert migrate_table(fixture, columns=columns, **SYNC).rows == 2
    assert fixture["target"].table("t") == [(n, n, f"row {n}", n * 2) for n in range(1, 7)]


def test_sync_with_a_transform_reuses_its_watermark(restore):
    fixture = restore("transform")
    insert_rows(fixture["source"], 6)
    assert migrate_table(fixture, transform=keep_rows, **SYNC).rows == 2
    assert fixture["target"].table("t") == fixture["source"].table("t")


def test_sharded_sync_reuses_its_watermark(restore):
    fixture = restore("shards")
    targets = fixture["first"], fixture["second"]
    arguments = fixture["source"].url, [db.url for db in targets], "t"
    insert_rows(fixture["source"], 13)
    assert migrate(*arguments, **SHARDS).rows == 2
    assert get_shard_ids(*targets) == [[4, 8, 12], [1, 5, 9, 13], [2, 6, 10], [3, 7, 11]]
    assert verify(*arguments, **SHARDS)[0].equal


@pytest.mark.parametrize("from_xcoms", [False, True])
def test_half_copied_shards_keep_their_finished_slice(restore, from_xcoms):
    fixture = restore("half_copied_shards")
    targets = [fixture["first"], fixture["second"]]
    arguments = fixture["source"].url, [db.url for db in targets], "t"
    assert plan(*arguments, slices=3, **SHARDS)[0].resumes
    if from_xcoms:
        fixture.finish_dag_run(targets, slices=3, **SHARDS)
    else:
        migrate(*arguments, slices=3, **SHARDS)
    assert get_shard_ids(*targets) == [[4, 8, 12], [1, 5, 9], [2, 6, 10], [3, 7, 11]]


def test_merged_sources_reuse_their_watermarks(restore):
    fixture = restore("merged")
    insert_rows(fixture["eu"], 4)
    sources = {role: fixture[role].url for role in ("eu", "us")}
    assert migrate(sources, fixture["target"].url, "t", origin_column="origin", **SYNC).rows == 3
    counts = fixture["target"].rows("SELECT origin, count(*) FROM t GROUP BY origin")
    assert dict(counts) == {"eu/t": 4, "us/t": 5}


@pytest.mark.parametrize(("name", "layout"), [("mongodb_wide", "wide"), ("mongodb_document", None)])
def test_mongodb_sync_reuses_its_watermark(restore, _mongod, request, name, layout):  # noqa: F811
    fixture = restore(name)
    request.addfinalizer(lambda: _mongod.drop_database("upgrade_source"))
    lines = (fixture.directory / "source.mongodb.jsonl").read_text().splitlines()
    new_document = {"_id": 6, "v": 6, "a": {"b": "row 6"}}
    _mongod.upgrade_source.t.insert_many([*map(json_util.loads, lines), new_document])
    source_url = f"mongodb://127.0.0.1:{_mongod.address[1]}/upgrade_source"
    assert migrate(source_url, fixture["target"].url, "t", layout=layout, **SYNC).rows == 2
    assert [row[0] for row in fixture["target"].table("t")] == [1, 2, 3, 4, 5, 6]


def test_rejected_rows_are_kept(restore):
    fixture = restore("rejected_rows")
    insert_rows(fixture["source"], 6)
    assert migrate_table(fixture, types={"s": "varchar(10)"}, max_bad_rows=1, **SYNC).rows == 2
    assert get_ids(fixture["target"]) == [1, 3, 4, 5, 6]
    [(key, content)] = fixture["target"].rows("SELECT row_key, content FROM _dbmig_rejects")
    assert (key, json.loads(content)["s"]) == ("id=2", "longer than ten")


def test_released_table_is_refused_until_the_release_is_undone(restore):
    fixture = restore("released")
    insert_rows(fixture["source"], 6)
    with pytest.raises(DbmigError, match="released"):
        migrate_table(fixture, overwrite=True)
    assert get_ids(fixture["target"]) == [1, 2, 3, 4, 5]
    release(fixture["target"].url, "t", undo=True)
    assert migrate_table(fixture).rows == 6


@pytest.mark.parametrize(
    ("name", "options", "expected_watermark"),
    [
        ("half_copied_postgres", {"slices": 3}, None),
        ("half_copied_sync", {"slices": 3, **SYNC}, "4"),
        ("open_transaction_append", SYNC | {"mode": "append"}, "8"),
    ],
)
def test_status_and_plan_read_format_1_without_changing_it(
    restore, name, options, expected_watermark
):
    fixture = restore(name)
    tables_before = read_all_tables(fixture["target"])
    [table_status] = status(fixture["target"].url)
    [preview] = plan(*fixture.urls, "t", **options)
    assert table_status.mark == expected_watermark
    assert (preview.refusal, preview.resumes) == (None, name.startswith("half_copied"))
    assert read_all_tables(fixture["target"]) == tables_before

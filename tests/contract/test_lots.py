"""Small tables share transactions, but not their failures."""

import pytest

from airflow_provider_dbmig import MigrationFailed, migrate
from airflow_provider_dbmig.dialects.postgres.session import PostgresSession

NAMES = [f"t{number}" for number in range(6)]


@pytest.fixture
def schema(lite):
    for name in NAMES:
        lite.fill(name, 3)
    return lite


def failed(source, target, **options):
    with pytest.raises(MigrationFailed) as caught:
        migrate(source.url, target.url, workers=1, **options)
    return [table.table for table in caught.value.report.tables if table.error]


def test_a_table_that_cannot_be_prepared_fails_alone(schema, target):
    schema.run("UPDATE t3 SET n = 1")
    assert failed(schema, target, key="n") == ["t3"]
    assert [target.table(name) for name in NAMES[4:]] == [schema.table("t4")] * 2


def test_a_table_that_cannot_be_published_fails_alone(schema, target):
    migrate(schema.url, target.url)
    target.run("INSERT INTO t2 VALUES (9, 9, 'theirs')")
    for name in NAMES:
        schema.run(f"UPDATE {name} SET n = 0")
    assert failed(schema, target) == ["t2"]
    assert [name for name in NAMES if target.table(name) != schema.table(name)] == ["t2"]
    assert [row[1] for row in target.table("t2")] == [10, 20, 30, 9]


def test_a_foreign_key_that_cannot_be_added_costs_no_other(schema, pg):
    for child, parent in (("a", 1), ("b", 99), ("c", 2)):
        schema.run(
            f"CREATE TABLE {child} (p integer REFERENCES t0); INSERT INTO {child} VALUES ({parent})"
        )
    notes = {table.table: table.notes for table in migrate(schema.url, pg.url).tables}
    assert "has no parent for p = 99" in notes["b"][-1]
    linked = "SELECT conrelid::regclass::text FROM pg_constraint WHERE contype = 'f' ORDER BY 1"
    assert pg.rows(linked) == [("a",), ("c",)]


def test_a_new_table_takes_few_round_trips(lite, pg, monkeypatch):
    for number in range(50):
        lite.fill(f"t{number}", 1)
    real, trips = PostgresSession.execute, []
    monkeypatch.setattr(PostgresSession, "execute", lambda *given: trips.append(real(*given)))
    assert migrate(lite.url, pg.url, workers=1).rows == 50
    assert 50 < len(trips) < 9 * 50

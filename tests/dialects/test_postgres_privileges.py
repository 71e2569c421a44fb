"""Default privileges reach the published table, and none of its rows elsewhere."""

import pytest

from airflow_provider_dbmig import migrate, status

from ..runs import Run


@pytest.fixture
def analyst(pg):
    role = f"analyst_{pg.name}"
    pg.run(f"CREATE ROLE {role} LOGIN; ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO {role}")
    yield role
    pg.run(f"DROP OWNED BY {role}; DROP ROLE {role}")


def list_readable(db, role):
    check = f"has_any_column_privilege('{role}', format('%I.%I', schemaname, tablename), 'SELECT')"
    return {name for (name,) in db.rows(f"SELECT tablename FROM pg_tables WHERE {check}")}


@pytest.mark.parametrize("options", [{}, {"shard_key": "id", "shard_count": 2}])
def test_stages_and_rejected_rows_are_private(lite, pg, analyst, options):
    lite.fill()
    Run(lite, pg, **options).plan().copy()
    assert pg.stages()
    assert not list_readable(pg, analyst) & {*pg.stages(), "_dbmig_rejects"}


def test_role_that_cannot_read_rejected_rows_sees_their_count(lite, pg, analyst):
    lite.run("CREATE TABLE t (id integer PRIMARY KEY, n integer); INSERT INTO t VALUES (1, 70000)")
    migrate(lite.url, pg.url, types={"n": "smallint"}, max_bad_rows=1)
    assert status(pg.url.replace("postgres@", f"{analyst}@"))[0].rejected_rows == 1


@pytest.mark.parametrize("work_schema", [None, "work"])
def test_new_table_has_the_privileges_of_any_new_table(pg, analyst, database, work_schema):
    source = database("postgres")
    source.run("CREATE TABLE t (id serial PRIMARY KEY)")
    pg.run(f"""CREATE SCHEMA work;
        ALTER DEFAULT PRIVILEGES IN SCHEMA work GRANT DELETE ON TABLES TO {analyst};
        ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT INSERT ON TABLES TO PUBLIC;
        ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT USAGE ON SEQUENCES TO {analyst};
        CREATE TABLE u (id serial PRIMARY KEY)""")
    migrate(source.url, pg.url, work_schema=work_schema)
    query = "SELECT unnest(relacl)::text FROM pg_class WHERE relname = '{}' ORDER BY 1"
    for suffix in ("", "_id_seq"):
        assert pg.rows(query.format(f"t{suffix}")) == pg.rows(query.format(f"u{suffix}")) != []


def test_swap_does_not_grant_what_was_revoked(lite, pg, analyst, swapping):
    lite.fill()
    migrate(lite.url, pg.url)
    pg.run(f"REVOKE ALL ON t FROM {analyst}")
    assert migrate(lite.url, pg.url).tables[0].published == "swapped"
    assert "t" not in list_readable(pg, analyst)

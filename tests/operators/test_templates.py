"""Jinja in the options of every group."""

import pytest
from airflow.sdk import DAG
from airflow.sdk.exceptions import AirflowFailException

from airflow_provider_dbmig import (
    FileFeedGroup,
    MigrationGroup,
    PlanOperator,
    ProcessRowsGroup,
    TableSpec,
    migrate,
)
from airflow_provider_dbmig.model.errors import SettingsError

CONN_IDS = {"source_conn_id": "source", "target_conn_id": "target"}


def render_settings(params, is_native=False, **arguments):
    with DAG("d", render_template_as_native_obj=is_native):
        task = MigrationGroup("m", **CONN_IDS, **arguments).plan
    for _ in range(2):
        task.render_template_fields({"params": params})
    return task.build_settings()


def test_every_group_renders_options_in_every_task(lite, pg, connect, load_dag, airflow_home):
    lite.fill("t", rows=3)
    lite.fill("{{ u }}", rows=2)
    lite.fill("skipped", rows=1)
    connect("source", lite)
    connect("target", pg)
    (airflow_home / "dags" / "audit.sql").write_text(
        "INSERT INTO audit VALUES ('{{ params.tag }}')"
    )
    run = load_dag("""
from airflow.sdk import DAG
from airflow_provider_dbmig import MigrationGroup, ProcessRowsGroup, TableSpec, VerifyGroup

params = {"schema": "mart", "tag": "{{ 1 / 0 }}", "names": ["t", "{{ u }}"], "table": "t", "n": 2}
with DAG("templates", params=params, default_args={"retries": 0}) as dag:
    ends = {"source_conn_id": "source", "target_conn_id": "target"}
    options = ends | {
        "tables": ["*", TableSpec("{{ params.table }}", target_table="{table}_{{ params.n }}.sql")],
        "target_schema": "{{ params.schema }}",
        "work_schema": "{{ params.schema }}_work",
        "columns": ["id", {"n{{ params.n }}": "n * {{ params.n }}"}],
        "only_tables": "{{ params.names }}",
    }
    copy = MigrationGroup("m", pre_sql="CREATE TABLE audit (n{{ params.n }} text)", post_sql=["audit.sql"], **options)
    copy >> VerifyGroup("v", **options) >> ProcessRowsGroup(
        "r", table="{{ params.table }}", target_table="rows_{{ params.n }}", claim="{{ 'slices' }}",
        workers="{{ params.n - 1 }}", **ends)
""").test()
    assert run.state == "success"
    assert pg.rows('SELECT id, n2 FROM mart."t_2.sql" ORDER BY id') == [(1, 20), (2, 40), (3, 60)]
    names = pg.rows("SELECT tablename FROM pg_tables WHERE schemaname = 'mart'")
    assert sorted(names) == [("t_2.sql",), ("{{ u }}",)]
    assert pg.rows("SELECT count(*) FROM mart_work._dbmig_plans") == [(2,)]
    assert pg.rows("SELECT n2 FROM audit") == [("{{ 1 / 0 }}",)]
    assert pg.table("rows_2") == lite.table("t")
    report = run.get_task_instance("m.publish").xcom_pull("m.publish")
    assert (report["$version"], report["rows"], report["tables"][0]["status"]) == (1, 5, "done")


@pytest.mark.parametrize("is_native", [False, True])
def test_rendered_value_gets_the_type_of_its_option(is_native):
    settings = render_settings(
        {"year": 2024, "text": "1_0", "names": ["a", 7], "count": "3", "none": None},
        is_native,
        tables=["{{ params.names }}", TableSpec("c", where="{{ params.none }}")],
        where="x\n",
        target_table="{{ params.year }}",
        target_schema="{{ params.text }}",
        slices="{{ params.count }}",
        verify="{{ params.year > 0 }}",
        mode="{{ 'sync' }}",
        cursor="id",
        from_="{{ params.year }}",
        only_tables="{{ params.none }}",
        pre_sql=["{% if params.none %}DROP{% endif %}", "SELECT '{% raw %}{{1}}{% endraw %}'"],
    )
    assert [(s.table, s.where) for s in settings.tables] == [("a", "x"), ("7", "x"), ("c", None)]
    spec = settings.tables[0]
    assert (spec.target_table, spec.target_schema) == ("2024", "1_0")
    assert (spec.slices, spec.verify, spec.mode) == (3, True, "sync")
    assert (settings.from_, settings.only_tables) == ("2024", ())
    assert settings.pre_sql == ("SELECT '{{1}}'",)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"target_schema": "{{ params.typo }}"}, "target_schema: invalid Jinja template.*typo"),
        ({"target_table": "{{ none }}"}, "target_table: the template .* rendered no value"),
        ({"pre_sql": "missing.sql"}, "pre_sql: there is no template file missing.sql"),
        ({"mode": "{{ 'fast' }}"}, "mode must be one of"),
    ],
)
def test_bad_rendered_value_names_its_option(arguments, message):
    with pytest.raises((AirflowFailException, SettingsError), match=message):
        render_settings({}, **arguments)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"target_schema": "{{ params.schema"}, "target_schema: invalid Jinja"),
        ({"mode": "{{ params.mode }}", "slices": 0}, "slices must be"),
        ({"workers": "{{ params.workers }}"}, "workers cannot be a template"),
    ],
)
def test_parsing_refuses_what_it_can_know(arguments, message):
    with DAG("d"), pytest.raises(SettingsError, match=message):
        MigrationGroup("m", **CONN_IDS, **arguments)


def test_row_group_validates_options_beside_a_template():
    with DAG("d"), pytest.raises(SettingsError, match="batch_rows must be"):
        ProcessRowsGroup("r", **CONN_IDS, table="t", claim="{{ params.claim }}", batch_rows=0)


def test_tables_mapped_from_an_xcom_stay_text():
    tables = ["{{ 1 / 0 }}"]
    task = PlanOperator(task_id="p", tables=tables, options={"name": "{{ 1 }}"}, **CONN_IDS)
    [spec] = task.render_template(task.option_set, {}, None, {id(tables)}).build_settings().tables
    assert (spec.table, spec.name) == ("{{ 1 / 0 }}", "1")


def test_table_spec_takes_a_template_for_any_option_only_in_airflow():
    spec = TableSpec("t", mode="{{ params.mode }}", cursor="id", lookback="{{ params.minutes }}m")
    [rendered] = render_settings({"mode": "sync", "minutes": 2}, tables=spec).tables
    assert (rendered.mode, rendered.lookback) == ("sync", 120)
    with pytest.raises(SettingsError, match="mode must be one of"):
        migrate("sqlite:///source.db", "sqlite:///target.db", spec)


def test_feed_group_renders_feeds():
    with DAG("d"):
        task = FileFeedGroup("f", feeds="{{ params.feeds }}").plan
    task.render_template_fields({"params": {"feeds": ["sales", "stock*"]}})
    assert task.option_set.options["feeds"] == ["sales", "stock*"]


def test_rendered_field_omits_password():
    task = PlanOperator(task_id="p", options={"state": "mysql://me:SECRET@127.0.0.1/d"}, **CONN_IDS)
    assert task.option_set.serialize()["state"] == "mysql://me:***@127.0.0.1/d"
    assert "SECRET" not in repr(task.option_set)

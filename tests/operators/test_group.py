import subprocess
import sys
import threading
from datetime import timedelta

import pytest
from airflow.sdk import DAG

from airflow_provider_dbmig import CopyOperator, MigrationGroup, PlanOperator, TableSpec
from airflow_provider_dbmig.api import open_job
from airflow_provider_dbmig.engine import handoff
from airflow_provider_dbmig.engine.plan import plan
from airflow_provider_dbmig.model.errors import Cancelled, SettingsError, TransientError
from airflow_provider_dbmig.model.options import Settings

from ..conftest import eventually
from ..contract.test_failures import fail_slice

ENDS = {"source_conn_id": "source", "target_conn_id": "target"}


@pytest.fixture(autouse=True)
def _ends(connect, lite, pg):
    connect("source", lite)
    connect("target", pg)


def states(run):
    return sorted(
        (t.task_id, t.rendered_map_index, t.state, t.try_number) for t in run.get_task_instances()
    )


def test_slices_become_labelled_tasks_and_small_tables_share_one(lite, pg, migration):
    lite.run(
        "CREATE TABLE t (k TEXT NOT NULL PRIMARY KEY); INSERT INTO t VALUES ('a'), ('{{ 1 / 0 }}')"
    )
    lite.fill("u")
    lite.fill("v")
    run = migration(
        """tables=["*", TableSpec("t", slices=2), TableSpec("u", where="id <= {{ params.top }}")]"""
    ).test()
    assert [(task, label) for task, label, *_ in states(run)] == [
        ("m.copy", "t: k < {{ 1 / 0 }}"),
        ("m.copy", "t: {{ 1 / 0 }} <= k"),
        ("m.copy", "v, u"),
        ("m.plan", None),
        ("m.publish", None),
    ]
    assert run.state == "success"
    assert [len(pg.table(name)) for name in "tuv"] == [2, 50, 100]


def test_a_permanent_error_fails_at_once_and_other_tables_publish(lite, pg, migration):
    lite.fill("good")
    lite.fill("bad")
    lite.run("UPDATE bad SET s = 'a' || char(0) WHERE id = 1")
    run = migration("slices=2").test()
    assert run.state == "failed"
    assert [task for task in states(run) if task[2] != "success"] == [
        ("m.copy", "bad: id < 51", "failed", 1),
        ("m.publish", None, "failed", 1),
    ]
    assert (len(pg.table("good")), "bad" in pg.tables()) == (100, False)


def test_a_passing_error_is_retried(lite, pg, migration, monkeypatch):
    lite.fill()
    fail_slice(monkeypatch, 1, TransientError("cut off"))
    run = migration("slices=2").test()
    assert (run.state, max(task[3] for task in states(run))) == ("success", 2)
    assert pg.table("t") == lite.table("t")


@pytest.mark.parametrize("arguments", ["", "tables='missing'"])
def test_a_refusal_makes_the_run_red(lite, pg, migration, arguments):
    lite.fill()
    pg.fill(rows=1)
    assert migration(arguments).test().state == "failed"
    assert len(pg.table("t")) == 1


@pytest.mark.needs("sleep")
def test_a_killed_task_cancels_its_query(server, pg, connect):
    server.fill()
    connect("source", server)
    sleep = "sleep(100)" if server.mysql else "pg_sleep(100)::text"
    with open_job(server.url, pg.url, Settings.of(columns=["*", f"v={sleep}"])) as job:
        [work] = handoff.tasks_of(job, plan(job, 1 << 30).plans, 10)
    task = CopyOperator(task_id="copy", work=work, **ENDS)
    threading.Thread(
        target=lambda: (eventually(lambda: server.sleepers() == 1), task.on_kill())
    ).start()
    with pytest.raises(Cancelled):
        task.execute({})
    eventually(lambda: server.sleepers() == 0, 5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"slices": 0}, "slices must be"),
        ({"slicing": "ntile"}, "one of auto"),
        ({"spilt_by": "id"}, "did you mean split_by"),
        ({"tables": []}, "tables must be"),
        ({"query": "SELECT 1"}, "needs a table name"),
        ({"source_conn_id": "mysql://u:p@h/d"}, "connection ids"),
    ],
)
def test_wrong_settings_fail_when_the_dag_is_parsed(arguments, message):
    with DAG("d"), pytest.raises(SettingsError, match=message):
        MigrationGroup("m", **ENDS | arguments)


def test_task_arguments_pass_through():
    with DAG("d", default_args={"retries": 7}):
        group = MigrationGroup("m", **ENDS, pool="db", workers=2, retry_delay=timedelta(1))
    for task in (group.plan, group.slices, group.publish):
        assert (task.retries, task.pool, task.retry_delay) == (7, "db", timedelta(1))
    assert group.slices.max_active_tis_per_dagrun == 2


def test_operators_can_be_used_alone():
    task = PlanOperator(task_id="p", tables=TableSpec("t", where="x = {{ y }}"), **ENDS)
    task.render_template_fields({"y": 1})
    assert task.build_settings().tables[0].where == "x = 1"


def test_parsing_loads_no_driver_and_airflow_lists_the_provider():
    script = """
import sys
from airflow.sdk import DAG
from airflow_provider_dbmig import MigrationGroup
with DAG("d"):
    MigrationGroup("m", source_conn_id="nowhere", target_conn_id="nowhere")
assert not {"psycopg2", "pymysql", "pyarrow", "airflow_provider_dbmig.sql"} & set(sys.modules)
from airflow.providers_manager import ProvidersManager
assert "airflow-provider-dbmig" in ProvidersManager().providers
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_a_consistent_run_is_one_task_and_verifying_is_mapped(lite, pg, migration):
    lite.fill("t")
    lite.fill("u")
    run = migration("consistent=True, verify=True, slices=2").test()
    assert (run.state, len(states(run))) == ("success", 3)
    pg.run("UPDATE u SET n = 0 WHERE id = 70")
    run = migration("slices=2", "VerifyGroup").test()
    assert (run.state, len(states(run))) == ("failed", 5)
    assert [task[1] for task in states(run) if task[2] == "failed"] == ["u: 51 to"]


def test_a_thousand_tables_fit_in_one_run(lite, pg, migration):
    tables = (
        f"CREATE TABLE t{n} (id INTEGER PRIMARY KEY); INSERT INTO t{n} VALUES ({n});"
        for n in range(1000)
    )
    lite.run(f"BEGIN; {''.join(tables)} COMMIT")
    run = migration().test()
    assert (run.state, len(states(run)) < 10) == ("success", True)
    copied = [name for name in pg.tables() if name.startswith("t")]
    assert (len(copied), pg.stages(), pg.table("t999")) == (1000, [], [(999,)])

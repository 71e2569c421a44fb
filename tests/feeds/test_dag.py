"""The group in Airflow, with its trigger."""

import json
import threading
from datetime import UTC, date, datetime
from pathlib import Path

import pytest

from airflow_provider_dbmig.cli.main import main
from airflow_provider_dbmig.triggers.feeds import FileTrigger

from .site import PAST, TODAY, ids, table_of, zipped

EXAMPLE = Path(__file__).parents[2] / "dags_examples" / "file_feeds.py"
DAG = """
from airflow.sdk import DAG
from airflow_provider_dbmig import FileFeedGroup

with DAG("feeds") as dag:
    FileFeedGroup("feeds", {})
"""
pytestmark = pytest.mark.timeout(240)


def states(run):
    tasks = run.get_task_instances()
    return {task.rendered_map_index: task.state for task in tasks if task.task_id == "feeds.file"}


def test_the_example(site_on, pg, load_dag):
    site = site_on("sftp")
    site.connect("bank_files", json.dumps(site.drop.connection))
    assert main(["feeds", "apply", str(EXAMPLE.with_suffix(".yaml"))]) == 0
    site.target(pg.url, "warehouse")
    (site.drop.root / "out").mkdir()
    site.put(zipped(table_of(1)), "out/01-card-detail", date(2026, 1, 15), "-000000.tsv.zip")
    midnight_in_berlin = datetime(2026, 1, 15, 23, tzinfo=UTC)
    assert load_dag(EXAMPLE.read_text()).test(logical_date=midnight_in_berlin).state == "success"
    assert pg.table("card_detail") == [(1, "note 1", date(2026, 1, 16))]


def test_a_missing_file_fails_its_own_task(site, pg, load_dag):
    site.feed("fees")
    site.put(zipped(table_of(1)), day=PAST)
    run = load_dag(DAG.format("")).test(run_conf={"batch_date": str(PAST)})
    assert states(run) == {
        f"cards-{PAST:%Y%m%d}.tsv.zip -> dw": "success",
        f"fees-{PAST:%Y%m%d}.tsv.zip -> dw": "failed",
    }
    assert (run.state, ids(pg), site.status("fees", day=PAST).state) == ("failed", [1], "missing")


def test_the_trigger_does_the_waiting(site, pg, load_dag, monkeypatch):
    site.feed("fees")
    look, looks = FileTrigger._look, []

    def looking(self):
        looks.append(threading.current_thread())
        if len(looks) == 3:
            site.put(zipped(table_of(1)))
        return look(self)

    monkeypatch.setattr(FileTrigger, "_look", looking)
    run = load_dag(DAG.format("feeds='c*'")).test(run_conf={"batch_date": str(TODAY)})
    assert (run.state, ids(pg)) == ("success", [1])
    assert threading.main_thread() not in looks  # which runs every other trigger too


def test_next_run_replaces_a_changed_file_and_records_its_run(site, pg, load_dag):
    site.feed(suffix=".tsv")
    site.feed("fees")
    site.put(table_of(1), day=PAST, suffix=".tsv")
    site.run(day=PAST)
    site.put(table_of(1, 2), day=PAST, suffix=".tsv")
    site.put(table_of(3), suffix=".tsv")
    dag = load_dag(DAG.format("feeds='{{ dag_run.conf.feeds }}'"))
    run = dag.test(run_conf={"batch_date": str(TODAY), "feeds": ["cards", "{{ 'fees' }}"]})
    assert states(run) == {f"cards-{day:%Y%m%d}.tsv -> dw": "success" for day in (PAST, TODAY)}
    assert ids(pg) == [1, 2, 3]
    recorded = pg.rows("SELECT dag_id, run_id FROM _dbmig_plans WHERE generation > 1")
    assert set(recorded) == {("feeds", run.run_id)}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("separator=';'", "in its control tables"),
        ("control_conn_id='sqlite:///x'", "connection id"),
    ],
)
def test_a_mistake_fails_at_parse_time(load_dag, arguments, message):
    with pytest.raises(ValueError, match=message):
        load_dag(DAG.format(arguments))

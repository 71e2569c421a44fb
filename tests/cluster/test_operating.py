"""What an operator does to a run, through the REST API."""

import json
import os
import signal
import time
from datetime import UTC, datetime, timedelta

import httpx

from ..conftest import eventually
from .conftest import PASSWORD

GATED = 2  # the slice that has the gate's row


def test_a_worker_that_is_killed_mid_slice(cluster):
    api = cluster.api
    with cluster.held_up() as run:
        os.kill(api.tasks(run, "copy.copy")[GATED]["pid"], signal.SIGKILL)
    assert api.outcome(run) == "success"
    assert api.tasks(run, "copy.copy")[GATED]["try_number"] == 2
    assert cluster.exact()
    assert cluster.warehouse.table("<b>notes</b>") == [(1,)]

    links = api.call("GET", f"{run}/taskInstances/copy.copy/links", map_index=GATED)["extra_links"]
    assert links["Migration"] == f"{api.url}/{run.replace('dagRuns', 'runs')}/plugin/dbmig"
    events = api.call("GET", "assets/events")["asset_events"]
    rows = {event["uri"]: event["extra"]["rows"] for event in events}
    assert rows["dbmig://warehouse/public.orders"] == 40000


def test_a_slice_that_is_marked_failed_stops_its_query_and_a_clear_finishes_the_run(cluster):
    api = cluster.api
    with cluster.held_up() as run:
        api.call("PATCH", f"{run}/taskInstances/copy.copy/{GATED}", {"new_state": "failed"})
        eventually(lambda: not cluster.shop.sleepers(), 60)
    assert api.outcome(run) == "failed"
    assert not cluster.exact()
    api.clear(run, "copy.copy", GATED)
    assert api.outcome(run) == "success"
    assert [task["try_number"] for task in api.tasks(run, "copy.copy")][:4] == [1, 1, 2, 1]
    assert cluster.exact()


def test_an_edited_variable_rewinds_just_the_table_that_is_asked_for(cluster):
    api, key = cluster.api, "dbmig.warehouse.public.customers"
    cluster.shop.run("UPDATE customers SET name = 'unseen' WHERE id > 400")
    mark = json.loads(api.call("GET", f"variables/{key}")["value"]) | {"mark": "401"}
    api.call("PATCH", f"variables/{key}", {"key": key, "value": json.dumps(mark)})
    before = api.call("GET", "assets/events")["total_entries"]
    assert api.outcome(api.trigger("shop", only_tables=["cust*"])) == "success"
    assert cluster.exact()
    assert json.loads(api.call("GET", f"variables/{key}")["value"])["mark"] == "500"
    events = api.call("GET", "assets/events", order_by="timestamp")["asset_events"][before:]
    assert [(event["extra"]["rows"], event["extra"]["updated"]) for event in events] == [(100, 100)]


def test_a_week_is_backfilled_beside_the_scheduled_run(cluster):
    api, today = cluster.api, datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    week = {
        "from_date": f"{today - timedelta(7):%FT%TZ}",
        "to_date": f"{today - timedelta(1):%FT%TZ}",
    }
    api.call("PATCH", "dags/daily", {"is_paused": False})
    api.call("POST", "backfills", {"dag_id": "daily", "max_active_runs": 3, **week})

    def states():
        return [run["state"] for run in api.call("GET", "dags/daily/dagRuns")["dag_runs"]]

    eventually(lambda: time.sleep(1) or states().count("success") >= 8 or "failed" in states(), 170)
    assert set(states()) == {"success"}
    since = (today - timedelta(8)).replace(tzinfo=None)
    assert cluster.warehouse.table("events") == [
        r for r in cluster.shop.table("events") if r[1] >= since
    ]


def test_rows_are_shared_among_mapped_workers(cluster):
    assert cluster.api.outcome(cluster.api.trigger("rows")) == "success"
    assert cluster.warehouse.table("sent") == cluster.shop.table("customers")


def test_lineage_names_both_ends(cluster):
    lines = (cluster.api.folder / "lineage").read_text().splitlines()
    events = [
        event for event in map(json.loads, lines) if event["job"]["name"] == "shop.copy.publish"
    ]
    ends = {
        (side, each["name"]) for e in events for side in ("inputs", "outputs") for each in e[side]
    }
    assert ("inputs", f"{cluster.shop.name}.public.orders") in ends
    assert ("outputs", f"{cluster.warehouse.name}.public.orders") in ends


def test_the_page_needs_a_login_and_connections_can_be_created(cluster):
    api = cluster.api
    for name in ("", "page.js"):
        assert httpx.get(f"{api.url}/dbmig/{name}", trust_env=False).status_code == 401
        assert api.http.get(f"/dbmig/{name}").status_code == 200
    assert api.http.get("/dbmig/plugin.py").status_code == 404
    offered = {each["connection_type"] for each in api.http.get("/ui/connections/hook_meta").json()}
    assert offered >= {"postgres", "mysql", "sqlite", "oracle", "mssql", "db2", "mongo"}


def test_no_password_is_in_any_log_or_xcom(cluster):
    api = cluster.api
    logs = [
        file for file in api.folder.rglob("*") if file.suffix == ".log" or file.name == "lineage"
    ]
    assert len(logs) > 30
    assert [file for file in logs if PASSWORD in file.read_text(errors="replace")] == []
    tables = api.metadata.rows("SELECT tablename FROM pg_tables WHERE tablename LIKE 'xcom%'")
    xcoms = [
        row for (table,) in tables for row in api.metadata.rows(f"SELECT t::text FROM {table} t")
    ]
    assert len(xcoms) > 30
    assert PASSWORD not in str(xcoms)

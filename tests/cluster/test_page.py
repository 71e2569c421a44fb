"""The main path in a browser. DBMIG_TEST_SCREENSHOTS names a folder for pictures of it."""

import json
import os
import re
from datetime import UTC, datetime
from importlib.resources import files
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from airflow_provider_dbmig.cli.main import main

from ..servers import debian_program
from .stack import GUEST, LOGIN

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
one_executor = pytest.mark.skipif(
    os.environ.get("DBMIG_TEST_CLUSTER") != "local", reason="it is the same under any executor"
)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        program = debian_program("chromium", "chromium")
        with playwright.chromium.launch(executable_path=program, args=QUIET) as browser:
            yield browser


@pytest.fixture
def page(cluster, browser, request):
    with browser.new_page(viewport={"width": 1500, "height": 900}) as page:
        page.set_default_timeout(60_000)
        expect.set_options(timeout=60_000)
        page.goto(cluster.api.url)
        page.locator("input[name=username]").fill(getattr(request, "param", LOGIN))
        page.locator("input[name=password]").fill(cluster.api.password)
        page.locator("button[type=submit]").click()
        expect(page.get_by_role("link", name="Migrations")).to_be_visible()
        yield page


def tab_of(page, cluster, run):
    page.goto(f"{cluster.api.url}/{run.replace('dagRuns', 'runs')}/plugin/dbmig")
    return page.frame_locator("iframe")


def picture(page, name):
    if folder := os.environ.get("DBMIG_TEST_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"))


def test_a_failed_slice_is_found_on_the_page_and_cleared(cluster, page):
    api, requests, errors = cluster.api, [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    cluster.shop.run("INSERT INTO gate VALUES ('shut'); UPDATE orders SET note = md5(note)")
    run = api.trigger("shop")
    assert api.outcome(run) == "failed"

    page.get_by_role("link", name="Migrations").click()
    frame = page.frame_locator("iframe")
    expect(frame.locator("tr", has_text="public.orders")).to_contain_text("failed")
    expect(frame.get_by_role("button", name="<b>notes</b>")).to_be_visible()
    expect(frame.locator("tr", has_text="public.customers")).to_contain_text("500")
    picture(page, "all")
    frame.get_by_role("link", name="shop / copy").click()
    expect(frame.locator(".slices rect.failed")).to_have_count(1)
    expect(frame.locator(".slices a:has(rect.failed)")).to_have_attribute(
        "href", f"/{run.replace('dagRuns', 'runs')}/tasks/copy.copy/mapped/2?try_number=1"
    )

    cluster.shop.run("DELETE FROM gate")
    api.clear(run, "copy.copy", 2)
    assert api.outcome(run) == "success"
    assert cluster.exact()
    page.reload()
    expect(frame.locator(".slices rect.retried")).to_have_count(1)
    frame.get_by_role("button", name="customers").click()
    expect(frame.locator(".details")).to_contain_text("late commits")
    picture(page, "run")
    page.evaluate("document.documentElement.classList.replace('light', 'dark')")
    expect(frame.locator("html")).to_have_class("dark")
    picture(page, "dark")
    frame.locator(".slices a:has(rect.failed)").click()
    page.wait_for_url("**/mapped/2?try_number=1")
    expect(page.locator("iframe")).to_have_count(0)
    assert [url for url in requests if not url.startswith((api.url, "data:", "blob:"))] == []
    assert errors == []


@one_executor
def test_a_running_table_has_progress_and_time_left(cluster, page):
    # Dead rows make the plan expect several times the rows that there are.
    cluster.shop.run("UPDATE orders SET note = md5(note);" * 3)
    with cluster.held_up() as run:
        orders = tab_of(page, cluster, run).locator("tr", has_text="public.orders")
        expect(orders).to_contain_text(" left")
        # Three slices end, and the fourth stops halfway.
        expect(orders.locator("progress")).to_have_attribute("value", re.compile(r"^3\d{4}$"))
        picture(page, "running")
    expect(orders).to_contain_text("40,000")
    assert cluster.api.outcome(run) == "success"
    expect(orders).to_contain_text(re.compile("swapped|replaced"))


@one_executor
def test_a_thousand_tables_take_few_requests_and_can_be_searched(cluster, page):
    cluster.shop.run("CREATE SCHEMA many")
    cluster.shop.run(";".join(f"CREATE TABLE many.t{n} AS SELECT {n} id" for n in range(1000)))
    run, requests = cluster.api.trigger("many"), []
    assert cluster.api.outcome(run) == "success"
    page.on("request", lambda request: requests.append(request.frame.parent_frame))
    frame = tab_of(page, cluster, run)
    expect(frame.locator(".tables tbody tr")).to_have_count(100)
    assert len([framed for framed in requests if framed]) < 25
    picture(page, "many")
    frame.get_by_role("button", name="Show all 1,000").click()
    expect(frame.locator(".tables tbody tr")).to_have_count(1000)
    frame.get_by_role("searchbox").fill("t777")
    expect(frame.locator(".tables tbody tr")).to_have_count(1)


@one_executor
def test_the_counts_of_many_slices_are_fetched_once_and_a_hundred_at_a_time(browser):
    """Airflow's answers are made up, as it would take minutes to run so many tasks."""
    ended = {"dag_id": "d", "dag_run_id": "r", "state": "success", "start_date": 1, "end_date": 2}
    tasks = [{**ended, "task_id": "g.plan", "operator": "PlanOperator", "map_index": -1}]
    tasks += [
        {**ended, "task_id": "g.copy", "operator": "CopyOperator", "map_index": number}
        for number in range(250)
    ]
    fetched = []

    def answer(route):
        url = urlsplit(route.request.url)
        name, query = url.path.rpartition("/")[2], dict(parse_qsl(url.query))
        if name == "data.js":
            route.fulfill(path=files("airflow_provider_dbmig.ui") / "static" / name)
        elif name == "taskInstances":
            some = tasks[int(query["offset"]) :][: int(query["limit"])]
            route.fulfill(json={"task_instances": some, "total_entries": len(tasks)})
        elif name == "dbmig_progress":
            fetched.append(int(query["map_index"]))
            route.fulfill(json={"value": fetched[-1]})
        else:
            route.fulfill(json={})

    refresh = "import('./data.js').then((data) => data.runOf('d', 'r'))"
    with browser.new_page() as page:
        page.route("**/*", answer)  # so no request leaves the browser
        page.goto("http://127.0.0.1/dbmig/")
        for known in (100, 200, 250, 250):
            [group] = page.evaluate(refresh)["groups"]
            assert group["progress"] == [*range(known), *[None] * (250 - known)]
    assert sorted(fetched) == [*range(250)]


@one_executor
def test_the_days_files_are_shown_by_state(cluster, page, tmp_path):
    api, today = cluster.api, datetime.now(UTC).date()
    feed = {"suffix": ".tsv", "day_offset": 0, "ftp_server": "partner", "targets": ["dw"]}
    target = {"name": "dw", "conn_id": "warehouse", "poll_seconds": 0.5}
    names = "cards", "fees"
    tables = {
        "ftp_server": [{"name": "partner", "conn_id": "partner"}],
        "target_server": [target],
        "load_config": [{"name": name, "target_table": name} for name in names],
        "file_settings": [{"name": n, "prefix": n, "load_config": n, **feed} for n in names],
    }
    (tmp_path / "feeds.yaml").write_text(json.dumps(tables))
    for command in (["init"], ["apply", str(tmp_path / "feeds.yaml")]):
        assert main(["feeds", *command, cluster.warehouse.url]) == 0
    (api.folder / "drop" / f"cards{today:%Y%m%d}.tsv").write_text("id\n1\n")
    run = api.trigger("files", batch_date=str(today))
    frame = tab_of(page, cluster, run)
    expect(frame.locator("tr", has_text="loaded")).to_contain_text("cards")
    expect(frame.locator("tr", has_text="not there yet")).to_contain_text("fees")
    picture(page, "files")
    (api.folder / "drop" / f"fees{today:%Y%m%d}.tsv").write_text("id\n2\n")
    assert api.outcome(run) == "success"
    assert cluster.warehouse.table("fees") == [(2, today)]


@pytest.mark.parametrize("page", [GUEST], indirect=True)
def test_a_dag_is_hidden_from_whoever_may_not_read_it(cluster, page):
    api = cluster.api
    page.get_by_role("link", name="Migrations").click()
    frame = page.frame_locator("iframe")
    expect(frame.get_by_role("link", name="daily / events")).to_be_visible()
    expect(frame.locator("main")).not_to_contain_text("orders")
    run_id = api.call("GET", "dags/shop/dagRuns")["dag_runs"][0]["dag_run_id"]
    asked = urlencode({"dag_id": "shop", "run_id": run_id})
    for route in (f"dbmig/?{asked}", "api/v2/dags/shop/dagRuns/~/taskInstances"):
        assert page.goto(f"{api.url}/{route}").status == 403

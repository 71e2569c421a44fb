"""An upload that stalls is not taken for a whole file, or else is replaced by the next run."""

import json
import os
import time
from datetime import timedelta
from decimal import Decimal

import pytest

from airflow_provider_dbmig import DbmigError
from airflow_provider_dbmig.feeds.completion import ends_mid_line
from airflow_provider_dbmig.report.progress import Lines

from . import servers
from .site import PAST, TODAY, ids, table_of, zipped

pytestmark = pytest.mark.timeout(60)
WHOLE, CUT = b"id,amount\n1,100.50\n2,250.75\n", b"id,amount\n1,100.50\n2,2"


@pytest.fixture
def site(site_on, pg, request):
    site = site_on(getattr(request, "param", "local"))
    site.target(pg.url, poll_seconds=0.01)
    site.feed(suffix=".csv")
    return site


def poll_file(site, look_count, day=TODAY):
    """Do what the task and its trigger would for `look_count` looks. Returns the state."""
    for _ in range(look_count):
        time.sleep(0.012)
        with site.courier(day=day) as courier:
            if not courier.wait() and courier.deliver(Lines(print)):
                break
    return site.status(day=day).state


@pytest.mark.parametrize(("site", "day"), [("ftp", TODAY), ("local", PAST)], indirect=["site"])
def test_feed_waits_for_a_file_that_ends_mid_line(site, pg, day):
    site.put(CUT, day=day, suffix=".csv")
    assert (poll_file(site, 10, day), pg.tables()) == ("arriving", [])
    assert "ends in mid-line" in site.status(day=day).message
    site.put(WHOLE, day=day, suffix=".csv")
    assert poll_file(site, 2, day) == "loaded"
    assert (pg.value("SELECT amount FROM cards WHERE id = 2"), site.litter()) == (
        Decimal("250.75"),
        [],
    )


def test_feed_stops_waiting_once_its_files_always_end_mid_line(site, pg):
    site.target(pg.url, poll_seconds=0.01, size_checks=1)
    contents = [b"id\n1", b"id\n2", b"id\n3", b"id\n4\n", b"id\n5"]
    size_checks = []
    for offset, content in enumerate(contents):
        site.put(content, day=PAST + timedelta(offset), suffix=".csv")
        size_checks.append(site.run(day=PAST + timedelta(offset)).size_checks)
    assert (size_checks, ids(pg)) == ([20, 20, 1, 1, 20], [1, 2, 3, 4, 5])


def test_mid_line_checks_sets_the_wait(site):
    site.feed(suffix=".csv", mid_line_checks=4)
    site.put(CUT, suffix=".csv")
    assert (poll_file(site, 3), poll_file(site, 1)) == ("arriving", "loaded")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be", "cp037"])
def test_ends_mid_line_knows_the_encodings_line_break(tmp_path, encoding):
    for text, expected in (("a\r\n", False), ("a\r", False), ("a\nb", True)):
        (tmp_path / "file").write_bytes(text.encode(encoding))
        assert ends_mid_line(tmp_path / "file", encoding) == expected


@pytest.mark.parametrize("site", ["ftp", "sftp"], indirect=True)
def test_feed_waits_for_its_completion_marker(site, pg):
    site.feed(suffix=".csv", completion_marker="{stem}.done")
    site.put(b"id\n1\n", suffix=".csv")
    assert poll_file(site, 3) == "arriving"
    assert f"cards-{TODAY:%Y%m%d}.done" in site.status().message
    site.put(b"id\n1\n2", suffix=".csv")
    site.put(b"", suffix=".done")
    assert (poll_file(site, 2), ids(pg)) == ("loaded", [1, 2])


def test_an_older_marker_does_not_confirm_a_file_that_ends_mid_line(site):
    site.feed(suffix=".csv", completion_marker="{name}.ok")
    os.utime(site.put(b"", suffix=".csv.ok"), (1, 1))
    site.put(CUT, suffix=".csv")
    assert poll_file(site, 5) == "arriving"


def test_a_missing_marker_fails_at_the_cut_off(site):
    site.feed(suffix=".csv", completion_marker="DONE_{date}")
    site.put(WHOLE, day=PAST, suffix=".csv")
    with pytest.raises(DbmigError, match=f"has no completion_marker DONE_{PAST:%Y%m%d}"):
        site.run(day=PAST)
    with pytest.raises(DbmigError, match="completion_marker takes only"):
        site.feed(completion_marker="{file}.done")


def test_next_run_lists_only_the_changed_files(site, pg):
    days = [PAST + timedelta(offset) for offset in range(4)]
    paths = [site.put(table_of(n), day=day, suffix=".csv") for n, day in enumerate(days)]
    for day in days:
        site.run(day=day)
    paths[0].write_bytes(table_of(0, 10))
    paths[1].unlink()
    paths[2].write_bytes(b"")
    assert site.list_reload_dates() == [str(PAST)]
    assert poll_file(site, 1, PAST) == "arriving"  # as when that run's task dies
    assert site.list_reload_dates() == [str(PAST)]
    site.run(day=PAST)
    assert (site.list_reload_dates(), ids(pg)) == ([], [0, 1, 2, 3, 10])
    paths[0].write_bytes(table_of(0))
    site.feed(suffix=".csv", recheck_files=3)
    assert site.list_reload_dates() == []


def test_next_run_retries_an_archive_that_was_cut_short(site):
    site.feed()
    site.put(zipped(table_of(1))[:-9], day=PAST)
    with pytest.raises(DbmigError, match="cut short"):
        site.run(day=PAST)
    assert site.list_reload_dates() == []
    site.put(zipped(table_of(1)), day=PAST)
    assert site.list_reload_dates() == [str(PAST)]


def test_a_server_that_is_down_does_not_fail_planning(site, tmp_path):
    site.put(WHOLE, day=PAST, suffix=".csv")
    site.run(day=PAST)
    with servers.ftp(tmp_path) as stopped:
        site.connect("partner", json.dumps(stopped.connection))
    assert site.list_reload_dates() == []


def test_two_feeds_load_the_same_content_once(site, pg):
    site.feed("resent", {"target_table": "cards"}, suffix=".tsv.zip")
    site.put(table_of(1), suffix=".csv")
    site.put(zipped(table_of(1)), "resent")
    site.run()
    status = site.run("resent")
    assert (status.state, "same content" in status.message, ids(pg)) == ("loaded", True, [1])


def test_load_config_takes_the_structure_options(site, pg):
    options = {
        "skip_rows": 0,
        "skip_after_header": 1,
        "trailer_pattern": r"T,(\d+)",
        "escape": "\\",
    }
    site.feed(load=options, suffix=".csv")
    site.put(b"id,note\n,unit\n1,a\\,b\nT,1\n", suffix=".csv")
    site.run()
    assert pg.rows("SELECT id, note FROM cards") == [(1, "a,b")]

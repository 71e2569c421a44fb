"""Files that 0.1.0 loaded are known as loaded, and its feeds go on."""

import json
import os
from datetime import UTC, date, datetime
from pathlib import Path

import pytest

from airflow_provider_dbmig import load

from ..feeds.servers import Drop
from ..feeds.site import Site, table_of
from .conftest import get_ids

APPEND = {"mode": "append", "batch_column": "batch_date"}
GERMAN = {"separator": ";", "decimal_mark": ",", "null_text": "-", "encoding": "cp1252"}


class RestoredSite(Site):
    """Uses the control tables as they are, as a DAG does after an upgrade with no `feeds` command."""

    def __init__(self, fixture, monkeypatch):
        root = Path("files").resolve()
        self.folder, self.control, self._patch = Path(), fixture["control"], monkeypatch
        self.drop = Drop(root, {"conn_type": "fs", "extra": {"path": str(root)}})
        self.connect("partner", json.dumps(self.drop.connection))
        self.connect("dw", fixture["target"].url)
        modified_at = datetime(2025, 1, 5, tzinfo=UTC).timestamp()
        for path in root.iterdir():
            os.utime(path, (modified_at, modified_at))


@pytest.mark.parametrize("dialect", ["postgres", "mariadb"])
def test_loaded_files_are_skipped_and_a_correction_replaces_its_rows(restore, dialect):
    target = restore(f"files_{dialect}")["target"]

    def load_file(name, batch_date, **options):
        report = load(f"files/{name}", target.url, "t", batch_date=batch_date, **APPEND, **options)
        return report.tables[0].published

    assert load_file("plain.csv", "2025-01-01") == "skipped"
    assert load_file("german.csv", "2025-01-02", **GERMAN) == "skipped"
    assert get_ids(target) == [1, 2, 3, 4]
    Path("files/plain.csv").write_text("id,amount\n5,5.50\n")
    load_file("plain.csv", "2025-01-01")
    assert get_ids(target) == [3, 4, 5]


@pytest.mark.parametrize("dialect", ["postgres", "mysql", "sqlite"])
def test_feed_skips_loaded_files_and_loads_the_waiting_ones(restore, monkeypatch, dialect):
    fixture = restore(f"feeds_{dialect}")
    site, target = RestoredSite(fixture, monkeypatch), fixture["target"]
    days = [date(2025, 1, n) for n in (1, 2, 3, 4)]
    states = [site.status(day=day).state for day in days]
    assert states == ["loaded", "loaded", "arriving", "not there yet"]
    # Shows whether a file's rows are loaded again.
    target.run("UPDATE cards SET note = 'kept'")
    Path("files/cards-20250102.tsv").unlink()
    site.put(table_of(4, 40), day=days[3], suffix=".tsv")
    assert [site.run(day=day).state for day in days] == ["loaded"] * 4
    assert get_ids(target, "cards") == [1, 2, 3, 4, 10, 20, 30, 40]
    assert get_ids(target, "cards WHERE note = 'kept'") == [1, 2, 10, 20]
    assert site.status(day=days[0]).loaded_rows == 2

"""Restores the databases that dbmig 0.1.0 wrote. `generate.py` shows how each was written."""

import json
import shutil
import time
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from ..databases import Db, fresh
from ..runs import Run

FIXTURE_DIRECTORY = Path(__file__).parent / "0.1.0"
SYNC = {"mode": "sync", "cursor": "v", "lookback": 0}
# Plans and leases expire, so these are shifted as if the fixture were this many seconds old.
FIXTURE_AGE_SECONDS = 600
TIMESTAMP_COLUMNS = {
    "_dbmig_plans": ("changed_at", "planned_at"),
    "_dbmig_receipts": ("started_at",),
    "_dbmig_workers": ("beat",),
    "file_status": ("checked_at",),
}


@dataclass
class RestoredFixture:
    directory: Path
    databases: dict[str, Db] = field(default_factory=dict)

    def __getitem__(self, role):
        return self.databases[role]

    @property
    def urls(self):
        return self["source"].url, self["target"].url

    @property
    def airflow(self):
        """The XComs and Variables."""
        return json.loads((self.directory / "airflow.json").read_text())

    def finish_dag_run(self, target, **options):
        """Run every copy task and the publish task on the XComs of the release's plan task."""
        run = Run(self["source"], target, **options)
        run.tasks, run.handed = self.airflow["tasks"], self.airflow["run"]
        report = run.copy().publish()
        assert report.ok, report.errors()
        return report.tables[0]


@pytest.fixture
def restore(_servers, tmp_path, monkeypatch):
    """Call it with a fixture's name. The fixture's files are put in the working directory."""
    monkeypatch.chdir(tmp_path)
    with ExitStack() as stack:

        def restore_fixture(name):
            restored = RestoredFixture(FIXTURE_DIRECTORY / name)
            for path in restored.directory.glob("*.sql"):
                role, dialect, _ = path.name.split(".")
                # The source's database name is part of the stored migration name.
                db_name = role if dialect == "sqlite" else f"upgrade_{role}"
                db = stack.enter_context(fresh(dialect, tmp_path, db_name))
                db.run(path.read_text(encoding="utf-8"))
                shift_timestamps(db)
                restored.databases[role] = db
            if (restored.directory / "files").exists():
                shutil.copytree(restored.directory / "files", "files")
            return restored

        yield restore_fixture


def shift_timestamps(db):
    for table in TIMESTAMP_COLUMNS.keys() & db.tables():
        columns = TIMESTAMP_COLUMNS[table]
        if latest := db.value(f"SELECT max({columns[0]}) FROM {table}"):
            offset = time.time() - FIXTURE_AGE_SECONDS - latest
            changes = ", ".join(f"{column} = {column} + {offset}" for column in columns)
            db.run(f"UPDATE {table} SET {changes} WHERE {columns[0]} > 0")


def insert_rows(db, *ids):
    db.insert("t", [(n, n, f"row {n}") for n in ids])


def get_ids(db, table="t"):
    return sorted(int(n) for (n,) in db.rows(f"SELECT id FROM {table}"))

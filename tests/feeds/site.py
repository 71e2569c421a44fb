"""A partner's server, the control tables and the targets, with one day's errands run by hand."""

import io
import json
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import yaml

from airflow_provider_dbmig.feeds import setup
from airflow_provider_dbmig.feeds.control import open_control
from airflow_provider_dbmig.feeds.errands import Errand, plan_day
from airflow_provider_dbmig.feeds.flow import Courier
from airflow_provider_dbmig.feeds.rechecks import plan_reloads
from airflow_provider_dbmig.feeds.tables import Stage
from airflow_provider_dbmig.hooks.remotes import remote_for
from airflow_provider_dbmig.report.progress import Lines

TODAY = datetime.now(UTC).date()
PAST = TODAY - timedelta(10)  # whose cut-off has gone by


def table_of(*ids):
    return ("id\tnote\n" + "".join(f"{n}\tnote {n}\n" for n in ids)).encode()


def zipped(content):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("rows.tsv", content)
    return packed.getvalue()


class Site:
    def __init__(self, folder, drop, control, monkeypatch):
        self.folder, self.drop, self.control, self._patch = folder, drop, control, monkeypatch
        self.work = folder / "work"
        self.connect("partner", json.dumps(drop.connection))
        self.connect("dbmig_feeds", control.url)
        with open_control(control.url) as tables:
            tables.create()
        self.apply(ftp_server=[{"name": "partner", "conn_id": "partner"}])

    def connect(self, conn_id, text):
        self._patch.setenv(f"AIRFLOW_CONN_{conn_id.upper()}", text)

    def apply(self, **tables):
        (path := self.folder / "feeds.yaml").write_text(yaml.safe_dump(tables))
        with open_control(self.control.url) as control:
            setup.apply(control, path)

    def target(self, url, name="dw", **cells):
        self.connect(name, url)
        usual = {"work_folder": str(self.work), "poll_seconds": 0.05, "size_checks": 2}
        self.apply(target_server=[{"name": name, "conn_id": name, **usual, **cells}])

    def feed(self, name="cards", load=None, **cells):
        usual = {"prefix": f"{name}-", "suffix": ".tsv.zip", "targets": ["dw"], "day_offset": 0}
        usual |= {"name": name, "ftp_server": "partner", "load_config": name}
        self.apply(
            load_config=[{"name": name, "target_table": name, **(load or {})}],
            file_settings=[usual | cells],
        )

    def put(self, content, name="cards", day=TODAY, suffix=".tsv.zip"):
        (path := self.drop.root / f"{name}-{day:%Y%m%d}{suffix}").write_bytes(content)
        return path

    def plan(self, day=TODAY):
        with open_control(self.control.url) as control:
            return [errand for errand, _ in plan_day(control, str(day), "UTC", "run")]

    def list_reload_dates(self, day=TODAY):
        """The earlier batch dates whose files the run of `day` would load again."""
        with open_control(self.control.url) as control:
            reloads = plan_reloads(control, self.plan(day), remote_for)
        return [errand.batch_date for errand, _ in reloads]

    @contextmanager
    def courier(self, name="cards", target="dw", day=TODAY):
        with open_control(self.control.url) as control:
            yield Courier(control, Errand(name, target, str(day), "UTC", "run"), remote_for)

    def run(self, name="cards", target="dw", day=TODAY):
        """What a task and its trigger do. Returns the file's status."""
        with self.courier(name, target, day) as courier:
            queued = False
            while True:
                while seconds := courier.wait(queued):
                    time.sleep(seconds)
                    queued = True
                courier.deliver(Lines(print), retried=True)
                if courier.status.state != Stage.ARRIVING:
                    return courier.status

    def run_all(self, day=TODAY):
        """All at once. Returns each one's error, or None."""
        errands = self.plan(day)
        with ThreadPoolExecutor(len(errands)) as pool:
            runs = [pool.submit(self.run, e.feed, e.target, day) for e in errands]
        return {(e.feed, e.target): run.exception() for e, run in zip(errands, runs, strict=True)}

    def status(self, name="cards", target="dw", day=TODAY):
        with open_control(self.control.url) as control:
            rows = control.files(str(day))
        return next(r for r in rows if (r.file_settings, r.target_server) == (name, target))

    def litter(self):
        return [p for p in self.work.glob("[!_]*/**/*") if p.is_file()]


def ids(db, table="cards"):
    return sorted(int(n) for (n,) in db.rows(f"SELECT id FROM {table}"))

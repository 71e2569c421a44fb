"""Runs that are stopped, killed and resumed between their steps, as a scheduler's are."""

import os
import signal
import time
from contextlib import contextmanager
from dataclasses import replace

from airflow_provider_dbmig import migrate
from airflow_provider_dbmig.api import open_job
from airflow_provider_dbmig.dialects.postgres.session import PostgresSession
from airflow_provider_dbmig.dialects.session import Session
from airflow_provider_dbmig.engine import handoff
from airflow_provider_dbmig.engine.plan import plan
from airflow_provider_dbmig.engine.pool import before_fork
from airflow_provider_dbmig.model.increments import Occasion
from airflow_provider_dbmig.model.options import Settings


def urls(databases):
    return [db.url for db in databases] if isinstance(databases, list) else databases.url


def load(source, target, mode, cursor="v", **options):
    """One run over the table t. Returns its line of the report."""
    cursor = None if mode == "mirror" else cursor
    return migrate(urls(source), urls(target), "t", mode=mode, cursor=cursor, **options).tables[0]


class Board(dict):
    """Stands in for Airflow's Variables."""

    def name(self, table):
        return "the board"

    def read(self, table):
        return self.get(table.table)

    def write(self, table, text):
        self[table.table] = text


class Run:
    """The tasks of one DAG run, with only their XComs between them."""

    def __init__(self, source, target, tables="t", board=None, occasion=None, **options):
        self.urls, self.board = (urls(source), urls(target)), board
        self.settings, self.occasion = Settings.of(tables, **options), occasion or Occasion()

    @contextmanager
    def job(self, settings):
        with open_job(*self.urls, settings) as job:
            yield replace(job, marks=self.board)

    def plan(self):
        with self.job(self.settings) as job:
            job, started = replace(job, occasion=self.occasion), time.time()
            planned = plan(job, 1 << 20)
            self.handed = handoff.run_of(job, planned, started)
            self.tasks = handoff.tasks_of(job, planned.plans, 100)
        return self

    def copy(self, *tasks):
        for task in tasks or self.tasks:
            with self.job(replace(self.settings, tables=())) as job:
                handoff.copy_task(job, task)
        return self

    def publish(self):
        with self.job(replace(self.settings, tables=())) as job:
            return handoff.publish_run(job, self.handed)

    def whole(self):
        report = self.plan().copy().publish()
        assert report.ok, report.errors()
        return report.tables[0]


def killed_at(fatal, work):
    """Run in a child that dies right after its nth lasting change."""
    before_fork()
    if pid := os.fork():
        _, status = os.waitpid(pid, 0)
        assert status in (0, signal.SIGKILL)
        return status == signal.SIGKILL
    real, count, dirty = Session.run, 0, set()

    def run(self, statement, *values):
        nonlocal count
        result = real(self, statement, *values)
        if statement.startswith(("INSERT", "UPDATE", "DELETE")):
            dirty.add(self)
        lasting = statement == "COMMIT" and self in dirty
        if lasting or statement.startswith(("CREATE", "RENAME", "DROP")):
            dirty.discard(self)
            count += 1
            if count == fatal:
                os.kill(os.getpid(), signal.SIGKILL)
        return result

    def defer(self, statement, *values):
        dirty.update([self] * statement.startswith(("INSERT", "UPDATE", "DELETE", "CREATE")))
        deferring(self, statement, *values)

    deferring = PostgresSession.defer
    Session.run, PostgresSession.defer = run, defer
    try:
        work()
        os._exit(0)
    finally:
        os._exit(1)

"""Databases that a test may crash, each on a small disk that it may fill."""

import os
import shutil
import signal
import subprocess
import uuid
from contextlib import ExitStack, closing, contextmanager
from urllib.parse import urlsplit

import pymysql

from .. import servers
from ..databases import DRIVER_ERRORS, Db


class Host:
    """By itself, a folder of SQLite files."""

    dialect, megabytes, port = "sqlite", 32, None

    def __init__(self, stack):
        self.folder, self._running = stack.enter_context(servers.server_folder()), ExitStack()
        self.disk = self.folder / "data"
        self.disk.mkdir()
        mount = ["mount", "-t", "tmpfs", "-o", f"size={self.megabytes}m", "tmpfs", self.disk]
        self.fillable = subprocess.run(mount, capture_output=True, check=False).returncode == 0
        if self.fillable:
            stack.callback(servers.run, "umount", "--lazy", self.disk)
        if servers.ACCOUNT:
            shutil.chown(self.disk, servers.ACCOUNT["user"])
        stack.callback(self._running.close)

    def connect(self, url=None):
        return closing(Db(self.dialect, url or self.url))

    @contextmanager
    def database(self):
        name = self.disk / f"{uuid.uuid4().hex}.db"
        yield f"sqlite:///{name}"
        name.unlink(missing_ok=True)

    @contextmanager
    def full(self):
        assert self.fillable
        ballast = self.disk / "ballast"
        with ballast.open("wb") as file:
            os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(self.disk).free * 9 // 10)
        try:
            with ballast.open("ab", buffering=0) as file:
                while shutil.disk_usage(self.disk).free:
                    file.write(bytes(min(shutil.disk_usage(self.disk).free, 1 << 20)))
        except OSError:  # the server took the last of it
            pass
        try:
            yield
        finally:
            ballast.unlink()

    def complaints(self):
        """How often the server has found its disk full."""
        return 0

    def revive(self):
        pass

    def leftovers(self):
        """The sessions and locks of others."""
        return []


class Server(Host):
    megabytes = 400

    def restart(self):
        """Neither server gets to write anything out, so it starts with crash recovery."""
        self._running.close()
        self.start()

    def revive(self):
        try:
            self.leftovers()
        except DRIVER_ERRORS:
            self.restart()

    def complaints(self):
        log = (self.folder / "log").read_text(errors="replace")
        return sum(map(log.count, ("No space left", "is full", "error number 28")))

    def leftovers(self):
        with self.connect() as db:
            return [row for query in self.others for row in db.rows(query)]

    @contextmanager
    def database(self):
        name = f"test_{uuid.uuid4().hex[:12]}"
        with self.connect() as db:
            db.run(f"CREATE DATABASE {name}")
        try:
            yield urlsplit(self.url)._replace(path=name).geturl()
        finally:
            self.revive()
            with self.connect() as db:
                db.run(f"DROP DATABASE {name}" + " WITH (FORCE)" * (not db.mysql))


class Postgres(Server):
    dialect, plain = "postgres", "sslmode=disable&gssencmode=disable"
    others = (
        """SELECT state, query FROM pg_stat_activity
        WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()""",
        "SELECT mode, objid FROM pg_locks WHERE locktype = 'advisory' OR pid IS NULL",
    )

    def create(self):
        self.url = self._running.enter_context(servers.postgres(self.folder, durable=False))
        self.port = urlsplit(self.url).port
        with self.connect() as db:  # the log has to fit the disk
            db.run("ALTER SYSTEM SET max_wal_size = '96MB'")
            db.run("SELECT pg_reload_conf()")

    def start(self):
        self._running.enter_context(servers.postgres_on(self.folder, False, self.port))


class MySql(Server):
    dialect, plain = "mysql", "ssl_mode=DISABLED"
    others = (
        """SELECT state, info FROM performance_schema.processlist
        WHERE user = 'root' AND id <> connection_id()""",
        """SELECT object_type, object_name FROM performance_schema.metadata_locks
        WHERE object_type = 'USER LEVEL LOCK'""",
    )

    def create(self):
        self.port = servers.free_port()
        self.url = f"mysql://root@127.0.0.1:{self.port}/mysql"
        self._command = [
            servers.conda_program("mysql-server", "mysqld"), *servers.own_files(self.folder),
            "--innodb-flush-log-at-trx-commit=2",  # a commit outlives the process
            "--innodb-redo-log-capacity=32M", "--innodb-doublewrite=0", "--skip-log-bin",
            "--innodb-use-native-aio=0", "--innodb-flush-method=fsync", "--auto-generate-certs=0",
        ]  # fmt: skip
        servers.run(*self._command, "--initialize-insecure", cwd=self.folder, **servers.ACCOUNT)
        self.start()

    def start(self):
        command = [*self._command, "--bind-address=127.0.0.1", f"--port={self.port}", "--mysqlx=OFF",
                   f"--socket={self.folder}/socket", "--local-infile=1"]  # fmt: skip

        def connect():
            return pymysql.connect(host="127.0.0.1", port=self.port, user="root", ssl_disabled=True)

        self._running.enter_context(servers.serving(command, self.folder, connect, signal.SIGKILL))

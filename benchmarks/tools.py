"""dbmig and its peers, each as a whole process that leaves the same finished tables."""

import sys
import tempfile
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from tests.servers import PROGRAMS, debian_program, run

from . import orders
from .timing import DBMIG, timed

PEERS = Path(__file__).with_name("peers")
DLT_SETTINGS = (
    "RUNTIME__DLTHUB_TELEMETRY=false",
    "DATA_WRITER__BUFFER_MAX_ITEMS=10000",
    "DATA_WRITER__FILE_MAX_ITEMS=100000",  # so that its later stages run in parallel
    "DATA_WRITER__DISABLE_COMPRESSION=true",
    "NORMALIZE__WORKERS=2",
    "DESTINATION__POSTGRES__CREATE_INDEXES=false",
)


@dataclass(frozen=True)
class Work:
    """A source's whole schema, with the statements that finish a bare copy in PostgreSQL."""

    keys: tuple = (orders.KEY,)
    required: tuple = (orders.REQUIRE,)
    table: str | None = "orders"  # if it is the only one
    merging: bool = False


@cache
def peers_python():
    """The peers have an environment of their own, as their libraries would slow our imports."""
    home, wanted = PROGRAMS / "peers", PEERS / "requirements.txt"
    if not (done := home / wanted.name).exists() or done.read_text() != wanted.read_text():
        debian_program("mariadb_config", "libmariadb-dev", "pkg-config")  # for mysqlclient
        run(sys.executable, "-m", "venv", home)
        run(home / "bin" / "pip", "install", "-r", wanted)
        done.write_text(wanted.read_text())
    return home / "bin" / "python"


def finished(timing, target, statements):
    started = time.perf_counter()
    for statement in statements:
        target.run(statement)
    timing.seconds += time.perf_counter() - started
    return timing


def dbmig(source, target, work, **how):
    options = ("--mode", "sync", "--cursor", "updated_at") * work.merging
    return timed(DBMIG, "copy", source.url, target.url, *options, **how)


def apitap(source, target, work, **how):
    """In PostgreSQL it creates no key, index or NOT NULL. A merge makes the key that it needs."""
    asked = {"table": work.table} if work.table else {"tables": source.tables()}
    asked |= {"mode": "merge", "cursor": "updated_at"} if work.merging else {}
    again = work.table in target.tables()
    if again and not (target.mysql or work.merging):
        target.run(orders.REQUIRE.replace("SET", "DROP"))  # it would restore each with a scan
    script = f"import apitap, sys; apitap.transfer(*sys.argv[1:], **{asked})"
    # Like dbmig, it uses TLS for any other host. On this one it would switch to the Unix socket.
    url = target.url + "?ssl-mode=required" * target.mysql
    timing = timed(peers_python(), "-c", script, source.url, url, **how)
    if target.mysql or work.merging or timing.killed:
        return timing
    return finished(timing, target, work.required + work.keys * (not again))


def pgloader(source, target, work):
    script = f"""LOAD DATABASE FROM {source.url} INTO {target.url}
        WITH include drop, create tables, create indexes, workers = 4, concurrency = 2,
             prefetch rows = 10000"""
    if source.mysql:
        script += ", multiple readers per thread, rows per range = 100000"
        script += f" ALTER SCHEMA '{source.name}' RENAME TO 'public'"
    else:  # it misplaces the precision of a timestamp
        script += " CAST column orders.updated_at to timestamp drop typemod"
    with tempfile.NamedTemporaryFile("w", suffix=".load") as file:
        print(script + ";", file=file, flush=True)
        program = debian_program("pgloader", "pgloader")
        return timed(program, "--dynamic-space-size", 4096, file.name)


def dlt(source, target, work):
    with tempfile.TemporaryDirectory() as folder:
        script = peers_python(), PEERS / "with_dlt.py", source.url, target.url, folder
        timing = timed("env", *DLT_SETTINGS, f"DLT_DATA_DIR={folder}", *script)
    return finished(timing, target, work.keys)


def generic_transfer(source, target, work):
    with tempfile.TemporaryDirectory() as home:
        ddl = orders.MYSQL if target.mysql else orders.POSTGRES
        script = peers_python(), PEERS / "with_generic_transfer.py", source.url, target.url, ddl
        return timed("env", f"AIRFLOW_HOME={home}", *script)

"""One `migrate()` in a process of its own, which stays until it has been looked at."""

import multiprocessing
import os
import signal
import traceback
from contextlib import suppress
from pathlib import Path

from airflow_provider_dbmig import migrate
from airflow_provider_dbmig.model.errors import DbmigError
from airflow_provider_dbmig.sql import design

# Forked from a process that has done the imports, and has none of the test's threads or sockets.
_CONTEXT = multiprocessing.get_context("forkserver")
_LAZY = ["engine.rejects", "sql.translation", "dialects.sqlite", "dialects.sqlite.writer"]
_LAZY += [
    f"dialects.{name}.{part}" for name in ("mysql", "postgres") for part in ("reader", "writer")
]
_CONTEXT.set_forkserver_preload(
    [__name__, "pytest", "pandas", *(f"airflow_provider_dbmig.{name}" for name in _LAZY)]
)


def _main(pipe, source, target, swap, options):
    os.setpgid(0, 0)  # so that its workers can be found, even as orphans
    if swap:
        design.SWAP_BYTES = 0
    try:
        pipe.send(
            ("done", {table.published for table in migrate(source, target, **options).tables})
        )
    except DbmigError as error:
        pipe.send(("failed", str(error)))
    except Exception:
        pipe.send(("crashed", traceback.format_exc()))
    pipe.poll(None)


class Child:
    def __init__(self, source, target, swap=False, **options):
        self._pipe, theirs = _CONTEXT.Pipe()
        self._process = _CONTEXT.Process(target=_main, args=(theirs, source, target, swap, options))
        self._process.start()
        self.pid = self._process.pid
        theirs.close()

    def ended(self, seconds):
        return self._pipe.poll(seconds)

    def outcome(self):
        assert self.ended(40), "the run hangs"
        try:
            return self._pipe.recv()
        except EOFError:
            return "killed", ""

    def kill(self):
        self._process.kill()

    def workers(self):
        found = []
        for path in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                state, _, group = (path / "stat").read_text().rpartition(") ")[2].split()[:3]
                if int(group) == self.pid != int(path.name) and state != "Z":
                    found.append(int(path.name))
        return found

    def megabytes(self):
        pages = int(Path(f"/proc/{self.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") >> 20

    def close(self):
        for pid in self.workers():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self.kill()
        self._process.join()
        self._pipe.close()

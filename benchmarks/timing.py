"""Runs a whole process and measures it."""

import compileall
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import airflow_provider_dbmig

DBMIG = str(Path(sys.executable).with_name("dbmig"))
# pip does this for users and for the peers, but not for an editable install.
compileall.compile_dir(Path(airflow_provider_dbmig.__file__).parent, quiet=1)


@dataclass
class Timing:
    seconds: float
    megabytes: float = 0  # peak resident memory of the largest process
    output: str = ""
    killed: bool = False


def timed(*command, kill_when=None):
    with tempfile.TemporaryFile() as log:
        started = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log)
        if kill_when:
            while not kill_when():
                assert process.poll() is None, "it ended before it could be killed"
                time.sleep(0.02)
            process.kill()
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - started, status
        log.seek(0)
        output = log.read().decode()
    if status and not kill_when:
        raise RuntimeError(output[-3000:])
    return Timing(seconds, usage.ru_maxrss / 1024, output, bool(kill_when))


def settle(*databases):
    """Flush what the last run left, so that the next does not pay for it."""
    for db in databases:
        if db.dialect == "postgres":
            db.run("CHECKPOINT")
    os.sync()

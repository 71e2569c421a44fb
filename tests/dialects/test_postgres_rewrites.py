"""A table that is rewritten while a read waits for its lock is not taken for an empty one."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from airflow_provider_dbmig.model.errors import TransientError

from ..claims.conftest import WAYS, note, queue
from ..claims.conftest import run as process
from ..conftest import eventually
from ..runs import Run

REWRITES = {
    "alter": "ALTER TABLE t ALTER n TYPE integer USING n + 0",
    "reload": "TRUNCATE part; INSERT INTO part SELECT * FROM kept",
    "swap": "DROP TABLE t; CREATE TABLE t AS SELECT * FROM kept",
}
WAITING = """SELECT count(*) FROM pg_stat_activity
WHERE wait_event = 'relation' AND datname = current_database()"""


@pytest.mark.parametrize("mode", ["full", "mirror"])
@pytest.mark.parametrize("how", REWRITES)
def test_the_slice_is_read_again(pg, lite, how, mode):
    pg.fill("kept")
    pg.run(
        """CREATE TABLE t (LIKE kept INCLUDING ALL) PARTITION BY RANGE (id);
        CREATE TABLE part PARTITION OF t DEFAULT; INSERT INTO t SELECT * FROM kept"""
    )
    Run(pg, lite, mode=mode).whole()
    lite.run("DELETE FROM t WHERE id > 90")
    run = Run(pg, lite, mode=mode).plan()
    with ThreadPoolExecutor() as pool, pg.again() as other:
        other.run(f"BEGIN; {REWRITES[how]}")
        copying = pool.submit(run.copy)
        eventually(lambda: pg.value(WAITING))
        other.run("COMMIT")
        with pytest.raises(TransientError, match="was rewritten"):
            copying.result()
    assert run.copy().publish().ok
    assert lite.table("t") == pg.table("kept")


def test_process_rows_passes_no_row_over(pg, tmp_path):
    ids = queue(pg, 30)

    def handler(rows, connection):
        (tmp_path / "begun").touch()
        eventually((tmp_path / "locked").exists)
        note(rows, connection)

    def rewrite():
        eventually((tmp_path / "begun").exists)
        with pg.again() as gate, pg.again() as other:
            # This stops the next batch between finding its keys and reading its rows.
            [handed] = [name for name in pg.tables() if "handed" in name]
            gate.run(f"BEGIN; LOCK {handed} IN SHARE MODE")
            (tmp_path / "locked").touch()
            eventually(lambda: pg.value(WAITING))
            other.run("BEGIN; ALTER TABLE t ALTER status TYPE integer USING status + 0")
            gate.run("COMMIT")
            eventually(lambda: pg.value(f"{WAITING} AND query LIKE '%COPY (%'"))
            other.run("COMMIT")

    with ThreadPoolExecutor() as pool:
        rewriting = pool.submit(rewrite)
        process(pg, WAYS["slices"], handler, workers=1)
        rewriting.result()
    assert pg.table("effects") == ids

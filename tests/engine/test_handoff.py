from dataclasses import replace

from airflow_provider_dbmig.engine import handoff

from ..runs import Run


def test_a_task_tells_its_true_rows_and_again_when_it_is_cleared(lite, pg):
    lite.run("CREATE TABLE t (id integer PRIMARY KEY)")
    lite.run("INSERT INTO t VALUES (1), (2), (3), (4), (5), (1000)")
    run = Run(lite, pg, slices=2, slicing="range").plan()
    with run.job(replace(run.settings, tables=())) as job:
        told = [handoff.copy_task(job, task) for task in run.tasks * 2]
    assert told == [{"t": 5}, {"t": 1}] * 2

"""Row jobs that 0.1.0 left half done go on, and handle each row once."""

import pytest

from airflow_provider_dbmig import DbmigError, process_rows

from .user_code import record_effects

JOBS = {
    "counter": {"claim": "counter"},
    "slices": {"claim": "slices", "slices": 2},
    "status": {"claim": "status", "status_column": "status"},
}


def run_job(fixture, job, handler=record_effects, **options):
    if "target" in fixture.databases:
        options["target"] = f"sqlite:///{fixture['target'].name.rpartition('/')[2]}"
    return process_rows(fixture["source"].url, "t", handler, workers=1, **JOBS[job] | options)


@pytest.mark.parametrize("claim", JOBS)
def test_half_done_job_handles_the_other_rows_once(restore, claim):
    fixture = restore(f"row_job_{claim}")
    effects = fixture.databases.get("target", fixture["source"])
    assert run_job(fixture, claim).set_aside == 1
    assert effects.table("effects") == [(n,) for n in range(1, 17) if n != 2]

    effects.run("DROP TABLE effects")
    effects.run("CREATE TABLE effects (n integer)")
    result = run_job(fixture, claim, retry_set_aside=True)
    assert (result.rows, result.set_aside, effects.table("effects")) == (1, 0, [(2,)])


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"handler": print}, "record_effects.*print"),
        ({"claim": "skip_locked"}, "counter.*skip_locked"),
    ],
)
def test_job_still_refuses_other_settings(restore, options, expected_message):
    with pytest.raises(DbmigError, match=expected_message):
        run_job(restore("row_job_counter"), "counter", **options)

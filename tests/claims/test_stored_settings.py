import json

import pytest

from airflow_provider_dbmig import DbmigError, __version__

from .conftest import WAYS, queue, run


def test_job_is_stored_under_pinned_keys_with_the_dbmig_version(lite):
    queue(lite, 3)
    run(lite, WAYS["counter"])
    assert json.loads(lite.value("SELECT document FROM _dbmig_jobs")) == {
        "$version": 1,
        "claim": "counter",
        "when_done": "",
        "key_columns": ["id"],
        "status_column": None,
        "status_values": [0, 1, 2],
        "handler": "note",
        "target_table": "",
        "target_database": "",
        "dbmig_version": __version__,
    }
    lite.run(f"UPDATE _dbmig_jobs SET document = replace(document, '{__version__}', '0.0.1')")
    assert run(lite, WAYS["counter"]).rows == 0


def test_messages_offer_a_new_name_before_restart_and_say_what_it_discards(lite):
    queue(lite, 3)
    run(lite, WAYS["counter"])
    [note] = run(lite, WAYS["counter"]).notes
    with pytest.raises(DbmigError) as refusal:
        run(lite, WAYS["counter"], print)
    for message in (note, str(refusal.value)):
        assert message.index("new name") < message.index("restart") < message.index("discards")

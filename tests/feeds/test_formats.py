"""What feeds store does not depend on Python names, and earlier formats are upgraded."""

from concurrent.futures import ThreadPoolExecutor

from airflow_provider_dbmig.feeds.control import open_control
from airflow_provider_dbmig.feeds.errands import ERRAND_FORMAT, Errand
from airflow_provider_dbmig.feeds.remote import Stamp
from airflow_provider_dbmig.feeds.tables import FORMAT, OPTIONS
from airflow_provider_dbmig.model.files import FileFormat
from airflow_provider_dbmig.model.options import declared
from airflow_provider_dbmig.triggers.feeds import FileTrigger

RELEASED_ERRAND = {
    "feed": "f",
    "target": "t",
    "batch_date": "2026-01-01",
    "timezone": "UTC",
    "run": "r",
}


def test_lease_owner_and_download_name_keep_their_released_values():
    assert ERRAND_FORMAT.from_dict(RELEASED_ERRAND).compute_lease_owner() == "e5c41dfb94d399b8"
    assert Stamp(12, "20260101000000").compute_digest() == "8a65fdd6"


def test_payloads_keep_their_released_keys():
    errand = ERRAND_FORMAT.to_dict(Errand("f", "t", "2026-01-01", "UTC", "r"))
    assert errand == {"$version": 1, **RELEASED_ERRAND}
    arguments = {"control_conn_id": "c", "errand": errand, "seconds": 1}
    class_path = "airflow_provider_dbmig.triggers.feeds.FileTrigger"
    assert FileTrigger(**arguments).serialize() == (class_path, arguments)


def test_load_config_has_a_column_for_every_format_option():
    assert {option.name for option in declared(FileFormat)} <= OPTIONS.keys()


def test_concurrent_tasks_finish_an_interrupted_upgrade(target):
    with open_control(target.url) as control:
        control.create()
    target.run("ALTER TABLE file_status DROP COLUMN loaded_size")
    target.run("ALTER TABLE load_config DROP COLUMN skip_footer")
    target.run("UPDATE _dbmig_feeds SET version = 1")

    def list_files(_):
        with open_control(target.url) as control:
            return control.files("2026-01-01")

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(list_files, range(4))) == [[]] * 4
    assert target.rows("SELECT skip_footer FROM load_config") == []
    assert target.rows("SELECT version FROM _dbmig_feeds") == [(FORMAT,)]

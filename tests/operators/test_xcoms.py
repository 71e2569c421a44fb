"""XComs that 0.1.0 wrote, and the names of its Variables."""

import pytest
from airflow.sdk.exceptions import AirflowFailException

from airflow_provider_dbmig import VerifyOperator, migrate
from airflow_provider_dbmig.model.tables import Name
from airflow_provider_dbmig.operators.marks import key_of
from airflow_provider_dbmig.operators.xcoms import DATASETS_FORMAT


def test_verify_task_reads_unversioned_work(airflow_home, lite, database, connect):
    target = database("sqlite")
    lite.fill(rows=3)
    migrate(lite.url, target.url)
    target.run("DELETE FROM t WHERE id = 2")
    connect("source", lite)
    connect("target", target)
    spec = {"table": "t", "where": None, "transform": None, "members": [], "origin": ""}
    work = {"label": "t", "slices": [{"label": "t", "spec": spec, "bounds": ["", ""]}]}
    task = VerifyOperator(task_id="v", work=work, source_conn_id="source", target_conn_id="target")
    with pytest.raises(AirflowFailException, match=r"t: 1 missing \(id=2\)"):
        task.execute({})


def test_unversioned_datasets_are_upgraded():
    tables = {"tables": {"inputs": [["mysql://host:3306", "shop.tables"]], "outputs": []}}
    datasets = DATASETS_FORMAT.from_dict(tables)
    assert DATASETS_FORMAT.to_dict(datasets) == {"$version": 2, "tables": tables}


def test_variable_name_is_unchanged():
    assert key_of("ware-house", Name("public", "Café's")) == "dbmig.ware_house.public.caf__s.7a4646"

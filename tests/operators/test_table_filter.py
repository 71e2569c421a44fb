"""`only_tables` in a DAG of several groups."""

from types import SimpleNamespace

import pytest
from airflow.sdk import DAG, BaseOperator
from airflow.sdk.exceptions import AirflowFailException

from airflow_provider_dbmig import MigrationGroup, ProcessRowsGroup, VerifyGroup


@pytest.fixture(autouse=True)
def _connections(airflow_home, database, connect):
    for conn_id, table in (("shop", "orders"), ("crm", "leads"), ("target", None)):
        db = database("sqlite")
        connect(conn_id, db)
        db.fill(table or "other", rows=2)


def check_filter(group, *patterns):
    context = {"dag_run": SimpleNamespace(conf={"only_tables": list(patterns)})}
    group.plan.build_checked_settings(context)


def test_name_of_another_group_is_accepted_and_unknown_name_is_not():
    with DAG("d"):
        shop = MigrationGroup("shop", source_conn_id="shop", target_conn_id="target")
        crm = VerifyGroup("crm", source_conn_id="{{ 'crm' }}", target_conn_id="target")
        ProcessRowsGroup("rows", source_conn_id="shop", target_conn_id="target", table="jobs")
    shop >> crm
    check_filter(shop, "orders", "lea*", "jobs")
    with pytest.raises(AirflowFailException, match=r"a table that matches ordrs, x\*$"):
        check_filter(shop, "ordrs", "leads", "x*")


def test_group_whose_tables_may_come_later_makes_the_check():
    with DAG("d"):
        shop = MigrationGroup("shop", source_conn_id="shop", target_conn_id="target")
        crm = MigrationGroup("crm", source_conn_id="crm", target_conn_id="target")
        shop >> BaseOperator(task_id="create_tables") >> crm
    check_filter(shop, "created_later")
    with pytest.raises(AirflowFailException, match="created_later"):
        check_filter(crm, "created_later")


def test_unreachable_group_does_not_fail_the_others():
    with DAG("d"):
        shop = MigrationGroup("shop", source_conn_id="shop", target_conn_id="target")
        MigrationGroup("crm", source_conn_id="undefined", target_conn_id="target")
    check_filter(shop, "leads")


def test_groups_without_the_table_succeed_and_copy_nothing(lite, connect, load_dag):
    connect("target", lite)
    dag = load_dag("""
from airflow.sdk import DAG
from airflow_provider_dbmig import MigrationGroup, VerifyGroup
with DAG("filtered", default_args={"retries": 0}) as dag:
    shop = {"source_conn_id": "shop", "target_conn_id": "target"}
    crm = MigrationGroup("crm", source_conn_id="crm", target_conn_id="target")
    MigrationGroup("shop", **shop) >> VerifyGroup("check", **shop) >> crm
""")
    assert dag.test(run_conf={"only_tables": ["leads"]}).state == "success"
    assert [name for name in lite.tables() if not name.startswith("_dbmig")] == ["leads"]

"""SOURCE TARGET DDL, by Airflow's own operator and hooks, with no scheduler."""

import os
import sys

from airflow.providers.common.sql.operators.generic_transfer import GenericTransfer

source, target, ddl = sys.argv[1:]
for name, url in (("FROM", source), ("TO", target)):
    os.environ[f"AIRFLOW_CONN_{name}"] = url + "?charset=utf8mb4" * url.startswith("mysql")


def with_booleans(rows, **_):
    return [(*row[:5], bool(row[5]), *row[6:]) for row in rows]


GenericTransfer(
    task_id="orders",
    source_conn_id="from",
    destination_conn_id="to",
    sql="SELECT * FROM orders",
    destination_table="orders",
    preoperator=ddl,
    rows_processor=with_booleans if source[:5] == "mysql" != target[:5] else None,
    insert_args={"executemany": True, "commit_every": 50_000},
).execute({})

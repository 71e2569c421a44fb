"""The source's function gate() lets a test hold up or fail the slice that has one row."""

from datetime import datetime, timedelta

from airflow.sdk import DAG

from airflow_provider_dbmig import FileFeedGroup, MigrationGroup, ProcessRowsGroup, TableSpec

ENDS = {"source_conn_id": "shop", "target_conn_id": "warehouse"}
QUICK = {"retry_delay": timedelta(0)}

with DAG("shop", default_args=QUICK):
    MigrationGroup(
        "copy",
        **ENDS,
        tables=[
            TableSpec("orders", slices=4, columns=["*", "gate=gate(id)"]),
            TableSpec("customers", mode="sync", cursor="version", lookback=0, verify=True),
            TableSpec("<b>notes</b>", transform=lambda batch: batch.select(["id"])),
        ],
    )

with DAG("daily", schedule="@daily", start_date=datetime(2026, 1, 1), default_args=QUICK):
    MigrationGroup("events", **ENDS, tables=["events"], mode="window", cursor="seen")

with DAG("rows", default_args=QUICK):
    ProcessRowsGroup(
        "send", **ENDS, table="customers", claim="counter", target_table="sent", workers=2
    )

with DAG("many", default_args=QUICK):
    MigrationGroup("all", **ENDS, source_schema="many", target_schema="many", workers=2)

with DAG("files", default_args=QUICK):
    FileFeedGroup("feeds")

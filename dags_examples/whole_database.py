"""Copy every table of a MySQL database into a PostgreSQL schema, each night."""

from datetime import datetime

from airflow.sdk import DAG

from airflow_provider_dbmig import MigrationGroup

with DAG("whole_database", schedule="@daily", start_date=datetime(2026, 1, 1)) as dag:
    MigrationGroup(
        group_id="shop",
        source_conn_id="shop_mysql",
        target_conn_id="warehouse",
        target_schema="shop",
    )

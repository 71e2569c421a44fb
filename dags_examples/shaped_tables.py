"""Pick rows and columns, copy a query, and go gently on a busy source."""

from airflow.sdk import DAG, task

from airflow_provider_dbmig import MigrationGroup, TableSpec

with DAG("shaped_tables", params={"least_total": 50}) as dag:
    reports = MigrationGroup(
        group_id="reports",
        source_conn_id="shop_mysql",
        target_conn_id="warehouse",
        target_schema="reports",
        tables=[
            TableSpec("customers", columns=["*", "-email", "full_name=name"]),
            TableSpec(
                "orders",
                target_table="large_orders",
                where="total >= {{ params.least_total | int }}",
                overwrite=True,  # the filter may differ from run to run
                slices=4,
            ),
            TableSpec(
                "spend",
                query="SELECT customer_id, sum(total) AS total FROM orders GROUP BY customer_id",
                key="customer_id",
            ),
        ],
        workers=2,
        max_rows_per_second=50_000,
    )

    @task
    def announce(report: dict) -> None:
        print(f"{report['rows']} rows arrived")

    announce(reports.publish.output)

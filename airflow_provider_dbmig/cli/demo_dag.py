"""The DAG that `dbmig demo` runs."""

from airflow.sdk import DAG

from airflow_provider_dbmig import MigrationGroup, TableSpec

with DAG("dbmig_demo") as dag:
    shop = MigrationGroup(
        group_id="shop",
        source_conn_id="shop",
        target_conn_id="warehouse",
        tables=["*", TableSpec("orders", slices=4)],
        retries=0,
    )

if __name__ == "__main__":
    import json
    import sys
    from pathlib import Path

    run = dag.test()
    if run.state != "success":
        sys.exit(1)
    tasks = sorted(run.get_task_instances(), key=lambda task: task.start_date)
    lines = [f"{t.state:8} {t.task_id:13} {t.rendered_map_index or ''}".rstrip() for t in tasks]
    report = tasks[-1].xcom_pull(task_ids=shop.publish.task_id)
    Path(sys.argv[1]).write_text(json.dumps({"tasks": lines, "report": report}))

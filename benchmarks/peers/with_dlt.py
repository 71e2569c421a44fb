"""SOURCE TARGET FOLDER, as dlt's manual advises for speed: ConnectorX, and CSV for COPY."""

import sys

import dlt
from dlt.sources.sql_database import sql_table

if __name__ == "__main__":
    source, target, folder = sys.argv[1:]
    driven = source.replace("mysql:", "mysql+pymysql:").replace(
        "postgresql:", "postgresql+psycopg2:"
    )
    table = sql_table(
        driven,
        table="orders",
        backend="connectorx",
        backend_kwargs={"conn": source, "return_type": "arrow_stream"},
        chunk_size=100_000,
        reflection_level="full_with_precision",
    )
    if target.startswith("mysql"):
        destination = dlt.destinations.sqlalchemy(target.replace("mysql:", "mysql+mysqldb:"))
        dataset, form = target.rpartition("/")[2], "parquet"
    else:  # it insists on a password
        destination = dlt.destinations.postgres(target.replace("postgres@", "postgres:unused@"))
        dataset, form = "public", "csv"
    pipeline = dlt.pipeline("orders", folder, destination=destination, dataset_name=dataset)
    pipeline.run(table, write_disposition="replace", loader_file_format=form)

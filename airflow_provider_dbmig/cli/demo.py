"""`dbmig demo`: a real DAG run in a throwaway Airflow home."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import msgspec

from ..model.errors import DbmigError
from ..model.results import Report
from ..report.text import report_text

_SHOP = """
CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT NOT NULL, city TEXT);
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER NOT NULL, total DECIMAL(10,2),
                     placed_at DATETIME NOT NULL);
WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 200000)
INSERT INTO orders SELECT i, 1 + i % 1000, i * 7919 % 100000 / 100.0,
                          datetime('2026-01-01', i || ' minutes') FROM n;
INSERT INTO customers SELECT id, 'Customer ' || id, iif(id % 2, 'Zürich', '北京')
FROM orders WHERE id <= 1000;
"""


def demo() -> None:
    with tempfile.TemporaryDirectory(prefix="dbmig-demo-") as folder:
        home = Path(folder)
        with closing(sqlite3.connect(home / "shop.db")) as shop:
            shop.executescript(_SHOP)
        (home / "dags").mkdir()
        dag = shutil.copy(Path(__file__).with_name("demo_dag.py"), home / "dags")
        # None of the user's own Airflow settings, so that their metadata database is left alone.
        env = {name: value for name, value in os.environ.items() if not name.startswith("AIRFLOW")}
        env |= {"AIRFLOW_HOME": folder, "AIRFLOW__CORE__LOAD_EXAMPLES": "False"}
        for name in ("shop", "warehouse"):
            connection = {"conn_type": "sqlite", "host": str(home / f"{name}.db")}
            env[f"AIRFLOW_CONN_{name.upper()}"] = json.dumps(connection)

        print("Setting up a throwaway Airflow...", flush=True)
        _run(["-m", "airflow", "db", "migrate"], env)
        print("Running the DAG: shop.db -> warehouse.db\n", flush=True)
        _run([str(dag), str(home / "outcome.json")], env)
        outcome = json.loads((home / "outcome.json").read_text())
        print(*outcome["tasks"], "", sep="\n")
        print(report_text(msgspec.convert(outcome["report"], Report)))


def _run(arguments: list[str], env: dict[str, str]) -> None:
    done = subprocess.run([sys.executable, *arguments], env=env, capture_output=True, text=True)
    if done.returncode:
        print(done.stdout[-4000:], done.stderr[-4000:], file=sys.stderr)
        raise DbmigError("the demo failed; the end of its log is above")

import json
import os
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from ..conftest import eventually
from ..databases import Db, fresh
from ..servers import servers
from .stack import Airflow, airflow

collect_ignore_glob = [] if "DBMIG_TEST_CLUSTER" in os.environ else ["*"]
PASSWORD = "Pa55-never-shown"
SHOP = """
CREATE TABLE orders WITH (autovacuum_enabled = off)
AS SELECT i AS id, md5(i::text) AS note FROM generate_series(1, 40000) i;
CREATE TABLE customers AS SELECT i AS id, i AS version, '' AS name FROM generate_series(1, 500) i;
ALTER TABLE orders ADD PRIMARY KEY (id); ALTER TABLE customers ADD PRIMARY KEY (id);
CREATE TABLE "<b>notes</b>" (id integer, secret text); INSERT INTO "<b>notes</b>" VALUES (1, 's');
CREATE TABLE events AS SELECT i AS id, current_date - i * interval '1 hour' AS seen
FROM generate_series(1, 24 * 12) i;
CREATE TABLE gate (state text);
CREATE FUNCTION gate(id integer) RETURNS integer LANGUAGE plpgsql AS $$ BEGIN
    IF id = 25000 THEN
        IF EXISTS (SELECT FROM gate) THEN RETURN 1 / 0; END IF;
        WHILE NOT pg_try_advisory_xact_lock_shared(7) LOOP PERFORM pg_sleep(0.2); END LOOP;
    END IF;
    RETURN 0;
END $$;
ANALYZE"""


@dataclass
class Cluster:
    api: Airflow
    shop: Db
    warehouse: Db

    @contextmanager
    def held_up(self):
        """A run whose gated slice is in the middle of its query."""
        self.shop.run("UPDATE orders SET note = md5(note)")
        with self.shop.again() as holder:
            holder.run("SELECT pg_advisory_lock(7)")
            run = self.api.trigger("shop")
            eventually(self.shop.sleepers, 90)
            yield run

    def exact(self):
        orders = [(*row, 0) for row in self.shop.table("orders")]
        copied = self.warehouse.table("orders"), self.warehouse.table("customers")
        return copied == (orders, self.shop.table("customers")) and not self.warehouse.stages()


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    """DBMIG_TEST_CLUSTER is local or celery. DBMIG_TEST_AIRFLOW names another Airflow's Python."""
    folder = tmp_path_factory.mktemp("cluster")
    with ExitStack() as stack:
        os.environ.update(stack.enter_context(servers(names=["postgres"])))
        shop, warehouse = (stack.enter_context(fresh("postgres", None)) for _ in range(2))
        shop.run(SHOP)
        connections = {
            name: db.url if urlsplit(db.url).password else db.url.replace("@", f":{PASSWORD}@")
            for name, db in (("shop", shop), ("warehouse", warehouse))
        }
        (drop := folder / "drop").mkdir()
        connections["dbmig_feeds"] = connections["warehouse"]
        connections["partner"] = json.dumps({"conn_type": "fs", "extra": {"path": str(drop)}})
        lineage = {"type": "file", "log_file_path": str(folder / "lineage"), "append": True}
        api = stack.enter_context(
            airflow(
                os.path.abspath(os.environ.get("DBMIG_TEST_AIRFLOW", sys.executable)),
                *(folder, Path(__file__).with_name("dags"), connections),
                celery=os.environ["DBMIG_TEST_CLUSTER"] == "celery",
                CORE__AUTH_MANAGER="auth.ByDag",
                OPENLINEAGE__TRANSPORT=json.dumps(lineage),
            )
        )
        eventually(lambda: api.call("GET", "dags")["total_entries"] == 5, 120)
        yield Cluster(api, shop, warehouse)

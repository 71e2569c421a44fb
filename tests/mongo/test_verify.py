"""The comparison in the client knows the same conversions as the servers' one."""

from airflow_provider_dbmig import verify
from airflow_provider_dbmig.model.increments import Changes


def test_converted_keys_and_values_are_equal_and_wrong_ones_are_not(mongo, pg):
    mongo.add(*({"_id": f"{n:032X}", "n": n, "s": f"a\0b{n}", "f": n + 0.25} for n in range(12)))
    options = {"layout": "wide", "lossy": ["nul", "round"], "shard_key": "n", "shard_count": 2}
    options["types"] = {"_id": "uuid", "s": "text", "f": "numeric(5,1)"}
    mongo.copy(pg, verify=True, **options)
    result = mongo.copy(pg, mode="mirror", **options)
    assert (result.rows, result.changes) == (0, Changes())

    pg.run("UPDATE t_1 SET s = 'a' WHERE n = 3")
    pg.run("INSERT INTO t_1 SELECT * FROM t_0 WHERE n = 2; DELETE FROM t_0 WHERE n = 2")
    [verdict] = verify(mongo.url, pg.url, "t", **options)
    assert (verdict.misplaced, verdict.changed, verdict.columns) == (1, 1, {"s": 1})
    assert mongo.copy(pg, mode="mirror", verify=True, **options).rows == 2

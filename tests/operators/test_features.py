"""Params, assets and metrics."""

import pytest

from airflow_provider_dbmig import DbmigError, migrate, table_asset
from airflow_provider_dbmig.provider import provider_info


@pytest.fixture
def ends(lite, pg, connect):
    for table in ("t", "u"):
        lite.fill(table, rows=5)
    connect("source", lite)
    connect("target", pg)
    return lite, pg


@pytest.mark.parametrize(
    ("arguments", "names"),
    [
        ("", set()),
        ("mode='mirror'", {"full_refresh"}),
        ("mode='sync', cursor='n'", {"full_refresh", "from", "to"}),
    ],
)
def test_the_form_offers_what_applies(migration, arguments, names):
    assert set(migration(arguments).params) == {"top", "only_tables", "source_moved", *names}


def test_full_refresh_help_names_what_it_discards(migration):
    description = (
        migration("mode='append', cursor='n'").params.get_param("full_refresh").description
    )
    for loss in ("discards the history of append", "source no longer has", "watermark"):
        assert loss in description


def test_a_blank_form_changes_nothing_and_a_choice_of_tables_is_obeyed(ends, migration):
    dag = migration("mode='sync', cursor='n', from_=20")
    blank = {
        "only_tables": None,
        "source_moved": False,
        "full_refresh": False,
        "from": None,
        "to": None,
    }
    assert dag.test(run_conf={"only_tables": ["u", "nothing"]}).state == "failed"
    assert ends[1].tables() == []
    assert dag.test(run_conf=blank | {"only_tables": ["u"]}).state == "success"
    assert ("t" in ends[1].tables(), len(ends[1].table("u"))) == (False, 4)


def test_only_tables_outside_airflow(ends):
    lite, pg = ends
    with pytest.raises(DbmigError, match=r"matches uu \(did you mean u\?\), x\*$"):
        migrate(lite.url, pg.url, only_tables=["t", "uu", "x*"], pre_sql="CREATE TABLE p (n int)")
    assert pg.tables() == []
    assert [table.table for table in migrate(lite.url, pg.url, only_tables="t").tables] == ["t"]


def test_only_tables_that_changed_have_an_event_and_all_have_metrics(ends, migration, monkeypatch):
    from airflow.models.asset import AssetEvent
    from airflow.sdk.observability.stats import Stats
    from airflow.settings import Session

    dag, counts = migration("mode='mirror'"), []
    dag.test()
    ends[0].run("DELETE FROM u WHERE id = 1")
    monkeypatch.setattr(
        Stats, "incr", lambda name, *_, tags=None, **__: counts.append((name, tags))
    )
    run = dag.test()
    events = Session().query(AssetEvent).filter_by(source_run_id=run.run_id).all()
    assert [(event.asset.uri, event.extra["deleted"]) for event in events] == [
        (table_asset("target", "public.u").uri, 1)
    ]
    assert [tags["table"] for name, tags in counts if name == "dbmig.rows"] == [
        "public.t",
        "public.u",
    ]


def test_a_connection_type_is_left_to_its_stock_provider(monkeypatch):
    from airflow_provider_dbmig import provider

    monkeypatch.setattr(provider, "distributions", lambda name: [name] * name.endswith("-postgres"))
    offered = {each["connection-type"] for each in provider_info()["connection-types"]}
    assert "mysql" in offered
    assert "postgres" not in offered

from hypothesis import given
from hypothesis import strategies as st

from airflow_provider_dbmig.engine.sizing import TASK_SLICE_BYTES, bundles, slice_count
from airflow_provider_dbmig.model.plans import Extract, Layout, Plan, Slice, Slicing
from airflow_provider_dbmig.model.tables import Name


def plan_of(number, slices, one_snapshot):
    extract = Extract(f"t{number}", "", (), size=slices << 20)
    slicing = Slicing("range", "", (Slice(),) * slices, one_snapshot=one_snapshot)
    return Plan(str(number), 1, "", extract, Layout(Name("", "t"), ()), slicing, "")


@given(st.lists(st.tuples(st.integers(1, 40), st.booleans()), max_size=60), st.integers(1, 50))
def test_tasks_cover_each_slice_once_within_the_limit(tables, limit):
    plans = [plan_of(number, *table) for number, table in enumerate(tables)]
    tasks = bundles(plans, 4, limit)
    parts = [(plan, numbers) for task in tasks for plan, numbers in task]
    assert len(tasks) <= limit
    assert sorted((plan.id, n) for plan, numbers in parts for n in numbers) == sorted(
        (plan.id, n) for plan in plans for n in range(len(plan.slicing.slices))
    )
    assert all(len(n) == len(p.slicing.slices) for p, n in parts if p.slicing.one_snapshot)


def test_a_slice_pays_for_its_task():
    counts = [
        slice_count(megabytes << 20, TASK_SLICE_BYTES, 4) for megabytes in (0, 50, 70, 900, 10**7)
    ]
    assert counts == [1, 1, 2, 4, 1000]

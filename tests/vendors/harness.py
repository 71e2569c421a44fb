"""Runs the shared tests on Oracle, SQL Server and Db2, or on what stands in for them.

Each vendor's folder has `database`, with its `Db` and `fresh`, and `stand_in`, with `serve` and
`GAPS`: the tests that the stand-in cannot pass, as {regular expression for a test's id: why}.
"""

import os
import re
from contextlib import ExitStack, contextmanager
from zlib import crc32

import pytest

from ..databases import ABILITIES, DIALECTS, PRESENT, STAND_INS, VENDORS, vendor
from ..servers import NAMES, server_folder, variable

OPEN_SERVERS = ("postgres",) if STAND_INS else NAMES
# A worker inherits its parent's variables, but the parent starts no stand-in.
STANDING_IN = tuple(name for name in PRESENT if variable(name) not in os.environ)
ONE_IN = int(os.environ.get("DBMIG_TEST_ONE_IN", 1))  # of the shared tests
# Of these, vendors run just a few. test_features.py has more, with names in either case.
SAMPLED = re.compile(r"tests/(claims/|shards/|contract/test_transform)")
SAMPLE = re.compile(
    r"test_rows_go_to_a_table\[\w+-(slices|mark)|test_a_schema_with_plain_and_sharded"
    r"|test_padding_does_not_change|test_rows_are_left_out"
)


def any_case(real=pytest.raises):
    """Messages name tables and columns as the database stores them, which may be in capitals."""
    return lambda error, match="", **more: real(error, match=f"(?i:{match})", **more)


@contextmanager
def stand_ins():
    with ExitStack() as stack:
        for name in STANDING_IN:
            serving = vendor(name, "stand_in").serve(stack.enter_context(server_folder()))
            os.environ[variable(name)] = stack.enter_context(serving)
        if PRESENT:
            stack.enter_context(pytest.MonkeyPatch.context()).setattr(pytest, "raises", any_case())
        if STAND_INS:
            from .recording import recorded

            stack.enter_context(recorded(PRESENT))
        yield


def ignores(path):
    if path.parent.name == "vendors" and path.name in VENDORS:
        return path.name not in PRESENT
    if (path.parent.name, path.name) == ("vendors", "test_features.py"):
        return not PRESENT
    if (path.parent.name, path.name) == ("tests", "mongo"):
        return bool(STAND_INS)
    return path.parent.name == "vendors" and path.name.startswith("test_") and not STAND_INS


def select(config, items):
    kept = [item for item in items if _wanted(item)]
    config.hook.pytest_deselected(items=[item for item in items if item not in kept])
    items[:] = kept
    for item in kept:
        for name in _vendors(item) & {*STANDING_IN}:
            for pattern, why in vendor(name, "stand_in").GAPS.items():
                if re.search(pattern, item.name):
                    item.add_marker(pytest.mark.xfail(reason=f"{name}'s stand-in: {why}"))


def _dialects(item):
    given = getattr(getattr(item, "callspec", None), "params", {})
    ends = [given[name] for name in ("source", "target", "server", "my") if name in given]
    ends += [*given.get("route", ()), item.path.parent.name]
    return {*ends} & {*DIALECTS}


def _vendors(item):
    return _dialects(item) & {*VENDORS}


def _wanted(item):
    """A vendor meets itself and PostgreSQL. Stand-ins are for the vendors' tests alone."""
    if not (vendors := _vendors(item)):
        return not STAND_INS or item.path.parent.name == "vendors"
    if SAMPLED.match(item.nodeid) and not SAMPLE.match(item.name):
        return False
    if "vendors" not in item.path.parts[-3:] and crc32(item.nodeid.encode()) % ONE_IN:
        return False
    needs = {thing for mark in item.iter_markers("needs") for thing in mark.args}
    assert needs <= ABILITIES.keys()
    able = not any(needs & vendor(name, "database").Db.lacks for name in vendors)
    return able and len(_dialects(item) - {"postgres"}) == 1

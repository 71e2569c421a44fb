import json
from dataclasses import dataclass

import pytest

from airflow_provider_dbmig import DbmigError
from airflow_provider_dbmig.model.names import digest
from airflow_provider_dbmig.serialization.digests import NamedValues, format_literal, hash_values
from airflow_provider_dbmig.serialization.records import (
    OptionalKey,
    RecordFormat,
    encode_canonical,
    pin_keys,
)
from airflow_provider_dbmig.sources.mongo.digests import hash_filters
from airflow_provider_dbmig.sources.mongo.extended import read_filter


@pin_keys(label="stored_label", children="stored_children", parent="up", note=OptionalKey("note"))
@dataclass(frozen=True)
class Node:
    label: str
    children: dict[str, tuple[Node, ...]]
    parent: tuple[int, Node] | None = None
    note: str = ""


LEAF = Node("leaf", {})
STORED_LEAF = {"stored_label": "leaf", "stored_children": {}, "up": None}


def test_nested_records_round_trip_under_their_stored_keys():
    node = Node("root", {"label": (LEAF,)}, (1, LEAF), "x")
    text = RecordFormat(Node).encode(node)
    assert json.loads(text) == {
        "$version": 1,
        "stored_label": "root",
        "stored_children": {"label": [STORED_LEAF]},
        "up": [1, STORED_LEAF],
        "note": "x",
    }
    assert RecordFormat(Node).decode(text) == node


def test_optional_key_at_its_default_leaves_the_digest_input_unchanged():
    assert json.loads(encode_canonical(LEAF)) == STORED_LEAF


def test_upgrades_run_in_order_from_the_stored_version():
    def append(suffix):
        return lambda data: data | {"stored_label": data["stored_label"] + suffix}

    record_format = RecordFormat(Node, [append(" 2"), append(" 3")])
    assert record_format.from_dict(STORED_LEAF).label == "leaf 2 3"
    assert record_format.from_dict(STORED_LEAF | {"$version": 2}).label == "leaf 3"
    assert record_format.from_dict(record_format.to_dict(LEAF)) == LEAF


def test_record_from_a_newer_release_is_refused():
    with pytest.raises(DbmigError, match="version 2.*upgrade dbmig"):
        RecordFormat(Node).from_dict(STORED_LEAF | {"$version": 2})


def test_field_without_a_pinned_key_is_refused():
    @dataclass
    class Renamed:
        new_name: int = 0

    with pytest.raises(TypeError, match="new_name"):
        pin_keys(old_name="key")(Renamed)
    with pytest.raises(TypeError, match="no pinned keys"):
        encode_canonical([Renamed()])


def test_digest_input_has_only_the_given_tag_and_keys():
    values = [NamedValues("Tag", a=("x",), b=None), {"k": (1.5, True)}, (), "it's"]
    assert format_literal(values) == """[Tag(a=('x',), b=None), {'k': (1.5, True)}, (), "it's"]"""
    with pytest.raises(TypeError, match="Node has no stored form"):
        hash_values([LEAF])


def test_mongodb_filter_keeps_its_format_1_digest():
    text = """{"a": {"$oid": "507f1f77bcf86cd799439011"}, "b": {"$numberLong": "5"},
    "c": [{"$date": "2026-01-31T00:00:00Z"}, {"$date": "2026-01-31T00:00:00.5Z"}],
    "d": {"$numberDecimal": "1.50"}, "e": {"$timestamp": {"t": 1, "i": 2}},
    "f": {"$regularExpression": {"pattern": "^x", "options": "i"}}}"""
    expected = (
        "[{'a': ObjectId('507f1f77bcf86cd799439011'), 'b': 5, "
        "'c': [DatetimeMS(1769817600000), DatetimeMS(1769817600500)], "
        "'d': Decimal128('1.50'), 'e': Timestamp(1, 2), 'f': Regex('^x', re.IGNORECASE)}]"
    )
    assert hash_filters([read_filter(text, "where")]) == digest(expected)

"""Extended JSON."""

import json
from contextlib import suppress

import bson
from hypothesis import given
from hypothesis import strategies as st

from airflow_provider_dbmig import DbmigError
from airflow_provider_dbmig.sources.mongo import documents, extended

from . import examples

LONGS = st.integers(-(2**63), 2**63 - 1)
DECIMALS = st.tuples(st.integers(1 - 10**34, 10**34 - 1), st.integers(-6176, 6111))
SCALARS = st.one_of(
    st.none(),
    st.booleans(),
    st.text(),
    st.floats(allow_nan=False),
    LONGS,
    LONGS.map(bson.Int64),
    LONGS.map(bson.DatetimeMS),
    st.binary(),
    st.binary(min_size=12, max_size=12).map(bson.ObjectId),
    DECIMALS.map(lambda parts: bson.Decimal128("{}E{}".format(*parts))),
    st.builds(bson.Timestamp, st.integers(0, 2**32 - 1), st.integers(0, 2**32 - 1)),
)
TAGS = "$date $oid $binary $numberLong $numberInt $numberDouble $numberDecimal $regex $options"
TAGS += " $timestamp $uuid $code $scope $ref $id $dbPointer $regularExpression $type t i base64 a"
NAMES = st.sampled_from(TAGS.split())


def nested(leaves, names):
    def wider(inner):
        return st.lists(inner, max_size=3) | st.dictionaries(names, inner, max_size=3)

    return st.recursive(leaves, wider, max_leaves=6)


@examples(80)
@given(nested(SCALARS, st.text("ab$.\n é", max_size=3)))
def test_the_text_of_a_document_gives_back_its_bytes(value):
    data = bson.encode({"v": value})
    [text] = extended.spell_all(documents.decode(data)).to_pylist()
    assert bson.encode(extended.read(text)) == data


@examples(100)
@given(NAMES, nested(st.none() | st.integers() | st.floats() | st.text("01-:TZe\0"), NAMES))
def test_any_filter_is_read_or_refused(name, value):
    for given_ in (value, {name: value}, {"a": {name: value}}):
        with suppress(DbmigError):
            assert isinstance(extended.read_filter(json.dumps(given_), "where"), dict)

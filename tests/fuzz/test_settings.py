"""What a user types is read as meant, or refused with an error of our own."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from urllib.parse import quote, urlencode

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from airflow_provider_dbmig import DbmigError, TableSpec
from airflow_provider_dbmig.dialects import dialect_for
from airflow_provider_dbmig.model import values
from airflow_provider_dbmig.model.address import Address
from airflow_provider_dbmig.model.cursors import Cursor
from airflow_provider_dbmig.model.files import Arrival, FileFormat
from airflow_provider_dbmig.model.options import Settings, declared
from airflow_provider_dbmig.model.types import Kind, Type
from airflow_provider_dbmig.sql.ranges import Bounds
from airflow_provider_dbmig.sql.selection import select
from airflow_provider_dbmig.targets.hive import types as hive

from . import examples, soup

WORD = soup(*"@:/?#%&=+[] ").filter(bool)


@examples(40)
@given(WORD, WORD, st.integers(1, 65535), WORD, st.dictionaries(WORD, WORD, max_size=2))
def test_an_encoded_url_gives_its_parts(user, password, port, database, options):
    login, path = f"{quote(user, '')}:{quote(password, '')}", quote(database, "")
    found = Address.parse(f"mysql+any://{login}@[::1]:{port}/{path}?{urlencode(options)}")
    assert found == Address("mysql", "::1", port, user, password, database, options)


@examples(100)
@given(soup(*"@:/?#%&=[]", "::1", "99999", "%00", "℀", "host"))
def test_a_password_that_is_not_encoded_is_never_shown(rest):
    try:
        shown = Address.parse(f"mysql://user:x{rest}SECRET@host/db").label
    except DbmigError as error:
        shown = str(error)
    assert "secret" not in shown.lower()


CURSORS = [Type(kind) for kind in (Kind.INTEGER, Kind.DECIMAL, Kind.FLOAT, Kind.BINARY, Kind.DATE)]
CURSORS += [Type(Kind.TIMESTAMP, zoned=zoned) for zoned in (False, True)]
ZONES = st.sampled_from(["UTC", "Europe/Berlin", "-11:30"])
DAYS = ("0001-01-01", "9999-12-31", "2026-03-29", "2026-02-30")
CLOCKS = (" 02:30", "T23:59:59", " 24:00", ".000000001", "Z", "+14", "-23:59")


@examples(200)
@given(
    st.sampled_from(CURSORS), ZONES, soup(*DAYS, *CLOCKS, *"019-.e_٣", "0x", "ff", "nan", "e399")
)
def test_a_cursor_value_has_one_spelling(of, zone, text):
    cursor = Cursor("c", of, zone)
    with suppress(DbmigError):
        spelt = cursor.read(text, "from")
        assert cursor.printed(spelt) == spelt
        assert cursor.rank(spelt) > cursor.rank(None)


@examples(50)
@given(st.datetimes(datetime(2, 1, 1), datetime(9998, 1, 1)), st.integers(-1439, 1439), ZONES)
def test_a_time_with_an_offset_keeps_its_instant(clock, minutes, zone):
    moment = clock.replace(tzinfo=timezone(timedelta(minutes=minutes)))
    spelt = Cursor("c", Type(Kind.TIMESTAMP, zoned=True), zone).read(moment.isoformat(), "from")
    assert datetime.fromisoformat(spelt) == moment.astimezone(UTC)


NUMBERS = st.integers() | st.floats(allow_nan=False) | st.decimals(allow_nan=False)
POINTS = st.lists(NUMBERS | st.text() | st.binary(), max_size=3).map(tuple)


@examples(50)
@given(st.builds(Bounds, POINTS, POINTS, st.booleans(), st.integers(0, 99), st.integers(0, 99)))
def test_bounds_come_back_with_their_types(bounds):
    assert repr(Bounds.decode(bounds.encode())) == repr(bounds)


@examples(100)
@given(soup(*"aAb*-=,,,()' ", "a=b", "b=a", "-a"))
@example("=a")
@example("c=")
def test_a_list_of_columns_gives_distinct_names(text):
    names = ["a", "b", "B", "a=b"]
    with suppress(DbmigError):
        outputs = select(TableSpec("t", columns=values.split(text)), names)
        assert len({output.name for output in outputs}) == len(outputs) > 0
        assert all(output.name and (output.column in names or output.sql) for output in outputs)


OPTIONS = [(h, o.name) for h in (TableSpec, Settings, FileFormat, Arrival) for o in declared(h)]
ODD = soup(*"019.%-+:/\0m,", "nan", "inf", "1e999", "utf-16", "idna", "hex", "UTC", "Europe", "..")
ODD |= st.floats() | st.integers() | st.binary(max_size=3)


@examples(25)
@given(ODD | st.lists(ODD, max_size=2) | st.dictionaries(st.text(max_size=2), ODD, max_size=1))
@example(10**400)
def test_an_option_is_taken_or_refused_by_name(value):
    for holder, name in OPTIONS:
        try:
            holder(*["t"] * (holder is TableSpec), **{name: value})
        except DbmigError as error:
            assert name in str(error)


TYPES = "decimal NUMBER numeric float varchar CHAR enum set bit time timestamp RAW CLOB DECFLOAT"
TYPES = [*TYPES.split(), "INTERVAL DAY TO SECOND", "INTERVAL DAY", "datetime2", "VARCHAR2", ""]
ARGUMENTS = soup(*"019,,-*' ", "max", "'a'", "2G", " CHAR", "9" * 30)


@pytest.mark.parametrize(
    "name", ["postgresql", "mysql", "sqlite", "oracle", "mssql", "db2", "hive"]
)
@examples(40)
@given(st.sampled_from(TYPES), st.none() | ARGUMENTS, soup(" unsigned", " COLLATE ", *"()[]"))
@example("varchar", "max", "")
@example("enum", None, "")
def test_any_name_of_a_type_is_read_or_refused(name, word, arguments, rest):
    parse = hive.parse if name == "hive" else dialect_for(name).types.parse
    with suppress(DbmigError):
        found = parse(word + ("" if arguments is None else f"({arguments})") + rest)
        assert parse(found.native).kind is found.kind

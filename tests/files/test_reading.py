"""A file as people really save it gives the rows of a clean one, or a message."""

import csv
import io
import json
from datetime import date, datetime
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from airflow_provider_dbmig import DbmigError, load
from airflow_provider_dbmig.sources.files import blocks

from ..test_public_data import DATA
from ..test_public_data import pytestmark as with_data

CLEAN = "id,full_name,amount,day\n1,Zoë,1234.50,2026-10-15\n2,,-0.25,2026-01-02\n"
ROWS = [
    (1, "Zoë", Decimal("1234.50"), date(2026, 10, 15)),
    (2, None, Decimal("-0.25"), date(2026, 1, 2)),
]
TABLE = "CREATE TABLE t (id integer, full_name text, amount numeric(9,2), day date)"


def dated(first, second):
    return CLEAN.replace("2026-10-15", first).replace("2026-01-02", second)


VARIANTS = {
    "clean": CLEAN,
    **{f"separator {ord(s)}": CLEAN.replace(",", s) for s in ";\t|"},
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line break": CLEAN.rstrip(),
    "header": CLEAN.replace("id,full_name", " ID , Full Name"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,,\n \n"),
    "title": "Sales, October\nExported on 15 October\n\n" + CLEAN,
    "padded title": "Sales,,,\n,,,\n" + CLEAN,
    "hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "all quoted": "".join(f'"{line}"\n' for line in CLEAN.replace(",", '","').splitlines()),
    "separator at the end": CLEAN.replace("\n", ",\n"),
    "only after rows": CLEAN.replace("5\n", "5,\n").replace("2\n", "2,\n"),
    "spaces": CLEAN.replace(",", ", "),
    "header again": CLEAN.replace("\n2,", "\nid,full_name,amount,day\n2,"),
    "day first": dated("15.10.2026", "2.1.2026"),
    "month first": dated("10/15/2026", "1/2/2026"),
    "month names": dated("15-Oct-2026", "2 January 2026"),
    "american": dated('"Oct 15, 2026"', '"Jan 2, 2026"'),
    "brackets": CLEAN.replace("-0.25", "(0.25)"),
    "trailing minus": CLEAN.replace("-0.25", "0.25-"),
    "thousands": CLEAN.replace("1234.50", '"1,234.50"'),
    "decimal comma": CLEAN.replace(",", ";").replace("1234.50", "1.234,50").replace("0.25", "0,25"),
}


@pytest.mark.parametrize("exists", [False, True])
@pytest.mark.parametrize("variant", VARIANTS)
def test_the_same_rows(loaded, pg, variant, exists):
    if exists:
        pg.run(TABLE)
    assert loaded(VARIANTS[variant]) == ROWS
    assert pg.columns("t") == ["id", "full_name", "amount", "day"]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
        (CLEAN.encode("cp1252"), {"encoding": "cp1252"}),
        (CLEAN.replace(",", "||"), {"separator": "||"}),
        (CLEAN.replace(",,", ",\\N,"), {"null_text": "\\N"}),
        (CLEAN.replace("Zoë", "'Zoë'"), {"quote": "'"}),
        (CLEAN.partition("\n")[2], {"header": False}),
        (dated("151026", "020126"), {"date_format": "ddMMyy"}),
        (dated("20261015", "20260102"), {}),
        ("001Zoë 0001234.5020261015\n002         0.25-20260102\n", {"widths": "3,4,10,8", "header": False}),
        ("x,Nr,full_name,amount,day\n" + "".join(f"x,{r}\n" for r in CLEAN.split()[1:]), {"columns": ["*", "-x", "id=nr"]}),
    ],
)  # fmt: skip
def test_the_same_rows_by_an_option(loaded, pg, content, options):
    pg.run(TABLE)
    assert loaded(content, **options) == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (dated("01/02/2026", "03/04/2026"), "day could be written with dd/MM/yyyy or MM/dd/yyyy; set date_format"),
        ('a,b\n1,"1,234"\n', "b could be written with a decimal point or a decimal comma; set decimal_mark"),
        ("a;b\n1;1.234\n", "set decimal_mark"),
        ("a;b|c\n1;2|3\n", "separator could be"),
        (CLEAN.encode("cp1252"), "line 2 is not in utf-8; set encoding"),
        (CLEAN.encode("utf-16"), "set encoding"),
        (CLEAN.encode("utf-16-le"), "set encoding"),
        (CLEAN.partition("\n")[2], "line 1 looks like a row"),
        ("a,A\n1,2\n", "two of its columns are named a"),
        ("", "empty"),
        ('a,b\n1,"open\n2,x\n3,y\n', "line 2: a quote that does not end its field"),
        ('a,b\n1,"Bob" Smith\n', "line 2: a quote"),
        ("a,b\n1,2\n3\n", "line 3: 1 fields, where there should be 2"),
    ],
)  # fmt: skip
def test_what_is_ambiguous_or_broken_is_named(loaded, pg, content, message):
    with pytest.raises(DbmigError, match=message):
        loaded(content)
    assert ("t" in pg.tables(), pg.stages()) == (False, [])


def test_one_column_settles_the_dates_of_another(loaded):
    assert loaded("a,b\n01/02/2026,25/12/2026\n") == [(date(2026, 2, 1), date(2026, 12, 25))]


def test_a_new_table_damages_no_value(write, target):
    texts = ["007", "12345678901234567890", "+4912", "1e5", "192.168.100.200", "2026-02-30"]
    texts += ["2026-01-01 10:00:00+02:00", "0x1F", "1 000"]
    names = ",".join(f"c{number}" for number in range(len(texts)))
    last = [1, 9007199254740993, "0.12345678901234567890", "2026-10-15T08:00:00.5"]
    content = f"{names},n,big,d,m\n" + ",".join(map(str, [*texts, *last])) + "\n"
    load(write(content), target.url, "t")
    [row] = target.table("t")
    assert [*row[:-4], *map(int, row[-4:-2]), Decimal(row[-2]), datetime.fromisoformat(str(row[-1]))] == [
        *texts, *last[:2], Decimal(last[2]), datetime(2026, 10, 15, 8, 0, 0, 500_000),
    ]  # fmt: skip


def test_a_value_in_the_last_row_decides_the_type(loaded):
    rows = loaded("id,code\n" + "".join(f"{n},{n}\n" for n in range(1, 400_000)) + "0,007\n")
    assert (rows[0], rows[1], len(rows)) == ((0, "007"), (1, "1"), 400_000)


@pytest.mark.parametrize(
    ("native", "texts", "values", "bad"),
    [
        ("bigint", ["007", " 5 ", "+3", "2.00", str(-(2**63))], [7, 5, 3, 2, -(2**63)], ["0x1F", "1.5", str(2**63)]),
        ("numeric(5,2)", ["1.5", "(2.25)", ".5", "1E+2"], [1.5, -2.25, 0.5, 100], ["1.234", "1000", "NaN"]),
        ("float8", ["0.1", "0.30000000000000004", "-Infinity", "0"], [0.1, 0.1 + 0.2, float("-inf"), 0], ["9007199254740993", "1e999", "1e-999"]),
        ("boolean", ["TRUE", "n", "1"], [True, False, True], ["2", "maybe"]),
        ("bytea", ["\\x00ff", "AB"], [b"\0\xff", b"\xab"], ["abc"]),
        ("date", ["2024-02-29", "2024/3/1 00:00"], [date(2024, 2, 29), date(2024, 3, 1)], ["2023-02-29", "2024-01-01 10:00"]),
        (
            "timestamp(3)",
            ["2024-01-01 1:05 PM", "2024-01-01 12:00 am", "2024-01-01T10:00:00.25+02:00"],
            [datetime(2024, 1, 1, 13, 5), datetime(2024, 1, 1), datetime(2024, 1, 1, 8, 0, 0, 250_000)],
            ["2024-01-01 25:00", "2024-01-01 10:00:00.1234"],
        ),
    ],
)  # fmt: skip
def test_a_columns_type_says_how_to_read_it(loaded, pg, native, texts, values, bad):
    pg.run(f"CREATE TABLE t (id integer, v {native})")
    good = "id,v\n" + "".join(f"{n},{text}\n" for n, text in enumerate(texts))
    assert [value for _, value in loaded(good + "99,\n")] == [*values, None]
    for text in bad:
        with pytest.raises(DbmigError, match="column v, line 2: "):
            loaded(f"id,v\n1,{text}\n")


def test_any_cells_survive_any_cut_into_blocks(tmp_path, lite, monkeypatch):
    cell = st.text('ab ,"\n\r\\é\ufeff', max_size=6)

    @settings(max_examples=60)
    @given(st.lists(st.tuples(cell, cell), max_size=12), st.integers(1, 40), st.booleans())
    def check(rows, size, bare_quotes):
        monkeypatch.setattr(blocks, "BATCH_BYTES", size)
        monkeypatch.setattr(blocks, "HEAD_BYTES", 8)
        monkeypatch.setattr(blocks, "TAIL_BYTES", 0)
        text = io.StringIO(newline="")
        csv.writer(text).writerows([("id", "a", "b"), *((n, *row) for n, row in enumerate(rows))])
        (tmp_path / "f.csv").write_bytes(
            (text.getvalue() + '99,5" disk,x\r\n' * bare_quotes).encode()
        )
        lite.run("DROP TABLE IF EXISTS t; CREATE TABLE t (id INTEGER, a TEXT, b TEXT)")
        load(tmp_path / "f.csv", lite.url, "t", null_text="NULL")
        assert [row[1:] for row in lite.table("t")] == rows + [('5" disk', "x")] * bare_quotes

    check()


@with_data
def test_csv_spectrum(target):
    for path in sorted((DATA / "csv-spectrum" / "csvs").glob("*.csv")):
        load(path, target.url, path.stem)
        rows = [
            dict(zip(target.columns(path.stem), map(str, row), strict=True))
            for row in target.table(path.stem)
        ]
        expected = json.loads((DATA / "csv-spectrum" / "json" / f"{path.stem}.json").read_text())
        assert sorted(rows, key=str) == sorted(expected, key=str)


def test_a_time_is_the_same_text_in_sqlite_however_it_was_spelt(write, lite):
    for name, times in {
        "iso": "2026-10-15 13:05:00\n2026-10-16",
        "other": "15.10.2026 13:05\n16.10.2026",
    }.items():
        load(write(f"at\n{times}\n"), lite.url, name)
    assert lite.table("iso") == lite.table("other")


def test_spaces_after_separators_beside_a_quoted_field(loaded):
    assert loaded('a, b\n1, x\n2,"y, z"\n') == [(1, "x"), (2, "y, z")]


@pytest.mark.parametrize(
    ("kind", "early", "late", "option"),
    [
        ("date", "01/01/2026", "01/02/2026", "date_format"),
        ("date", "", "01/02/2026", "date_format"),
        ("numeric(12,3)", "5", "1,234", "decimal_mark"),
        ("numeric(12,3)", "5", "1.234", "decimal_mark"),
        ("integer", "5", "1.000", "decimal_mark"),
    ],
)
def test_a_doubtful_value_far_into_a_file_is_not_guessed(loaded, pg, kind, early, late, option):
    pg.run(f"CREATE TABLE t (v {kind}, s text)")
    with pytest.raises(DbmigError, match=option):
        loaded("v;s\n" + f"{early};{'x' * 1000}\n" * 4000 + f"{late};x\n")


def test_a_clear_value_far_into_a_file_is_read(loaded, pg):
    pg.run("CREATE TABLE t (v numeric(9,2), d date, s text)")
    rows = loaded("v;d;s\n" + f"5;;{'x' * 1000}\n" * 4000 + "1,5;15.10.2026;y\n")
    assert (Decimal("1.5"), date(2026, 10, 15), "y") in rows


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("a,b\n01/01/2026,03/04/2026\n", {}, "set date_format"),
        ("name\nSmith, John\nDoe, Jane\n", {}, "could be a title"),
        ("1,a\n2,b\nid,name\n3,c\n", {"columns": ["id", "name"]}, "line 1 looks like a row"),
        ("note\nDear Sir,\nhello\n", {}, "line 2: 2 fields"),
        ("a, b\n" + "1, x\n" * 100 + '2, "y"\n', {}, "set separator to ', '"),
        ("at\n9999-12-31 23:00-05:00\n", {"types": {"at": "timestamp"}}, "not a time"),
    ],
    ids=range(6),
)
def test_what_could_be_misread_is_refused(loaded, content, options, message):
    with pytest.raises(DbmigError, match=message):
        loaded(content, **options)


@pytest.mark.parametrize(
    ("content", "options", "rows"),
    [
        (",city\nann,Rome\nbob,Oslo\n", {}, [("ann", "Rome"), ("bob", "Oslo")]),
        ('word\nword\n""\n" "\n\nzoo\n', {}, [("",), (" ",), ("word",), ("zoo",)]),
        ('id, name\n1, "Ann, B"\n2, ""\n3, x\n', {}, [(1, "Ann, B"), (2, ""), (3, "x")]),
        ("id name\n1  a\nid name\n2  b\n\x1a", {"widths": "3,4"}, [(1, "a"), (2, "b")]),
    ],
)
def test_no_row_is_taken_for_something_else(loaded, content, options, rows):
    assert sorted(loaded(content, **options)) == rows

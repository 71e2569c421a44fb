"""What is not a row of data is skipped or named, and clean files are left alone."""

import csv
import gzip
import io
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from airflow_provider_dbmig import DbmigError, load
from airflow_provider_dbmig.cli.main import main
from airflow_provider_dbmig.sources.files import blocks

HEADER, BODY = "id,region,amount\n", "1,north,100\n2,south,250\n"
ROWS = [(1, "north", 100), (2, "south", 250)]
TYPED_TABLE = "CREATE TABLE t (id INTEGER, region TEXT, amount INTEGER)"


@pytest.fixture
def load_rows(write, lite):
    def load_rows(content, name="data.csv", **options):
        load(write(content, name), lite.url, "t", **options)
        return lite.rows("SELECT * FROM t ORDER BY rowid")

    return load_rows


@pytest.fixture
def small_blocks(monkeypatch):
    for name in ("BATCH_BYTES", "HEAD_BYTES", "TAIL_BYTES"):
        monkeypatch.setattr(blocks, name, 2000)


@pytest.mark.parametrize(
    ("content", "line", "option", "count"),
    [
        (HEADER + BODY + "Total,,350\n", 4, "skip_footer", 1),
        (HEADER + BODY + "\n,Total,350\n,,\n\n", 5, "skip_footer", 1),
        (HEADER + BODY + ",,350", 4, "skip_footer", 1),
        (HEADER + BODY + "Yhteensä,,350\n", 4, "skip_footer", 1),
        (HEADER + BODY + "Total,,350\nAverage,,175\n\nSource: sales,,\n", 4, "skip_footer", 4),
        (HEADER + BODY + "T,2\n", 4, "skip_footer", 1),
        (HEADER + BODY + "(2 rows)\n", 4, "skip_footer", 1),
        (HEADER + ",,EUR\n" + BODY, 2, "skip_after_header", 1),
        (HEADER + "--,------,------\n" + BODY, 2, "skip_after_header", 1),
        (HEADER + "Nummer,Gebiet,Betrag\n,,kg\n" + BODY, 2, "skip_after_header", 2),
        (HEADER + "Total,,350\n" + BODY, 2, "skip_after_header", 1),
    ],
)
def test_load_names_the_line_and_option_for_a_summary_row(load_rows, content, line, option, count):
    with pytest.raises(DbmigError, match=f"line {line}: .*set {option} to {count};"):
        load_rows(content)
    assert load_rows(content, **{option: count}) == ROWS


@pytest.mark.parametrize("table", [None, TYPED_TABLE, TYPED_TABLE.replace("INTEGER", "TEXT")])
def test_load_sets_summary_rows_aside_with_max_bad_rows(load_rows, lite, table):
    if table:
        lite.run(table)
    content = gzip.compress(f"{HEADER},,EUR\n{BODY}Total,,350\n".encode())
    with pytest.raises(DbmigError, match="line 2: looks like units"):
        load_rows(content, "data.csv.gz")
    rows = load_rows(content, "data.csv.gz", max_bad_rows=2)
    assert [(int(n), region, int(amount)) for n, region, amount in rows] == ROWS


@pytest.mark.parametrize(
    "content",
    [
        "region,amount\nnorth,100\nsouth,250\nTotal,350\n",
        "region;amount\nnord;1.000,50\nsüd;2,25\nSumme;1.002,75\n",
        "region,a,b\nn,1,10\ns,2,25\ne,4,31\nAll regions,7,66\n",
        "id,amount\n1,5\nSubtotal,5\n2,6\n3,7\n",
        "amount\n100\n250\nTotal\n",
        "region,amount\nTotal,0\n",
    ],
)
def test_load_refuses_totals_unless_check_structure_is_off(load_rows, content):
    with pytest.raises(DbmigError, match="totals.*turn check_structure off"):
        load_rows(content)
    assert len(load_rows(content, check_structure=False)) == content.count("\n") - 1


@pytest.mark.parametrize(
    ("content", "row_count"),
    [
        ("id,code\n1,ABC\n2,5\n3,6\n4,XYZ\n", 4),
        ("id,code\n1,5\n2,6\n3,max\n", 3),
        ("code,name\n1,a\n2,b\nX9,c\n", 3),
        ("code\nA\n5\n6\nB\n", 4),
        ("name,code\nann,A1\nbob,5\ncy,6\n", 3),
        ("name,a,b\nann,N/A,n/a\nbob,1,2\ncy,3,4\n", 3),
        ("name,a,b\nann,absent,absent\nbob,1,2\ncy,3,4\n", 3),
        ("company,revenue\nShell,100\nBP,250\nTotal,300\n", 3),
        ('state\n""\nFL\n""\n', 3),
        ("name,n\na,1\nb,2\nc,3\n", 3),
        ("year,sex,n\n1,f,2\n1,m,3\n1,Total,5\n2,f,1\n2,m,1\n2,Total,2\n", 6),
        ("id,name,n\n1,a,5\n2,b,6\n,,7\n", 3),
        ('name,address\nann,"12 Main St\nSpringfield, IL"\nbob,x\n', 2),
        ('id\tnote\n1\t"first line\nsecond\tline"\n2\tb\n', 2),
        ('id,path\n1,"C:\\data\\"\n2,"say \\""hi\\"""\n', 2),
        ('id\tdocument\n1\t{"a": "x\\"y"}\n', 1),
        ("[id],<name>\n1,a\n", 1),
        ("<id>,<name>\n1,a\n", 1),
        ("street address\n12 Main\n13 High\n", 2),
        ("Report: sales\n\nid,name\n1,a\n", 1),
    ],
)
def test_load_accepts_a_clean_file(load_rows, content, row_count):
    assert len(load_rows(content)) == row_count


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("table_exists", [False, True])
def test_load_finds_the_ends_of_a_file_of_many_blocks(load_rows, lite, table_exists):
    if table_exists:
        lite.run("CREATE TABLE t (region TEXT, amount INTEGER)")
    content = "region,amount\n" + "".join(f"r{n},{n}\n" for n in range(3000)) + "Total,4498500\n"
    with pytest.raises(DbmigError, match=r"line 3002: .*skip_footer to 1"):
        load_rows(content + "\n" * 5000)
    assert len(load_rows(content + ",\n" * 5000, skip_footer=1001)) == 2000


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("a,b,c\n1,2,3\n\n" + HEADER + BODY, {"skip_rows": 2}),
        ('H,"2026\n' + BODY + 'T,"x', {"skip_rows": 1, "skip_footer": 1, "header": False}),
        ((HEADER + "x\n" + BODY + "y\n").replace("\n", "\r"), {"skip_after_header": 1, "skip_footer": 1}),
        (HEADER + BODY + "T,000002,350\n", {"trailer_pattern": r"^T,(\d+)"}),
        (HEADER + BODY + "Rows: 4\nend\n", {"trailer_pattern": r"Rows: (\d+)", "trailer_count_offset": 2, "skip_footer": 2}),
        ("HDR\n1north100\n2south250\nTRL02\n", {"widths": "1,5,3", "header": False, "skip_rows": 1, "trailer_pattern": r"TRL(\d+)"}),
    ],
)  # fmt: skip
def test_load_skips_lines_by_option(load_rows, content, options):
    assert load_rows(content, **options) == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEADER + BODY + "T,3\n", "line 4: the trailer's record count is 3, but the file has 2"),
        (HEADER + BODY, "line 3: no trailer"),
    ],
)
def test_load_checks_the_trailers_count(load_rows, lite, content, message):
    lite.run(TYPED_TABLE)
    with pytest.raises(DbmigError, match=message):
        load_rows(content, trailer_pattern=r"^T,(\d+)", max_bad_rows=9)
    assert lite.table("t") == []


@pytest.mark.parametrize(
    ("content", "row_count"),
    [
        ('id\tname\n1\t"big\n2\tb\n3\tsize 5"\n4\td\n', 4),
        ('id\ta\tb\n1\t"big\tx\n2\tb\ty\n3\tc\t5"\n4\td\tz', 4),
        ('a|b\r\nx|"big\r\ny|5"', 2),
        ('id,name\n1,"big\n2,5"\n', 2),
    ],
)
def test_load_refuses_quotes_that_merge_rows(load_rows, content, row_count):
    with pytest.raises(DbmigError, match=r"line 2 opens a quote.*set quote to none"):
        load_rows(content, max_bad_rows=9)
    assert len(load_rows(content, quote="none")) == row_count


@pytest.mark.parametrize(
    ("field", "value"),
    [
        (r'"a \"b\" c"', 'a "b" c'),
        (r"a \"b\" c", 'a "b" c'),
        (r'"5\""', '5"'),
        (r'"say \", then"', 'say ", then'),
        (r"a\,b C:\data\\", "a,b C:\\data\\"),
    ],
)
def test_load_names_escape_for_backslashes(load_rows, field, value):
    content = f"id,name\n1,{field}\n2,x\n"
    with pytest.raises(DbmigError, match=r"line 2 .*set escape"):
        load_rows(content, max_bad_rows=9)
    assert load_rows(content, escape="\\") == [(1, value), (2, "x")]


def test_load_reads_mysqls_text_format(load_rows):
    content, options = "1\ta\\\nb\\\tc\n2\t\\N\n3\t\\\\N\n", {"header": False, "escape": "\\"}
    assert load_rows(content, null_text="\\N", **options) == [(1, "a\nb\tc"), (2, None), (3, "\\N")]
    with pytest.raises(DbmigError, match="line 5: 1 fields"):
        load_rows(content + "4\n", **options)


def test_escaped_cells_survive_any_block_size(load_rows, lite, monkeypatch):
    cell = st.text('ab,"\n\\', min_size=1, max_size=5)

    @settings(max_examples=25)
    @given(st.lists(st.tuples(cell, cell), max_size=8), st.integers(1, 30), st.booleans())
    def check_rows(rows, size, is_quoted):
        for name in ("BATCH_BYTES", "HEAD_BYTES", "TAIL_BYTES"):
            monkeypatch.setattr(blocks, name, size)
        text, quoting = io.StringIO("id,a,b\n"), csv.QUOTE_ALL if is_quoted else csv.QUOTE_NONE
        text.seek(0, io.SEEK_END)
        writer = csv.writer(text, escapechar="\\", doublequote=False, quoting=quoting)
        writer.writerows((n, *row) for n, row in enumerate(rows))
        lite.run("DROP TABLE IF EXISTS t; CREATE TABLE t (id INTEGER, a TEXT, b TEXT)")
        assert [row[1:] for row in load_rows(text.getvalue(), escape="\\")] == rows

    check_rows()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"id": 1}\n{"id": 2}\n', "line 1 looks like JSON"),
        ('\n[\n  {"id": 1, "a": 2},\n  {"id": 2, "a": 3}\n]\n', "line 2 looks like JSON"),
        ('["id", "a"]\n[1, 2]\n', "JSON"),
        ('{\n  "rows": [1, 2]\n}', "JSON"),
        ("<rows>\n<row id='1'/>\n</rows>\n", "XML"),
        ("<!DOCTYPE html>\n<title>404</title>\n", "HTML"),
        ("- id: 1\n  name: a\n- id: 2\n  name: b\n", "YAML"),
        ("-- dump\nINSERT INTO t VALUES (1, 'a');\n", "SQL"),
        ("| id | name |\n|----|------|\n| 1 | a |\n", "drawn for display"),
        (b"PAR1\x15\x04\xff", "Parquet"),
        ("id~name\n1~a\n2~b\n", "separated by '~'; set separator"),
    ],
)
def test_load_refuses_other_content(load_rows, lite, content, message):
    with pytest.raises(DbmigError, match=re.escape(message)):
        load_rows(content, max_bad_rows=9)
    assert "t" not in lite.tables()


def test_load_reads_json_lines_as_one_column_when_told(load_rows):
    rows = load_rows('{"a": 1, "b": 2}\n', header=False, separator="\x01", quote="none")
    assert rows == [('{"a": 1, "b": 2}',)]


@pytest.mark.parametrize(
    "options",
    [
        {"escape": '"'},
        {"skip_footer": -1},
        {"trailer_pattern": "T,[0-9]+"},
        {"trailer_count_offset": 1},
        {"skip_after_header": 1, "header": False},
    ],
)
def test_load_names_an_invalid_option(load_rows, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        load_rows(HEADER + BODY, **options)


def test_command_takes_the_options(write, pg):
    path = write(f"title\n{HEADER},,EUR\n{BODY}T,2\n")
    flags = ["--skip-rows", "1", "--skip-after-header", "1", "--trailer-pattern", r"T,(\d+)"]
    assert main(["load", str(path), pg.url, "--table", "t", "--escape", "\\", *flags]) == 0
    assert pg.table("t") == ROWS

"""Totals and units are told from data that resembles them, in small and large files."""

import zipfile

import pytest

from airflow_provider_dbmig import DbmigError, load
from airflow_provider_dbmig.sources.files import blocks, survey

FRUIT = "name,qty,amount\napple,3,10.50\npear,4,20.25\nplum,8,1.00\nfig,2,5.00\n"
AMOUNTS = "name,amount\na,1.5\nb,2\nc,4\n"
LARGE = "name,amount\n" + "".join(f"p{n},{n}\n" for n in range(300))  # the sum is 44850
SIGNED = "name,amount\n" + "".join(f"p{n},{n * (-1) ** n}\n" for n in range(300))  # -150


@pytest.fixture
def count_loaded_rows(write, lite):
    def count_loaded_rows(content, **options):
        load(write(content), lite.url, "t", **options)
        return len(lite.table("t"))

    return count_loaded_rows


@pytest.mark.parametrize(
    ("body", "footer"),
    [
        (FRUIT, "Total,17,36.75\nPrepared by Finance,,\nAll amounts in EUR,,\n"),
        (FRUIT, "Total,17,36.75\nVAT 20%,,7.35\n"),
        (FRUIT, "Total,=SUM(B2:B5),=SUM(C2:C5)\n"),
        (AMOUNTS, "Total,7.5\nVAT 20%,1.5\n"),
        *((AMOUNTS, f"Total,{total}\n") for total in ("EUR 7.50", "7.5 h")),
        *((AMOUNTS, f"{label},7.5\n") for label in ("Gesamtergebnis", "All")),
        ("task,time\na,1:30\nb,2:00\nc,0:15\n", "Total,3:45\n"),
        ("name,n\nTotal Wine,5\nb,3\nc,4\n", "Total,12\n"),
        *((LARGE, f"{label},44850\n") for label in ("Celkem", "Toplam", "All", "Kokku", "")),
        *((SIGNED, f"{label},-150\n") for label in ("Total", "All", "")),
    ],
    ids=lambda text: text[-24:],
)
def test_load_names_skip_footer_for_totals(count_loaded_rows, body, footer):
    line, count = body.count("\n") + 1, footer.count("\n")
    with pytest.raises(DbmigError, match=f"line {line}: .*set skip_footer to {count};"):
        count_loaded_rows(body + footer)
    assert count_loaded_rows(body + footer, skip_footer=count) == line - 2


@pytest.mark.parametrize(
    "content",
    [
        "site,a,b\nUnits,counts,counts\nx,1.5,2\ny,2.5,3\n",
        "sample,ch1,ch2\nid,V,V\nx,1.5,2\ny,2.5,3\n",
        "time,ratio,temp\ns,1,K\n0.1,1.5,2\n0.2,2.5,3\n",
        "name,weight\ntext,grams\na,1.5\nb,2.5\n",
        "agency\tsite\tday\tflow\n5s\t15s\t20d\t14n\nUSGS\t16\t2026-01-01\t5.5\n",
    ],
)
def test_load_names_skip_after_header_for_units(count_loaded_rows, content):
    with pytest.raises(DbmigError, match="line 2: .*set skip_after_header to 1;"):
        count_loaded_rows(content)


@pytest.mark.parametrize(
    "content",
    [
        *(f"{SIGNED}{label},12\n" for label in ("", "Total Wine & More", "Total")),
        *(f"{LARGE}{label},99999\n" for label in ("", "All", "p300")),
        FRUIT + "Total Recall,,\n",
        AMOUNTS + "All,9\n",
        "name,price,stock\nTotal Care Mouthwash,3.5,\nZinc,2,4\nZip bag,1,9\n",
        "title,year,flag\nAlien,1979,0\nHeat,1995,0\nTotal Recall,1990,0\n",
        *(f"name,n\na,{value}\nb,5\nc,10\n" for value in ("5-10%", "US$5", "m", "K")),
        "id,a,b\nx,unknown,pending\ny,1,2\nz,3,4\n",
        "Street Address Line\n12 Main St\n14 High St\n99 Low Rd\n",
    ],
    ids=lambda text: text[-24:],
)
def test_load_accepts_data_that_resembles_a_summary_row(count_loaded_rows, content):
    assert count_loaded_rows(content) == content.count("\n") - 1


def test_load_sums_the_blocks_of_one_archive_member(tmp_path, lite, monkeypatch):
    for name in ("BATCH_BYTES", "HEAD_BYTES", "TAIL_BYTES"):
        monkeypatch.setattr(blocks, name, 300)
    with zipfile.ZipFile(path := tmp_path / "data.zip", "w") as archive:
        archive.writestr("a.csv", LARGE)
        archive.writestr("b.csv", SIGNED + "All,-150\n")
    with pytest.raises(DbmigError, match="line 302 of b.csv: .*skip_footer"):
        load(path, lite.url, "t")


@pytest.mark.parametrize("content", [LARGE, SIGNED, LARGE + ",12\n"], ids=len)
def test_load_does_not_sum_a_clean_file(count_loaded_rows, monkeypatch, content):
    monkeypatch.setattr(survey, "_read_columns", lambda *_: pytest.fail("a second pass"))
    assert count_loaded_rows(content) == content.count("\n") - 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id\tt\n1\ta\\\nb\n2\tc\n", "line 2 .*set escape"),
        ("id\tt\tn\n0\tx\t1\n1\ta\\\nb\\\nc\t2\n2\tc\t3\n", "line 3 .*set escape"),
        ('id\tt\n1\t"Weird Al" Yankovic\n2\tb\n', "line 2: .*quote to none(?!.*skip_)"),
        ("id name city\n1 ann rome\n2 bob oslo\n", "line 1 .*set separator"),
    ],
)
def test_load_names_the_option_that_keeps_every_row(count_loaded_rows, content, message):
    with pytest.raises(DbmigError, match=message):
        count_loaded_rows(content)

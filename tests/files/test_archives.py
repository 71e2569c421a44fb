"""Archives are read as streams, and one that is damaged or too large loads nothing."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile
from compression import zstd

import pytest

from airflow_provider_dbmig import DbmigError

ROWS = "".join(f"{n},{n * 7919 % 100_003}\n" for n in range(20_000))
MEMBERS = {"a.csv": "id,n\n" + ROWS, "folder/b.csv": "N;ID\n5;-1\n", "__MACOSX/._a.csv": "\0junk"}
MEMBERS[".backup/a.csv"] = "id,n\n0,0\n"
TWO = {"a.csv": "a\n1\n", "b.csv": "a\n2\n"}


def zipped(members):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def tarred(members):
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w") as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            if content is None:
                entry.type, entry.linkname = tarfile.SYMTYPE, "elsewhere"
            entry.size = len(content or "")
            archive.addfile(entry, io.BytesIO((content or "").encode()))
    return data.getvalue()


PLAIN = f"id,n\n-1,5\n{ROWS}".encode()
PACKED = {
    "f.zip": zipped(MEMBERS),
    "f.tar": tarred(MEMBERS),
    "f.tar.gz": gzip.compress(tarred(MEMBERS)),
    "f.csv.gz": gzip.compress(PLAIN[:999]) + gzip.compress(PLAIN[999:]),
    "f.csv.bz2": bz2.compress(PLAIN[:999]) + bz2.compress(PLAIN[999:]),
    "f.csv.xz": lzma.compress(PLAIN),
    "f.csv.zst": zstd.compress(PLAIN[:999]) + zstd.compress(PLAIN[999:]),
    "pzstd.zst": b"P*M\x18\4\0\0\0size" + zstd.compress(PLAIN),
    "gzip in.zip": zipped({"a.csv.gz": gzip.compress(PLAIN)}),
}


@pytest.mark.parametrize("name", PACKED)
def test_every_member_arrives(loaded, name):
    rows = loaded(PACKED[name], name)
    assert (len(rows), rows[0], rows[2]) == (20_001, (-1, 5), (1, 7919))


@pytest.mark.parametrize("exists", [False, True])
@pytest.mark.parametrize("name", PACKED)
def test_one_that_is_cut_short_loads_nothing(loaded, pg, name, exists):
    if exists:
        pg.run("CREATE TABLE t (id integer, n integer)")
    whole = PACKED[name]
    late = whole.index(b"folder/b.csv") if name == "f.tar" else len(whole) - 3
    for end in (1, len(whole) // 2, late):
        with pytest.raises(DbmigError, match="cut short or damaged|not the .* archive"):
            loaded(whole[:end], name, max_bad_rows=5)
    assert (pg.table("t") if exists else "t" in pg.tables(), pg.stages()) == (
        [] if exists else False,
        [],
    )


def test_a_changed_byte_is_noticed(loaded):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr("a.csv", PLAIN)
    with pytest.raises(DbmigError, match="damaged .*CRC"):
        loaded(data.getvalue().replace(b"1,7919", b"1,7918"), "f.zip")


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (zipped({"../up.csv": "a\n1\n"}), {}, "outside the archive's folder"),
        (tarred({"/root.csv": "a\n1\n"}), {}, "outside the archive's folder"),
        (tarred({"link.csv": None}), {}, "not a plain file"),
        (zipped({"a.csv": "a\n" + "1\n" * 10_000_000}), {}, r"max_ratio \(500\)"),
        (bz2.compress(b"a\n" + (b"x" * 999 + b"\n") * 20_000), {}, "max_ratio"),
        (PACKED["f.csv.gz"], {"max_gigabytes": 0.0001}, "max_gigabytes"),
        (zipped({"a.csv": "a\n1\n", "README": "Hello\n"}), {}, "README: its columns are not those.*members"),
        (zipped({"a.csv": "a\n1\n"}), {"members": "*.tsv"}, "no file that matches"),
        (zipped({"[Content_Types].xml": ""}), {}, "spreadsheet"),
        (zipped({"in.zip": PACKED["f.zip"]}), {}, "itself an archive"),
        (tarred(TWO).replace(b"b.csv", b"c.csv"), {}, "damaged .bad checksum"),
        (tarred(TWO) + tarred(TWO), {}, "more follows its end"),
        (tarred({**TWO, "./a.csv": "a\n1\n"}), {}, "a.csv twice"),
        (bz2.compress(b"a\n1\n") + bz2.compress(b"2\n").replace(b"1AY", b"1AZ"), {}, "damaged"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)  # fmt: skip
def test_refusals(loaded, tmp_path, content, options, message):
    with pytest.raises(DbmigError, match=message):
        loaded(content, "f", **options)
    assert [path.name for path in tmp_path.iterdir()] == ["f"]

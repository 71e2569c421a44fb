"""The options of a file, declared once for Python, the command line and a feed's load_config."""

import codecs
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Any

from . import values
from .errors import SettingsError
from .options import normalise, option

CONTROL = "dbmig_feeds"  # the connection to the feeds' tables, unless another is named
# Those of `TableSpec` and `Settings` that mean something for a file.
SHARED: tuple[str, ...] = (
    "columns",
    "key",
    "types",
    "naming",
    "max_bad_rows",
    "lossy",
    "on_drift",
    "overwrite",
)
SHARED += ("name", "target_schema", "target_catalog", "work_schema", "state", "hdfs_folder")
SHARED += ("pre_sql", "post_sql", "triggers")
_LINE_COUNT = values.Count(10_000, least=0)


def _separator(value: Any) -> str:
    text = (
        {"tab": "\t", "\\t": "\t", "space": " "}.get(value, value) if isinstance(value, str) else ""
    )
    if not text or re.search('[\r\n"\0]', text):
        raise ValueError("one or more characters, or tab")
    return text


def _quote(value: Any) -> str:
    if value not in ("none", "") and not (isinstance(value, str) and re.fullmatch("[!-~]", value)):
        raise ValueError("one character, or none")
    return value or "none"


def _read_escape(value: Any) -> str:
    if not (isinstance(value, str) and re.fullmatch("[!-~]", value)):
        raise ValueError("one character, such as a backslash")
    return value


def _read_trailer_pattern(value: Any) -> str:
    with suppress(re.error):
        if re.compile(values.text(value)).groups == 1:
            return str(value)
    raise ValueError("a regular expression with one group for the count, such as TRAILER,([0-9]+)")


def _encoding(value: Any) -> str:
    try:
        "".encode(value), b"".decode(value)
        return codecs.lookup(value).name.removesuffix("-sig")
    except LookupError, TypeError:
        raise ValueError("an encoding, such as utf-8, cp1252 or gbk") from None


def _any_text(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError("text")
    return value


def _widths(value: Any) -> tuple[int, ...]:
    parts = value.split(",") if isinstance(value, str) else value
    if not isinstance(parts, list | tuple) or not all(
        re.fullmatch(r" *[1-9]\d* *", str(p)) for p in parts
    ):
        raise ValueError("a list of widths, such as 8,20,1")
    return tuple(map(int, parts))


def day(value: Any) -> str:
    try:
        return date.fromisoformat(str(value)).isoformat()
    except ValueError:
        raise ValueError("a date, such as 2026-01-31") from None


@dataclass(frozen=True, kw_only=True)
class FileFormat:
    """How to read a file. `docs/files.md` lists the options."""

    separator: str | None = option(_separator, "Between fields. Default: found in the file.")
    quote: str = option(_quote, 'Around a field, or none. Default: ".', '"')
    escape: str | None = option(
        _read_escape, "Makes the next quote, separator or line break part of the field."
    )
    header: bool = option(values.flag, "The first row names the columns. Default: yes.", True)
    skip_rows: int | None = option(
        _LINE_COUNT, "Lines to skip at the start. Default: any titles above the header."
    )
    skip_after_header: int = option(
        _LINE_COUNT, "Lines to skip below the header, such as units.", 0
    )
    skip_footer: int = option(_LINE_COUNT, "Lines to skip at the end, such as totals.", 0)
    trailer_pattern: str | None = option(
        _read_trailer_pattern, "A regular expression whose group is the trailer's record count."
    )
    trailer_count_offset: int = option(
        _LINE_COUNT, "How many records that count has besides the rows, such as the header.", 0
    )
    check_structure: bool = option(
        values.flag,
        "Refuse what looks like totals, units, stray quotes or JSON. Default: yes.",
        True,
    )
    encoding: str = option(_encoding, "Default: utf-8.", "utf-8")
    null_text: str = option(_any_text, "What stands for NULL. Default: an empty field.", "")
    date_format: str | Sequence[str] = option(
        values.globs, "In Java's style, such as dd/MM/yyyy. Default: found in the file.", ()
    )
    decimal_mark: str | None = option(values.Choice((".", ",")), "Default: found in the file.")
    widths: str | Sequence[int] = option(_widths, "In characters, for fixed-width fields.", ())
    members: str = option(values.text, "A glob for the files in an archive to load.", "*")
    max_gigabytes: float = option(values.rate, "The most that an archive may unpack to.", 100)
    max_ratio: float = option(values.rate, "The most times its own size. Default: 500.", 500)

    def __post_init__(self) -> None:
        normalise(self)
        if self.separator and self.quote != "none" and self.quote in self.separator:
            raise SettingsError("separator and quote must differ")
        if self.escape and (self.escape == self.quote or self.escape in (self.separator or "")):
            raise SettingsError(
                "escape must differ from separator and quote; a doubled quote needs no escape"
            )
        if self.escape and self.widths:
            raise SettingsError("escape does not apply to a file with widths")
        if self.skip_after_header and not self.header:
            raise SettingsError("skip_after_header needs a header; set skip_rows instead")
        if self.trailer_count_offset and not self.trailer_pattern:
            raise SettingsError("trailer_count_offset needs trailer_pattern")

    @property
    def footer_line_count(self) -> int:
        return max(self.skip_footer, 1) if self.trailer_pattern else self.skip_footer


@dataclass(frozen=True, kw_only=True)
class Arrival:
    """What becomes of a file's rows."""

    mode: str = option(
        values.Choice(("full", "append")),
        "Replace the table's rows, or add to them. Default: full.",
        "full",
    )
    batch_column: str | None = option(values.text, "A column to fill with batch_date.")
    batch_date: Any = option(day, "The day that the rows belong to. Default: today.")
    file_column: str | None = option(values.text, "A column to fill with the file's name.")
    file_date: Any = option(day, "A file is passed over if a full one of a later date is loaded.")
    allow_duplicates: bool = option(
        values.flag,
        "Append a file whose content is loaded for batch_date under another name.",
        False,
    )
    bad_file: str | None = option(values.path, "Where to write the bad rows, with line and reason.")

    def __post_init__(self) -> None:
        normalise(self)

"""Recognizes content that is not delimited text, and would load as one column of fragments."""

import json
import re
from contextlib import suppress

from ...model.errors import DbmigError
from ...model.files import FileFormat

_SIGNATURES = {
    b"PAR1\x15": "a Parquet file",
    b"Obj\x01": "an Avro file",
    b"ARROW1\0": "an Arrow file",
    b"%PDF-": "a PDF",
    b"SQLite format 3\0": "a SQLite database",
    b"\xd0\xcf\x11\xe0": "a spreadsheet",
}
_SAMPLE_BYTES = 16 << 10
_JSON_START = re.compile(r"""(\[\s*)*\{\s*["'}]|\[\s*[]["]|\[\s*[-\d.]+\s*,|\[\s*\n""")
_YAML_LINE = r"[ \t]*(?:- .*|-|#.*|[\w\"' -]+:(?: .*)?)?\r?\n"
_TEXT_FORMATS = {
    "XML or HTML": r"<\?xml|<!doctype|<!--|<html|<([\w:.-]+)[\s>](?s:.*)(?:</[\w:.-]+>|/>)",
    "an SQL script": r"(?:(?:--|/\*|SET |BEGIN|PRAGMA ).*\n\s*)*+"
    r"(?:INSERT INTO|CREATE TABLE|DROP TABLE) (?s:.*);",
    "an INI or TOML file": r"\[\[?[\w. -]+\]\]?\s*\n[\w.-]+ *=",
    "a table drawn for display": r"\+[-=+]+\+\s*\n|.*\|.*\n\|?[ :]*--+[ :]*[|+][-:|+ ]*\r?\n",
    "YAML": rf"(?:---\s*\n|(?=(?:- )?\w+:\s))(?:{_YAML_LINE}){{2,}}+.*\Z",
}


def reject_other_content(head: bytes, first_line: int, form: FileFormat) -> None:
    """`head` is the start of the file from `first_line`, in UTF-8 if it is text."""
    for signature, name in _SIGNATURES.items():
        if head.startswith(signature):
            raise DbmigError(f"it is {name}, not delimited text; export it as CSV")
    sample = head[:_SAMPLE_BYTES].decode(errors="replace")
    # As when documents are loaded whole, one on each line.
    is_one_column = not form.header and form.separator and form.separator not in sample
    if not form.check_structure or form.widths or is_one_column:
        return
    text = sample.lstrip()
    if content_type := _detect_content_type(text):
        line = first_line + sample.count("\n", 0, len(sample) - len(text))
        raise DbmigError(
            f"line {line} looks like {content_type}, not delimited text; convert the file to CSV, "
            "or turn check_structure off if it is delimited text"
        )


def _detect_content_type(text: str) -> str | None:
    if _JSON_START.match(text) and not _starts_with_json_field(text):
        return "JSON or JSON Lines"
    matching = (name for name, pattern in _TEXT_FORMATS.items() if re.match(pattern, text, re.I))
    return next(matching, None)


def _starts_with_json_field(text: str) -> bool:
    """Whether a JSON value is only the first of a row's fields."""
    with suppress(ValueError, RecursionError):
        _, end = json.JSONDecoder().raw_decode(text)
        return bool(re.match(r"[\t;|\x01]|, *[^\s{[]", text[end:]))
    return False

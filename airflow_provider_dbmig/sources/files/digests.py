"""The stored digest by which a loaded file is recognized."""

from ...model.files import FileFormat
from ...model.options import TableSpec
from ...serialization.digests import NamedValues, hash_values


def compute_load_digest(file_digest: str, form: FileFormat, spec: TableSpec) -> str:
    """A digest of a file's bytes and of the options that decide which values it gives."""
    # Each is left out at its default, so that a file which 0.1.0 loaded keeps its digest.
    later_options = {
        "escape": form.escape,
        "skip_rows": form.skip_rows,
        "skip_after_header": form.skip_after_header or None,
        "skip_footer": form.footer_line_count or None,
    }
    options = NamedValues(
        "FileFormat",
        separator=form.separator,
        quote=form.quote,
        header=form.header,
        encoding=form.encoding,
        null_text=form.null_text,
        date_format=form.date_format,
        decimal_mark=form.decimal_mark,
        widths=form.widths,
        members=form.members,
        max_gigabytes=form.max_gigabytes,
        max_ratio=form.max_ratio,
        **{key: value for key, value in later_options.items() if value is not None},
    )
    return hash_values([file_digest, options, spec.columns, spec.lossy], 32)

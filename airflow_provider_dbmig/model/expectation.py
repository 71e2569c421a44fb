"""What a correct copy makes of the values that a comparison has read from the source."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from .cells import as_text, batch_of, to_hex
from .comparison import Pair
from .conversion import Conversion
from .normalization import format_float
from .plans import Extract, Layout
from .tables import Column, Name
from .types import Kind


def convert_texts(
    pair: Pair, texts: Sequence[str | None], as_written: bool = False
) -> list[str | None]:
    """Apply the pair's lossy rules, and with `as_written` also format the values for the target.

    A value that the copy would reject stays as it is, and so equals nothing in the target.
    """
    if pair.is_hex:
        cells = pa.array([text and _decode_hex(text) for text in texts], pa.binary())
    elif pair.old.kind is Kind.FLOAT:
        cells = pa.array([text and format_float(text, pair.old) for text in texts], pa.string())
    else:
        cells = pa.array(texts, pa.string())
    conversion = Conversion(
        Extract("", "", (Column(pair.name, pair.old),)),
        Layout(Name("", ""), (Column(pair.name, pair.new),)),
    )
    batch, _, faults = conversion.screen(batch_of([cells]), pair.lossy_rules)
    converted = as_text((conversion.convert(batch) if as_written else batch).column(0))
    if pair.is_hex:
        converted = to_hex(converted)
    for fault in faults:
        converted = pc.if_else(fault.mask, pa.array(texts, pa.string()), converted)
    return list(converted.to_pylist())


def _decode_hex(text: str) -> bytes:
    try:
        return bytes.fromhex(text)
    except ValueError:  # a side's placeholder for a value that it could not read
        return text.encode()

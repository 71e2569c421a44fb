"""SQL that spells and hashes values the same way in every database."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from ..model.comparison import Pair
from ..model.names import digest
from ..model.types import Kind, Type


class Hashing(ABC):
    # Set if the server cannot hash long values. `spell` may then cut them short.
    bounded = False

    @abstractmethod
    def spell(self, value: str, of: Type, pair: Pair) -> str:
        """A value as text: bytes in hex, booleans as digits, instants in UTC, no idle zeros."""

    @abstractmethod
    def digest(self, texts: Sequence[str]) -> str:
        """The first 40 bits of the SHA-256 of the texts, joined by commas, as UTF-8."""

    @abstractmethod
    def delimited(self, text: str) -> str:
        """The text after its length in bytes and a colon, or ~ for NULL."""

    def filled(self, text: str, otherwise: str) -> str:
        return f"coalesce({text}, '{otherwise}')"

    def guarded(self, digest: str, texts: Sequence[str], values: Sequence[tuple[str, Type]]) -> str:
        """A row's digest, or a random number if its texts are too long or were cut short."""
        return digest

    def cast(self, literal: str, of: Type) -> str | None:
        """SQL that parses a text as a column of type `of` does, for types that accept many forms."""
        return None

    def whole(self, value: str, of: Type, pair: Pair) -> str | None:
        """What to select for the client to spell, where the server's spelling would not do."""
        return None

    def image(self, values: Sequence[str], wire: str) -> str | None:
        """A quicker hash of a row, for two sides with the very same types."""
        return None

    def text(self, value: str, of: Type, pair: Pair, wire: str) -> str:
        text = self.spell(value, of, pair)
        return (
            f"rtrim({text})"
            if pair.old.kind is Kind.TEXT and (pair.old.fixed or of.fixed)
            else text
        )


def spelt(value: object, of: Type, pair: Pair, hashed: bool) -> str | None:
    """What a server would make of a value that `whole` selects: its text, or that text's digest."""
    text = None if value is None else str(value)
    if pair.is_hex and value is not None:
        text = (value if isinstance(value, bytes) else str(value).encode()).hex()
    elif isinstance(value, bytes):
        text = value.decode(errors="replace")
    if text and pair.old.kind is Kind.TEXT and (pair.old.fixed or of.fixed):
        text = text.rstrip(" ")
    if not hashed:
        return text
    return str(int(digest("~" if text is None else f"{len(text.encode())}:{text}", 10), 16))


def same_scale(pair: Pair) -> bool:
    """Whether both sides print a decimal with as many digits, so that neither need trim it."""
    decimals = (
        pair.old.kind is pair.new.kind is Kind.DECIMAL and pair.old.enforced and pair.new.enforced
    )
    return decimals and pair.old.scale is not None and pair.old.scale == pair.new.scale

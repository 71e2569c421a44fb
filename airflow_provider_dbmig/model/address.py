"""Where a database is, and how to log in."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from .errors import SettingsError


@dataclass(frozen=True)
class Address:
    scheme: str
    host: str | None = None
    port: int | None = None
    user: str | None = None
    password: str | None = field(default=None, repr=False)
    database: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict, repr=False)
    # Gives a password that is good now, where each lasts only minutes.
    token: Callable[[], str] | None = field(default=None, repr=False, compare=False)

    def secret(self) -> str | None:
        return self.token() if self.token else self.password

    @property
    def label(self) -> str:
        """Tells it from other databases, and holds no secret."""
        if url := self.scheme == "mongodb" and self.options.get("url"):
            return str(url).partition("://")[2].partition("?")[0].rpartition("@")[2].strip("/")
        host = self.host or self.options.get("host") or self.options.get("unix_socket") or ""
        port = f":{self.port}" if self.port else ""
        return "/".join(filter(None, (f"{host}{port}", self.database)))

    @classmethod
    def parse(cls, url: str) -> Address:
        """Read a URL in SQLAlchemy's form. Errors never repeat it, as it may hold a password."""
        if url.startswith(("mongodb://", "mongodb+srv://")):  # it may list several hosts
            return cls("mongodb", options={"url": url})
        try:
            parts = urlsplit(url, allow_fragments=False)
            port = parts.port
            # An unescaped / or ? in a password would move the rest of it into later parts.
            spilt = "@" in parts.path or any("@" in p.split("=")[0] for p in parts.query.split("&"))
            if "://" not in url or not parts.scheme or (parts.netloc and spilt):
                raise ValueError
        except ValueError:
            raise SettingsError(
                "not a valid database URL: write scheme://user:password@host:port/database, "
                "with special characters percent-encoded"
            ) from None
        host = parts.hostname
        return cls(
            scheme=parts.scheme.partition("+")[0],
            host=unquote(host) if host else None,
            port=port,
            user=unquote(parts.username) if parts.username else None,
            password=unquote(parts.password) if parts.password else None,
            database=unquote(parts.path[1:]) or None,
            options=dict(parse_qsl(parts.query)),
        )

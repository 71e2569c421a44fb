"""The connection to a server, and its errors in our terms."""

import os
import re
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import unquote

import pymongo
from bson.errors import BSONError
from pymongo import errors

from ...model.address import Address
from ...model.errors import Cancelled, DbmigError, SettingsError, TransientError
from ...model.tables import Name
from .documents import CODEC

Client = pymongo.MongoClient[Any]
Collection = pymongo.collection.Collection[Any]  # its raw batches are typed as documents

_DEFAULTS = {"serverSelectionTimeoutMS": 10_000, "appName": "dbmig"}
_URL = re.compile(r"[\w+]+://(?:[^/?@]*@)?[^/?@]+(?:/([^?@]*))?(?:\?([^=@]*=.*)?)?")
_BAD_URL = (
    "not a valid MongoDB address: write mongodb://user:password@host:port/database?option=value, "
    "with special characters percent-encoded"
)
# A host that cannot be reached, an election, a shutdown, or a cursor that was lost or killed.
_PASSING = {6, 7, 43, 89, 91, 133, 175, 189, 237, 262, 9001, 10107, 11600, 11601, 11602, 13435}
_CANCEL_SECONDS = 3


def connect(address: Address) -> Client:
    """The address's options hold a `url`, and any keywords for the driver."""
    options = dict(address.options)
    url = options.pop("url")
    given = {name.lower() for name in (*options, *re.findall(r"[?&;](\w+)=", url))}
    options |= {name: value for name, value in _DEFAULTS.items() if name.lower() not in given}
    try:
        return pymongo.MongoClient(url, connect=False, **options)
    except OSError as error:
        raise DbmigError(f"source: {error.filename}: {error.strerror}") from None
    except (errors.PyMongoError, ValueError, TypeError) as error:
        # The driver's other words may quote any part of the URL.
        unknown = re.match(r"Unknown option: \w+", str(error))
        raise SettingsError(f"source: {unknown[0]}" if unknown else _BAD_URL) from None


class Server:
    """Lends one client to all the threads of a process."""

    def __init__(self, address: Address) -> None:
        # An unescaped / or ? in a password would pass the rest of it off as a host or a database.
        if not (parts := _URL.fullmatch(address.options["url"])):
            raise SettingsError(_BAD_URL)
        self.database = address.database or unquote(parts[1] or "") or None
        self.label = address.label
        self._address, self._name, self._cancelled = address, secrets.token_hex(6), False
        self._lock, self._borrowers = threading.Lock(), 0
        self._client: Client | None = None

    @property
    def tag(self) -> str:
        """The comment on this process's operations, by which `cancel` finds them."""
        return f"dbmig {self._name} {os.getpid()}"

    @contextmanager
    def client(self) -> Iterator[Client]:
        self.check()
        with self._lock:
            client = self._client = self._client or connect(self._address)
            self._borrowers += 1
        try:
            yield client
        except (errors.PyMongoError, BSONError) as error:
            self.check()
            raise self._sorted(error) from None
        finally:
            with self._lock:
                self._borrowers -= 1

    @contextmanager
    def collection(self, name: Name) -> Iterator[Collection]:
        with self.client() as client:
            yield client[name.schema].get_collection(name.table, CODEC)

    def check(self) -> None:
        if self._cancelled:
            raise Cancelled

    def cancel(self) -> None:
        self._cancelled = True
        if not (self._borrowers and (client := self._client)):
            return
        with suppress(errors.PyMongoError), pymongo.timeout(_CANCEL_SECONDS):
            ours = {"$match": {"command.comment": self.tag}}
            for operation in client.admin.aggregate([{"$currentOp": {"localOps": True}}, ours]):
                client.admin.command("killOp", op=operation["opid"])

    def close(self) -> None:
        with self._lock:
            if self._client and not self._borrowers:
                self._client.close()
                self._client = None

    def _sorted(self, error: Exception) -> DbmigError:
        passing = isinstance(error, errors.ConnectionFailure) or "DNS operation" in str(error)
        text = re.split(r", Timeout: | \(configured timeouts|, full error", str(error))[0]
        if isinstance(error, errors.OperationFailure):
            passing = error.code in _PASSING
            # What went wrong in the midst of a query is told with the value at hand.
            if ":: caused by ::" in text:
                text = f"the query failed with {(error.details or {}).get('codeName', error.code)}"
            text = text.partition(" to execute command")[0]
        elif isinstance(error, BSONError):
            text = "a value cannot be sent or read as BSON"
        return (TransientError if passing else DbmigError)(f"source: {' '.join(text.split())}")

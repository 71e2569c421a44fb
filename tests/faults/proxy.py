"""A loopback proxy that shows each message of a client to a hook before it passes it on."""

import re
import select
import socket
import threading
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

CUT_BEFORE, CUT_AFTER = "cut before", "cut after"

_WRITE = re.compile(
    rb"(^|;)\s*(INSERT|UPDATE|DELETE|CREATE|ALTER|DROP|RENAME|TRUNCATE|LOAD|COPY [^(])"
)
_COMMIT = re.compile(rb"(^|;)\s*COMMIT[;\s]*$")
_MYSQL_DDL = re.compile(rb"CREATE|ALTER|DROP|RENAME|TRUNCATE")  # which commits by itself
_ROWS = re.compile(rb"(^|;)\s*(COPY|LOAD DATA) ")
_QUERY, _EXECUTE = b"\0\x03", b"\0\x17"  # a MySQL command is packet 0 of its exchange


@dataclass(frozen=True)
class Message:
    side: str
    sql: bytes
    writes: bool  # it is part of a transaction that has written
    commits: bool  # and it ends that
    rows: bool  # it starts a slice's rows on their way


class Proxy:
    """The hook may take its time, which stalls that connection, and may return a cut."""

    def __init__(self, host, side, hook):
        self._host, self._side, self._hook = host, side, hook
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.answered = 0  # bytes from the server
        threading.Thread(target=self._accept, daemon=True).start()

    def url(self, direct):
        parts = urlsplit(direct)
        place = f"{parts.username}@127.0.0.1:{self._listener.getsockname()[1]}"
        return parts._replace(netloc=place, query=self._host.plain).geturl()

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._relay, args=[client], daemon=True).start()

    def _relay(self, client):
        address, mysql = ("127.0.0.1", self._host.port), self._host.dialect == "mysql"
        with suppress(OSError), client, socket.create_connection(address) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            wrote = False
            for data in self._messages(client, server, mysql):
                if mysql:
                    sql = data[5:] if data[3:5] == _QUERY else b""
                else:
                    sql = data[5:-1] if data[:1] == b"Q" else b""
                wrote = wrote or bool(_WRITE.search(sql))
                ends = bool(_COMMIT.search(sql) or (mysql and _MYSQL_DDL.match(sql)))
                rows = bool(_ROWS.search(sql)) or (mysql and data[3:5] == _EXECUTE)
                cut = self._hook(Message(self._side, sql, wrote, wrote and ends, rows))
                wrote = wrote and not ends
                if cut == CUT_BEFORE:
                    return
                server.sendall(data)
                if cut == CUT_AFTER:
                    server.recv(1)  # it is done, but the client never hears so
                    return

    def _messages(self, client, server, mysql):
        """Yields the client's, and meanwhile passes the server's on."""
        pending, tag = bytearray(), 0  # PostgreSQL's first message has no tag
        while True:
            for end in select.select([client, server], [], [])[0]:
                if not (data := end.recv(1 << 18)):
                    return
                if end is server:
                    self.answered += len(data)
                    client.sendall(data)
                else:
                    pending += data
            while len(pending) >= 4 + tag:
                if mysql:
                    size = 4 + int.from_bytes(pending[:3], "little")
                else:
                    size = tag + int.from_bytes(pending[tag : tag + 4])
                if len(pending) < size:
                    break
                yield bytes(pending[:size])
                del pending[:size]
                tag = int(not mysql)

"""Passwords from `~/.my.cnf` and MYSQL_PWD, for a URL or connection that has none.

The option file never chooses the server. Its host, port, socket and user only restrict where its
password is sent, as the fields of `.pgpass` do.
"""

import logging
import os
import re
import stat
from typing import NamedTuple

from ...model.address import Address

DEFAULT_PORT = 3306
_OPTION_FILE = "~/.my.cnf"
_LOCAL_HOSTS = {"localhost", "127.0.0.1", "::1"}
_ESCAPES = {"b": "\b", "t": "\t", "n": "\n", "r": "\r", "s": " ", "\\": "\\", "'": "'", '"': '"'}
_OPTION = re.compile(r"""([\w-]+)\s*=\s*(?:(['"])((?:\\.|[^\\])*?)\2|([^#]*?))\s*(?:#.*)?""")

_log = logging.getLogger("airflow_provider_dbmig")


class Credentials(NamedTuple):
    user: str | None
    password: str


def list_credentials(address: Address) -> list[Credentials]:
    """The logins to try, in the mysql client's order of precedence."""
    if password := address.secret():
        return [Credentials(address.user, password)]
    candidates = []
    for group in _list_client_groups():
        if _matches_address(group, address):
            password = group.get("password", os.environ.get("MYSQL_PWD"))
            if password is not None:
                candidates.append(Credentials(address.user or group.get("user"), password))
    if password := os.environ.get("MYSQL_PWD"):
        candidates.append(Credentials(address.user, password))
    # An account that has no password refuses any that is sent.
    candidates.append(Credentials(address.user, ""))
    return list(dict.fromkeys(candidates))


def _list_client_groups() -> list[dict[str, str]]:
    """Each [clientSUFFIX] that names its server and a password, and then [client]."""
    groups = _read_option_file(os.path.expanduser(_OPTION_FILE))
    client = groups.pop("client", {})
    inherited = {"user": client["user"]} if "user" in client else {}
    suffixed = [
        inherited | group
        for name, group in groups.items()
        if name.startswith("client") and "password" in group and group.keys() & {"host", "socket"}
    ]
    return [*suffixed, client]


def _matches_address(group: dict[str, str], address: Address) -> bool:
    if address.user and group.get("user", address.user) != address.user:
        return False
    socket = address.options.get("unix_socket")
    host = "localhost" if socket else address.host or "localhost"
    group_host = group.get("host", "localhost" if "socket" in group else host)
    if _normalize_host(group_host) != _normalize_host(host):
        return False
    if socket:
        return bool(group.get("socket", socket) == socket)
    port = str(address.port or DEFAULT_PORT)
    return group.get("port", port) == port


def _normalize_host(host: str) -> str:
    return "localhost" if host.lower() in _LOCAL_HOSTS else host.lower()


def _read_option_file(path: str) -> dict[str, dict[str, str]]:
    """The options of each group. configparser would misread MySQL's quotes and indentation."""
    try:
        with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
            if os.name == "posix" and os.fstat(file.fileno()).st_mode & stat.S_IWOTH:
                _log.warning("%s is ignored because it is world-writable; chmod it to 600", path)
                return {}
            lines = [line.strip() for line in file]
    except OSError:
        return {}
    groups: dict[str, dict[str, str]] = {}
    group: dict[str, str] = {}
    for line in lines:
        if header := re.match(r"\[(.*?)\]", line):
            group = groups.setdefault(header[1].strip().lower(), {})
        elif option := _OPTION.fullmatch(line):
            value = option[3] if option[2] else option[4]
            group[option[1].lower()] = re.sub(r"\\(.)", lambda m: _ESCAPES.get(m[1], m[0]), value)
    return groups

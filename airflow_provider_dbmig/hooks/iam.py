"""Logins by a short-lived token, which the stock provider of the connection's type fetches."""

import time
from dataclasses import replace
from functools import lru_cache
from importlib import import_module
from typing import Any

from airflow.sdk.log import mask_secret

from ..dialects.common.drivers import is_on
from ..model.address import Address
from ..model.errors import DbmigError, TransientError

_KEPT_SECONDS = 120  # a token of RDS lasts 15 minutes, and one of Azure may come with 5 left


def asks_for_iam(connection: Any) -> bool:
    return is_on(connection.extra_dejson.get("iam", False))


def with_iam(address: Address, connection: Any, provider: str, hook: str) -> Address:
    """A run outlasts a token, so each new connection asks for the current one."""
    if not asks_for_iam(connection):
        return address
    named = f"connection {connection.conn_id} logs in with IAM"

    @lru_cache(maxsize=1)
    def login(period: float) -> tuple[str | None, str, int]:
        try:
            stock = getattr(import_module(f"airflow.providers.{provider}.hooks.{provider}"), hook)
        except ImportError:
            raise DbmigError(f"{named}: install apache-airflow-providers-{provider}") from None
        try:
            *user, token, port = stock(connection=connection).get_iam_token(connection)
        except Exception as error:  # of whichever cloud's library
            raise TransientError(f"{named}, and got no token: {error}") from None
        mask_secret(token)
        return (*user, address.user)[0], token, port

    def current() -> tuple[str | None, str, int]:
        return login(time.monotonic() // _KEPT_SECONDS)

    user, _, port = current()
    return replace(address, user=user, port=port, token=lambda: current()[1])

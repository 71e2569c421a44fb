"""Where Airflow shows high-water marks."""

import json
import re
from dataclasses import dataclass
from typing import Any

from airflow.sdk import Variable

from ..model.protocols import MarkStore
from ..model.tables import Name
from ..serialization.digests import hash_values

_KEY_LENGTH = 200
# Airflow hides the value of a key that has one of these in it.
_HIDDEN = re.compile("token|secret|pass|key|authoriz|service_account|prox|dsn|bearer|webhook", re.I)


def store(kind: str, conn_id: str, context: Any) -> MarkStore | None:
    if kind == "ledger":
        return None
    return Variables(conn_id) if kind == "variable" else XComs(conn_id, context["ti"])


def key_of(conn_id: str, table: Name) -> str:
    """Readable where it can be, and never the same for two tables."""
    parts = ["dbmig", conn_id, *filter(None, (table.schema, table.table))]
    key = ".".join(re.sub(r"\W", "_", part, flags=re.A) for part in parts).lower()[:_KEY_LENGTH]
    if key != ".".join(parts):
        key += f".{hash_values(parts, 6)}"
    return _HIDDEN.sub(lambda word: f"{word[0][0]}-{word[0][1:]}", key)


@dataclass(frozen=True)
class Variables:
    conn_id: str

    def name(self, table: Name) -> str:
        return f"the Variable {key_of(self.conn_id, table)}"

    def read(self, table: Name) -> str | None:
        # An outage looks like a missing Variable, and either way the ledger's mark stands.
        text: str | None = Variable.get(key_of(self.conn_id, table), default=None)
        return text

    def write(self, table: Name, text: str) -> None:
        about = f'How far {table} is loaded. Set "mark" back to read those rows again.'
        Variable.set(key_of(self.conn_id, table), text, about)


@dataclass(frozen=True)
class XComs:
    """Each run's XCom is a record of that run, so none is read back as an edit."""

    conn_id: str
    task: Any

    def name(self, table: Name) -> str:
        return f"the XCom {key_of(self.conn_id, table)}"

    def read(self, table: Name) -> None:
        return None

    def write(self, table: Name, text: str) -> None:
        self.task.xcom_push(key_of(self.conn_id, table), json.loads(text))

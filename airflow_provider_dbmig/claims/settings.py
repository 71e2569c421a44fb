"""The settings that a job was started with. A later run under its name has to agree with them."""

import json
from dataclasses import dataclass
from typing import Any

from .. import __version__
from ..model.errors import Refused
from ..model.servers import ServerIdentity, describe_server_change
from ..serialization.digests import format_literal
from ..serialization.formats import SERVER_FORMAT
from ..serialization.records import VERSION_KEY, RecordFormat, pin_keys

_SERVER_KEY = "source_server"  # beside the settings, in the documents of 0.1.0 too
RESTART_WARNING = "restart also does, but discards this job's progress and its set-aside rows"


@pin_keys(
    claim="claim",
    when_done="when_done",
    key_columns="key_columns",
    status_column="status_column",
    status_values="status_values",
    handler="handler",
    target_table="target_table",
    target_database="target_database",
    dbmig_version="dbmig_version",
)
@dataclass(frozen=True)
class JobSettings:
    claim: str
    when_done: str
    key_columns: tuple[str, ...]
    status_column: str | None
    status_values: tuple[Any, ...]
    # These three are empty where a job may go on with another handler or target.
    handler: str = ""
    target_table: str = ""
    target_database: str = ""
    dbmig_version: str = __version__


SETTINGS_FORMAT = RecordFormat(JobSettings)


def check_settings(job_name: str, document: str, requested: JobSettings) -> None:
    """Raise Refused if the job's stored `document` has other settings than `requested`."""
    stored = json.loads(document)
    if VERSION_KEY in stored:
        stored = _describe_settings(SETTINGS_FORMAT.from_dict(stored))
    for setting, value in _describe_settings(requested).items():
        if value and stored[setting] and value != stored[setting]:
            resume = "restore that setting"
            if setting == "task":
                resume += f" or set name to {job_name}"
            raise Refused(
                f"the job {job_name} was begun with the {setting} {stored[setting]}, and this is "
                f"{value}; to resume it, {resume}. A new name starts a separate job from the first "
                f"row; {RESTART_WARNING}"
            )


def record_source_server(job_name: str, document: str, server: ServerIdentity, moved: bool) -> str:
    """Return `document` with `server` in it. Another server's keys would pass for handled ones."""
    stored = json.loads(document)
    if _SERVER_KEY in stored and not moved:
        earlier = SERVER_FORMAT.from_dict(stored[_SERVER_KEY])
        if change := describe_server_change({"": earlier}, {"": server}):
            raise Refused(
                f"the job {job_name} has handled the rows of {change}; if the database has moved "
                "there, run once with source_moved. Otherwise give this job a name of its own"
            )
    return json.dumps(stored | {_SERVER_KEY: SERVER_FORMAT.to_dict(server)})


def _describe_settings(settings: JobSettings) -> dict[str, str]:
    """dbmig 0.1.0 stored these very texts, which cannot be parsed back, so they must not change."""
    task = f"writing {settings.target_table}" if settings.target_table else settings.handler
    if settings.target_database:
        task += f" in {settings.target_database}"
    return {
        "claim": f"{settings.claim} {settings.when_done}".strip(),
        "key": ", ".join(settings.key_columns),
        "status": f"{settings.status_column} {format_literal(settings.status_values)}",
        "task": task,
    }

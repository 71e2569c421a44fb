"""The command line's grammar, drawn from the declared options."""

import argparse
import os
import re
from collections.abc import Callable
from functools import wraps
from typing import Any, NoReturn

from .. import __version__
from ..model import values
from ..model.files import CONTROL, SHARED, Arrival, FileFormat
from ..model.options import Settings, TableSpec, declared
from ..model.redaction import redact_arguments, redact_text

_PLACE = "a URL (postgresql://, mysql://, sqlite:///) or an Airflow connection id"
_OPTIONS = [*declared(TableSpec), *declared(Settings)]
_OF_FILES = [*declared(Arrival), *declared(FileFormat), *(o for o in _OPTIONS if o.name in SHARED)]
_URL_OPTIONS = ("state", "hdfs_folder")


class _RedactingParser(argparse.ArgumentParser):
    """argparse quotes the arguments that it refuses. Subparsers get this class too."""

    def error(self, message: str) -> NoReturn:
        super().error(redact_arguments(message))


def parser() -> argparse.ArgumentParser:
    root = _RedactingParser(
        prog="dbmig",
        description="Move tables between databases, exactly and at bulk speed.",
        epilog="Exit status: 0 done, 1 check or verify found something, 2 refused or failed.",
    )
    root.add_argument("--version", action="version", version=__version__)
    commands = root.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, *places: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        for place in places:
            sub.add_argument(place, metavar=place.upper(), help=_PLACE)
        return sub

    for name, summary in (
        ("copy", "Copy tables, or finish a copy that was interrupted."),
        ("plan", "Show what copy would do, and change nothing."),
        ("check", "Find the values that the target cannot hold, and change nothing."),
        ("verify", "Compare tables with their copies."),
        ("ddl", "Print the statements that would create the tables."),
    ):
        sub = command(name, summary, "source")
        more = "Another source, whose tables merge with the first's. NAME=URL gives one a name."
        sub.add_argument("--source", dest="sources", action="append", metavar="SOURCE", help=more)
        if name != "ddl":
            said = f"{_PLACE}; for shards, one for each server"
            sub.add_argument("target", nargs="+", metavar="TARGET", help=said)
        else:
            sub.add_argument(
                "--dialect",
                required=True,
                help="postgres, mysql, mariadb, sqlite, oracle, mssql or db2.",
            )
        sub.add_argument(
            "--table",
            action="append",
            type=_parse_name,
            metavar="NAME",
            help="A name or glob. Default: every table.",
        )
        for option in _OPTIONS:
            if option.name not in ("marks", "transform"):  # there is no Airflow or Python here
                _add(sub, option)
        sub.add_argument("--json", action="store_true", help="Print the result as JSON.")

    sub = command("load", "Load one file, plain or packed, into a table.")
    sub.add_argument("file", type=_parse_name, metavar="FILE")
    sub.add_argument("target", metavar="TARGET", help=_PLACE)
    sub.add_argument(
        "--table", type=_parse_name, metavar="NAME", required=True, help="Created if need be."
    )
    sub.add_argument("--json", action="store_true", help="Print the result as JSON.")
    for option in _OF_FILES:
        _add(sub, option)

    feeds = command("feeds", "Set up and watch daily file feeds.")
    verbs = feeds.add_subparsers(dest="verb", required=True, metavar="VERB")
    for verb, summary in (
        ("init", "Create the control tables."),
        ("apply", "Add or update the rows that a YAML file lists."),
        ("status", "Show where each file stands."),
    ):
        sub = verbs.add_parser(verb, help=summary, description=summary, allow_abbrev=False)
        if verb == "apply":
            sub.add_argument("file", type=_parse_name, metavar="FILE.yaml")
        default = os.environ.get("DBMIG_CONTROL", CONTROL)
        said = f"{_PLACE}. Default: DBMIG_CONTROL, or {CONTROL}"
        sub.add_argument("control", metavar="CONTROL", nargs="?", default=default, help=said)
    sub.add_argument("--date", help="A batch date. Default: the latest.")
    sub.add_argument("--json", action="store_true", help="Print the result as JSON.")

    sub = command("list", "Show a database's catalogs, schemas and tables.", "source")
    sub.add_argument("--json", action="store_true", help="Print the result as JSON.")
    for option in _OPTIONS:
        if option.name in ("source_schema", "source_catalog"):
            _add(sub, option)

    sub = command("status", "Show the marks and recent runs of a target's tables.", "target")
    sub.add_argument(
        "--table", action="append", type=_parse_name, metavar="NAME", help="A name or glob."
    )
    sub.add_argument("--json", action="store_true", help="Print the result as JSON.")
    for option in _OPTIONS:
        if option.name in ("target_schema", "work_schema"):
            _add(sub, option)

    sub = command("release", "Retire a migration, so that no rerun touches its table.", "target")
    sub.add_argument("--table", action="append", type=_parse_name, metavar="NAME", required=True)
    sub.add_argument("--undo", action="store_true", help="Let the migration run again.")
    for option in _OPTIONS:
        if option.name in ("target_schema", "work_schema"):
            _add(sub, option)

    command("demo", "Run a sliced migration as an Airflow DAG, on SQLite.")
    return root


def options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The options that were given, in the form that Python callers use."""
    known = _OF_FILES if arguments.command == "load" else _OPTIONS
    given = {o.name: v for o in known if (v := getattr(arguments, o.name, None)) is not None}
    paired = (option.name for option in _OPTIONS if option.metadata["read"] is values.pairs)
    return given | {name: dict(given[name]) for name in paired if name in given}


def _add(command: argparse.ArgumentParser, option: Any) -> None:
    read = option.metadata["read"]
    form: dict[str, Any] = {}
    if isinstance(read, values.Choice):
        form = {"choices": read.choices}
    elif isinstance(read, values.Count) or read is values.rate:
        form = {"type": float if read is values.rate else int, "metavar": "N"}
    elif read is values.flag:
        form = {"action": argparse.BooleanOptionalAction}
    elif read in (values.globs, values.statements):
        form = {"action": "append", "metavar": "TEXT" if read is values.globs else "SQL"}
    elif isinstance(read, values.Choices):
        form = {"action": "extend", "type": values.split, "metavar": "RULE,RULE"}
    elif read is values.pairs:
        form = {"action": "append", "type": _pair, "metavar": "NAME=VALUE"}
    elif read in (values.names, values.columns):
        form = {"action": "extend", "type": values.split, "metavar": "COL,COL"}
    elif read is values.cursor_value:
        form = {"metavar": "VALUE"}
    if option.name not in _URL_OPTIONS and read is not values.flag:
        form["type"] = _refuse_passwords(form.get("type", str))
    flag = "--" + option.name.rstrip("_").replace("_", "-")
    summary = option.metadata["help"].replace("%", "%%")
    command.add_argument(flag, dest=option.name, help=summary, **form)


def _refuse_passwords(parse: Callable[[str], Any]) -> Callable[[str], Any]:
    """A misplaced URL could be stored as a name, or split so that redaction misses its password."""

    @wraps(parse, updated=())  # argparse's messages use its name
    def parse_checked(text: str) -> Any:
        if re.match(r"([\w.-]+=)?[\w+]+://", text) and redact_text(text) != text:
            raise argparse.ArgumentTypeError("takes no URL with a password")
        return parse(text)

    return parse_checked


_parse_name = _refuse_passwords(str)


def _pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError("expected NAME=VALUE")
    return name, value

"""Runs a command. Whatever is slow to import waits until a command needs it."""

import gc
import os
import signal
import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from contextlib import closing, redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

from ..model.errors import Cancelled, DbmigError, origin_of
from ..model.options import Settings
from ..model.redaction import redact_text, redact_values
from .arguments import options, parser

DONE, FOUND, FAILED = 0, 1, 2


def main(argv: Sequence[str] | None = None) -> int:
    arguments = parser().parse_args(argv)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy would start one for each core
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # its own keeps zeroing huge pages
    gc.set_threshold(100_000)  # imports and rows make many objects, and hardly any cycles
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    commands = {"copy": _copy, "plan": _plan, "release": _release, "demo": _demo}
    commands |= {"check": _check, "verify": _verify, "ddl": _ddl, "list": _list, "status": _status}
    commands |= {"load": _load, "feeds": _feeds}
    try:
        return commands[arguments.command](arguments)
    except KeyboardInterrupt:
        return _fail([str(Cancelled())])
    except DbmigError as error:
        return _fail([str(error)])
    except Exception as error:
        return _fail([f"internal error: {origin_of(error)}"])


def _copy(arguments: Namespace) -> int:
    from ..api import open_job

    settings = Settings.of(arguments.table, **options(arguments)).checked()
    return _run(arguments, partial(open_job, _sources(arguments), arguments.target, settings))


def _load(arguments: Namespace) -> int:
    from ..api import open_load

    place = Path(arguments.file), arguments.target, arguments.table
    return _run(arguments, partial(open_load, *place, options(arguments)))


def _run(arguments: Namespace, opened: Callable[[Any], Any]) -> int:
    from ..engine import flow
    from ..report.progress import Bars, Lines
    from ..report.text import report_text

    observer = Bars() if sys.stderr.isatty() else Lines(lambda line: print(line, file=sys.stderr))
    # Airflow, if a connection id brings it in, logs to standard output.
    with closing(observer), redirect_stdout(sys.stderr), opened(observer) as job:
        report = flow.run(job)
    print(_json(report) if arguments.json else redact_text(report_text(report)))
    return DONE if report.ok else _fail(report.errors())


def _feeds(arguments: Namespace) -> int:
    from ..feeds.control import open_control
    from ..feeds.setup import apply
    from ..feeds.tables import get_cells
    from ..report.text import grid

    with redirect_stdout(sys.stderr), open_control(arguments.control) as control:
        if arguments.verb == "status":
            files = control.files(arguments.date)
            header = ("batch_date", "remote_path", "target_server", "state", "file_size", "message")
            rows = [["" if (v := getattr(f, n)) is None else str(v) for n in header] for f in files]
            said = (
                _json({"files": [*map(get_cells, files)]})
                if arguments.json
                else redact_text("\n".join(grid(header, rows, [4])))
            )
        else:
            control.create()
            said = "The control tables are there."
            if arguments.verb == "apply":
                counts = apply(control, Path(arguments.file))
                said = "\n".join(f"{table}: {count} applied" for table, count in counts.items())
    print(said)
    return DONE


def _plan(arguments: Namespace) -> int:
    from ..api import plan
    from ..report.text import preview_text

    with redirect_stdout(sys.stderr):
        previews = plan(
            _sources(arguments), arguments.target, arguments.table, **options(arguments)
        )
    print(_json({"tables": previews}) if arguments.json else redact_text(preview_text(previews)))
    refusals = [f"{preview.table}: {preview.refusal}" for preview in previews if preview.refusal]
    return _fail(refusals) if refusals else DONE


def _check(arguments: Namespace) -> int:
    from ..api import check
    from ..report.text import findings_text

    with redirect_stdout(sys.stderr):
        findings = check(
            _sources(arguments), arguments.target, arguments.table, **options(arguments)
        )
    print(_json({"findings": findings}) if arguments.json else redact_text(findings_text(findings)))
    return FOUND if findings else DONE


def _verify(arguments: Namespace) -> int:
    from ..api import verify
    from ..report.text import verdicts_text

    with redirect_stdout(sys.stderr):
        verdicts = verify(
            _sources(arguments), arguments.target, arguments.table, **options(arguments)
        )
    print(_json({"tables": verdicts}) if arguments.json else redact_text(verdicts_text(verdicts)))
    return DONE if all(verdict.equal for verdict in verdicts) else FOUND


def _ddl(arguments: Namespace) -> int:
    from ..api import ddl
    from ..report.text import printable

    with redirect_stdout(sys.stderr):
        statements, notes = ddl(
            _sources(arguments), arguments.dialect, arguments.table, **options(arguments)
        )
    lines = [*(f"-- {printable(note)}" for note in notes), *(f"{each};" for each in statements)]
    # The statements are for running, so a URL in a default or a comment has to stay as it is.
    result = {"statements": statements, "notes": notes}
    print(_json(result, redact=False) if arguments.json else "\n".join(lines))
    return DONE


def _list(arguments: Namespace) -> int:
    from ..api import listing
    from ..report.text import listing_text

    with redirect_stdout(sys.stderr):
        found = listing(arguments.source, **options(arguments))
    print(_json(found) if arguments.json else redact_text(listing_text(found)))
    return DONE


def _status(arguments: Namespace) -> int:
    from ..api import status
    from ..report.text import status_text

    with redirect_stdout(sys.stderr):
        found = status(arguments.target, arguments.table, **options(arguments))
    print(_json({"tables": found}) if arguments.json else redact_text(status_text(found)))
    return DONE


def _release(arguments: Namespace) -> int:
    from ..api import release

    for table in arguments.table:
        release(arguments.target, table, undo=arguments.undo, **options(arguments))
        print(f"{table}: {'its migration can run again' if arguments.undo else 'released'}")
    return DONE


def _demo(arguments: Namespace) -> int:
    from .demo import demo

    demo()
    return DONE


def _sources(arguments: Namespace) -> list[str]:
    return [arguments.source, *(arguments.sources or ())]


def _json(result: object, redact: bool = True) -> str:
    import msgspec

    if redact:
        result = redact_values(msgspec.to_builtins(result))
    return msgspec.json.format(msgspec.json.encode(result)).decode()


def _fail(messages: Sequence[str]) -> int:
    from ..report.text import printable

    for message in messages:
        print(f"dbmig: {printable(redact_text(message))}", file=sys.stderr)
    return FAILED

"""Tools take turns at one piece of work, and every result is checked."""

import statistics
import sys
from collections import defaultdict
from dataclasses import dataclass

from tests.databases import fresh

from . import orders
from .timing import settle

_HOPELESS = 3  # times dbmig's time, beyond which one round tells


@dataclass
class Result:
    work: str
    route: str
    seconds: dict  # the median, by tool


def indexes(db):
    """How many keys and indexes the user's tables have. MySQL gives a foreign key an index."""
    if db.mysql:
        return db.value(
            """SELECT count(DISTINCT table_name, index_name) FROM information_schema.statistics
            WHERE table_schema = database() AND left(table_name, 1) <> '_'"""
        )
    return db.value(
        "SELECT count(*) FROM pg_indexes WHERE schemaname = 'public' AND tablename !~ '^_'"
    )


def turns(tools, rounds, play):
    """`play` times one tool, given the round too. The order turns about from round to round."""
    seconds = defaultdict(list)
    for number in range(rounds):
        for tool in tools[:: -1 if number % 2 else 1]:
            ours, theirs = seconds[tools[0].__name__], seconds[tool.__name__]
            if not (theirs and theirs[0] > _HOPELESS * ours[0]):
                theirs.append(play(tool, number).seconds)
    print({name: [round(s, 2) for s in each] for name, each in seconds.items()}, file=sys.stderr)
    return {name: statistics.median(each) for name, each in seconds.items()}


def loads(source, dialect, tools, rounds, run, summary=orders.fingerprint):
    """Each into a new database. `run` is given the tool and that database."""
    expected = summary(source), indexes(source)

    def play(tool, _):
        with fresh(dialect, None) as target:
            settle(source, target)
            timing = run(tool, target)
            assert (summary(target), indexes(target)) == expected, (tool.__name__, timing.output)
        return timing

    return turns(tools, rounds, play)

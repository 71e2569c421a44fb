"""500 tables of 10 to 2,000 rows, each with a primary and a unique key. Four in five have a parent."""

from itertools import chain

COUNT = 500
_CHILDREN = [number for number in range(COUNT) if number % 5]
_LINKS = [f"ALTER TABLE t{n} ADD FOREIGN KEY (id) REFERENCES t{n - n % 5} (id)" for n in _CHILDREN]
# For a peer that makes bare tables. One script costs it least.
KEYS = (
    ";".join(
        chain(
            (
                f"ALTER TABLE t{n} ADD PRIMARY KEY (id), ADD UNIQUE (code), ALTER code SET NOT NULL"
                for n in range(COUNT)
            ),
            _LINKS,
        )
    ),
)


def fill(db):
    db.run(f"CREATE TABLE numbers AS SELECT i FROM {db.series(2000)}")
    for number in range(COUNT):
        rows = 10 + number * 7919 % 500 if number % 5 else 2000
        db.run(
            f"""CREATE TABLE t{number} (id integer PRIMARY KEY, code varchar(20) NOT NULL UNIQUE,
                amount numeric(10, 2), born date, note text);
            INSERT INTO t{number} SELECT i, concat('c', i * 7 + {number}), i * 0.25, DATE '2020-02-02',
                repeat('x', i % 60) FROM numbers WHERE i <= {rows}"""
        )
        db.analyse(f"t{number}")
    db.run(";".join([*_LINKS, "DROP TABLE numbers"]))


def summary(db):
    sums = "count(*), sum(id * length(code)), sum(amount * length(note)), max(born)"
    links = f"""SELECT count(*) FROM information_schema.table_constraints
        WHERE constraint_type = 'FOREIGN KEY' AND table_schema IN ('public', '{db.name}')"""
    return [db.rows(f"SELECT {sums} FROM t{number}") for number in range(COUNT)], db.value(links)

"""What a seed migrates, and what the target has to hold afterwards."""

from dataclasses import dataclass

MODES = ("full", "window", "append", "sync", "mirror")
_ROWS, _WINDOW = 240, 100


@dataclass(frozen=True)
class Scene:
    source: str
    target: str
    mode: str
    reload: bool
    swap: bool
    tables: tuple[str, ...]  # each a child of the one before, but for `lone`
    slices: int | None
    lookback: int | None

    @classmethod
    def pick(cls, random, sources, targets):
        mode, several = random.choice([*MODES, "full"]), random.random() < 0.45
        return cls(
            source=random.choice(sources),
            target=random.choice(targets),
            mode=mode,
            reload=random.random() < 0.65,
            swap=random.random() < (0.7 if mode == "full" else 0.3),
            tables=("a", "b", "c", "lone") if several else ("a",),
            slices=None if several else random.choice([2, 3, 4, 5, 52]),  # 52 take processes
            lookback=random.choice([None, 0]),
        )

    @property
    def tied(self):
        """The tables that have foreign keys in the target too, and so change together."""
        return self.tables[:3] if self.mode in ("full", "mirror") else ()

    def options(self, first):
        options = {"mode": self.mode, "slices": self.slices, "workers": 2, "swap": self.swap}
        if self.mode == "window":
            options |= {"cursor": "v", "from_": 0 if first else _WINDOW, "to": 10**6}
        elif self.mode in ("append", "sync"):
            options |= {"cursor": "v", "lookback": self.lookback}
        return options

    def create(self, db):
        for name in self.tables:
            parent = {"b": "a", "c": "b"}.get(name)
            key = f", FOREIGN KEY (up) REFERENCES {parent} (id)" if parent else ""
            db.run(
                f"""CREATE TABLE {name} (id integer PRIMARY KEY, up integer, v integer NOT NULL,
                    n integer, s varchar(2000){key});
                CREATE INDEX {name}_n ON {name} (n);
                INSERT INTO {name} SELECT i, i, i, 0, repeat('x', i * 6) FROM {db.series(_ROWS)}"""
            )
            db.analyse(name)

    def change(self, db, turn):
        """Deletes, updates and inserts that reach every slice of every table."""
        for name in reversed(self.tables):
            db.run(f"DELETE FROM {name} WHERE id % 17 = {turn}")
        for name in self.tables:
            db.run(
                f"""UPDATE {name} SET n = {turn}, v = {turn * 300} + id WHERE id % 3 = {turn} AND id <= {_ROWS};
                INSERT INTO {name} SELECT {_ROWS + turn * 20} + i, NULL, {_ROWS + turn * 300} + i, NULL, 'new'
                FROM {db.series(20)}"""
            )

    def read(self, db):
        """The rows of each table, or None for one that is not there."""
        there = db.tables()
        return {
            name: db.rows(f"SELECT id, v, up, n, s FROM {name} ORDER BY id, v")
            if name in there
            else None
            for name in self.tables
        }

    def expected(self, old, source):
        return {name: self._after(old[name], source[name]) for name in self.tables}

    def _after(self, old, source):
        if old is None or self.mode in ("full", "mirror"):
            return source
        if self.mode == "append":
            return sorted({*old, *source})
        if self.mode == "window":
            old = [row for row in old if row[1] < _WINDOW]
            source = [row for row in source if row[1] >= _WINDOW]
        return sorted({row[0]: row for row in old + source}.values())

    def definition(self, db):
        """The user's tables, their indexes, and how many foreign keys there are."""
        keys = f"""information_schema.referential_constraints
        WHERE constraint_schema = {"database()" if db.mysql else "current_schema()"}"""
        if db.dialect == "sqlite":
            keys = "sqlite_master, pragma_foreign_key_list(name) WHERE type = 'table'"
        tables = [name for name in db.tables() if not name.startswith("_dbmig")]
        indexes = {name: len(db.indexes(name)) for name in tables}
        return indexes, db.value(f"SELECT count(*) FROM {keys}")

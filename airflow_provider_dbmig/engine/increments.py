"""Decides which rows a run reads, and what becomes of the target's."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial

from ..model.cursors import Cursor, Window
from ..model.deliveries import Delivery, corrected
from ..model.errors import Refused
from ..model.guards import check_claim, check_source_servers
from ..model.increments import CURSOR_MODES, MARK_LANE, REFRESH_LANE, Increment, Mark, Sight
from ..model.names import digest
from ..model.options import TableSpec
from ..model.plans import History, Plan, State
from ..model.values import seconds
from ..serialization.digests import NamedValues, hash_values
from .job import Job
from .marks import Marker
from .members import Members, combined
from .shown_marks import Edit, name_of

LARGE_BYTES = 32 << 20
_LOST_ROWS = "the target has lost its latest rows"


def cursor_of(job: Job, spec: TableSpec, plan: Plan) -> Cursor:
    column = next(column for column in plan.extract.columns if column.name == plan.extract.cursor)
    return Cursor.of(column, spec.timezone or job.occasion.timezone)


def keeps_mark(job: Job, spec: TableSpec) -> bool:
    """Whether this run goes by a table's mark, and not by a window that it is given."""
    given = job.settings.bounded or (job.occasion.backfill and not job.settings.full_refresh)
    return spec.mode in ("append", "sync") and not given


@dataclass(frozen=True)
class Decider:
    """For one table. Raises Refused."""

    job: Job
    spec: TableSpec
    plan: Plan
    history: History
    sight: Sight | None  # where the run goes by the mark
    edits: Mapping[str, Edit | None]  # by origin, which is empty unless tables are merged

    def increment(self) -> Increment:
        step = self._increment()
        merges = self.plan.extract.members
        return replace(step, standings=self._members.standings(step)) if merges else step

    @cached_property
    def _members(self) -> Members:
        return Members(self.job, self.plan, self.history.landed)

    def _increment(self) -> Increment:
        job, mode, refresh = self.job, self.plan.increment.mode, self.job.settings.full_refresh
        if self.history.landed and self.history.landed.state is State.RELEASED:
            raise Refused(
                f"the target {self.plan.table} was released; undo that with dbmig release --undo"
            )
        if refusal := self.plan.layout.drift.refusal:
            raise Refused(refusal)
        step = Increment(mode, base=self.history.landings, run=job.occasion.run)
        if delivery := self.plan.extract.delivery:
            return self._delivered(replace(step, lane=digest(delivery.name)), delivery)
        cursor = cursor_of(job, self.spec, self.plan) if mode in CURSOR_MODES else None
        window = self._window(cursor) if cursor and not (self.sight or refresh) else None
        ours = self._claim()
        if mode == "full":
            # Runs from other sources are no rivals of this one.
            origins = self.plan.layout.origins
            return self._sharing(replace(step, lane=hash_values(origins))) if origins else step
        step = replace(step, cursor=cursor, lane=REFRESH_LANE if refresh else MARK_LANE)
        if cursor and window:
            return self._given(replace(step, whole=not self.plan.layout.exists), cursor, window)
        step = self._sharing(replace(step, whole=refresh or not (ours and self._filled)))
        if not (cursor and self.sight):
            return step
        return (self._each_marked if self.sight.members else self._marked)(step, cursor, self.sight)

    def _sharing(self, step: Increment) -> Increment:
        if step.whole and self.plan.layout.origins and self.job.target.shared(self.plan.layout):
            return replace(step, whole=False, renews=True)
        return step

    def _each_marked(self, step: Increment, cursor: Cursor, sight: Sight) -> Increment:
        landed, steps = self.history.landed, {}
        saved = landed.mark if landed and not step.whole else None
        if saved and not self.job.target.holds(self.plan, saved):
            saved, step = None, replace(step, notes=(f"no mark is reused, as {_LOST_ROWS}",))
        for member in self.plan.extract.members:
            mark = saved.members.get(member.origin) if saved else None
            own = replace(
                self,
                plan=replace(self.plan, extract=member),
                history=History((replace(landed, mark=mark),) if landed else ()),
                edits={"": self.edits.get(member.origin)},
            )
            alone = replace(step, whole=step.whole or step.renews)
            steps[member.origin] = own._marked(alone, cursor, sight.members[member.origin])
        return combined(step, cursor, self._first(cursor, None), saved, steps)

    def _delivered(self, step: Increment, new: Delivery) -> Increment:
        job, layout = self.job, self.plan.layout
        past = job.ledger.deliveries(layout.table, new) if layout.exists else []
        old = corrected(new, past, lambda old: not old.rows or job.target.has_rows(layout, old))
        if new.adds:
            return replace(step, mode="append", whole=not self._filled, corrects=old)
        self._claim()
        return step

    @cached_property
    def _filled(self) -> bool:
        return self.job.target.has_rows(self.plan.layout)

    @property
    def _adopting(self) -> bool:
        given = self.spec.start_from is not None and self.spec.mode in CURSOR_MODES
        return given and not self.job.settings.full_refresh

    def _claim(self) -> bool:
        """Whether the target's rows count as ours. If not, the run has leave to overwrite them."""
        job, plan, landed = self.job, self.plan, self.history.landed
        if self._adopting and not (landed and landed.migration == plan.migration):
            if not landed or landed.mode not in CURSOR_MODES or plan.overwrite:
                return True
        try:
            if not (plan.overwrite and plan.increment.mode == "full") and self._filled:
                refresh = job.settings.full_refresh
                if not (landed and plan.extract.members):
                    check_claim(
                        plan, self.history, partial(job.source.has_rows, plan.extract), refresh
                    )
                # Under a name that is given, the last run may have merged tables.
                if landed and (plan.extract.members or self.spec.name):
                    self._members.check_claim()
                if landed and not job.settings.source_moved:
                    check_source_servers(plan, landed)
        except Refused:
            if not plan.overwrite:
                raise
            return False
        return True

    def _window(self, cursor: Cursor) -> Window:
        settings, occasion = self.job.settings, self.job.occasion
        if settings.bounded:
            ends = ((settings.from_, "from"), (settings.to, "to"))
            lower, upper = (None if end is None else cursor.read(end, name) for end, name in ends)
            if upper is not None and cursor.rank(lower) >= cursor.rank(upper):
                raise Refused(f"the window is empty, as from ({lower}) is not before to ({upper})")
            return Window(lower, upper)
        if occasion.interval and cursor.timed:
            return cursor.between(*occasion.interval)
        need = "a backfill" if occasion.backfill else "mode window"
        why = (
            f"the cursor {cursor.name} is not a time" if occasion.interval else "it has no interval"
        )
        if not occasion.run:
            raise Refused(f"{need} needs a window; give from and to (--from, --to)")
        raise Refused(f'{need} needs a window, and {why}; give "from" and "to" in the run\'s conf')

    def _given(self, step: Increment, cursor: Cursor, window: Window) -> Increment:
        """A window that leaves the mark alone."""
        step = replace(step, lane=_hash_window(window), window=window)
        job, plan = self.job, self.plan
        if step.mode == "window":
            below = () if window.upper is None else (cursor, window.upper)
            purged = not job.source.has_rows(plan.extract, *below) or self._members.purged(*below)
            return replace(step, purged=purged)
        blank = self._first(cursor, None)
        mark = self.history.landed.mark if self.history.landed and not step.whole else None
        if mark is None:
            return replace(step, reset=blank)
        step = replace(step, lacking=self._lacking(mark, cursor))
        if mark.fit != blank.fit or not mark.clock:
            return step
        if not job.target.holds(plan, mark):  # which this very window could hide from the next run
            return replace(step, reset=replace(blank, columns=mark.columns, added=mark.added))
        return replace(step, trusted=_trusted(cursor, mark))

    def _first(self, cursor: Cursor, start: str | None) -> Mark:
        names = tuple(column.name for column in self.plan.extract.columns)
        return Mark(cursor.name, self._fit(cursor), start, columns=names)

    def _marked(self, step: Increment, cursor: Cursor, sight: Sight) -> Increment:
        spec, extract = self.spec, self.plan.extract
        asked = None if spec.lookback is None else seconds(spec.lookback)
        marker = Marker(cursor, sight, asked, extract.size > LARGE_BYTES)
        start = cursor.read(spec.start_from, "start_from") if self._adopting else None
        if cursor.has_offset(sight.greatest):
            raise Refused(
                f"the cursor {cursor.name} is text with an offset from UTC, which does not sort by "
                "time; add a column in UTC with columns (NAME=SQL), and go by that"
            )
        first = self._first(cursor, start)
        names = first.columns
        saved = self.history.landed.mark if self.history.landed and not step.whole else None
        unfit = self._unfit(saved, first, marker) if saved and saved.clock else ""
        mark = saved if saved and saved.clock and not unfit else first
        notes = [f"the mark is not reused, as {unfit}"] * bool(unfit)
        lowers = [marker.lower(mark)]
        new = [name for name in names if name not in mark.columns and not extract.sparse]
        if step.mode == "sync" and new:
            notes.append(f"rows are read again, for their {', '.join(new)}")
            lowers.append(start)
        if start is not None and (mark is first or len(lowers) > 1):
            notes.append(f"rows before start_from ({start}) are not read")
        if mark is saved:
            lowers += self._rewinds(cursor, mark, notes)
        if not (sight.indexed or step.whole):
            notes.append(f"no index starts with {cursor.name}, so each run scans the source")
        after = marker.advanced(mark)
        # Even without its mark, a history's rows lack the columns that came after them.
        lacking = self._lacking(saved or mark, cursor)
        added = {name: since or after.value for name, since in lacking.items()}
        edit = name_of(made) if (made := self.edits.get("")) else ""
        return replace(
            step,
            window=Window(cursor.least(*lowers), strays=True),
            mark=replace(after, columns=names, added=added, edit=edit),
            trusted=_trusted(cursor, mark if mark.clock else after),
            doubted=marker.doubted(mark),
            lacking=lacking,
            notes=(*notes, marker.protection()),
        )

    def _unfit(self, saved: Mark, fresh: Mark, marker: Marker) -> str:
        if saved.fit != fresh.fit:
            return "the source, filter, columns, mode, key or cursor has changed"
        if not self.job.target.holds(self.plan, saved):
            return _LOST_ROWS
        if marker.fell_back(saved) and saved.value != fresh.value:
            return f"the source's {saved.cursor} has fallen behind it"
        return ""

    def _rewinds(self, cursor: Cursor, mark: Mark, notes: list[str]) -> list[str | None]:
        job, edit, lowers = self.job, self.edits.get(""), list[str | None]()
        if edit and edit.cursor in (None, cursor.name) and edit.identity != (mark.edit or None):
            lowers.append(edit.value and cursor.read(edit.value, f"the mark in {edit.place}"))
            notes.append(
                f"{edit.place} was edited to pass the mark, which would skip rows; it is put back"
                if cursor.rank(lowers[0]) > cursor.rank(mark.value)
                else f"rewound by {edit.place}"
            )
        if job.occasion.cleared:
            if read := job.ledger.window_of(self.plan.table, job.occasion.run, job.occasion.began):
                lowers.append(cursor.printed(read.lower))
        return lowers

    def _lacking(self, mark: Mark, cursor: Cursor) -> dict[str, str]:
        if self.spec.mode != "append" or self.plan.extract.sparse:
            return {}
        names = [column.name for column in self.plan.extract.columns]
        usable = mark.cursor == cursor.name
        added = {
            name: (since or "") * usable for name, since in mark.added.items() if name in names
        }
        return added | {name: "" for name in names if name not in mark.columns}

    def _fit(self, cursor: Cursor) -> str:
        plan = self.plan
        zone = cursor.timezone * (cursor.timed and not cursor.type.zoned)
        parts = [plan.extract.origin, plan.extract.filter, plan.increment.mode, plan.layout.key]
        parts += [plan.extract.recipe] * (plan.increment.mode == "sync")
        return hash_values([*parts, plan.extract.cursor_sql, cursor.family, zone])


def _hash_window(window: Window) -> str:
    bounds = NamedValues("Window", lower=window.lower, upper=window.upper, strays=window.strays)
    return hash_values(bounds)


def _trusted(cursor: Cursor, mark: Mark) -> str | None:
    """A time that had not come when the last run looked says nothing about which row is newer."""
    return cursor.unfolded(cursor.at(mark.clock)) if cursor.timed else None


def shaped(job: Job, plan: Plan, increment: Increment) -> Plan:
    """A plan for the whole table, made into one for an increment."""
    every = increment.whole or increment.renews
    extract = job.source.narrow(plan.extract, replace(increment, whole=every))
    layout = plan.layout if increment.whole else job.target.merging(extract, plan.layout)
    return replace(plan, extract=extract, layout=layout, increment=increment)

"""Operators that compare a target with its source."""

from dataclasses import replace
from functools import partial
from typing import Any

from ..model.errors import DbmigError
from ..model.options import TableSpec, declared
from ..model.redaction import redact_text
from .option_set import get_spec_options
from .runs import occasion_of
from .steps import MigrationOperator, TablesOperator, failing_fast, map_limit


class PlanVerifyOperator(TablesOperator):
    """Cuts the tables into slices. Returns the work for a mapped VerifyOperator."""

    def execute(self, context: Any) -> list[dict[str, Any]]:
        from ..engine.pool import in_background
        from ..engine.sizing import TASK_SLICE_BYTES, slice_count
        from ..engine.survey import survey
        from ..engine.verify import Sides
        from .xcoms import VERIFY_WORK_FORMAT, VerifySlice, VerifyWork

        def slices() -> list[VerifySlice]:
            found = []
            for spec, plan in survey(job):
                count = spec.slices or slice_count(plan.extract.size, TASK_SLICE_BYTES, job.workers)
                for part in Sides.of(job, job.source, plan, staged=False).parts(count):
                    bounds = ["" if end is None else str(end) for end in part]
                    label = plan.extract.label + (
                        f": {' to '.join(bounds)}".rstrip() if any(bounds) else ""
                    )
                    found.append(VerifySlice(label, get_spec_options(spec), bounds))
            return found

        with self.job(self.build_checked_settings(context)) as job:
            job = replace(job, occasion=occasion_of(self, context, job.settings))
            found = in_background(job, slices)
        tasks = min(len(found), map_limit())
        shares = [found[start::tasks] for start in range(tasks)]
        works = [VerifyWork(", ".join(s.label for s in share[:3]), share) for share in shares]
        # An empty mapping would skip the tasks downstream.
        return list(map(VERIFY_WORK_FORMAT.to_dict, works or [VerifyWork("nothing to verify", [])]))


class VerifyOperator(MigrationOperator):
    """Compares one item of a PlanVerifyOperator's output, and fails if the two sides differ."""

    def __init__(self, *, work: dict[str, Any], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.work = work

    def execute(self, context: Any) -> None:
        from ..engine.pool import in_background
        from ..engine.survey import survey
        from ..engine.verify import Sides
        from .xcoms import VERIFY_WORK_FORMAT

        def compare(bounds: list[str]) -> Any:
            low, high = (int(end) if end else None for end in bounds)
            [(_, plan)] = survey(job)
            return Sides.of(job, job.source, plan, staged=False).compare((low, high))

        with failing_fast():
            settings = replace(self.build_settings(), only_tables=())  # planning has applied it
            for table_slice in VERIFY_WORK_FORMAT.from_dict(self.work).slices:
                spec = _build_spec(table_slice.table_options)
                with self.job(replace(settings, tables=(spec,))) as job:
                    verdict = in_background(job, partial(compare, table_slice.bounds))
                message = f"{table_slice.label}: {verdict}"
                self.log.info("%s", redact_text(message))
                if not verdict.equal:
                    raise DbmigError(message)


def _build_spec(stored: dict[str, Any]) -> TableSpec:
    names = {"table", *(option.name for option in declared(TableSpec))}
    return TableSpec(**{name: value for name, value in stored.items() if name in names})

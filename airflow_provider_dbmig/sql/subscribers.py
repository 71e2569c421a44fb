"""Refuses DDL on a target that would stop its logical subscribers, which get no DDL."""

from dataclasses import replace

from ..dialects.base import Dialect
from ..dialects.session import Session
from ..model.plans import Layout


class SubscriberGuard:
    def __init__(self, dialect: Dialect, session: Session) -> None:
        self._publications, self._session = dialect.publications, session
        self._by_schema: dict[str, str | None] = {}

    def guard_layout(self, layout: Layout) -> Layout:
        if refusal := self._find_refusal(layout):
            return replace(layout, drift=replace(layout.drift, alterations=(), refusal=refusal))
        return layout

    def _find_refusal(self, layout: Layout) -> str:
        publications, session, table = self._publications, self._session, layout.table
        if publications is None:
            return ""
        if not layout.exists:
            if table.schema not in self._by_schema:
                found = publications.find_schema_publication(session, table.schema, subscribed=True)
                self._by_schema[table.schema] = found
            if name := self._by_schema[table.schema]:
                return (
                    f"a new table {table} would join the publication {name}, and stop each "
                    "subscriber that lacks it; create it on the subscribers and in the target "
                    "(dbmig ddl prints the statements) and refresh the subscriptions, or give a "
                    "target_schema that is not published"
                )
        elif layout.drift.alterations:
            if name := publications.find_subscribed_publication(session, table):
                return (
                    f"the target {table} is in the publication {name}, and altering it would stop "
                    "the subscribers; run on them first, and then in the target: "
                    + "; ".join(layout.drift.alterations)
                )
        return ""

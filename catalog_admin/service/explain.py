"""Explaining one execution."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from catalog_admin.db.read.errors import read_messages
from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.monitor import checked_link, is_monitor_link
from catalog_admin.domain.catalog.rows import Feature, NextLoad, RowCount, Status
from catalog_admin.domain.changes.model import NEXT_LOAD, Table
from catalog_admin.domain.comparison.observed import span_words
from catalog_admin.domain.explain import Basis, Line, Story, tell
from catalog_admin.domain.failures.causes import RootCause
from catalog_admin.domain.failures.cleared import cleared_around
from catalog_admin.domain.failures.messages import ErrorMessage, follow_ons
from catalog_admin.domain.failures.words import NO_ERROR_TABLE, ssisdb_words
from catalog_admin.domain.runs.result import RunResult
from catalog_admin.errors import AdminError, Cancelled
from catalog_admin.service.failures import family_ids, has_cause, root_causes, server_execution_id
from catalog_admin.service.following import with_retries
from catalog_admin.service.handed_out import entries_with_scripts_checked
from catalog_admin.service.observing import expiry_then
from catalog_admin.service.session import Session
from catalog_admin.work import Work

_UNFINISHED = (RunResult.STUCK, RunResult.RUNNING)


@dataclass(frozen=True)
class Explanation:
    story: Story
    errors: Sequence[ErrorMessage]  # the root cause first
    row_counts: Sequence[RowCount]
    note: str  # why a failure has no error text
    clock: str
    root: RootCause | None = None
    server_execution_id: int | None = None  # in SSISDB, of a run that has not ended
    monitor_url: str | None = None  # in Data Factory
    is_in_ssisdb: bool = False  # as far as this login sees

    @property
    def subject(self) -> str:
        run, package = self.story.run, self.story.package
        external = f", run ID {run.external_id}" if run.external_id else ""
        return (
            f"Run {run.id} of {package.full_name} ({package.engine_of(run)}{external}). Times are "
            f"{self.clock}."
        )

    @property
    def where_to_look(self) -> str:
        """Where to see whether it is alive, unless SSISDB has said so."""
        return (
            ssisdb_words(self.server_execution_id)
            if self.server_execution_id and not self.is_in_ssisdb
            else ""
        )

    @property
    def cause_line(self) -> str:
        return self.root.words if self.root else self.note

    @property
    def error_lines(self) -> list[str]:
        """The messages that followed from the root cause, or all of them for a run that has none."""

        def line(error: ErrorMessage) -> str:
            run = "" if error.execution_id == self.story.run.id else f"In run {error.execution_id}: "
            code = f" (code {error.code_words})" if error.code_words else ""
            return f"{run}{' '.join(error.text.split()) or 'Its text is not available.'}{code}"

        first = self.root.message if self.root else None
        is_shown = first is not None and first.sentence in ("", " ".join(first.text.split()))
        return list(map(line, self.errors[1:] if is_shown else self.errors))

    @property
    def count_lines(self) -> list[str]:
        return [
            ", ".join(filter(None, (c.object_name, c.kind)))
            + (": no count" if c.rows is None else f": {c.rows:,}")
            for c in self.row_counts
        ]


def explain(session: Session, name: str, work: Work) -> Explanation:
    """Return the story of the run with this execution ID or Data Factory run ID.

    A monitor link that leads to a run of this catalog names its factory, and is kept if none is known.
    """
    reading, run = session.about_run(name, work)
    if is_monitor_link(name) and not session.preferences().monitor_link:
        keep_monitor_link(session, name)
    catalog, has_table = reading.catalog, Feature.ERRORS in reading.catalog.features
    cleared_by = _cleared_by(session, work) if cleared_around(reading.history, run) else {}
    story = _with_expiry(session, reading, tell(reading.history, run, cleared_by))
    ids = family_ids(catalog, run) if run.status == Status.FAILED else [row.id for row in story.failures]
    messages = with_retries(work, lambda: read_messages(session.source, ids, work))
    root, note = root_causes(session, catalog, [run], work)[run.id] if has_cause(catalog, run) else None, ""
    if root and not root.message:
        root = None
        if run.status == Status.FAILED:
            note = "No error was logged." if has_table else NO_ERROR_TABLE
    first = (root and root.message) or next(iter(messages), None)
    errors = [first, *follow_ons(first, messages)] if first else []
    in_ssisdb = server_execution_id(session, catalog, run, work) if story.result in _UNFINISHED else None
    counts, url = session.row_counts([run.id], work), session.preferences().monitor_url(run)
    return Explanation(
        story, errors, counts, note, catalog.clock, root, in_ssisdb, url, run.id in catalog.ssisdb
    )


def keep_monitor_link(session: Session, pasted: str | None) -> str:
    """Save the factory that a pasted link names, or forget it for None, and return what was saved."""
    link = "" if pasted is None else checked_link(pasted)
    session.change_preferences(lambda kept: replace(kept, monitor_link=link))
    return link


def _with_expiry(session: Session, reading: Analysis, story: Story) -> Story:
    """Add the expiry of the run's time, if a start met a flag or it differed from today's."""
    catalog, run = reading.catalog, story.run
    if not (run.start and catalog.settings.supports_expiry):
        return story
    then = expiry_then(session, catalog, run.start)
    met_flag = any(map(reading.history.flagged_start, (run, *catalog.descendants(run))))
    if not met_flag and then.hours in (None, catalog.settings.expiry_hours):
        return story
    lines = sorted(
        [*story.lines, Line(Basis.INFERRED, (then.words,))], key=lambda x: x.basis == Basis.FORECAST
    )
    return replace(story, lines=lines)


def _cleared_by(session: Session, work: Work) -> dict[int, str]:
    """Return, by execution ID, what the journal says of each flag that was cleared."""
    try:
        entries = entries_with_scripts_checked(session, work)
    except Cancelled:
        raise
    except AdminError:  # A damaged journal withholds no story.
        return {}
    said = {}
    for entry in (entry for entry in entries if entry.changed_rows):
        how = "a script from" if entry.is_script else "a change by"
        how = f"{how} {entry.who}, at {entry.when}"
        if entry.seen:
            how = f"done outside Catalog Admin {span_words(entry.seen.since, entry.catalog_time)}"
        reason = f" Reason: {entry.reason}" if entry.reason else ""
        for edit in entry.change.of(Table.RUNS):
            if isinstance(edit.key, int) and edit.written.get(NEXT_LOAD) == NextLoad.PROCESS:
                said[edit.key] = f"That was {how} (journal entry {entry.number}).{reason}"
    return said


def as_text(explanation: Explanation) -> list[str]:
    """Return the explanation as lines for a terminal or a ticket."""
    story = explanation.story
    labelled = [
        *([("Cause", explanation.cause_line)] if explanation.cause_line else []),
        *((line.basis.capitalize(), line.text) for line in story.lines),
        *([("Recorded", explanation.where_to_look)] if explanation.where_to_look else []),
        *([("Monitor", explanation.monitor_url)] if explanation.monitor_url else []),
        *(("Error", text) for text in explanation.error_lines),
        *(("Rows", text) for text in explanation.count_lines),
    ]
    return [explanation.subject, story.headline, "", *(f"{label + ':':10}{text}" for label, text in labelled)]

"""Scripts that were handed out: their evidence, their journal entries, and whether they have been run."""

from datetime import datetime

from catalog_admin.db.write import writer
from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.flags import flag_source_words
from catalog_admin.domain.changes.model import Change, Table, holds
from catalog_admin.domain.findings.words import load_words
from catalog_admin.domain.wording import moment, status_words
from catalog_admin.errors import AdminError
from catalog_admin.service.session import Session
from catalog_admin.service.user_data import journal
from catalog_admin.service.user_data.journal import ChangeOutcome, Entry
from catalog_admin.work import Work

_MOST_ROWS = 40  # in a script's header


def evidence_for(analysis: Analysis, change: Change) -> list[str]:
    """Return a line for each row of a change, which tells an approver what it holds and why."""
    catalog, lines = analysis.catalog, []
    for edit in change.edits[:_MOST_ROWS]:
        facts = [f"{edit.subject}: from {edit.old_words} to {edit.new_words}"]
        if edit.table == Table.RUNS and isinstance(edit.key, int) and (run := catalog.by_id.get(edit.key)):
            since = f" since {moment(run.last_time)}" if run.last_time else ""
            facts.append(f"{status_words(run.status)}{since}")
            if run.carries_flag:
                facts.append(f"flag from {flag_source_words(catalog, run)}")
        if edit.package_id is not None:
            facts.append(load_words(analysis, analysis.history.last_load(edit.package_id)))
        lines.append(f"{'; '.join(facts)}.")
    if len(change.edits) > _MOST_ROWS:
        lines.append(f"And {len(change.edits) - _MOST_ROWS:,} more, which are listed below.")
    return lines


def note_script(session: Session, change: Change, now: datetime, login: str = "", reason: str = "") -> str:
    """Journal that a script was handed out, and return a sentence that says so.

    The same script twice in a row is one entry. A journal that cannot be written withholds no script.
    """
    try:
        for last in journal.load(session.journal_key)[-1:]:
            if (last.outcome, last.change, last.reason) == (ChangeOutcome.SCRIPTED, change, reason):
                return f"The script is entry {last.number} of the journal."
        with journal.recording(session, change, now, login, reason, ChangeOutcome.SCRIPTED) as entry:
            return f"The script is entry {entry.number} of the journal."
    except AdminError as error:
        return f"The script is not in the journal. {error.title}"


def entries_with_scripts_checked(session: Session, work: Work) -> list[Entry]:
    """Return the catalog's journal, after noting as run each script whose rows now hold its values."""
    entries = journal.load(session.journal_key)
    for at in reversed(range(len(entries))):
        entry = entries[at]
        if entry.outcome != ChangeOutcome.SCRIPTED or _is_overtaken(entry, entries[at + 1 :]):
            continue
        if not entry.change.edits:  # It starts a job, which changes no row.
            continue
        work.step(f"Finding out whether script {entry.number} was run")
        rows = writer.settled_rows(session.source, entry.change, work)
        if all(holds(row, edit.new) for edit, row in zip(entry.change.edits, rows, strict=True)):
            note = "Every row was found to hold the script's values. The catalog does not say who ran it."
            entries[at] = journal.complete(entry, ChangeOutcome.SCRIPT_RUN, note)
    return entries


def _is_overtaken(script: Entry, later: list[Entry]) -> bool:
    """Whether a later entry changed one of its rows, so that their values say nothing of the script."""
    rows = {(edit.table, edit.key) for edit in script.change.edits}
    return any((e.table, e.key) in rows for entry in later if entry.changed_rows for e in entry.change.edits)

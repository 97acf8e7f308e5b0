"""Journalling what was changed outside this program, and what that tells of the past."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from catalog_admin.db.write import writer
from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.known_settings import CODE
from catalog_admin.domain.changes.model import VALUE, Change, Edit, Table, holds
from catalog_admin.domain.changes.withholding import is_withheld
from catalog_admin.domain.comparison.in_force import InForce, expiry_in_force, steps_of
from catalog_admin.domain.comparison.observed import (
    CatalogLook,
    changes_since,
    look_at,
    observed_change,
    span_of,
    span_words,
)
from catalog_admin.domain.demo.story import CHANGED_SETTING, IS_NOW, WAS
from catalog_admin.errors import AdminError, Cancelled
from catalog_admin.service.diagnostics import as_error
from catalog_admin.service.handed_out import entries_with_scripts_checked
from catalog_admin.service.session import Session, SourceKind
from catalog_admin.service.user_data import journal
from catalog_admin.service.user_data.mutes import local_now
from catalog_admin.service.user_data.records import RecordStore
from catalog_admin.work import Work


@dataclass(frozen=True)
class _LastLook:
    look: CatalogLook | None = None
    taken: datetime | None = None  # on this computer's clock
    first_at: datetime | None = None  # of the first look, on the catalog's


def observed(session: Session, analysis: Analysis, work: Work) -> Analysis:
    """Journal what has changed on a server since the last look, and return the analysis."""
    try:
        if session.kind == SourceKind.SERVER:
            _observe(session, analysis.catalog, work)
        elif session.kind == SourceKind.DEMO:
            _observe_demo(session, analysis.catalog)
    except Cancelled:
        raise
    except AdminError as error:  # The last look stays, so the next one finds the same changes.
        as_error(error)
    return analysis


def expiry_then(session: Session, catalog: Catalog, time: datetime) -> InForce:
    """Return which expiry was in force at a time. A file goes by the journal of its server too."""
    steps, last = [], _last_look(session)
    has_pair = last.look and last.taken
    ahead = (last.look.at if last.look and has_pair else catalog.now) - _wall(last.taken or local_now())
    keys = {session.journal_key, _server_key(session)}
    with suppress(AdminError):  # A damaged journal withholds no story.
        for entry in (entry for entry in journal.load() if entry.identity in keys):
            first = end = entry.catalog_time
            if entry.seen:
                first = entry.seen.since
            elif entry.is_script:  # It was run at any time since.
                end = catalog.now
            elif has_pair or session.kind == SourceKind.SERVER:  # Its preview may have been hours old.
                end = max(first, _wall(entry.time) + ahead)
            if entry.changed_rows and first <= catalog.now:
                steps += steps_of(entry.change, first, end)
    is_watched = last.look and time <= last.look.at
    return expiry_in_force(time, catalog.settings, steps, last.first_at if is_watched else None)


def _observe(session: Session, catalog: Catalog, work: Work) -> None:
    last = _last_look(session)
    if last.look and last.taken and (changes := changes_since(last.look, catalog)):
        if not all(_still_holds(session, change, work) for change in changes):
            return  # Another copy of the program has looked since this one read.
        entries_with_scripts_checked(session, work)
        for change in changes:
            _note(session, change, *span_of(change, last.look, catalog), last.taken)
    now = _LastLook(look_at(catalog), local_now(), last.first_at or catalog.now)
    _store(session).save(now)


def _observe_demo(session: Session, catalog: Catalog) -> None:
    """Nobody else changes the demo, so its story has one such change, which is seen at the first look."""
    if not any(entry.seen for entry in journal.load(session.journal_key)):
        edit = Edit(Table.SETTINGS, (CODE, CHANGED_SETTING), CHANGED_SETTING, {VALUE: WAS}, {VALUE: IS_NOW})
        change, day = observed_change([edit], catalog.highest_id), timedelta(days=1)
        _note(session, change, catalog.now - day, catalog.now, local_now() - day)


def _note(session: Session, change: Change, first: datetime, end: datetime, last_look: datetime) -> None:
    note = f"It was changed outside Catalog Admin {span_words(first, end)}. The catalog does not say by whom."
    journal.note_observed(session, change, end, journal.Seen(first, last_look), note)


def _still_holds(session: Session, change: Change, work: Work) -> bool:
    rows = writer.present_rows(session.source, change, work)
    return all(
        is_withheld(edit) or holds(row, edit.new) or (row is None and edit.table == Table.SETTINGS)
        for edit, row in zip(change.edits, rows, strict=True)
    )


def _last_look(session: Session) -> _LastLook:
    with suppress(AdminError):  # It holds nothing that the user stated, so a damaged one starts afresh.
        return _store(session).load()
    return _LastLook()


def _store(session: Session) -> RecordStore[_LastLook]:
    name = hashlib.sha256(_server_key(session).encode()).hexdigest()[:16]
    return RecordStore(f"looks/{name}.json", 1, _LastLook)


def _server_key(session: Session) -> str:
    return journal.key_for(session.key, is_server=True)


def _wall(time: datetime) -> datetime:
    return time.astimezone().replace(tzinfo=None)

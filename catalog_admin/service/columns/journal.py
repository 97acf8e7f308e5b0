"""The table of journal entries."""

from dataclasses import dataclass

from catalog_admin.domain.changes.withholding import without_private_values
from catalog_admin.service.columns.column import Column, number_column
from catalog_admin.service.columns.tones import Tone
from catalog_admin.service.user_data.journal import OUTCOME_WORDS, ChangeOutcome, Entry, undone_by

_TONES = {
    ChangeOutcome.APPLIED: Tone.GOOD,
    ChangeOutcome.SCRIPT_RUN: Tone.GOOD,
    ChangeOutcome.SCRIPTED: Tone.INFO,
    ChangeOutcome.OBSERVED: Tone.WARNING,
    ChangeOutcome.REFUSED: Tone.MUTED,
    ChangeOutcome.FAILED: Tone.MUTED,
}


@dataclass(frozen=True, slots=True)
class JournalRow:
    entry: Entry
    undone_by: int | None

    @property
    def outcome(self) -> str:
        words = OUTCOME_WORDS[self.entry.outcome]
        return f"{words}, undone by {self.undone_by}" if self.undone_by else words


def journal_rows(entries: list[Entry]) -> list[JournalRow]:
    undone = undone_by(entries)
    return [JournalRow(entry, undone.get(entry.number)) for entry in entries]


JOURNAL_COLUMNS: list[Column[JournalRow]] = [
    number_column("Entry", lambda row: row.entry.number),
    Column("When (workstation)", lambda row: row.entry.when, lambda row: row.entry.time),
    Column("Change", lambda row: without_private_values(row.entry.change).title),
    Column("Outcome", lambda row: row.outcome, tone=lambda row: _TONES.get(row.entry.outcome, Tone.BAD)),
    Column("Who", lambda row: row.entry.who, minor=True),
    Column("Database", lambda row: row.entry.database, minor=True),
    Column("Server", lambda row: row.entry.server, hidden=True),
    Column("Reason", lambda row: row.entry.reason),
]

"""The tables that preview a change: the rows that it edits, and what each package's next start will do."""

from catalog_admin.domain.changes.effects import NextStart
from catalog_admin.domain.changes.model import Edit
from catalog_admin.domain.changes.withholding import has_private_value
from catalog_admin.domain.forecast.now import START_WORDS
from catalog_admin.domain.wording import moment
from catalog_admin.service.columns.column import Column
from catalog_admin.service.columns.tones import Tone, start_tone

EDIT_COLUMNS: list[Column[Edit]] = [
    Column("Row", lambda edit: edit.subject),
    Column("Old", lambda edit: edit.old_words, private=has_private_value),
    Column("New", lambda edit: edit.new_words, tone=lambda _: Tone.INFO, private=has_private_value),
]
NEXT_START_COLUMNS: list[Column[NextStart]] = [
    Column("Package", lambda start: start.package.full_name),
    Column("Next start", lambda start: moment(start.at) if start.at else "If started now"),
    Column(
        "Before",
        lambda start: START_WORDS[start.before],
        tone=lambda start: start_tone(start.before, start.may_lose_before),
    ),
    Column(
        "After",
        lambda start: START_WORDS[start.after],
        tone=lambda start: start_tone(start.after, start.may_lose_after),
    ),
    Column("Flag, after", lambda start: start.flag_words),
]

"""Keeping each change once in the journal, however many computers observed it."""

from dataclasses import replace
from typing import TYPE_CHECKING

from catalog_admin.domain.changes.model import Edit
from catalog_admin.domain.changes.withholding import is_withheld, withheld
from catalog_admin.domain.comparison.observed import observed_change

if TYPE_CHECKING:
    from catalog_admin.service.user_data.journal import Entry

_CLOCKS_APART = 600  # seconds, between two workstations at most


def without_repeats(entries: list["Entry"]) -> list["Entry"]:
    """Return the entries without the observed edits that another entry accounts for.

    Two computers can see one change, or one can see the other's before it has heard of it.
    """
    if not any(entry.seen for entry in entries):
        return entries
    repeats, kept = _repeats(entries), []
    for entry in entries:
        edits = [edit for edit in entry.change.edits if (entry.token, edit.key) not in repeats]
        if len(edits) == len(entry.change.edits):
            kept.append(entry)
        elif edits:
            kept.append(replace(entry, change=observed_change(edits, entry.change.highest_id)))
    return kept


def _repeats(entries: list["Entry"]) -> set[tuple[str, object]]:
    """Return the entry's token and the row's key of each edit that is accounted for."""
    last: dict[object, tuple[Entry, Edit]] = {}  # by row
    repeats: set[tuple[str, object]] = set()
    for entry in (each for each in entries if each.may_have_changed_rows):
        for edit in entry.change.edits:
            row = entry.identity, edit.table, edit.key
            earlier, its_edit = last.get(row, (None, edit))
            if earlier and withheld(its_edit).written.items() >= withheld(edit).written.items():
                if _accounts_for(earlier, entry, edit):
                    repeats.add((entry.token, edit.key))
                    continue
                if not entry.seen and _accounts_for(entry, earlier, edit):  # Their clocks differ.
                    repeats.add((earlier.token, edit.key))
            last[row] = entry, edit
    return repeats


def _accounts_for(other: "Entry", observed: "Entry", edit: Edit) -> bool:
    """Whether an entry that wrote the same value falls between the two looks of an observed one."""
    if observed.seen is None:
        return False
    leeway = 0 if other.seen and is_withheld(edit) else _CLOCKS_APART  # Any two withheld values look alike.
    first, last = observed.seen.since_here.timestamp() - leeway, observed.time.timestamp() + leeway
    return (other.is_script or first < other.time.timestamp()) and other.time.timestamp() <= last

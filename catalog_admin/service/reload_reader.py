"""Reading what became of the reloads that the journal holds."""

from collections.abc import Iterable, Mapping, Sequence

from catalog_admin.db.read.logs import Logs
from catalog_admin.db.read.marks import read_moves_of_packages
from catalog_admin.db.source import Source
from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Mark, MarkMove
from catalog_admin.domain.changes.model import MARK_VALUE, Table
from catalog_admin.domain.changes.withholding import lacks_values
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.ledger.set_back import MadeReload, Rewind, may_have_been_set_back, set_back_by_hand
from catalog_admin.service.following import ask
from catalog_admin.service.user_data import journal
from catalog_admin.service.user_data.journal import ChangeOutcome, Entry
from catalog_admin.work import Work


class ReloadReader:
    """Reads the moves of the marks that were or may have been set back, each move once."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._seen: dict[int, Mark] = {}
        self._moves: dict[int, list[MarkMove]] = {}  # by mark, of those that were worth reading

    def read(
        self, catalog: Catalog, entries: list[Entry], rows: Mapping[int, int], logs: Logs, work: Work
    ) -> list[MadeReload]:
        """Return the journal's reloads that stand, oldest first, and then those that were made by hand."""
        standing = _standing_reloads(catalog, entries)
        marks = {mark.full_name: mark for mark in catalog.marks}
        names = {edit.name for entry in standing for edit in entry.change.of(Table.MARKS)}
        moved = [mark for mark in catalog.marks if mark != self._seen.get(mark.id)]
        wanted = [m for m in moved if m.id in self._moves or may_have_been_set_back(catalog, m, rows)]
        wanted += [marks[name] for name in names & marks.keys() if marks[name].id not in self._moves]
        package_ids = {id for entry in standing for id in entry.change.latest}
        moves = self._with_new_moves(catalog, dict.fromkeys(wanted), package_ids, logs, work)
        self._seen, self._moves = {mark.id: mark for mark in catalog.marks}, moves
        made = [reload for entry in standing for reload in _made_by(entry, marks, moves)]
        return made + set_back_by_hand(catalog, moves)

    def _with_new_moves(
        self, catalog: Catalog, marks: Iterable[Mark], package_ids: set[int], logs: Logs, work: Work
    ) -> dict[int, list[MarkMove]]:
        """Return the moves that are held, and what these packages or their own have done to these marks."""
        moves = dict(self._moves)
        for is_known, own in grouped(marks, lambda mark: mark.id in self._moves).items():
            # A run that is still open can move a mark twice, and a restore takes runs away.
            last_ids = (each.execution_id or 0 for mark in own for each in (mark, self._seen[mark.id]))
            from_id = min(last_ids) if is_known else catalog.unread.period_from_id
            ids = package_ids | {mark.package_id or 0 for mark in own}
            for id, new in ask(self._source, work, read_moves_of_packages, own, ids, from_id, logs).items():
                moves[id] = [move for move in moves.get(id, ()) if (move.execution_id or 0) < from_id] + new
        return moves


def _made_by(
    entry: Entry, marks: Mapping[str, Mark], moves: Mapping[int, Sequence[MarkMove]]
) -> list[MadeReload]:
    change, rewinds = entry.change, dict[int | None, list[Rewind]]()
    for edit in [] if lacks_values(change) else change.of(Table.MARKS):  # Without them only rows can tell.
        if mark := marks.get(edit.name):
            old, new, last = edit.old[MARK_VALUE], edit.new[MARK_VALUE], change.latest[edit.package_id or 0]
            since = [move for move in moves.get(mark.id, ()) if (move.execution_id or 0) > last]
            rewinds.setdefault(edit.package_id, []).append(
                Rewind(mark, None if old is None else str(old), str(new), since)
            )
    time, is_script = entry.catalog_time, not entry.took_effect
    return [
        MadeReload(
            aim, entry.number, time, change.latest[aim.package_id], rewinds.get(aim.package_id, ()), is_script
        )
        for aim in change.reloads
    ]


def _standing_reloads(catalog: Catalog, entries: list[Entry]) -> list[Entry]:
    """Return the reloads within the rows that were read, apart from those that failed or were undone."""
    undone, held = journal.undone_by(entries), catalog.held_from

    def stands(number: int) -> bool:
        return number not in undone or not stands(undone[number])

    return [
        entry
        for entry in entries
        if entry.change.reloads
        and (entry.took_effect or entry.outcome in (ChangeOutcome.SCRIPTED, ChangeOutcome.UNCLEAR))
        and stands(entry.number)
        and (held is None or held <= entry.catalog_time)
        and entry.change.highest_id <= catalog.highest_id  # or else this is an older copy
    ]

"""Which of the ledger's missing loads are worth a finding now."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.coverage.gaps import is_made_good
from catalog_admin.domain.findings.kinds import Kind
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.ledger.batch import BatchLedger
from catalog_admin.domain.ledger.cells import DOUBTFUL, Cell, LoadState
from catalog_admin.domain.ledger.expected import Expectation
from catalog_admin.domain.ledger.member import Member
from catalog_admin.domain.schedule.cycles import A_HICCUP, Cycle

REMEMBERED_DAYS = 88  # for which a loss is reported. It is within what is read of a large catalog.


@dataclass(frozen=True, slots=True)
class Lost:
    """A missing load that is neither ticked off, nor recovered, nor called expected."""

    member: Member
    cell: Cell
    is_missing_now: bool  # The package has not loaded since.

    @property
    def is_critical(self) -> bool:
        """Whether the data is surely missing, and is overdue or was passed over by a green run."""
        cell, batch = self.cell, self.member.batch
        if not self.is_missing_now or cell.state in DOUBTFUL:
            return False
        is_over = cell.state != LoadState.STALE and any(run.succeeded for run in cell.cycle.attempts[-1:])
        return batch.is_past_due(cell.number) or (is_over and batch.is_regular)


def as_lost(analysis: Analysis, member: Member, cell: Cell | None) -> Lost | None:
    if cell is None or not member.is_loss(cell) or is_made_good(analysis, cell):
        return None
    return Lost(member, cell, not member.has_made_up_for(cell))


def lost_in(analysis: Analysis, run: Execution) -> list[Lost]:
    """Return what the cycle of a run lacks, of its package or of those inside it."""
    ledger = analysis.ledger
    return [
        lost for cell in ledger.cells_of(run) if (lost := as_lost(analysis, ledger.member_of(cell), cell))
    ]


def is_recent(analysis: Analysis, cycle: Cycle) -> bool:
    return analysis.is_news(analysis.history.time_of(cycle.attempts[-1]) if cycle.attempts else cycle.start)


def in_use(analysis: Analysis, batch: BatchLedger) -> list[Member]:
    return [m for m in batch.members if not analysis.ledger.retirement.is_retired(m.package.id)]


def standing_losses(analysis: Analysis, batch: BatchLedger) -> Iterator[Lost]:
    """Yield the recent losses in cycles that started, and any before the last start that is still missing."""
    recent = bisect_left(batch.cycles, True, key=lambda cycle: is_recent(analysis, cycle))
    tried = batch.number_of(batch.timetable.last_tried) if batch.timetable.last_tried else -1
    for member in in_use(analysis, batch):
        last = batch.places.number_of(member.loads[-1]) if member.loads else 0
        first = min(recent, last) if member.is_regular else recent
        for number in member.exceptions[
            bisect_left(member.exceptions, first) : bisect_right(member.exceptions, tried)
        ]:
            has_started = bool(batch.cycles[number].attempts)
            lost = as_lost(analysis, member, member.cell(number)) if has_started or number > last else None
            if lost and (lost.is_missing_now or (has_started and number >= recent and not is_hiccup(lost))):
                yield lost


def is_hiccup(lost: Lost) -> bool:
    """Whether a frequent batch made a loss good with its next start, or within the hour."""
    member, cell = lost.member, lost.cell
    if not cell.cycle.is_frequent or lost.is_missing_now:
        return False
    cycles, later = member.batch.cycles, member.next_load(cell)
    until = member.batch.places.number_of(later) if later else -1
    return (
        cell.state == LoadState.IDLE
        or until <= cell.number + 1
        or cycles[until].start - cell.cycle.start <= A_HICCUP
    )


def latest_of_each(losses: Iterable[Lost]) -> list[tuple[Lost, int]]:
    """Return each package's latest loss with the number of its losses, the most serious first."""
    found = [(own[-1], len(own)) for own in grouped(losses, lambda lost: lost.member).values()]
    return sorted(found, key=lambda e: (not e[0].is_critical, not e[0].is_missing_now, -e[0].cell.number))


def accepting(
    analysis: Analysis, kind: Kind, losses: Sequence[Lost], *, stops: bool = False
) -> list[Expectation]:
    """Return the statements that these losses are as expected.

    With `stops`, or if it is still left out or idle, a package then owes nothing until it loads again.
    """
    found = []
    for member, own in grouped(losses, lambda lost: lost.member).items():
        lasts = own[-1].is_missing_now and own[-1].cell.state in (LoadState.DROPPED, LoadState.IDLE)
        found.append(expectation(analysis, kind, member, (lost.cell.state for lost in own), stops or lasts))
    return found


def expectation(
    analysis: Analysis, kind: Kind, member: Member, causes: Iterable[LoadState], stops: bool = False
) -> Expectation:
    batch = member.batch
    at = max([analysis.catalog.now, *(cycle.start for cycle in batch.cycles[-1:])])
    return Expectation(member.package.id, batch.package.id, kind.value, at, frozenset(causes), stops)

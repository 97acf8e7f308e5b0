"""The ledger of a batch, and of each of its packages, within a range of dates."""

from datetime import datetime
from functools import cached_property

from catalog_admin.domain.coverage.dates import DateRange
from catalog_admin.domain.ledger.batch import BatchLedger
from catalog_admin.domain.ledger.member import Member
from catalog_admin.domain.schedule.cycles import Cycle


class BatchCycles:
    def __init__(self, ledger: BatchLedger, dates: DateRange) -> None:
        self.ledger, self.batch, self.timetable = ledger, ledger.package, ledger.timetable
        first, last = dates.times
        # Tomorrow's cycle can have begun before midnight.
        self.numbers = ledger.numbers_between(
            first, last if last < ledger.starts.catalog.now else datetime.max
        )

    @cached_property
    def cycles(self) -> dict[int, Cycle]:
        return {number: self.ledger.cycles[number] for number in self.numbers}


class CoverageRow:
    """A package in one batch. `notable` holds the cells that are no plain load, by cycle."""

    def __init__(self, member: Member, cycles: BatchCycles) -> None:
        self.member, self.package, self.cycles = member, member.package, cycles
        self.state, self.cell = member.state, member.cell
        self.notable = {cell.number: cell for cell in member.cells(cycles.numbers[0], cycles.numbers[-1] + 1)}

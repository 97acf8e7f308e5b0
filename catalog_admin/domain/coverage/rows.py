"""The ledger of a batch, and of each of its packages, within a range of dates."""

from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from catalog_admin.domain.catalog.rows import Package
from catalog_admin.domain.coverage.dates import DateRange
from catalog_admin.domain.ledger.batch import BatchLedger
from catalog_admin.domain.ledger.cells import Cell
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


class CoverageRow(NamedTuple):
    """A package in one batch."""

    member: Member
    cycles: BatchCycles

    @property
    def package(self) -> Package:
        return self.member.package

    @property
    def notable(self) -> list[Cell]:
        """The cells that are no plain load."""
        return self.member.cells(self.cycles.numbers[0], self.cycles.numbers[-1] + 1)

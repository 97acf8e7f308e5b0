"""What came of a rerun."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from catalog_admin.domain.catalog.rows import Execution, Package
from catalog_admin.domain.ledger.batch import BatchLedger
from catalog_admin.domain.ledger.cells import LoadState
from catalog_admin.domain.schedule.cycles import broke_off


@dataclass(frozen=True)
class RerunResult:
    """How often each package has loaded over a failed run and its reruns."""

    failed: Execution
    rerun: Execution
    loads: Mapping[Package, int]
    unknown: Sequence[Package]  # these may have loaded once more than is counted
    thin: Sequence[Package]

    @property
    def missing(self) -> list[Package]:
        return [package for package, loads in self.loads.items() if not loads and package not in self.unknown]

    @property
    def repeated(self) -> list[Package]:
        return [package for package, loads in self.loads.items() if loads > 1]

    @property
    def exactly_once(self) -> bool:
        return not (self.missing or self.repeated or self.unknown or self.thin)


def rerun_result(batch: BatchLedger) -> RerunResult | None:
    """Return what came of the rerun, if the batch's latest run is one and has ended."""
    cycle = batch.timetable.last_tried
    if (
        cycle is None
        or len(cycle.attempts) < 2
        or cycle.attempts[-1].is_open
        or not broke_off(cycle.attempts[-2])
    ):
        return None
    number, loads, unknown, thin = batch.number_of(cycle), {}, [], []
    for member in batch.members:
        cell = member.cell(number)
        if cell and (member.package.enabled or member.is_loss(cell)):
            loads[cell.package] = len(cell.loads) if cell.state == LoadState.REPEATED else len(cell.loads[:1])
            if cell.state == LoadState.PENDING or member.may_have_loaded_in(number):
                unknown.append(cell.package)
            if cell.state == LoadState.THIN and member.expectation_of(cell) is None:
                thin.append(cell.package)
    return RerunResult(next(filter(broke_off, cycle.attempts)), cycle.attempts[-1], loads, unknown, thin)

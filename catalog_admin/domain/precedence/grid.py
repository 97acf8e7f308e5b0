"""A batch's packages against its runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from catalog_admin.domain.catalog.rows import Execution, Package
from catalog_admin.domain.history.result import Result
from catalog_admin.domain.precedence.batch_runs import BatchRuns

# A cell shows the first of these that applies to any start of the package in the run.
_WORST_FIRST = (
    *(Result.FAILED, Result.SILENT, Result.STUCK, Result.ABORTED, Result.RUNNING),
    *(Result.UNKNOWN, Result.SUCCESS, Result.SKIPPED, Result.IDLE),
)


@dataclass(frozen=True, slots=True)
class Cell:
    run: Execution
    result: Result
    inherited: bool  # the run itself succeeded, and the result is that of skips inside it

    @property
    def words(self) -> str:
        return f"Success, with a {self.result.lower()} inside" if self.inherited else self.result


@dataclass(frozen=True, eq=False)
class Grid:
    runs: Sequence[Execution]  # oldest first
    packages: Sequence[Package]  # the batch itself, then by name
    cells: Mapping[tuple[int, int], Cell]  # by package ID and the ID of the batch's run


def build_grid(batch_runs: BatchRuns, batch_id: int) -> Grid:
    catalog, runs = batch_runs.catalog, batch_runs.runs(batch_id)
    cells: dict[tuple[int, int], Cell] = {}
    for run in runs:
        for row in (run, *catalog.descendants(run)):
            result = batch_runs.history.overall_result(row)
            cell = Cell(
                row, result, result != Result.SUCCESS and batch_runs.history.result(row) == Result.SUCCESS
            )
            known = cells.setdefault((row.package_id, run.id), cell)
            if known is not cell and _WORST_FIRST.index(cell.result) < _WORST_FIRST.index(known.result):
                cells[row.package_id, run.id] = cell
    packages = [catalog.packages[id] for id in {package_id for package_id, _ in cells}]
    packages.sort(key=lambda package: (package.id != batch_id, package.name.casefold(), package.id))
    return Grid(runs, packages, cells)

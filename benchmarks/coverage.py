"""Times the coverage of 5,000 packages over a year: `python -m benchmarks.coverage [BATCHES]`."""

import gc
import sys
from datetime import date, datetime, timedelta
from time import perf_counter

from PySide6.QtWidgets import QTableView

from benchmarks._measuring import go_offscreen_without_display
from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution, Package
from catalog_admin.domain.coverage.dates import DateRange
from catalog_admin.domain.coverage.gaps import Coverage
from catalog_admin.domain.coverage.words import coverage_summary
from catalog_admin.gui.app import create_application
from catalog_admin.gui.pages.coverage.grid import CalendarModel

SIZE, FRAMES = 100, 60


def year_of(batches: int) -> Catalog:
    """Return nightly batches of `SIZE` packages, each of which misses one night in 100."""
    runs: list[Execution] = []
    for night in range(365):
        start = datetime(2026, 1, 1, 1) + timedelta(days=night)
        end = start + timedelta(minutes=5)
        for batch in range(batches):
            if (night + batch) % 100 != 99:
                top, first = len(runs) + 1, batch * (SIZE + 1)
                runs += [
                    Execution(top + n, top if n else None, first + n, "S", "P", start, end)
                    for n in range(SIZE + 1)
                ]
    return Catalog(end, {id: Package(id, "Project", f"P{id}") for id in range(batches * (SIZE + 1))}, runs)


def main() -> None:
    go_offscreen_without_display()
    application = create_application()
    gc.disable()  # The window collects on a timer, never in the middle of a task.
    analysis = Analysis(year_of(int(sys.argv[1]) if sys.argv[1:] else 50)).worked_out()
    began = perf_counter()
    coverage = Coverage(analysis, DateRange(date(2026, 1, 1), date(2026, 12, 31)))
    summary, model, view = coverage_summary(coverage), CalendarModel(), QTableView()
    model.show([(row.package.name, [row]) for row in coverage.rows], by_cycle=False)
    view.setModel(model)
    view.horizontalHeader().setDefaultSectionSize(54)
    view.verticalHeader().setDefaultSectionSize(24)
    view.resize(1200, 600)
    view.show()
    application.processEvents()
    print(f"Open: {perf_counter() - began:.2f} s. {summary}")
    began = perf_counter()
    for frame in range(FRAMES):
        view.verticalScrollBar().setValue(frame * 3)
        application.processEvents()
    print(f"Scroll: {FRAMES / (perf_counter() - began):.0f} frames a second")


if __name__ == "__main__":
    main()

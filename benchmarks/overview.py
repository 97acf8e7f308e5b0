"""Times Today's batches and the search box on 5,000 packages: `python -m benchmarks.overview`."""

import gc
from functools import partial
from time import process_time

from benchmarks.coverage import year_of
from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.findings.triage import triage
from catalog_admin.service.places import find_places
from catalog_admin.service.today import batch_nights


def main() -> None:
    gc.disable()  # The window collects on a timer, never in the middle of a task.
    year = year_of(50)
    runs = year.executions[: len(year.executions) * 90 // 365]  # what is read of a large catalog
    analysis = Analysis(Catalog(runs[-1].end or year.now, year.packages, runs)).worked_out()
    found = triage(analysis)  # as the page does first
    steps = {
        "Check the batches": partial(batch_nights, analysis, found),
        "Search a name": partial(find_places, analysis, "p1"),
        "Search a date": partial(find_places, analysis, "yesterday"),
    }
    for name, step in steps.items():
        began = process_time()
        step()
        print(f"{name}: {process_time() - began:.2f} s of processor time")


if __name__ == "__main__":
    main()

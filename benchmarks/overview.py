"""Times the Overview's loads and the search box on 5,000 packages: `python -m benchmarks.overview`."""

import gc
from functools import partial
from time import process_time

from benchmarks.coverage import year_of
from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.findings.recent_loads import recent_loads
from catalog_admin.domain.findings.triage import triage
from catalog_admin.service.places import find_places


def main() -> None:
    gc.disable()  # The window collects on a timer, never in the middle of a task.
    year = year_of(50)
    runs = year.executions[: len(year.executions) * 90 // 365]  # what is read of a large catalog
    analysis = Analysis(Catalog(runs[-1].end or year.now, year.packages, runs)).worked_out()
    triage(analysis)  # as the page does first
    steps = {
        "Count the loads": partial(recent_loads, analysis),
        "Search a name": partial(find_places, analysis, "p1"),
        "Search a date": partial(find_places, analysis, "yesterday"),
    }
    for name, step in steps.items():
        began = process_time()
        step()
        print(f"{name}: {process_time() - began:.2f} s of processor time")


if __name__ == "__main__":
    main()

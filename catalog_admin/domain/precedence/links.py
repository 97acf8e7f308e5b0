"""The rule of observed precedence: predecessors, the critical path ("spine") and the active set."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from heapq import heappop, heappush

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution

# Each child's predecessor, or None if it has none, by execution ID and in the order of starting.
Links = Mapping[int, Execution | None]

_Ended = tuple[datetime, int, Execution]


def derive(siblings: Iterable[Execution]) -> Links:
    """Return each child's predecessor: the child of another package that ended last by the time it started.

    A tie goes to the higher ID. A child with no start time has no place in the order and is left out.
    """
    links: dict[int, Execution | None] = {}
    running: list[_Ended] = []
    last: _Ended | None = None
    other: _Ended | None = None  # the last to end among the packages other than that of `last`
    for start, _, child in sorted((run.start, run.id, run) for run in siblings if run.start):
        while running and running[0][0] <= start:
            ended = heappop(running)
            same_package = last is not None and ended[2].package_id == last[2].package_id
            if last is None or ended > last:
                last, other = ended, other if same_package else last
            elif not same_package and (other is None or ended > other):
                other = ended
        found = other if last and last[2].package_id == child.package_id else last
        links[child.id] = found[2] if found else None
        if child.end:
            heappush(running, (child.end, child.id, child))
    return links


def chain(links: Links, run: Execution) -> list[Execution]:
    """Return `run` and its predecessors, the earliest first."""
    steps = [run]
    while before := links.get(steps[-1].id):
        steps.append(before)
    return steps[::-1]


def spine(siblings: Iterable[Execution], links: Links) -> list[Execution]:
    """Return the critical path: the chain that leads to the child that finished last."""
    ended = [(run.end, run.id, run) for run in siblings if run.end and run.id in links]
    return chain(links, max(ended)[2]) if ended else []


def package_links(catalog: Catalog, links: Links) -> dict[int, int | None]:
    """Return the links by package ID. Of a package that ran twice, the later start counts."""
    runs = catalog.by_id
    return {runs[id].package_id: before.package_id if before else None for id, before in links.items()}


def lineage_runs(catalog: Catalog, batch_id: int) -> list[Execution]:
    """Return the last two successful top-level runs, oldest first. The catalog looks at no others."""
    return [run for run in catalog.top_runs.get(batch_id, ()) if run.succeeded][-2:]


def active_set(catalog: Catalog, batch_id: int) -> frozenset[int]:
    """Return the IDs of the packages in the batch's last two successful runs."""
    runs = lineage_runs(catalog, batch_id)
    return frozenset(child.package_id for run in runs for child in catalog.children(run))

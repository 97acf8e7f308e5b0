"""What the demo needs for questions of time: a load that creeps, and a batch that is running now."""

from dataclasses import replace
from datetime import datetime, timedelta
from itertools import accumulate, count, pairwise

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution, NextLoad, Package, Status

RELOAD = "Reload_History"
RUNNING_FOR = timedelta(minutes=5)

_CREEPING = "CUBE_Process"
_FIRST_SHARE, _LAST_SHARE = 0.5, 2  # of its plain time, on the first night and on the last
_RELOAD_MINUTES = {"Order": 2.5, "OrderLine": 4, "Invoice": 2, "Payment": 1.5, "Shipment": 2}
_RELOADS_MINUTES_AGO = (68, 51, 37, 20)  # started by hand, so on no schedule


def with_creep(catalog: Catalog) -> Catalog:
    """Return the catalog with the nightly batch's last package taking a little longer each night."""
    runs, changed = catalog.runs_of(catalog.find_package(_CREEPING).id), []
    for number, run in enumerate(runs):
        batch = catalog.top_run(run)
        if run.start and run.end and batch.end and run.id in catalog.counted:
            share = _FIRST_SHARE + (_LAST_SHARE - _FIRST_SHARE) * number / (len(runs) - 1)
            saved = (run.end - run.start) * (1 - share)
            others = max(row.end for row in catalog.children(batch) if row.end and row != run)
            changed += [replace(run, end=run.end - saved), replace(batch, end=max(batch.end - saved, others))]
    return catalog.with_rows(changed)


def with_reload(catalog: Catalog) -> Catalog:
    """Return the catalog with a small batch that someone keeps starting by hand, and that is running now."""
    batch_id, ids = max(catalog.packages) + 1, count(catalog.executions[-1].id + 1)
    loads = [
        Package(id, "EXT_Archive", f"HIST_{name}", parent_id=batch_id, declared_order=id - batch_id)
        for id, name in enumerate(_RELOAD_MINUTES, batch_id + 1)
    ]
    batch = Package(batch_id, "DW_Control", RELOAD, declared_order=0, declared_as_batch=True)

    def row(package: Package, parent_id: int | None, start: datetime, end: datetime) -> Execution:
        if end > catalog.now:
            return Execution(next(ids), parent_id, package.id, Status.EXECUTING, NextLoad.SKIP, start, None)
        return Execution(next(ids), parent_id, package.id, Status.SUCCESS, NextLoad.PROCESS, start, end)

    rows = []
    for number, before in enumerate((*(timedelta(minutes=m) for m in _RELOADS_MINUTES_AGO), RUNNING_FOR)):
        pace = 1 + 0.03 * (-1) ** number
        took = (timedelta(minutes=minutes * pace) for minutes in _RELOAD_MINUTES.values())
        times = [catalog.now - before + offset for offset in accumulate(took, initial=timedelta())]
        rows.append(top := row(batch, None, times[0], times[-1]))
        steps = zip(loads, pairwise(times), strict=True)
        rows += [row(package, top.id, start, end) for package, (start, end) in steps if start <= catalog.now]
    packages = {**catalog.packages, **{package.id: package for package in (batch, *loads)}}
    return replace(catalog.with_rows(rows), packages=packages)

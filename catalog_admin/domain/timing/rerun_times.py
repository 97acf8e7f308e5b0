"""How long a rerun will take, and when it will reach each package."""

from collections.abc import Collection
from datetime import datetime

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.rows import Package
from catalog_admin.domain.forecast.rerun import Estimator, RerunTimes
from catalog_admin.domain.timing.lanes import play
from catalog_admin.domain.timing.workload import Workload, measured_runs


def estimator(analysis: Analysis, batch: Package, at: datetime) -> Estimator:
    """Return a function that times a rerun: usual durations, played in the batch's usual order and lanes."""
    runs = measured_runs(analysis, batch.id, analysis.catalog.executions[-1].id)
    workload = Workload(analysis.catalog, runs[0], runs) if runs else None

    def estimate(working: Collection[int]) -> RerunTimes:
        usual = {id: analysis.history.durations.usual_seconds(id, at) for id in working}
        if workload is None:
            is_known = None not in usual.values()
            return RerunTimes(sum(filter(None, usual.values())) if is_known else None, {})
        ids = workload.package_ids
        seconds = [
            wait + ((usual[id] or took) if id in usual else 0)
            for id, took, wait in zip(ids, workload.seconds, workload.waits, strict=True)
        ]
        ends = play(seconds, workload.held, workload.start_order, workload.lanes)
        others = sum(usual[id] or 0 for id in usual.keys() - ids)
        starts = {id: end - took for id, end, took in zip(ids, ends, seconds, strict=True)}
        return RerunTimes(max(ends) + others + workload.closing_seconds, starts)

    return estimate

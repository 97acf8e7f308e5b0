"""Packages that are often idle: on certain days of the week, or whenever they find nothing to load."""

from bisect import bisect_left
from collections.abc import Sequence
from datetime import datetime, timedelta

from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.history.durations import SAME_TIME
from catalog_admin.domain.history.loads import PackagePast

_WEEKS = 2  # in a row, that make a habit
_DAYS_COMPARED = 28
_IRREGULAR_DAYS = 3  # of those: idle, though it loaded both a week before and a day later


def is_usually_idle(runs: Sequence[Execution], past: PackagePast, run: Execution) -> bool:
    """Whether a package was idle at this time of the last weeks, or is often idle on no fixed day."""
    start = run.start
    if not past.idle or start is None or start.year == datetime.min.year:
        return False

    def was_idle(days_before: int) -> bool | None:
        nearest = _nearest(runs, start - timedelta(days=days_before))
        tells = nearest and nearest.succeeded and nearest.id not in past.flagged
        return nearest.id in past.idle if nearest and tells else None

    weeks = [idle for days in range(7, _DAYS_COMPARED + 1, 7) if (idle := was_idle(days)) is not None]
    if len(weeks) >= _WEEKS and all(weeks[:_WEEKS]):
        return True
    irregular = (
        was_idle(days) and was_idle(days + 7) is False and was_idle(days - 1) is False
        for days in range(2, _DAYS_COMPARED + 1)
    )
    return sum(map(bool, irregular)) >= _IRREGULAR_DAYS


def _nearest(runs: Sequence[Execution], time: datetime) -> Execution | None:
    """Return the run that started nearest to a time, if it is near."""
    after = bisect_left(runs, time, key=lambda run: run.start or datetime.min)
    near = [(abs(run.start - time), run) for run in runs[max(after - 1, 0) : after + 1] if run.start]
    gap, run = min(near, key=lambda each: each[0], default=(timedelta.max, None))
    return run if gap <= SAME_TIME else None

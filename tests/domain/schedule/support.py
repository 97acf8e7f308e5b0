from datetime import timedelta

from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.schedule.schedules import attempts_of
from catalog_admin.domain.schedule.stated import StatedBatch
from catalog_admin.domain.schedule.timetable import Timetable
from tests.histories import Attempt


def timetable(attempts, now=None, is_utc=False, **stated):
    attempts = [a if isinstance(a, Attempt) else Attempt(a) for a in attempts]
    runs = [
        Execution(id, None, 1, "F" if a.fails else "S", "P", a.at, a.at + timedelta(seconds=30))
        for id, a in enumerate(attempts)
    ]
    now = now or runs[-1].end
    return Timetable(attempts_of(runs, now), now, 12, StatedBatch(**stated), is_utc=is_utc)

"""Durations that the catalog's clock got wrong."""

from datetime import date, datetime, time, timedelta

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Feature
from catalog_admin.domain.catalog.settings import USE_UTC

# The catalog does not record its time zone, so every widespread rule is a candidate. Each is the month,
# the first day on which the Sunday can fall, and the hour that is skipped: North America; Ireland, Portugal
# and the UK; central Europe; eastern Europe; New Zealand; Australia.
_SPRING_FORWARD = ((3, 8, 2), (3, 25, 1), (3, 25, 2), (3, 25, 3), (9, 24, 2), (10, 1, 2))


def spans_skipped_hour(start: datetime, end: datetime) -> bool:
    """Whether a run covers the whole of an hour that a local clock may have skipped."""
    for month, first_day, hour in _SPRING_FORWARD:
        earliest = date(end.year, month, first_day)
        skipped = datetime.combine(earliest + timedelta(days=6 - earliest.weekday()), time(hour))
        if start <= skipped and skipped + timedelta(hours=1) <= end:
            return True
    return False


def ends_use_another_clock(catalog: Catalog) -> bool:
    """Whether starts are in UTC and ends in local time, as a 2018 catalog can write them.

    If the clocks agree, some recent run is short. If not, the zone's offset is in every duration.
    """
    if Feature.PACKAGE_TYPE in catalog.features or not catalog.settings.is_on(USE_UTC):
        return False
    recent = [run.seconds for run in catalog.executions[-200:] if run.seconds is not None]
    return bool(recent) and not any(0 <= seconds < 1800 for seconds in recent)

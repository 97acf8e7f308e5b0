"""Which packages are still in use, and which are retired."""

from collections.abc import Sequence
from datetime import datetime

from catalog_admin.domain.catalog.times import is_within
from catalog_admin.domain.forecast.now import PackageStatus
from catalog_admin.domain.forecast.outlook import Outlook
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.history.history import History


class Usage:
    def __init__(
        self, history: History, statuses: Sequence[PackageStatus], outlook: Outlook, retired_days: float
    ) -> None:
        self._history, self._outlook, self._retired_days = history, outlook, retired_days
        now = history.catalog.now
        times = (status.latest.last_time for status in statuses if status.latest)
        self.last_activity = min(max(filter(None, times), default=now), now)
        retired = grouped((status for status in statuses if status.latest), self._is_retired)
        self.retired, self.in_use = retired.get(True, []), retired.get(False, [])
        # In use, and switched off neither themselves nor by their batch.
        self.working = [s for s in self.in_use if s.package.enabled and (s.batch is None or s.batch.enabled)]

    def is_long_ago(self, time: datetime | None) -> bool:
        """Whether a time is beyond the retirement period.

        That counts back from the last activity, so that a catalog does not turn healthy by falling silent.
        """
        return not is_within(time, self.last_activity, self._retired_days)

    def _is_retired(self, status: PackageStatus) -> bool:
        assert status.latest is not None
        if status.package.id in self._outlook.packages:
            return False
        timetable = self._history.schedules.of(self._history.catalog.top_run(status.latest).package_id)
        # If nothing else has run since the schedule stopped, that is an outage instead.
        stopped_alone = timetable.stopped and timetable.missed[0] < self.last_activity
        return stopped_alone or self.is_long_ago(status.latest.last_time)

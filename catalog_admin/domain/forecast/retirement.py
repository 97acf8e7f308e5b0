"""Which packages are still in use, and which are retired."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from functools import cached_property
from itertools import pairwise, takewhile

from catalog_admin.domain.catalog.rows import Package
from catalog_admin.domain.catalog.times import is_within
from catalog_admin.domain.forecast.now import PackageStatus
from catalog_admin.domain.forecast.outlook import Outlook
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.history.history import History

_CYCLES = 3  # without a start, before a package can count as retired


class Usage:
    def __init__(
        self, history: History, statuses: Sequence[PackageStatus], outlook: Outlook, retired_days: float
    ) -> None:
        self._history, self._outlook, self._retired_days = history, outlook, retired_days
        catalog = self._catalog = history.catalog
        times = (catalog.absurd.last_time_of(status.latest) for status in statuses if status.latest)
        self.last_activity = min(max(filter(None, times), default=catalog.now), catalog.now)
        self._replaced: dict[int, bool] = {}
        retired = grouped((status for status in statuses if status.latest), self._is_retired)
        self.retired, self.in_use = retired.get(True, []), retired.get(False, [])
        # In use, and switched off neither themselves nor by their batch.
        self.working = [s for s in self.in_use if s.package.enabled and (s.batch is None or s.batch.enabled)]

    def is_long_ago(self, time: datetime | None) -> bool:
        """Whether a time is beyond the retirement period.

        That counts back from the last activity, so that a catalog does not turn healthy by falling silent.
        """
        return not is_within(time, self.last_activity, self._retired_days)

    def is_stated_retired(self, status: PackageStatus) -> bool:
        """Whether the user has retired the batch that the package last ran in, and no other will start it."""
        batch_id = status.batch.id if status.batch else status.package.id
        return (
            self._history.schedules.of(batch_id).is_retired
            and status.package.id not in self._outlook.packages
        )

    def has_left_its_batch(self, status: PackageStatus) -> bool:
        """Whether the package used to be in every run of its batch, and a successful one now lacks it."""
        id, batch = status.package.id, status.batch
        if (
            not (batch and status.latest)
            or id in self._outlook.part_time
            or len(self._catalog.runs_of(id)) < 2
        ):
            return False
        latest_id = status.latest.id
        later = takewhile(lambda run: run.id > latest_id, reversed(self._history.schedules.of(batch.id).runs))
        return any(map(self._history.is_real_load, later))

    def was_replaced(self, batch_id: int) -> bool:
        """Whether a batch has missed its starts only because its packages now run under another name.

        A batch that ran them all along, as a weekly one beside a nightly one does, replaces nothing.
        """
        catalog, timetable = self._catalog, self._history.schedules.of(batch_id)
        if not timetable.missed or timetable.schedule is None or not timetable.runs:
            return False
        last, due = timetable.runs[-1], timetable.missed[-1] - timedelta(minutes=timetable.schedule.reach)

        def has_moved(package: Package) -> bool:
            namesakes = self._by_name[package.name.casefold()]
            candidates = [p for p in namesakes if p is package or catalog.runs_of(p.id)[0].id > last.id]
            for run in (catalog.runs_of(candidate.id)[-1] for candidate in candidates):
                top = catalog.top_run(run)
                keeps_going = (
                    self._history.schedules.of(top.package_id).next_start or (run.start or due) >= due
                )
                earlier = takewhile(lambda row: row.id < last.id, catalog.runs_of(run.package_id))
                is_new = top.package_id not in {catalog.top_run(row).package_id for row in earlier}
                if top is not run and top.package_id != batch_id and keeps_going and is_new:
                    return True
            return False

        loads = [
            catalog.package_of(row) for row in catalog.descendants(last) if not catalog.has_children(row)
        ]
        return bool(loads) and all(has_moved(package) for package in loads if package.enabled)

    @cached_property
    def _by_name(self) -> Mapping[str, Sequence[Package]]:
        have_run = (
            package for package in self._catalog.packages.values() if self._catalog.runs_of(package.id)
        )
        return grouped(have_run, lambda package: package.name.casefold())

    def _is_retired(self, status: PackageStatus) -> bool:
        assert status.latest is not None
        if self.is_stated_retired(status):
            return True
        top = self._catalog.top_run(status.latest)
        if top.package_id not in self._replaced:
            self._replaced[top.package_id] = self.was_replaced(top.package_id)
        if self._replaced[top.package_id]:
            return True
        last = self._catalog.absurd.last_time_of(status.latest)
        # A batch that stopped cleanly is a finding only from the first start that it missed.
        missed = self._history.schedules.of(top.package_id).missed
        if last and missed and self._catalog.latest(top.package_id) == top:
            last = max(last, missed[0])
        if status.package.id in self._outlook.packages or not self.is_long_ago(last):
            return False
        return not is_within(last, self.last_activity, _CYCLES * self._cycle_days(status.package.id))

    def _cycle_days(self, package_id: int) -> float:
        """Return the longest of the package's last few gaps between starts, schedule or none."""
        starts = filter(
            None, map(self._catalog.absurd.start_of, self._catalog.unbroken_runs_of(package_id)[-4:])
        )
        return max(((b - a) / timedelta(days=1) for a, b in pairwise(starts)), default=0)

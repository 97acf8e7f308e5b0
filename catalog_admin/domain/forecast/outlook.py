"""The next scheduled starts and the rerun deadlines, together."""

from catalog_admin.domain.forecast.deadlines import Deadline, deadlines
from catalog_admin.domain.forecast.now import PackageStatus
from catalog_admin.domain.forecast.scheduled import expected_starts
from catalog_admin.domain.history.history import History
from catalog_admin.domain.start import StartAction
from catalog_admin.domain.wording import count, day_and_time, listing


class Outlook:
    def __init__(self, history: History, expiry_hours: int) -> None:
        self._catalog = history.catalog
        self.packages = expected_starts(history, expiry_hours)  # only those whose next start is known
        self.deadlines = deadlines(history, self.packages, expiry_hours)
        self.silent_ids = [id for id, start in self.packages.items() if start.silent]
        self._deadlines = {id: d for d in self.deadlines for id in (d.run.package_id, *d.package_ids)}

    def coming_start(self, status: PackageStatus) -> StartAction:
        """Return what a package will do at its next scheduled start, or with no schedule at one soon."""
        if expected := self.packages.get(status.package.id):
            return expected.then
        return StartAction.RUN if status.running and status.package.enabled else status.next_start

    def may_lose(self, package_id: int) -> bool:
        """Whether a skip at the package's next start would lose a load, or nothing says when that is."""
        return package_id not in self.packages or self.packages[package_id].silent

    def deadline_of(self, package_id: int) -> Deadline | None:
        """Return the deadline of a flagged package, or of the batch that failed."""
        return self._deadlines.get(package_id)

    @property
    def warning(self) -> str:
        """The coming silent skips in a sentence, or nothing."""
        if not self.silent_ids:
            return ""
        catalog = self._catalog
        batches = sorted({(catalog.batch_of(id) or catalog.packages[id]).name for id in self.silent_ids})
        earliest = min(self.packages[id].at for id in self.silent_ids)
        first = day_and_time(earliest, catalog.now, absolute=catalog.for_report)
        return (
            f"{count(len(self.silent_ids), 'package')} will skip a scheduled run of {listing(batches)} "
            f"and report success, from {first}."
        )

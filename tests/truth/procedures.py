"""A BimlCatalog's own procedures: what a start, an end and a failure write."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

from tests.truth.story import Launch


@dataclass(eq=False)
class Row:
    """A row of `Execution` with its true times, and what the table does not record."""

    id: int
    parent: "Row | None"
    package_id: int
    status: str
    next_load: str
    start: datetime
    did: str  # "ran", "retried", "expired", "skipped", "aborted" or "disabled"
    flag_from: str | None = None  # for a flagged start, the status of the row that carried the flag
    buried_flag: bool = False  # a disabled start that met a flag, which the log shows as a skip
    by_limit: bool = False
    end: datetime | None = None
    fate: str = "live"  # then "finished", "failed", "killed" or "refused"
    closed_by_later_run: bool = False
    rows_moved: int | None = None
    launch: Launch | None = None  # of its top-level run

    @property
    def works(self):
        return self.did in ("ran", "retried", "expired")

    @property
    def loaded(self):
        return self.works and self.fate == "finished"

    @property
    def is_open(self):
        return self.end is None and self.status in "ERC"

    @property
    def has_flag(self):
        return self.next_load == "C" and self.status != "E"

    @property
    def top(self):
        return self.parent.top if self.parent else self


class Procedures:
    def __init__(self, story):
        self.story = story
        self.rows = []
        self.of_package = defaultdict(list)
        self._open = defaultdict(list)  # by package, with some that have closed since. None opens again.
        self.children = defaultdict(list)
        self.retry_counts = defaultdict(int)
        self.disabled = set()

    def latest(self, package_id):
        rows = self.of_package[package_id]
        return rows[-1] if rows else None

    def has_expired(self, row, time):
        lasts, wall = self.story.expires_after, self.story.wall
        return lasts is not None and wall(time) - wall(row.end or row.start) > lasts

    def start(self, batch, package_id, parent, time):
        row = Row(len(self.rows) + 1, parent, package_id, "E", "C", time, "ran")
        earlier, latest = self.of_package[package_id], self.latest(package_id)
        still_open = self._open[package_id] = [old for old in self._open[package_id] if old.is_open]
        executing = [old for old in (earlier[-1:] if batch.is_adf else still_open) if old.status == "E"]
        if package_id in self.disabled:
            row.did, row.status, row.next_load = "disabled", "C", "P"
            row.buried_flag = latest is not None and latest.has_flag
        elif executing:
            if not batch.ignores_flags:
                self._meet_executing(row, executing)
        elif latest and latest.next_load == "R":
            row.did, row.status = "retried", "R"
        elif latest and latest.next_load == "C":
            row.flag_from = latest.status
            if self.has_expired(latest, time):
                row.did = "expired"
            elif not batch.ignores_flags:
                row.did, row.status = "skipped", "C"
        self.rows.append(row)
        earlier.append(row)
        still_open.append(row)
        self.children[parent].append(row)
        return row

    def _meet_executing(self, row, executing):
        limit = self.story.retry_limit
        if limit is not None and self.retry_counts[row.package_id] + 1 >= limit:
            self.retry_counts[row.package_id] = 0
            row.by_limit = True
            return
        self.retry_counts[row.package_id] += 1
        row.did, row.status, row.next_load, row.fate = "aborted", "A", "P", "refused"
        for old in executing:
            for stopped in (old, *self.children[old]):
                if stopped.status == "E":
                    stopped.status, stopped.next_load = "A", "C"

    def finish(self, batch, row, time):
        preserved = batch.is_adf and self.story.preserves_skips and not row.works
        late = row.parent is not None and row.parent.status == "F" and row.did != "disabled"
        row.status, row.next_load = "C" if preserved else "S", "C" if late else "P"
        row.end, row.fate = time, "finished"
        for child in self.children[row]:
            child.next_load = "P"
        self._close_older(row)

    def fail(self, row, time):
        row.status, row.next_load, row.end, row.fate = "F", "R", time, "failed"
        for child in self.children[row]:
            if child.fate == "finished" and child.did != "disabled":
                child.next_load = "C"
        self._close_older(row)

    def _close_older(self, row):
        for old in self._open[row.package_id]:
            if old.id < row.id and old.is_open:
                old.status, old.next_load, old.end, old.closed_by_later_run = "A", "P", row.end, True

    def switch(self, package_id, enabled):
        if not enabled:
            self.disabled.add(package_id)
            return
        self.disabled.discard(package_id)
        self.clear(package_id)

    def clear(self, package_id):
        if (latest := self.latest(package_id)) and latest.has_flag:
            latest.next_load = "P"

    def close(self, package_id, time):
        for row in self.of_package[package_id]:
            if row.is_open:
                row.status, row.next_load = ("F", "R") if row.status == "R" else ("A", "P")
                row.end = time

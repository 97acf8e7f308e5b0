"""What really happened in a story, and how much of it the log can show."""

from bisect import bisect_right
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from itertools import pairwise

from tests.truth.invent import invent
from tests.truth.play import play
from tests.truth.procedures import Row
from tests.truth.story import HOUR, Launch

GRACE = timedelta(minutes=30)
RESTART_WINDOW = 12 * HOUR
STARTS_THAT_SHOW_A_SCHEDULE = 6


@dataclass(frozen=True)
class Cell:
    """One package in one cycle.

    `cause` is None if it loaded, else "skipped", "failed", "aborted", "idle", "not_reached" or "not_started".
    Two more are for the present alone: "pending" while it may yet load, and "killed" while its row is open.
    """

    package_id: int
    due: datetime  # a true time; `story.wall` gives the catalog's
    loads: int
    cause: str | None
    repeated: bool  # it loaded again after a failure or a kill in that cycle
    row: Row | None  # its last start in the cycle, or else that of the nearest batch above it


@dataclass(frozen=True)
class Loss:
    """An enabled package that has missed a load, and not loaded since."""

    package_id: int
    cells: tuple
    excuse: str | None  # why the log cannot show it yet, or None if it must be reported


def generate(seed):
    return Estate(invent(seed))


class Estate:
    def __init__(self, story):
        self.story = story
        self.procedures = play(story)
        self.rows = self.procedures.rows

    def continued(self, until, *events):
        """Return the estate at a later true time, after these events alone: the scheduler starts nothing."""
        assert all(event.at > self.story.now for event in events), "The past cannot be changed"
        return Estate(replace(self.story, now=until, events=(*self.story.events, *events)))

    def rerun(self, package_id, at):
        """Return the estate once a rerun has ended, and the rows that the rerun started, by package."""
        longest = self.story.jobs[package_id].longest(self.story.batch_of(package_id).overhead)
        later = self.continued(at + longest, Launch(at, package_id, "rerun"))
        top = next(row for row in later.procedures.of_package[package_id] if row.start == at)
        return later, {row.package_id: row for row in later.rows if row.top is top}

    @cached_property
    def cells(self):
        """The cells of each package that is no batch, by package, oldest first."""
        cells = {}
        for batch in self.story.batches:
            ids = {job.id for job in batch.job.family()}
            cycles = [[] for _ in range(bisect_right(batch.dues, self.story.now))]
            for row in self.rows:
                if row.package_id in ids and row.start >= batch.dues[0]:
                    cycles[bisect_right(batch.dues, row.start) - 1].append(row)
            for leaf in batch.job.leaves():
                cells[leaf.id] = list(self._cells_of(batch, leaf, cycles))
        return cells

    def _cells_of(self, batch, leaf, cycles):
        above = [job.id for job in reversed(batch.job.family()) if job.lanes and leaf in job.family()]
        has_run = False
        for due, rows in zip(batch.dues, cycles, strict=False):
            own = [row for row in rows if row.package_id == leaf.id]
            has_run = has_run or bool(own)
            if not has_run or not self._runs_in(leaf, due) or (batch.schedule == "none" and not rows):
                continue
            loads = [row for row in own if row.loaded]
            parents = [row for id in above for row in reversed(rows) if row.package_id == id]
            row = own[-1] if own else next(iter(parents), None)
            if loads:
                cause = None
            elif own:
                cause = _cause(row)
            elif any(parent.fate == "live" and parent.works for parent in parents):
                cause = "pending"
            else:
                cause = "not_reached" if parents else "not_started"
            repeated = len(loads) > 1 and any(
                r.fate in ("failed", "killed") and r.start < loads[-1].top.start for r in rows
            )
            yield Cell(leaf.id, due, len(loads), cause, repeated, row)

    def _runs_in(self, job, due):
        return len(job.weekdays) == 7 or self.story.zone.local(due).weekday() in job.weekdays

    @cached_property
    def losses(self):
        losses = []
        for package_id, cells in self.cells.items():
            loads = [row for row in self.procedures.of_package[package_id] if row.loaded]
            last = loads[-1] if loads else None
            missing = [
                c for c in cells if c.cause not in (None, "pending") and (not last or c.due > last.start)
            ]
            if missing and package_id not in self.procedures.disabled:
                excuses = [self._excuse(cell, last) for cell in missing]
                losses.append(Loss(package_id, tuple(missing), excuses[0] if all(excuses) else None))
        return losses

    def _excuse(self, cell, last_load):
        story, row = self.story, cell.row
        batch, job = story.batch_of(cell.package_id), story.jobs[cell.package_id]
        if cell.cause == "not_started":
            if story.now - cell.due <= GRACE:
                return "not yet 30 minutes late"
            return None if self._shows_schedule(batch, cell.due) else "no schedule to be seen"
        if (
            row.top.fate == "killed"
            and row.top.is_open
            and self.procedures.latest(row.top.package_id) is row.top
        ):
            could_be_live = story.now - row.top.start < 3 * batch.job.longest(batch.overhead) + HOUR
            if could_be_live and row.fate == "killed":
                return "a kill that looks like a live run"
        if row.did == "disabled" and row.status == "S" and job.seconds < 4 * batch.overhead + 5:
            return "an idle start that looks like a quick load"
        if row.did == "disabled" and last_load is None:
            return "an idle start with no load to compare it with"
        if row.did == "skipped" and row.flag_from not in ("A", "R") and last_load:
            is_frequent = min(b - a for a, b in pairwise(batch.dues)) < 4 * HOUR
            by_window = is_frequent or not self._shows_schedule(batch, cell.due)
            if by_window and row.start - last_load.end <= RESTART_WINDOW:
                return "a skip within the restart window"
        return None

    def _shows_schedule(self, batch, time):
        starts = [
            event.at
            for event in self.story.events
            if event.package_id == batch.job.id and event.at < time and event.reason == "schedule"
        ]
        if batch.schedule == "none" or len(starts) < STARTS_THAT_SHOW_A_SCHEDULE:
            return False
        return batch.schedule != "weekdays" or len(starts) >= 2 * STARTS_THAT_SHOW_A_SCHEDULE

    @property
    def must_be_reported(self):
        return [loss for loss in self.losses if loss.excuse is None]

    @cached_property
    def about_to_skip(self):
        """The enabled packages with a flag that will not have expired by their next start."""
        found = []
        for id, job in self.story.jobs.items():
            latest, batch = self.procedures.latest(id), self.story.batch_of(id)
            if not latest or not latest.has_flag or latest.fate == "live" or id in self.procedures.disabled:
                continue
            top, start = self.procedures.latest(batch.job.id), self.story.now
            if top and top.fate != "live" and self._shows_schedule(batch, start):
                start = next((due for due in batch.dues if due > start and self._runs_in(job, due)), start)
            if not self.procedures.has_expired(latest, start):
                found.append(id)
        return found

    @cached_property
    def troubles(self):
        """What is wrong now, as package IDs by kind. A kind with none is left out."""
        latest = [row for id in self.story.jobs if (row := self.procedures.latest(id))]
        missed = []
        for batch in self.story.batches:
            past, top = bisect_right(batch.dues, self.story.now), self.procedures.latest(batch.job.id)
            if past and batch.schedule != "none" and (not top or top.start < batch.dues[past - 1]):
                missed.append(batch.job.id)
        kinds = {
            "lost": [loss.package_id for loss in self.losses],
            "failed": [row.package_id for row in latest if row.fate in ("failed", "refused")],
            "stuck": [row.package_id for row in self.rows if row.fate == "killed" and row.is_open],
            "missed": missed,
            "about to skip": self.about_to_skip,
        }
        return {kind: ids for kind, ids in kinds.items() if ids}

    @property
    def all_is_well(self):
        return not self.troubles


def _cause(row):
    if row.did in ("skipped", "disabled"):
        return "skipped" if row.did == "skipped" else "idle"
    if row.fate == "live":
        return "pending"
    return {"F": "failed", "A": "aborted"}.get(row.status, "killed")

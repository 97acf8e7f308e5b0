"""Acts a story out, in order of true time, as SSIS or Data Factory would."""

import heapq
from bisect import bisect_right
from datetime import timedelta
from itertools import count
from random import Random

from tests.truth.ledger import Ledger
from tests.truth.story import MOST_NOISE, Switch


def play(story):
    """Return the ledger as it stands at the story's "now". Events added later never change the past."""
    stage = Stage(story)
    for event in story.events:
        stage.at(event.at, lambda event=event: stage.begin(event))
    while stage.queue and stage.queue[0][0] <= story.now:
        stage.time, _, action = heapq.heappop(stage.queue)
        action()
    return stage.ledger


class Stage:
    def __init__(self, story):
        self.story, self.jobs, self.ledger = story, story.jobs, Ledger(story)
        self.random, self.queue, self.order, self.time = Random(story.seed), [], count(), None

    def at(self, time, action):
        heapq.heappush(self.queue, (time, next(self.order), action))

    def begin(self, event):
        if isinstance(event, Switch):
            self.ledger.switch(event.package_id, event.enabled)
        else:
            Performance(self, event).start(self.jobs[event.package_id], None, lambda succeeded: None)


class Performance:
    """One top-level run and everything that it starts."""

    def __init__(self, stage, launch):
        self.stage, self.ledger, self.fault = stage, stage.ledger, launch.fault
        self.batch = stage.story.batch_of(launch.package_id)
        cycle = bisect_right(self.batch.dues, launch.at)
        self.day = stage.story.zone.local(self.batch.dues[cycle - 1] if cycle else launch.at).date()
        self.rows, self.killed = [], False

    def after(self, seconds, action):
        self.stage.at(self.stage.time + timedelta(seconds=seconds), lambda: self.killed or action())

    def vary(self, seconds, noise):
        return seconds * min(max(self.stage.random.lognormvariate(0, noise), 1 / MOST_NOISE), MOST_NOISE)

    def start(self, job, parent, then):
        """Start a package, and call `then` with whether its batch may go on."""
        row = self.ledger.start(self.batch, job.id, parent, self.stage.time)
        self.rows.append(row)
        overhead = self.vary(self.batch.overhead, 0.12)
        if row.did == "aborted":
            self.after(overhead, lambda: then(True))
        elif not row.works:
            self.after(overhead, lambda: self.end(row, True, then))
        elif job.lanes:
            self.after(overhead / 2, lambda: self.run_lanes(job, row, overhead / 2, then))
        else:
            seconds = overhead + self.vary(job.work_on(self.day), job.noise)
            if self.fault and self.fault.package_id == job.id:
                self.after(seconds * self.fault.share, lambda: self.strike(row, then))
            else:
                self.after(seconds, lambda: self.load(job, row, then))

    def load(self, job, row, then):
        if job.rows is not None:
            is_empty = self.stage.random.random() < job.empty_share
            row.rows_moved = 0 if is_empty else round(self.vary(job.rows, job.noise))
        self.end(row, True, then)

    def end(self, row, succeeded, then):
        if succeeded:
            self.ledger.finish(self.batch, row, self.stage.time)
        else:
            self.ledger.fail(row, self.stage.time)
        then(succeeded)

    def strike(self, row, then):
        if self.fault.kind == "fail":
            self.end(row, False, then)
        elif self.fault.kind == "crash":
            row.fate = "killed"
            then(False)
        else:
            self.killed = True
            for live in self.rows:
                if live.fate == "live":
                    live.fate = "killed"

    def run_lanes(self, job, row, closing_seconds, then):
        busy, failed, closing = len(job.lanes), False, False

        def step(rest, succeeded):
            nonlocal busy, failed, closing
            failed = failed or not succeeded
            if rest and not failed:
                self.start(rest[0], row, lambda succeeded: step(rest[1:], succeeded))
                return
            busy -= 1
            if not closing and (not busy or (failed and not self.batch.waits_for_lanes)):
                closing = True
                self.after(closing_seconds, lambda: self.end(row, not failed, then))

        for lane in job.lanes:
            step([child for child in lane if self.day.weekday() in child.weekdays], True)

"""Acts a story out, in order of true time, as SSIS or Data Factory would."""

import heapq
from bisect import bisect_right
from dataclasses import replace
from datetime import timedelta
from functools import partial
from itertools import count
from math import exp
from random import Random

from tests.truth.procedures import Procedures
from tests.truth.story import MOST_NOISE, Clear, Close, Switch


def play(story):
    """Return what the procedures have written by the story's "now". Later events never change the past."""
    stage = Stage(story)
    for event in story.events:
        stage.at(event.at, lambda event=event: stage.begin(event))
    while stage.queue and stage.queue[0][0] <= story.now:
        stage.time, _, action = heapq.heappop(stage.queue)
        action()
    stage.queue.clear()  # It refers to the stage, and so would keep every row for the garbage collector.
    return stage.procedures


class Stage:
    def __init__(self, story):
        self.story, self.jobs, self.procedures = story, story.jobs, Procedures(story)
        self.random, self.queue, self.order, self.time = Random(story.seed), [], count(), None

    def at(self, time, action):
        heapq.heappush(self.queue, (time, next(self.order), action))

    def begin(self, event):
        if isinstance(event, Switch):
            self.procedures.switch(event.package_id, event.enabled)
        elif isinstance(event, Clear):
            self.procedures.clear(event.package_id)
        elif isinstance(event, Close):
            self.procedures.close(event.package_id, self.time)
        else:
            job = self.jobs[event.package_id]
            Performance(self, event).start(job, None, lambda succeeded: self.go_on(event, succeeded))

    def go_on(self, launch, succeeded):
        if sequel := launch.on_success if succeeded else launch.on_failure:
            following = replace(sequel.launch, at=self.time + sequel.wait)
            self.at(following.at, lambda: self.begin(following))


class Performance:
    """One top-level run and everything that it starts."""

    def __init__(self, stage, launch):
        self.stage, self.procedures, self.fault = stage, stage.procedures, launch.fault
        self.batch = stage.story.batch_of(launch.package_id)
        cycle = bisect_right(self.batch.dues, launch.at)
        self.day = stage.story.zone.local(self.batch.dues[cycle - 1] if cycle else launch.at).date()
        self.launch, self.rows, self.killed = launch, [], False

    def after(self, seconds, action):
        self.stage.at(self.stage.time + timedelta(0, seconds), lambda: self.killed or action())

    def vary(self, seconds, noise):
        return seconds * min(max(exp(self.stage.random.normalvariate(0, noise)), 1 / MOST_NOISE), MOST_NOISE)

    def start(self, job, parent, then):
        """Start a package, and call `then` with whether its batch may go on."""
        row = self.procedures.start(self.batch, job.id, parent, self.stage.time)
        row.launch = self.launch
        self.rows.append(row)
        overhead = self.vary(self.batch.overhead, 0.12)
        if row.did == "aborted":
            self.after(overhead, lambda: then(True))
        elif not row.works:
            self.after(overhead, lambda: self.end(row, True, then))
        elif job.lanes:
            self.after(overhead / 2, lambda: self.run_lanes(job, row, overhead / 2, then))
        else:
            seconds = overhead + self.vary(job.work_on(self.day) * self.launch.stretch, job.noise)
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
            self.procedures.finish(self.batch, row, self.stage.time)
        else:
            self.procedures.fail(row, self.stage.time)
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
        lanes = Lanes(self, row, len(job.lanes), closing_seconds, then)
        for lane in job.lanes:
            deployed = (child for child in lane if child.name not in self.launch.without)
            lanes.step([child for child in deployed if self.day.weekday() in child.weekdays], True)


class Lanes:
    """The lanes of a batch's run, each of which starts its packages in turn."""

    def __init__(self, performance, row, busy, closing_seconds, then):
        self.performance, self.row, self.closing_seconds, self.then = performance, row, closing_seconds, then
        self.busy, self.failed, self.closing = busy, False, False

    def step(self, rest, succeeded):
        performance = self.performance
        self.failed = self.failed or not succeeded
        if rest and not self.failed:
            performance.start(rest[0], self.row, partial(self.step, rest[1:]))
            return
        self.busy -= 1
        if not self.closing and (not self.busy or (self.failed and not performance.batch.waits_for_lanes)):
            self.closing = True
            performance.after(self.closing_seconds, self.close)

    def close(self):
        self.performance.end(self.row, not self.failed, self.then)

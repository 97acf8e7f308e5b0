"""A run's order in sentences, the same on the page and in the command."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import pairwise

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution, Package
from catalog_admin.domain.history.words import duration_words
from catalog_admin.domain.precedence.batch_runs import BatchRuns
from catalog_admin.domain.precedence.compare import Comparison, Pace
from catalog_admin.domain.precedence.order_changes import OrderHistory, Shift
from catalog_admin.domain.precedence.timeline import Bar, Timeline
from catalog_admin.domain.runs.result import RunResult
from catalog_admin.domain.wording import count, duration, figure, listing, moment

CAVEAT = "A link is evidence of order, not a dependency."

_CLOCK_JUMP = timedelta(minutes=5)
_NOTABLE_OVERRUN = timedelta(seconds=10)
_SUNDAY = 6  # when clocks go back
_ENDINGS = {
    RunResult.FAILED: "and failed",
    RunResult.RUNNING: "and is still running",
    RunResult.STUCK: "and never ended",
    RunResult.ABORTED: "and was aborted",
}


@dataclass(frozen=True, slots=True)
class ComparisonLine:
    """One line of a comparison."""

    package_id: int
    kind: str
    was: str = ""
    now: str = ""


def name_of(catalog: Catalog, package_id: int | None, nobody: str = "") -> str:
    """Return a package's name, or `nobody` for None. A stored ID may be that of a deleted package."""
    if package_id is None:
        return nobody
    package = catalog.packages.get(package_id)
    return package.name if package else f"Missing package {package_id}"


def run_words(run: Execution) -> str:
    return f"run {run.id}" + (f" of {moment(run.start)}" if run.start else "")


def run_summary(batch_runs: BatchRuns, timeline: Timeline) -> str:
    run, started = timeline.run, len({bar.package.id for bar in timeline.leaves})
    text = f"{timeline.batch.name} started {count(started, 'package') if started else 'no package'}"
    if started and (took := duration_words(batch_runs.history, run)):
        text += f" in {took}"
    result = batch_runs.history.result(run)
    failed = listing([bar.package.name for bar in timeline.leaves if bar.result == RunResult.FAILED], 2)
    if failed and result == RunResult.FAILED:
        return f"{text} and failed in {failed}."
    text = " ".join(filter(None, [text, _ENDINGS.get(result)])) + "."
    if failed:
        return f"{text} {failed} failed."
    if silent := sum(bar.result == RunResult.SILENT for bar in timeline.leaves):
        return f"{text} {silent:,} skipped silently."
    if timeline.spine and run.end:
        return f"{text} {timeline.unfolded_spine[-1].package.name} finished last."
    return text


def weak_evidence(batch_runs: BatchRuns, timeline: Timeline) -> str:
    """Return why this run says little about the usual order, or ""."""
    run = timeline.run
    if not batch_runs.is_weak(run):
        return ""
    skipped, started = batch_runs.skipped_share(run)
    if not started:
        return (
            f"This run started no package ({batch_runs.history.result(run).lower()}), so it shows no order."
        )
    if skipped * 2 > started:
        cause = (
            "met leftover flags"
            if batch_runs.history.overall_result(run) == RunResult.SILENT
            else "was a restart"
        )
        share = f"{skipped:,} of {count(started, 'package')}"
        return f"This run {cause}: {share} skipped, so its order is poor evidence."
    return "This run has not succeeded, so its order may be incomplete."


def clock_note(batch_runs: BatchRuns, timeline: Timeline) -> str:
    """Return why the clock makes this run's links unreliable, or ""."""
    runs = sorted((bar.run for bar in timeline.bars.values()), key=lambda run: run.id)
    if absurd := [f"run {run.id}" for run in runs if run in batch_runs.catalog.absurd]:
        return f"The clock gave {listing(absurd)} a time that cannot be right, so links there may be wrong."
    starts = [run.start for run in runs if run.start]
    # IDs rise with time, so a later ID with an earlier start shows the change where no run spans it.
    jumped = any(a - b > _CLOCK_JUMP and b.weekday() == _SUNDAY for a, b in pairwise(starts))
    if jumped or any((run.seconds or 0) < 0 for run in runs):
        return (
            "The clock went back during this run, so packages that ran one after another can seem to "
            "overlap. Its links and critical path may be wrong."
        )
    return ""


def cautions(batch_runs: BatchRuns, timeline: Timeline) -> str:
    """Return all that the chart of an ended run should be read with, or ""."""
    said = [weak_evidence(batch_runs, timeline), clock_note(batch_runs, timeline), overrun_note(timeline)]
    if timeline.untimed:
        said.append(f"{count(len(timeline.untimed), 'run')} with no start time cannot be drawn.")
    return " ".join(filter(None, said))


def overrun_note(timeline: Timeline) -> str:
    """Return why the chart is longer than the batch took, or ""."""
    ends = [bar.run.end for bar in timeline.leaves if bar.run.end and not bar.suspect]
    if not (ends and timeline.run.end) or (over := max(ends) - timeline.run.end) < _NOTABLE_OVERRUN:
        return ""
    return f"Its last package ended {duration(over.total_seconds())} after the batch did."


def absence_words(catalog: Catalog, timeline: Timeline, package_id: int | None, run_id: int | None) -> str:
    """Return why a run, or else a package, has no bar on this timeline."""
    if run_id is None:
        return f"{name_of(catalog, package_id)} is not in this batch run."
    if (run := catalog.by_id.get(run_id)) is None:
        return f"There is no run {run_id}."
    why = "has no start time" if run in timeline.untimed else "ran outside any batch"
    return f"Run {run_id} of {name_of(catalog, run.package_id)} {why}, so it is not on a timeline."


def full_run_offer(timeline: Timeline, full_run: Execution) -> str:
    return f"Show the {'last' if full_run.id < timeline.run.id else 'next'} full run"


def tail_words(timeline: Timeline) -> str:
    """Describe the critical path: its steps, the longest of them, and how long it ran alone."""
    steps = [bar for bar in timeline.unfolded_spine if not bar.is_batch] or timeline.spine
    if not steps:
        return "No package has finished, so there is no critical path."
    last, longest = steps[-1], max(steps, key=lambda bar: timeline.share(bar) or 0)
    text = f"The critical path to {last.package.name} has {count(len(steps), 'step')}."
    if (share := timeline.share(longest)) and len(steps) > 1:
        text += f" The longest is {longest.package.name}, at {share:.0%} of the batch."
    others = (bar.end for bar in timeline.leaves if not bar.on_spine)
    if (alone := last.end - max(others, default=last.end)) >= 1 and not last.suspect:
        text += f" For the last {duration(alone)} nothing else ran."
    if all(bar.steadiness.share is None for bar in steps):
        text += " There is too little history to tell how steady it is."
    return text


def width_words(timeline: Timeline) -> str:
    """Describe how many packages ran at once."""
    width = timeline.concurrency
    if not width.peak:
        return "No package took any measurable time."
    if width.peak == 1:
        return "The packages ran one at a time."
    at_peak = width.seconds_at[width.peak] / sum(width.seconds_at.values())
    average = figure(width.average)
    return f"Up to {width.peak:,} ran at once, for {at_peak:.0%} of the time; {average} on average."


def took_words(batch_runs: BatchRuns, bar: Bar) -> str:
    if bar.result == RunResult.RUNNING:
        text = f"Running for {duration(bar.end - bar.start)}"
    elif took := duration_words(batch_runs.history, bar.run):
        text = f"Took {took}"
    else:
        text = "No end is recorded" if bar.run.seconds is None else "A later run closed it"
    return text + ("." if bar.usual_seconds is None else f"; it usually takes {duration(bar.usual_seconds)}.")


def link_words(catalog: Catalog, bar: Bar) -> str:
    if bar.before is None:
        return f"An opener ({bar.steadiness.words})."
    before = name_of(catalog, bar.before.package_id)
    return f"Started {duration(bar.wait_seconds or 0)} after {before} ended ({bar.steadiness.words})."


def times_words(bar: Bar) -> str:
    start, end = bar.run.start, bar.run.end
    assert start is not None
    if end is None:
        return f"from {moment(start, seconds=True)}"
    until = f"{end:%H:%M:%S}" if end.date() == start.date() else moment(end, seconds=True)
    return f"{moment(start, seconds=True)} to {until}"


def slow_words(catalog: Catalog, timeline: Timeline, paces: Sequence[Pace]) -> str:
    if all(bar.usual_seconds is None or bar.steadiness.runs < 2 for bar in timeline.leaves) and not paces:
        return "There is too little history to say what is usual."
    if not paces or not paces[0].is_notable:
        return "No package was much slower than usual in this run."
    pace, bar = paces[0], paces[0].bar
    took = "has been running for" if bar.result == RunResult.RUNNING else "took"
    text = f"{bar.package.name} {took} {duration(pace.seconds)}, usually {duration(pace.against)}."
    if bar.before is None:
        return f"{text} Nothing ran before it ({bar.steadiness.words})."
    return f"{text} {name_of(catalog, bar.before.package_id)} ran just before it ({bar.steadiness.words})."


def comparison_words(comparison: Comparison) -> str:
    changed = comparison.changed
    text = "No package changed its predecessor."
    if changed:
        text = f"{count(len(changed), 'package has', 'packages have')} another predecessor"
        steady = sum(link.was_steadiness.is_steady for link in changed)
        text += f"; {steady:,} of the old links had been steady." if steady else "; no steady link broke."
    groups = {
        "added": comparison.added,
        "removed": comparison.removed,
        "not reached": comparison.not_reached,
        "not reached in the other run": comparison.newly_reached,
        "slower": comparison.slower,
        "faster": comparison.faster,
    }
    parts = [f"{len(found):,} {word}" for word, found in groups.items() if found]
    return f"{text} Packages: {listing(parts, len(parts))}." if parts else text


def changes(catalog: Catalog, comparison: Comparison) -> list[ComparisonLine]:
    """Return the lines of a comparison, the most important first."""
    found = [ComparisonLine(id, "Added") for id in comparison.added]
    found += [ComparisonLine(id, "Removed") for id in comparison.removed]
    found += [ComparisonLine(id, "Not reached") for id in comparison.not_reached]
    found += [ComparisonLine(id, "Not reached in the other run") for id in comparison.newly_reached]
    for kind, paces in (("Slower", comparison.slower), ("Faster", comparison.faster)):
        found += [
            ComparisonLine(p.bar.package.id, kind, duration(p.against), duration(p.seconds)) for p in paces
        ]
    for link in comparison.changed:
        kind = "Steady link broke" if link.was_steadiness.is_steady else "Other predecessor"
        was, now = (name_of(catalog, id, "(opener)") for id in (link.was, link.now))
        found.append(ComparisonLine(link.package_id, kind, was, now))
    return found


def order_words(batch_runs: BatchRuns, batch: Package, found: OrderHistory) -> str:
    """Return the answer to "Did the order change, and when?"."""
    if len(found.runs) < 2:
        return f"There is too little history to tell: that takes two full runs of {batch.name}."
    unsure = [change.run for change in found.changes if change.shift == Shift.UNSURE]
    lasting = [change for change in found.changes if change.shift != Shift.UNSURE]
    if not lasting:
        said = f"No lasting change in the {len(found.runs):,} full runs since {_day(found.runs[0])}."
        recent = f" {count(len(unsure), 'package')} moved too recently to tell." if unsure else ""
        return said + recent
    latest = [change for change in lasting if change.run == lasting[0].run]
    parts = []
    for shift in (Shift.ADDED, Shift.REMOVED, Shift.MOVED):
        if ids := [change.package_id for change in latest if change.shift == shift]:
            who = name_of(batch_runs.catalog, ids[0]) if len(ids) == 1 else count(len(ids), "package")
            parts.append(f"{who} {shift.lower()}")
    run, before = latest[0].run, latest[0].before
    is_exact = _day(before) == _day(run) or not any(
        before.id < r.id < run.id for r in batch_runs.runs(batch.id)
    )
    when = f"on {_day(run)}" if is_exact else f"between {_day(before)} and {_day(run)}"
    return f"Yes, last {when}: {listing(parts)}."


def order_basis(found: OrderHistory) -> str:
    """Return what the changes of order rest on."""
    if len(found.runs) < 2:
        return "A full run is one that succeeded and in which nothing skipped."
    return (
        f"From {len(found.runs):,} full runs, {_day(found.runs[0])} to {_day(found.runs[-1])}. A package has "
        "moved when its steady predecessor gave way, which a slower package can cause too."
    )


def _day(run: Execution) -> str:
    return str(run.start.date()) if run.start else f"run {run.id}"

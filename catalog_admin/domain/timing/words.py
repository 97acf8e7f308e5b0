"""Progress, deadlines, growth and what-ifs in sentences, the same in the window and the commands."""

from collections.abc import Sequence
from datetime import datetime

from catalog_admin.domain.catalog.rows import Package
from catalog_admin.domain.precedence.words import run_words
from catalog_admin.domain.timing.deadline import TREND_RUNS_NEEDED, FinishHistory, FinishStep
from catalog_admin.domain.timing.progress import RUNS_NEEDED, Pending, RunProgress
from catalog_admin.domain.timing.slowing import Growth, GrowthCause
from catalog_admin.domain.timing.what_if import LaneLimit, LengthRange, Widening
from catalog_admin.domain.wording import count, duration, figure, listing, moment, rough

ASSUMPTION = "This assumes that packages do not slow each other."
NO_FULL_RUN = "There is too little history for a what-if: it needs a full run with sound times."
_NOTABLE_PACE = 1.15
_POOR_FIT = 0.05


def clock_time(seconds: float) -> str:
    """Return the time of day that is so many seconds from a midnight."""
    hours, minutes = divmod(round(seconds / 60) % (24 * 60), 60)
    return f"{hours:02}:{minutes:02}"


def near_time(time: datetime, now: datetime) -> str:
    return f"{time:%H:%M}" if time.date() == now.date() else moment(time)


def done_words(progress: RunProgress) -> str:
    if progress.total is None:
        return f"{count(progress.done, 'package')} done"
    return f"{progress.done:,} of {progress.total:,} done"


def progress_words(progress: RunProgress) -> str:
    """Return the short answer to "When will it finish?"."""
    finish, now, text = progress.finish, progress.now, f"{progress.batch.name}: {done_words(progress)}."
    if progress.stuck:
        return f"{text} It is stuck, so no finish is expected."
    if finish is None:
        text += f" There is too little history to expect a finish: that takes {RUNS_NEEDED} full runs."
    else:
        earliest, latest = near_time(finish.earliest, now), near_time(finish.latest, now)
        between = "" if earliest == latest else f" ({earliest} to {latest})"
        text += f" Expected to finish at {near_time(finish.expected, now)}{between}."
    if progress.due is None:
        return text
    deadline = f"its deadline of {near_time(progress.due, now)}"
    if now > progress.due:
        return f"{text} It has missed {deadline}."
    if finish is None:
        return f"{text} It has {rough((progress.due - now).total_seconds())} until {deadline}."
    if progress.is_late:
        return f"{text} That is {rough((finish.expected - progress.due).total_seconds())} after {deadline}."
    return f"{text} It may miss {deadline}." if progress.may_be_late else f"{text} That meets {deadline}."


def activity_words(progress: RunProgress) -> str:
    """Return what is running against its usual time, the run's pace, and what will skip."""
    said = []
    if progress.failed:
        said.append(f"{listing([p.name for p in progress.failed], 2)} failed, so the batch may stop early.")
    if progress.running:
        steps = [f"{step.package.name} ({elapsed_words(step, progress.now)})" for step in progress.running]
        said.append(f"{'Still open' if progress.stuck else 'Running'}: {listing(steps, 2)}.")
    if progress.finish and not 1 / _NOTABLE_PACE < progress.finish.pace < _NOTABLE_PACE:
        said.append(f"Packages are taking {figure(progress.finish.pace)} times their usual time.")
    if skipping := sum(step.will_skip for step in progress.to_come):
        said.append(f"{count(skipping, 'package')} still to come will not load.")
    return " ".join(said)


def elapsed_words(step: Pending, now: datetime) -> str:
    taken = rough(max((now - step.start).total_seconds(), 0)) if step.start else "no start time"
    return taken if step.usual_seconds is None else f"{taken}, usually {duration(step.usual_seconds)}"


def finish_words(history: FinishHistory, *, with_steps: bool = True) -> str:
    """Return when the batch finishes, where that is heading, and how it stands against the deadline."""
    name, trend = history.batch.name, history.trend
    if trend is None:
        text = f"{name} has too little history for a trend: that takes {TREND_RUNS_NEEDED} regular full runs."
    else:
        text = f"{name} finishes at about {clock_time(trend.clock_seconds)}"
        text += f", and {_about(trend.seconds_a_day * 30)} later each month." if trend.seconds_a_day else "."
    steps = f" {steps_words(history)}".rstrip() if with_steps else ""
    if history.deadline is None:
        return f"{text}{steps} It has no deadline."
    deadline = f"its deadline of {history.deadline:%H:%M}"
    if history.crossing and not history.is_usually_late:
        return f"{text} At that rate it will miss {deadline} from about {history.crossing.date()}.{steps}"
    text += steps
    if not (recent := history.finishes[-10:]):
        return text
    late = sum(finish.is_late for finish in recent)
    runs = f"its last {count(len(recent), 'successful run')}"
    return (
        f"{text} It missed {deadline} in {late} of {runs}."
        if late
        else f"{text} It met {deadline} in {runs}."
    )


def steps_words(history: FinishHistory) -> str:
    """Return the latest jumps in the finish time, with their causes."""
    return " ".join(map(_step_words, history.steps[-2:]))


def _about(seconds: float) -> str:
    return rough(seconds) if not 60 <= seconds < 600 else f"{round(seconds / 60)} min"


def _step_words(step: FinishStep) -> str:
    added_on = step.growth.since if step.growth and step.growth.is_new else None
    day = added_on or (step.first.run.start or step.first.began).date()
    text = f"On {day} it became {rough(step.seconds)} later in one step"
    if step.growth is None:
        return f"{text}, since it now starts later." if step.starts_later else f"{text}."
    what = "was added" if step.growth.is_new else f"went {growth_words(step.growth)}"
    return f"{text}, when {step.growth.package.name} {what}."


def growth_words(growth: Growth) -> str:
    return f"from {rough(growth.seconds_before)} to {rough(growth.seconds_now)}"


def slower_words(batch: str, found: Sequence[Growth] | None) -> str:
    if found is None:
        return f"{batch} has too little history in this period to tell what got slower."
    if not found:
        return f"No package of {batch} got slower in this period."
    worst = found[0]
    text = f"{worst.package.name} went {growth_words(worst)}" + (f" on {worst.since}" if worst.since else "")
    if worst.is_new:
        text = f"{worst.package.name} is new since {worst.since} and takes {rough(worst.seconds_now)}"
    added = worst.added_seconds or 0
    text += f", which added {rough(added)} to {batch}." if added >= 1 else f", which did not delay {batch}."
    return (
        text
        if worst.cause in (GrowthCause.UNKNOWN, GrowthCause.NEW)
        else f"{text} Its row counts suggest {worst.cause.lower()}."
    )


def range_words(length: LengthRange) -> str:
    shortest, longest = rough(length.shortest_seconds), rough(length.longest_seconds)
    return f"about {longest}" if shortest == longest else f"{shortest} to {longest}"


def faster_words(package: Package, percent: int) -> str:
    """Return the `change` of `what_if_words` for a faster package."""
    return f" and {package.name} taking {percent}% less time"


def what_if_words(widening: Widening, length: LengthRange, change: str = "") -> str:
    work, today = widening.workload, duration(widening.today_seconds)
    outlasted = today != duration(work.run.seconds or 0)  # A package can end after its batch.
    what = f"{'The packages of run' if outlasted else 'Run'} {work.run.id}"
    return (
        f"With {length.lanes:,} at once{change}, {work.catalog.package_of(work.run).name} would take "
        f"{range_words(length)}. {what} took {today} with {work.lanes:,}."
    )


def limit_words(widening: Widening) -> str:
    """Return where lanes stop helping, and what sets that point."""

    def words(limit: LaneLimit) -> str:
        cause = limit.longest.name
        if len(limit.chain) > 1:
            cause = f"a chain of {len(limit.chain):,} packages, of which {cause} is the longest"
        return f"beyond {limit.lanes:,} at once, at {rough(limit.seconds)}, set by {cause}"

    held, declared = words(widening.held_limit), words(widening.declared_limit)
    if held == declared:
        return f"There is no gain {held}."
    return (
        f"If every order that has always held is needed, there is no gain {held}. "
        f"If only the declared order is, there is none {declared}."
    )


def basis_words(widening: Widening) -> str:
    """Return what a what-if rests on."""
    work = widening.workload
    runs = count(len(work.evidence), "full run")
    text = f"Durations are those of {run_words(work.run)}, and orders from {runs}."
    if not any(work.declared):
        text += " No order is declared."
    if abs(widening.replayed_seconds - widening.today_seconds) > _POOR_FIT * widening.today_seconds:
        replayed = rough(widening.replayed_seconds)
        text += f" The order alone gives {replayed} for that run, so something else affects it too."
    return f"{text} {ASSUMPTION}"

"""Telling a silent skip from a restart that did its job."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime

from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.catalog.times import hours_between
from catalog_admin.domain.flags import never_finished
from catalog_admin.domain.history.loads import FlaggedStart, History, Outcome
from catalog_admin.domain.record import record
from catalog_admin.domain.wording import count, figure, listing, moment, span

RESTART_WINDOW_HOURS = 12.0

# For a run in a batch scheduled at intervals of 4 h or more: the batch's latest scheduled start, the run's
# own included. None where no such schedule is known.
CycleStart = Callable[[Execution], datetime | None]


@record
class Skip:
    """A flagged start with its verdict."""

    start: FlaggedStart
    last_load: Execution | None
    cycle_start: datetime | None
    silent: bool
    reason: str

    @property
    def hours_since_load(self) -> float | None:
        return hours_between(self.last_load.last_time if self.last_load else None, self.start.run.start)

    @property
    def verdict(self) -> str:
        if self.start.outcome == Outcome.SKIPPED:
            return "Silent skip" if self.silent else "Restart skip"
        return "Flag expired" if self.start.outcome == Outcome.EXPIRED else "Ran anyway"


def lost_cycle(
    at: datetime | None, loaded: datetime | None, cycle_start: datetime | None, restart_window_hours: float
) -> str | None:
    """Why a skip at `at`, after a real load that ended at `loaded`, loses a cycle. None if it does not."""
    if loaded is None:
        return "No earlier real load is recorded"
    if cycle_start is not None:
        return (
            f"No real load since the scheduled start of {moment(cycle_start)}"
            if loaded < cycle_start
            else None
        )
    if (hours_between(loaded, at) or 0) > restart_window_hours:
        return f"The last real load was over {span(restart_window_hours)} earlier"
    return None


def judge_skips(
    history: History,
    restart_window_hours: float = RESTART_WINDOW_HOURS,
    cycle_start: CycleStart = lambda run: None,
    previous: Iterable[Skip] = (),
    starts: Iterable[FlaggedStart] | None = None,
) -> list[Skip]:
    """The flagged starts that can be judged; by default all. `previous` was judged by the same window."""
    known = {skip.start.run.id: skip for skip in previous}

    def judge(start: FlaggedStart) -> Skip:
        run, cycle = start.run, cycle_start(start.run)
        if (old := known.get(run.id)) and old.start is start and old.cycle_start == cycle:
            return old
        load = history.last_load(run.package_id, before_id=run.id)
        if start.outcome == Outcome.EXPIRED:
            return Skip(start, load, cycle, False, "The flag was too old, so the package ran")
        if start.outcome == Outcome.RAN:
            return Skip(start, load, cycle, False, "It ran in spite of the flag")
        if never_finished(start.flag):
            return Skip(start, load, cycle, True, "The flag came from a run that never finished")
        lost = lost_cycle(run.start, load.last_time if load else None, cycle, restart_window_hours)
        return Skip(start, load, cycle, lost is not None, lost or "It had already loaded for this cycle")

    # Among the few old rows of a limited copy, the load before a skip may only have been left out.
    judged = map(judge, history.flagged_starts if starts is None else starts)
    return [s for s in judged if s.last_load or not s.silent or history.catalog.is_whole(s.start.run)]


def recent(skips: Iterable[Skip], now: datetime, days: float | None) -> list[Skip]:
    """Those of the last `days`, or all for None."""
    return [skip for skip in skips if is_recent(skip.start.run, now, days)]


def is_recent(run: Execution, now: datetime, days: float | None) -> bool:
    """A start with no time is never hidden."""
    return days is None or (hours_between(run.start, now) or 0) <= days * 24


def period_words(days: float | None) -> str:
    if days is None:
        return "the whole history"
    return "the last day" if days == 1 else f"the last {figure(days)} days"


def skips_summary(skips: Sequence[Skip], days: float | None) -> str:
    period = period_words(days)
    if not skips:
        return f"No start met a skip flag in {period}."
    silent = sum(skip.silent for skip in skips)
    others = Counter(skip.start.outcome for skip in skips if not skip.silent)
    parts = [
        f"{others[outcome]:,} {words}"
        for outcome, words in (
            (Outcome.SKIPPED, "rightly skipped in a restart"),
            (Outcome.EXPIRED, "ran because the flag had expired"),
            (Outcome.RAN, "ran in spite of the flag"),
        )
        if others[outcome]
    ]
    if not silent:
        return f"No silent skips in {period}. Of the flagged starts, {listing(parts)}."
    rest = f" Of the other flagged starts, {listing(parts)}." if parts else ""
    return f"{count(silent, 'silent skip')} reported success without loading in {period}.{rest}"

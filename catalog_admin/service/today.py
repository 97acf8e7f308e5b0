"""Today's two answers for each batch, in words: how last night went, and how the next run will go."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.findings.batches import BatchState
from catalog_admin.domain.findings.kinds import Kind
from catalog_admin.domain.findings.triage import Triage
from catalog_admin.domain.ledger.cells import CycleOutcome, LoadState
from catalog_admin.domain.period.latest import AT_RISK, LAST_NIGHT, NextRun, last_nights, next_run
from catalog_admin.domain.period.review import Night, NightState
from catalog_admin.domain.schedule.cycles import broke_off
from catalog_admin.domain.timing.words import clock_time
from catalog_admin.domain.wording import count, day_and_time


@dataclass(frozen=True)
class BatchNights:
    batch: BatchState
    night: Night | None  # the worst of the last 24 hours, or else the last
    last_note: str
    next: NextRun
    next_note: str

    @property
    def last(self) -> NightState:
        return self.night.state if self.night else NightState.NOTHING_DUE

    @property
    def rank(self) -> tuple[int, int]:
        return self.last, list(NextRun).index(self.next)


def batch_nights(analysis: Analysis, found: Triage) -> list[BatchNights]:
    """Return both answers for each batch in use, the worst first."""
    stopped = {id for f in found.findings if f.kind == Kind.JOB_DISABLED for id in f.package_ids}
    overdue = {f.subject_id for f in found.findings if f.kind == Kind.NO_RECENT_LOAD}
    rows = []
    for batch in found.batches:
        nights = last_nights(analysis, batch.package)
        worst = min(reversed(nights), key=lambda night: night.state, default=None)
        coming, end = next_run(
            analysis, batch.package.id, batch.package.id in stopped, batch.package.id in overdue
        )
        when = day_and_time(batch.next_start, found.now) if batch.next_start else "No schedule"
        when = when if end is None else f"Ends about {clock_time(end)}"
        rows.append(BatchNights(batch, worst, _note(worst, len(nights), found.now), coming, when))
    return sorted(rows, key=lambda each: each.rank)


def nights_words(rows: Sequence[BatchNights]) -> str:
    """Return the two answers for all the batches together."""
    rows = [each for each in rows if each.next != NextRun.RETIRED]
    outcomes = [each.night.line.outcome for each in rows if each.night]
    short = sum(outcome in (CycleOutcome.INCOMPLETE, CycleOutcome.MISSED) for outcome in outcomes)
    number, state = (short, "incomplete") if short else (sum(o.is_whole for o in outcomes), "complete")
    last = f"{number:,} of {count(len(rows), 'batch', 'batches')} {'was' if number == 1 else 'were'} {state}"
    if running := outcomes.count(CycleOutcome.OPEN):
        last += f", and {running:,} {'is' if running == 1 else 'are'} not over"
    at_risk = sum(each.next in AT_RISK for each in rows)
    coming = f"{at_risk:,} {'is' if at_risk == 1 else 'are'} at risk" if at_risk else "no risk is known"
    return f"Last night: {last}. Next run: {coming}." if rows else ""


def _note(night: Night | None, number: int, now: datetime) -> str:
    """Return a night's loads, after its date if it is older or its time if it is one of several."""
    if night is None:
        return ""
    if number > 1 and night.state == NightState.COMPLETE:
        return f"{number:,} cycles in 24 h"
    line, thin = night.line, sum(cell.state == LoadState.THIN for cell in night.cells)
    loads = f"{thin:,} of {line.owed:,} thin" if 0 < thin == len(night.loads) else ""
    if line.outcome != CycleOutcome.OPEN and not line.cycle.attempts and not line.loaded:
        loads = "Did not start"
    elif line.outcome.is_whole and any(map(broke_off, night.runs[:-1])):
        loads = f"{line.loaded:,} of {line.owed:,} after a rerun"
    loads, start = loads or f"{line.loaded:,} of {line.owed:,} loaded", line.cycle.start
    if now - start >= LAST_NIGHT:
        return f"{start.day} {start:%b}: {loads}"
    return f"{start:%H:%M}: {loads}" if number > 1 else loads

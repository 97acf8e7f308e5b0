"""A period's record in words, for a reader who does not have this program."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import date, datetime

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.rows import Package, Status
from catalog_admin.domain.coverage.gaps import SETTLED, Coverage, CycleLine, GapState, MissingLoad
from catalog_admin.domain.coverage.proof_words import proof_story
from catalog_admin.domain.coverage.words import RECOVERY_WORDS
from catalog_admin.domain.failures.causes import RootCause
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.ledger.cells import CycleOutcome, LoadState
from catalog_admin.domain.period.dates import month_of, period_name
from catalog_admin.domain.period.days import DayOutcome, Days
from catalog_admin.domain.period.incidents import STILL_MISSING, Cause, Lateness, PeriodIncident
from catalog_admin.domain.period.record import PeriodRecord
from catalog_admin.domain.runs.result import RunResult
from catalog_admin.domain.schedule.days import MONTH_NAMES
from catalog_admin.domain.volumes.words import rows_words
from catalog_admin.domain.wording import count, listing, moment
from catalog_admin.errors import AdminError

DAY_WORDS = {outcome: outcome.replace("_", " ").capitalize() for outcome in DayOutcome} | {
    DayOutcome.UNKNOWN: "Cannot tell",
    DayOutcome.OPEN: "Not over",
    DayOutcome.NOT_DUE: "Nothing due",
}
_CAUSE_WORDS: dict[Cause, str] = {
    LoadState.SKIPPED: "{packages} skipped silently, on a flag from an earlier run.",
    LoadState.FAILED: "{packages} failed, though the batch did not.",
    LoadState.ABORTED: "{packages} never finished.",
    LoadState.DROPPED: "The batch ran{times} without starting {packages}.",
    LoadState.NOT_REACHED: "The batch did not reach {packages}.",
    LoadState.NOT_STARTED: "The batch did not start{times}.",
    LoadState.STALE: "The batch ran before its input was complete.",
    LoadState.IDLE: "{packages} did no work, as if disabled.",
    LoadState.UNKNOWN: "The catalog cannot tell whether {packages} loaded.",
    LoadState.THIN: "{packages} moved too few rows.",
    LoadState.REPEATED: "{packages} loaded more than once.",
    Lateness.LATE: "The batch finished after its deadline{times}.",
}
_MORNING, _EVENING = 8, 18
_MOST_ROOTS, _LONGEST_ERROR = 3, 1000


def unit_of(days: Days) -> str:
    """Return "night" where no night's loads fall on both sides of midnight, and otherwise "day"."""
    regular = {each.batch.id for each in days.coverage.batches if each.ledger.is_regular}
    hours = [line.cycle.start.hour for line in days.cycles if line.batch.id in regular]
    return "night" if hours and (max(hours) < _MORNING or min(hours) >= _EVENING) else "day"


def headline(record: PeriodRecord) -> str:
    """Return "25 of 30 nights complete and on time". Without a deadline, nothing is called on time."""
    on_time = " and on time" if _deadlines(record) else ""
    return f"{_share(record, record.days)} complete{on_time}{_unchecked(record.days)}"


def before_words(record: PeriodRecord) -> str:
    before = record.before
    if not before.judged:
        return "Not recorded" if before.dates.first < before.recorded_from or before.cycles else "Nothing due"
    return _share(record, before) + _unchecked(before)


def other_days_words(days: Days) -> str:
    """Return the days that were not complete: "4 incomplete, 1 late, 2 not recorded"."""
    others = (o for o in DayOutcome if days.tally[o] and o not in (DayOutcome.COMPLETE, DayOutcome.NOT_DUE))
    return ", ".join(f"{days.tally[outcome]:,} {DAY_WORDS[outcome].lower()}" for outcome in others)


def losses_words(record: PeriodRecord) -> str:
    """Return what the incidents cost, in a sentence."""
    if not record.incidents:
        return "The catalog shows no incident."
    about = "about " * any(incident.is_estimate for incident in record.incidents)
    return f"{count(len(record.incidents), 'incident')}, {about}{_losses(record.days.coverage)}"


def coverage_summary(coverage: Coverage) -> str:
    """Return the short answer about lost, thin and repeated loads."""
    if not coverage.rows:
        return f"No load was due from {coverage.dates.first} to {coverage.dates.last}."
    if not (coverage.missing or coverage.thin or coverage.repeats):
        return "No load is missing or repeated in these days."
    said = _losses(coverage)
    return said[0].upper() + said[1:]


def _losses(coverage: Coverage) -> str:
    """Return how many loads were lost or thin, and then what has become of them all."""
    lost = f"{count(len(coverage.missing), 'load')} lost" if coverage.missing else "no load lost"
    lost += " or in doubt" * any(each.cell.state == LoadState.UNKNOWN for each in coverage.missing)
    lost += f", {len(coverage.thin):,} with too few rows" * bool(coverage.thin)
    states = Counter(each.recovery for each in (*coverage.missing, *(thin.gap for thin in coverage.thin)))
    in_time = f", of which {states[GapState.OPEN]:,} can still load" * bool(states[GapState.OPEN])
    parts = {
        f"Still missing: {{:,}}{in_time}.": sum(states[state] for state in STILL_MISSING),
        "Loaded since, with no proof that the gap was filled: {:,}.": states[GapState.LOADED_SINCE],
        **{f"{RECOVERY_WORDS[state]}: {{:,}}.": states[state] for state in GapState if state in SETTLED},
        "Loaded twice: {:,}.": len(coverage.repeats),
    }
    return " ".join([f"{lost}.", *(words.format(number) for words, number in parts.items() if number)])


def limit_notes(record: PeriodRecord) -> list[str]:
    """Return which of the days asked for the figures leave out, and why."""
    days, now, notes = record.days, record.analysis.catalog.now, []
    if record.dates.first < days.recorded_from:
        notes.append(f"The catalog's record begins on {days.recorded_from}. Earlier days are not counted.")
    if purged := days.purged:
        when = f"on {purged[0]}" if len(purged) == 1 else f"from {purged[0]} to {purged[-1]}"
        notes.append(f"Rows of {count(len(purged), 'day')} {when} were deleted. Those days are not counted.")
    if days.uncounted:
        notes.append(
            f"The catalog has no row counts from before {days.counted_from}. On {days.uncounted:,} of the "
            "complete days every package ran, but one that moved too few rows, or none, would not show."
        )
    if record.dates.last > now.date() or days.tally[DayOutcome.OPEN]:
        notes.append(f"The period is not over. The figures go up to {moment(now)}, and may yet change.")
    return notes


def method_notes(record: PeriodRecord) -> list[str]:
    """Return what the figures rest on."""
    notes = [
        f"A {unit_of(record.days)} is complete when every package that was due on that date really loaded. "
        "A batch that reports success can still be incomplete.",
        "Where rows were counted, far too few also make it incomplete."
        if record.days.counted_from
        else "The catalog has no row counts, so a load that moved too few rows would not show.",
    ]
    if not (deadlines := _deadlines(record)):
        notes.append("No deadline is stated, so lateness is not judged.")
    else:
        rest = " No other batch has one." if len(deadlines) < len(record.batches) else ""
        notes.append(f"On time means by the stated deadline: {listing(deadlines, 6)}.{rest}")
    ledgers = (each.ledger for each in record.days.coverage.batches)
    if names := [each.package.name for each in ledgers if not each.timetable.has_due_times]:
        notes.append(f"No schedule is known for {listing(names)}, so a missed start may not show.")
    if record.days.tally[DayOutcome.UNKNOWN]:
        notes.append("Cannot tell: a load may be missing on that date, so it does not count as complete.")
    if any(incident.is_estimate for incident in record.incidents):
        notes.append(
            "Estimate: the catalog cannot tell when a stopped batch would have started, since it starts on "
            "events or summer time may have moved it. State its schedule, if it has one."
        )
    recoveries = {each.recovery for incident in record.incidents for each in incident.shortfalls}
    if GapState.RELOADED in recoveries:
        notes.append("Recovered: those days were read again, as the marks and the row counts show.")
    if GapState.CAUGHT_UP in recoveries:
        notes.append("Caught up: a later load went on from its high-water mark, or brought the rows.")
    if GapState.LOADED_SINCE in recoveries:
        notes.append("Loaded since: a later load ran, but the log cannot show that it made up for the gap.")
    return notes


def no_record_error(record: PeriodRecord) -> AdminError:
    """Return why a period has no day to judge."""
    days, name = record.days, period_name(record.dates)
    now = record.analysis.catalog.now
    held = f"Choose days from {days.recorded_from} to {now.date()}"
    if not record.analysis.ledger.batches:
        return AdminError("The catalog holds no runs, so there is nothing to report.", "Check its name.")
    if record.dates.first > now.date():
        return AdminError(f"{name} is still to come: the catalog ends at {moment(now)}.", f"{held}.")
    older = "open a snapshot or a backup from that time"
    if record.dates.last < days.recorded_from:
        return AdminError(f"The catalog has no record of {name}.", f"{held}, or {older}.")
    if days.purged:
        return AdminError(
            f"The runs of {name} were deleted from the catalog.", f"Choose other days, or {older}."
        )
    if days.tally[DayOutcome.OPEN]:
        return AdminError(f"The loads of {name} are not over yet.", "Choose a period that begins earlier.")
    return AdminError(f"No load was due in {name}.", "Choose a longer period.")


def when_words(incident: PeriodIncident) -> str:
    first, last = incident.began.date(), max(line.cycle.start for line in incident.cycles).date()
    if last <= first:
        return short_day(first)
    if last.year != first.year:
        return f"{short_day(first)} {first.year} to {short_day(last)} {last.year}"
    return f"{first.day if last <= month_of(first).last else short_day(first)} to {short_day(last)}"


def cause_words(analysis: Analysis, incident: PeriodIncident, *, error_text: bool) -> str:
    """Return what went wrong and what followed. Error messages stay out unless asked for."""
    if not incident.roots:
        return _cause_without_failure(analysis, incident)
    alike = grouped(incident.roots, lambda root: (root.package.id, root.run.status == Status.FAILED))
    said = [_root_words(incident, roots, error_text) for roots in alike.values()][:_MOST_ROOTS]
    cells = [each.cell for each in incident.missing]
    if skipped := [cell for cell in cells if cell.state == LoadState.SKIPPED]:
        said.append(f"Its restart flags then made {count(len(skipped), 'load')} skip silently.")
    if missed := sum(c.batch == incident.batch and c.outcome == CycleOutcome.MISSED for c in incident.cycles):
        said.append(f"The batch then missed {count(missed, 'start')}.")
    return " ".join([*said, *_others(incident)])


def _cause_without_failure(analysis: Analysis, incident: PeriodIncident) -> str:
    times = sum(line.batch == incident.batch for line in incident.cycles)
    own = _names(cell.package for cell in incident.cells if cell.batch == incident.batch)
    words = _CAUSE_WORDS[incident.cause].format(packages=own, times=f" {times:,} times" * (times > 1))
    above = {analysis.history.result(cell.batch_run) for cell in incident.cells[:1] if cell.batch_run}
    if incident.cause == LoadState.NOT_REACHED and above == {RunResult.IDLE}:
        words = "The batch reported success but did no work, as if disabled."
    if _others(incident):  # It is also told of their nights.
        words = words.replace("The batch", incident.batch.name, 1)
    runs = (each.cell.run for each in incident.thin)
    thin = [odd for run in runs if run and (odd := analysis.history.volumes.odd(run))]
    said = [words, *(f"{'At first: ' * (len(thin) > 1)}{rows_words(odd)}." for odd in thin[:1])]
    return " ".join([*said, *_others(incident)])


def cost_words(incident: PeriodIncident) -> list[str]:
    """Return the loads that an incident lost, and what else it did to the data."""
    doubtful = sum(each.cell.state == LoadState.UNKNOWN for each in incident.missing)
    numbers = {
        "lost" + " (estimate)" * incident.is_estimate: len(incident.missing) - doubtful,
        "in doubt": doubtful,
        "thin": len(incident.thin),
        "loaded twice": len(incident.repeats),
    }
    return [f"{number:,} {words}" for words, number in numbers.items() if number]


def recovery_words(analysis: Analysis, incident: PeriodIncident) -> list[tuple[str, bool]]:
    """Return how and when an incident was recovered, each part with whether it still needs someone."""
    parts = [
        (_recovery(analysis, recovery, own), recovery in STILL_MISSING)
        for recovery, own in grouped(incident.shortfalls, lambda each: each.recovery).items()
    ]
    whole = [line for line in incident.cycles if line.completed_at]
    if whole and (incident.roots or incident.cause == Lateness.LATE):
        parts.append((_completion(incident, whole), False))
    elif not incident.cells:
        is_running = any(line.outcome == CycleOutcome.OPEN for line in incident.cycles)
        parts.append(("It is running again." if is_running else "Not complete.", False))
    if incident.repeats:
        parts.append((f"May have added rows twice: {_names(c.package for c in incident.repeats)}.", False))
    return sorted(parts, key=lambda part: not part[1])


def short_day(day: date) -> str:
    return f"{day.day}\N{NO-BREAK SPACE}{MONTH_NAMES[day.month - 1]}"


def short_moment(time: datetime) -> str:
    return f"{short_day(time)}\N{NO-BREAK SPACE}{time:%H:%M}"


def _others(incident: PeriodIncident) -> list[str]:
    others = [line.batch for line in incident.cycles if line.batch != incident.batch]
    return [f"That also affected {_names(others)}."] if others else []


def _completion(incident: PeriodIncident, whole: Sequence[CycleLine]) -> str:
    """Return when the cycles that lost nothing became complete."""
    done = max(filter(None, (line.completed_at for line in whole)))
    late = ", after the deadline" if any(line.outcome == CycleOutcome.LATE for line in whole) else ""
    broke = min(filter(None, (root.run.last_time for root in incident.roots)), default=done)
    how = "Rerun, and complete" if done > broke else "All had loaded"
    if incident.missing:  # which this does not make good
        how = f"{_names(line.batch for line in whole)}: {how.lower()}"
    times = len({line.cycle.start for line in whole if line.batch == incident.batch})
    return f"{how} {f'{times:,} times, the last ' * (times > 1)}{_at(done)}{late}."


def _at(time: datetime) -> str:
    return f"by {short_moment(time)}"


def _share(record: PeriodRecord, days: Days) -> str:
    return f"{days.complete:,} of {count(days.judged, unit_of(record.days))}"


def _unchecked(days: Days) -> str:
    return f", {days.uncounted:,} of them with no check of the rows" if days.uncounted else ""


def _deadlines(record: PeriodRecord) -> list[str]:
    stated = ((each.batch, each.timetable.stated.deadline) for each in record.days.coverage.batches)
    return [f"{deadline:%H:%M} for {batch.name}" for batch, deadline in stated if deadline is not None]


def _names(packages: Iterable[Package]) -> str:
    return listing(list(dict.fromkeys(package.name for package in packages)), 2)


def _root_words(incident: PeriodIncident, roots: Sequence[RootCause], error_text: bool) -> str:
    """Return how some attempts broke off in one package."""
    root = roots[0]
    if root.run.status == Status.FAILED:
        return failure_words(root, len(roots), error_text=error_text)
    stuck = [each.cell.package for each in incident.missing if each.cell.state == LoadState.ABORTED]
    again = f" {count(len(roots) - 1, 'later start')} ended the same way." if len(roots) > 1 else ""
    return (
        f"Run {root.run.id} hung, was killed or was aborted{f' in {_names(stuck)}' if stuck else ''}.{again}"
    )


def failure_words(root: RootCause, times: int = 1, *, error_text: bool) -> str:
    """Return where a run failed and with which code, and only if asked for, with which message."""
    code = f", error {root.message.code_words}" if root.message and root.message.code_words else ""
    where = f"{times:,} times, first in run" if times > 1 else "in run"
    text = root.sentence if error_text else ""
    text = text if len(text) <= _LONGEST_ERROR else text[: _LONGEST_ERROR - 1] + "…"
    return f"{root.package.name} failed {where} {root.run.id}{code}. {text}".rstrip()


def _recovery(analysis: Analysis, recovery: GapState, missing: Sequence[MissingLoad]) -> str:
    words = f"{RECOVERY_WORDS[recovery]}: {len(missing):,}"
    if recovery in STILL_MISSING:
        proof = next((each.proof for each in missing if each.proof and each.proof.has_failed), None)
        why = f" {proof_story(proof)}" if proof else ""
        return f"{words} ({_names(each.cell.package for each in missing)}).{why}"
    if recovery == GapState.EXPECTED:
        said = (analysis.ledger.member_of(each.cell).expectation_of(each.cell) for each in missing)
        notes = [": ".join(filter(None, (each.by, each.note))) for each in said if each]
    else:
        notes = [each.tick.note for each in missing if each.tick]
    if notes or recovery == GapState.BACKFILLED:
        given = list(dict.fromkeys(filter(None, notes)))
        return f"{words} ({listing(given, 2).rstrip('.')})." if given else f"{words}."
    last = max(filter(None, (each.recovered_at or each.next_load_at for each in missing)), default=None)
    return f"{words}, {_at(last)}." if last else f"{words}."

"""The tables of a period's nights, packages, causes and attempts."""

from collections import Counter
from typing import NamedTuple

from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.coverage.words import RECOVERY_WORDS, STATE_WORDS
from catalog_admin.domain.failures.causes import FailedRun, FailureCause
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.history.history import History
from catalog_admin.domain.history.words import duration_words, result_name
from catalog_admin.domain.ledger.cells import RANKS, CycleOutcome, LoadState
from catalog_admin.domain.period.incidents import Cause, Lateness
from catalog_admin.domain.period.review import CauseShare, Night, NightState, PackageShare, Share
from catalog_admin.domain.schedule.cycles import broke_off
from catalog_admin.domain.wording import count
from catalog_admin.service.columns.column import Column, number_column, time_column
from catalog_admin.service.columns.failures import NEXT_ATTEMPT
from catalog_admin.service.columns.tones import Tone, tone_of

NIGHT_WORDS = {state: state.name.replace("_", " ").capitalize() for state in NightState}
NIGHT_TONES = {
    NightState.STILL_MISSING: Tone.BAD,
    NightState.CANNOT_TELL: Tone.MUTED,
    NightState.LOADED_TWICE: Tone.SPECIAL,
    NightState.INCOMPLETE: Tone.WARNING,
    NightState.LATE: Tone.WARNING,
    NightState.NOT_OVER: Tone.INFO,
    NightState.COMPLETE: Tone.GOOD,
}
_VERBS = {state: words.lower() for state, words in STATE_WORDS.items()} | {
    LoadState.SKIPPED: "skipped silently",
    LoadState.ABORTED: "never finished",
    LoadState.STALE: "ran on stale input",
    LoadState.IDLE: "did no work",
    LoadState.UNKNOWN: "in doubt",
    LoadState.REPEATED: "loaded twice",
}
_CAUSE_TITLES: dict[Cause, str] = {
    LoadState.DROPPED: "Dropped from its batch",
    LoadState.NOT_STARTED: "The batch did not start",
    LoadState.THIN: "Too few rows",
    LoadState.UNKNOWN: "Cannot tell whether it loaded",
    LoadState.REPEATED: "Loaded twice",
    Lateness.LATE: "Finished after the deadline",
}


class RunRow(NamedTuple):
    history: History
    run: Execution
    failure: FailedRun | None

    @property
    def error(self) -> str:
        return self.failure.root.words if self.failure else ""


def why_words(night: Night) -> str:
    """Return what went wrong in a night: "Orders failed, 12 not reached"."""
    if night.line.outcome == CycleOutcome.MISSED:
        return "The batch did not start"
    by_state = grouped(sorted(night.cells, key=lambda cell: RANKS[cell.state]), lambda cell: cell.state)
    parts = [
        f"{cells[0].package.name if len(cells) == 1 else f'{len(cells):,}'} {_VERBS[state]}"
        for state, cells in by_state.items()
    ]
    if not parts and (broken := sum(broke_off(run) and not run.is_open for run in night.runs)):
        return f"{count(broken, 'attempt')} broke off{', then rerun' * (not broke_off(night.runs[-1]))}"
    return ", ".join(parts) or ("Finished after the deadline" if night.state == NightState.LATE else "")


def cause_title(share: CauseShare) -> str:
    cause = share.cause
    if isinstance(cause, FailureCause):
        return cause.summary
    return _CAUSE_TITLES.get(cause) or STATE_WORDS[LoadState(cause)]


def _since(share: Share) -> str:
    return ", ".join(dict.fromkeys(RECOVERY_WORDS[each.recovery] for each in share.loads))


def _states(share: Share) -> str:
    states = Counter(cell.state for cell in share.cells)
    return ", ".join(f"{number:,} {_VERBS[state]}" for state, number in states.most_common())


def _error(share: CauseShare) -> FailureCause | None:
    return share.cause if isinstance(share.cause, FailureCause) else None


def _own_nights(share: Share) -> int:
    return sum(line.batch == incident.batch for incident in share.incidents for line in incident.cycles)


NIGHT_COLUMNS: list[Column[Night]] = [
    time_column("Due", lambda night: night.line.cycle.start),
    Column("Batch", lambda night: night.line.batch.name),
    Column("Project", lambda night: night.line.batch.project, hidden=True),
    Column(
        "Outcome",
        lambda night: NIGHT_WORDS[night.state],
        lambda night: night.state,
        tone=lambda night: NIGHT_TONES[night.state],
    ),
    Column(
        "Loaded",
        lambda night: f"{night.line.loaded:,} of {night.line.owed:,}",
        lambda night: night.line.loaded - night.line.owed,
        right=True,
    ),
    Column("Why", why_words),
    Column("Since then", _since, minor=True),
    number_column("Attempts", lambda night: len(night.runs), hidden=True),
    time_column("Complete at", lambda night: night.line.completed_at, hidden=True),
]
PACKAGE_SHARE_COLUMNS: list[Column[PackageShare]] = [
    Column("Package", lambda share: share.package.name),
    Column("Project", lambda share: share.package.project, hidden=True),
    Column("Batch", lambda share: share.batch.name, minor=True),
    number_column("Lost or thin", lambda share: len(share.loads)),
    number_column("Still missing", lambda share: share.still_missing or None, tone=lambda _: Tone.BAD),
    Column("Why", lambda share: _states(share) or ("Failed, then loaded" if share.runs else "")),
    Column("Since then", _since, minor=True),
    time_column("Last", lambda s: max((cell.cycle.start for cell in s.cells), default=None), hidden=True),
]
CAUSE_SHARE_COLUMNS: list[Column[CauseShare]] = [
    number_column("Times", lambda share: len(share.runs) or _own_nights(share)),
    Column("Cause", cause_title, private=lambda share: bool((error := _error(share)) and error.has_text)),
    number_column("Lost or thin", lambda share: len(share.loads)),
    number_column("Still missing", lambda share: share.still_missing or None, tone=lambda _: Tone.BAD),
    time_column("Last", lambda share: share.last, minor=True),
    Column(
        "Rerun worked",
        lambda share: f"{e.cured} of {e.retried}" if (e := _error(share)) and e.retried else "",
        hidden=True,
    ),
]
RUN_ROW_COLUMNS: list[Column[RunRow]] = [
    number_column("Run", lambda each: each.run.id),
    time_column("Started", lambda each: each.run.start),
    Column(
        "Result",
        lambda each: result_name(each.history, each.run),
        tone=lambda each: tone_of(each.history.overall_result(each.run)),
    ),
    Column("Batch", lambda each: each.history.catalog.package_of(each.run).name, hidden=True),
    Column("Took", lambda a: duration_words(a.history, a.run), lambda a: a.run.seconds, hidden=True),
    Column("Next attempt", lambda a: NEXT_ATTEMPT[a.failure.cured] if a.failure else "", hidden=True),
    Column(
        "Error",
        lambda each: each.error,
        private=lambda a: bool(a.failure and a.failure.root.sentence),
        minor=True,
    ),
]

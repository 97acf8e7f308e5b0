"""The tables of missing and repeated loads."""

from catalog_admin.domain.coverage.gaps import GapState, MissingLoad, ThinLoad
from catalog_admin.domain.coverage.words import RECOVERY_WORDS, STATE_WORDS
from catalog_admin.domain.ledger.cells import Cell, LoadState
from catalog_admin.domain.period.incidents import STILL_MISSING
from catalog_admin.domain.runs.result import RunResult
from catalog_admin.domain.volumes.words import rows_words
from catalog_admin.service.columns.column import Column, number_column, time_column
from catalog_admin.service.columns.tones import RESULT_TONES, Tone

_RESULTS = {
    LoadState.SKIPPED: RunResult.SILENT,
    LoadState.FAILED: RunResult.FAILED,
    LoadState.ABORTED: RunResult.ABORTED,
    LoadState.IDLE: RunResult.IDLE,
    LoadState.UNKNOWN: RunResult.UNKNOWN,
    LoadState.PENDING: RunResult.RUNNING,
    LoadState.LOADED: RunResult.SUCCESS,
}
STATE_TONES = {state: RESULT_TONES[result] for state, result in _RESULTS.items()} | {
    LoadState.DROPPED: Tone.BAD,
    LoadState.STALE: Tone.WARNING,
    LoadState.NOT_REACHED: Tone.BAD,
    LoadState.NOT_STARTED: Tone.BAD,
    LoadState.THIN: Tone.WARNING,
    LoadState.REPEATED: Tone.SPECIAL,
}
_RECOVERY_TONES = {
    GapState.OPEN: Tone.INFO,
    GapState.TO_BACKFILL: Tone.BAD,
    GapState.NOT_LOADED_SINCE: Tone.BAD,
    GapState.CAUGHT_UP: Tone.GOOD,
    GapState.BACKFILLED: Tone.GOOD,
    GapState.TO_RELOAD: Tone.WARNING,
    GapState.AWAITS_RELOAD: Tone.INFO,
    GapState.RELOADED: Tone.GOOD,
    GapState.NOT_RECOVERED: Tone.BAD,
}

GAP_COLUMNS: list[Column[MissingLoad]] = [
    Column("Package", lambda gap: gap.cell.package.name),
    Column("Project", lambda gap: gap.cell.package.project, hidden=True),
    Column("Batch", lambda gap: gap.cell.batch.name),
    time_column("Cycle", lambda gap: gap.cell.cycle.start),
    Column(
        "Cause",
        lambda gap: STATE_WORDS[gap.cell.state],
        tone=lambda gap: STATE_TONES[gap.cell.state] if gap.recovery in STILL_MISSING else None,
        result=lambda gap: _RESULTS.get(gap.cell.state),
    ),
    number_column("Run", lambda gap: gap.cell.run.id if gap.cell.run else None, hidden=True),
    time_column("Next load", lambda gap: gap.next_load_at, term="Next real load"),
    Column(
        "State", lambda gap: RECOVERY_WORDS[gap.recovery], tone=lambda gap: _RECOVERY_TONES.get(gap.recovery)
    ),
    Column("Note", lambda gap: gap.tick.note if gap.tick else ""),
]
THIN_COLUMNS: list[Column[ThinLoad]] = [
    Column("Thin package", lambda thin: thin.cell.package.name),
    Column("Batch", lambda thin: thin.cell.batch.name),
    time_column("Cycle", lambda thin: thin.cell.cycle.start),
    number_column("Run", lambda thin: thin.volume.run.id),
    Column("Rows", lambda thin: rows_words(thin.volume)),
    Column("State", lambda thin: RECOVERY_WORDS[thin.gap.recovery]),
]
REPEAT_COLUMNS: list[Column[Cell]] = [
    Column("Repeated package", lambda cell: cell.package.name),
    Column("Batch", lambda cell: cell.batch.name),
    time_column("Cycle", lambda cell: cell.cycle.start),
    Column("Runs", lambda cell: ", ".join(str(load.id) for load in cell.loads)),
]

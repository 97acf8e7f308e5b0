"""Coverage in words."""

from datetime import date

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.rows import Execution, Package, Status
from catalog_admin.domain.coverage.gaps import Coverage, GapState
from catalog_admin.domain.coverage.proof_words import proof_story, rows_by_run
from catalog_admin.domain.ledger.cells import Cell, LoadState
from catalog_admin.domain.runs.result import RunResult
from catalog_admin.domain.volumes.words import MARK_STAYED, MAY_BE_FULL, rows_words
from catalog_admin.domain.wording import listing, moment

STATE_WORDS = {state: state.replace("_", " ").capitalize() for state in LoadState} | {
    LoadState.SKIPPED: str(RunResult.SILENT),
    LoadState.ABORTED: f"{RunResult.ABORTED} or {RunResult.STUCK.lower()}",
    LoadState.IDLE: str(RunResult.IDLE),
    LoadState.STALE: "Stale input",
}
RECOVERY_WORDS = {
    GapState.OPEN: "Can still load",
    GapState.TO_BACKFILL: "To backfill",
    GapState.NOT_LOADED_SINCE: "Not loaded since",
    GapState.LOADED_SINCE: "Loaded since",
    GapState.CAUGHT_UP: "Caught up",
    GapState.BACKFILLED: "Backfilled",
    GapState.EXPECTED: "As expected",
    GapState.TO_RELOAD: "To reload",
    GapState.AWAITS_RELOAD: "Reload waiting",
    GapState.RELOADED: "Recovered",
    GapState.NOT_RECOVERED: "Not recovered",
}
MAY_LACK_NOTHING = "It may be a holiday or quiet day, rows that came late, or a full load that was replaced."
_OWN_RUN = {
    LoadState.SKIPPED: "Skipped in run {id}: it had a skip flag.",
    LoadState.FAILED: "Failed in run {id}.",
    LoadState.ABORTED: "Aborted in run {id}.",
    LoadState.IDLE: "Did no work in run {id}, as if it were disabled.",
    LoadState.UNKNOWN: "The catalog cannot tell whether run {id} loaded. Find out before you backfill.",
    LoadState.PENDING: "Running, in run {id}.",
    LoadState.LOADED: "Loaded in run {id}.",
}
_BATCH_RUN = {
    RunResult.FAILED: "failed",
    RunResult.ABORTED: "was aborted",
    RunResult.STUCK: "is stuck",
    RunResult.SILENT: "skipped",
    RunResult.SKIPPED: "skipped",
    RunResult.IDLE: "did no work",
}


def coverage_notes(coverage: Coverage) -> list[str]:
    """Return what the coverage cannot show."""
    notes = []
    if held := coverage.unread_until:
        notes.append(f"This source holds every run only from {moment(held)}. Earlier cycles are left out.")
    ledgers = [each.ledger for each in coverage.batches]
    purged = (ledger.cycles[number].start for ledger in ledgers for number in ledger.record.purged)
    if days := sorted(due.date() for due in purged if due in coverage.dates):
        notes.append(
            f"Rows from {days[0]} to {days[-1]} were deleted, as the IDs show. Their cycles are left out."
        )
    if names := [ledger.package.name for ledger in ledgers if not ledger.timetable.has_due_times]:
        notes.append(
            f"No schedule is known for {listing(names)}, so only a long silence shows as a missed start."
        )
    return notes


def cell_story(analysis: Analysis, cell: Cell) -> str:
    """Return what happened to a package in a cycle, in a sentence."""
    if cell.state == LoadState.REPEATED:
        ids = listing([str(load.id) for load in cell.loads], 5)
        again = rows_by_run(cell.loads[1:], "the repeated rows")
        return f"Loaded {len(cell.loads)} times after its batch broke off, in runs {ids}. {again}"
    if cell.state == LoadState.THIN and cell.run and (thin := analysis.history.volumes.odd(cell.run)):
        return f"Loaded too little in run {cell.run.id}. {rows_words(thin)}."
    if cell.run and analysis.history.result(cell.run) == RunResult.STUCK:
        if shown := analysis.catalog.ssisdb.get(cell.run.id):
            return f"Run {cell.run.id} is stuck. {shown.words}"
        return f"Run {cell.run.id} is stuck, and was probably killed."
    if (
        cell.run
        and cell.state == LoadState.STALE
        and (leader := analysis.ledger.batches[cell.batch.id].leader)
    ):
        return f"Loaded in run {cell.run.id}, but before the loads of {leader.package.name} were complete."
    if cell.run:
        return _OWN_RUN[cell.state].format(id=cell.run.id)
    leader = analysis.ledger.batches[cell.batch.id].leader
    if cell.state == LoadState.PENDING:
        waiting = f"waiting for {leader.package.name}" if leader else "due now"
        return f"Not started yet: {cell.batch.name} is {'running' if cell.batch_run else waiting}."
    if cell.batch_run is None:
        when = f"after {leader.package.name}" if leader else f"at {moment(cell.cycle.start)}"
        return f"Not started, because {cell.batch.name} did not start {when}."
    if cell.state == LoadState.DROPPED:
        batch = analysis.catalog.package_of(cell.batch_run).name
        return f"Dropped: run {cell.batch_run.id} of {batch} went to its end without starting it."
    return _not_reached(analysis, cell.batch_run)


def recovery_story(coverage: Coverage, cell: Cell) -> str:
    """Return how a missing or thin load was made up for, or what it needs."""
    missing = coverage.missing_load(cell)
    if missing.tick:
        return "It is ticked off as backfilled" + (f": {missing.tick.note}" if missing.tick.note else ".")
    if missing.recovery == GapState.EXPECTED:
        return "This was stated to be as expected."
    if missing.proof:
        return f"{RECOVERY_WORDS[missing.recovery]}. {proof_story(missing.proof)}"
    if missing.recovery == GapState.TO_RELOAD and (doubt := doubt_about_reload(coverage.analysis, cell)):
        return doubt
    if missing.recovery == GapState.TO_RELOAD:
        return f"{_why_to_reload(coverage.analysis, cell)}If the source has the rows now, reload that day."
    if cell.state == LoadState.THIN and missing.recovery == GapState.CAUGHT_UP:
        return "A later load moved about as many extra rows, so the data was probably only late."
    if cell.state == LoadState.THIN and missing.recovery == GapState.LOADED_SINCE:
        return MAY_LACK_NOTHING
    if missing.recovery == GapState.OPEN:
        return f"It can still load in this cycle, which ends at {moment(cell.cycle.end)}."
    if missing.recovery == GapState.TO_BACKFILL:
        return "It is a dated load, so no later load fills this gap. Backfill it, then tick it off."
    if (load := coverage.next_load(cell)) is None:
        return "It has not loaded since."
    when = f"at {moment(load.start)}" if load.start else f"in run {load.id}"
    return f"It next loaded {when}. That probably made an incremental load whole, but not a dated load."


def doubt_about_reload(analysis: Analysis, cell: Cell) -> str:
    """Return why a thin load whose rows nothing shows to be back may need no reload, or ""."""
    volumes, stated = analysis.volumes, analysis.preferences
    if not (thin := volumes.odd(cell.run) if cell.run and cell.state == LoadState.THIN else None):
        return ""
    if all(map(volumes.has_kept_marks, volumes.spell_of(thin.run))):
        return MARK_STAYED
    adds_rows = cell.package.id in stated.unsafe_ids or cell.package.id in stated.backfill.dated_loads
    is_back = volumes.last_sound_id(thin.run.package_id) > thin.run.id
    return MAY_BE_FULL if is_back and not adds_rows and volumes.may_be_of_full_load(thin) else ""


def _why_to_reload(analysis: Analysis, cell: Cell) -> str:
    if cell.state == LoadState.THIN:
        return ""
    if cell.run and analysis.catalog.has_moved_mark(cell.run):
        return "That run had already moved its mark. "
    return "Its next load moved too few rows to have caught up. "


def not_due_story(analysis: Analysis, package: Package, day: date) -> str:
    """Return why a package has no cell on a day."""
    if not analysis.catalog.runs_of(package.id):
        return f"{package.name} has never run."
    return (
        f"No load of {package.name} was due on {day}: no cycle of its batch began then, or it was not part "
        "of that cycle."
    )


def _not_reached(analysis: Analysis, batch_run: Execution) -> str:
    catalog, history = analysis.catalog, analysis.history
    batch = catalog.package_of(batch_run).name
    failed = [
        catalog.package_of(run).name
        for run in sorted(catalog.descendants(batch_run), key=lambda run: run.id)
        if run.status == Status.FAILED and all(c.status != Status.FAILED for c in catalog.children(run))
    ]
    if failed:
        return f"Not reached, because {listing(failed)} failed in run {batch_run.id} of {batch}."
    if what := _BATCH_RUN.get(history.result(batch_run)):
        return f"Not reached, because {batch} {what} in run {batch_run.id}."
    return f"Not reached: run {batch_run.id} of {batch} ended without starting it."

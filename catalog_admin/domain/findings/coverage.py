"""Cycles with no load, or with more than one."""

from collections.abc import Iterator
from datetime import date

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.coverage.cycles import DateRange
from catalog_admin.domain.coverage.gaps import Coverage
from catalog_admin.domain.coverage.snapshots import SnapshotState, snapshot_states
from catalog_admin.domain.coverage.words import STATE_WORDS, cell_story
from catalog_admin.domain.findings.kinds import Kind
from catalog_admin.domain.findings.model import Exhibit, Finding, Severity
from catalog_admin.domain.findings.words import naming, sentences, time_ago
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.wording import count, listing, moment


def unfilled_gaps(analysis: Analysis) -> Iterator[Finding]:
    """Yield a finding for each dated snapshot with a gap that is not ticked off, or with unexamined days."""
    for state in snapshot_states(analysis):
        if state.unfilled or state.unexamined:
            yield _unfilled_gap(analysis, state)


def _unfilled_gap(analysis: Analysis, state: SnapshotState) -> Finding:
    package, gaps = state.package, state.unfilled
    evidence = [Exhibit(package, g.run, f"{moment(g.cycle)}: {STATE_WORDS[g.cause]}") for g in gaps]
    summary = f"The dated snapshot {package.name} has days that were not examined for gaps."
    happened, advice = [], []
    if gaps:
        summary = f"The dated snapshot {package.name} has {count(len(gaps), 'gap')} to backfill."
        days = list(dict.fromkeys(str(gap.cycle.date()) for gap in gaps))
        happened.append(f"No load is on record for {listing(days, 5)}.")
        advice.append("Check the target table, backfill what it lacks, and then tick off each gap.")
    if unread := state.unexamined:
        happened.append(f"The days from {unread.first} to {unread.last} are older than the rows read.")
        advice.append(f"List the gaps from {unread.first} once, and they will be remembered.")
        evidence.append(Exhibit(package, None, f"{unread.first} to {unread.last}: not examined"))
    return Finding(
        Kind.UNFILLED_GAP,
        Severity.WARNING,
        summary,
        sentences(*happened),
        "A later load does not fill a dated snapshot's missing day.",
        sentences(*advice),
        evidence,
        next((gap.run for gap in gaps if gap.run), None) or analysis.catalog.latest(package.id),
        subject_id=package.id,
    )


def repeated_loads(analysis: Analysis) -> Iterator[Finding]:
    """Yield a finding for each batch in which a rerun has lately loaded finished packages again."""
    if not (candidates := _started_off_schedule(analysis)):
        return
    catalog = analysis.catalog
    since = min(catalog.now.date(), *candidates.values())
    coverage = Coverage(analysis, DateRange(since, catalog.now.date()), candidates.keys())
    recent = [cell for cell in reversed(coverage.repeats) if analysis.is_news(cell.loads[-1].start)]
    for batch, cells in grouped(recent, lambda cell: cell.batch).items():
        marked = analysis.preferences.unsafe_ids
        unsafe = list(dict.fromkeys(cell.package.name for cell in cells if cell.package.id in marked))
        again = catalog.top_run(cells[0].loads[-1])
        yield Finding(
            Kind.REPEATED_LOAD,
            Severity.CRITICAL if unsafe else Severity.WARNING,
            f"A rerun of {batch.name} loaded {naming(cell.package for cell in cells)} again, "
            f"{time_ago(analysis, again.start)}.",
            sentences(
                f"Run {again.id} repeated what had already finished in the same cycle.",
                f"Marked as unsafe to repeat: {listing(unsafe)}." if unsafe else "",
            ),
            "A load that only appends, such as a dated snapshot, now holds its rows twice.",
            "Check the target tables for duplicates. A rerun steps over finished packages only while their "
            "skip flags last.",
            [
                Exhibit(cell.package, cell.run, cell_story(analysis, cell))
                for cell in sorted(cells, key=lambda cell: cell.package.id not in marked)
            ],
            again,
            subject_id=batch.id,
        )


def _started_off_schedule(analysis: Analysis) -> dict[int, date]:
    """Return the packages that may have repeated, each with a day before the cycle began.

    Those are the ones that lately loaded outside a scheduled run, so a quiet catalog costs next to nothing.
    """
    catalog, history, found = analysis.catalog, analysis.history, dict[int, date]()
    for batch_id, runs in catalog.top_runs.items():
        for top in runs:
            if not analysis.is_news(top.start) or analysis.schedules.of(batch_id).is_scheduled(top):
                continue
            for run in filter(history.is_real_load, [top, *catalog.descendants(top)]):
                before = history.last_load(run.package_id, run.id)
                if before is None or before.start is None:
                    continue
                began = (
                    analysis.schedules.cycle_start(before) or catalog.top_run(before).start or before.start
                )
                day = date.fromordinal(max(began.toordinal() - 1, 1))
                found[run.package_id] = min(day, found.get(run.package_id, day))
    return found


CHECKS = (unfilled_gaps, repeated_loads)

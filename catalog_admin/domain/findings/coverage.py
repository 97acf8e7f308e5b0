"""Cycles with no load, or with more than one."""

from collections.abc import Iterator, Sequence

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.rows import Execution, Package
from catalog_admin.domain.coverage.dated_loads import DatedLoadState, dated_load_states
from catalog_admin.domain.coverage.proof_words import rows_by_run
from catalog_admin.domain.coverage.words import STATE_WORDS, cell_story
from catalog_admin.domain.failures.words import doubt_words
from catalog_admin.domain.findings.kinds import Kind
from catalog_admin.domain.findings.losses import expectation
from catalog_admin.domain.findings.model import Exhibit, Finding, Severity
from catalog_admin.domain.findings.words import naming, sentences, time_ago
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.ledger.cells import Cell, LoadState
from catalog_admin.domain.schedule.cycles import broke_off
from catalog_admin.domain.wording import count, listing, moment


def unfilled_gaps(analysis: Analysis) -> Iterator[Finding]:
    """Yield a finding for each dated load with a gap that is not ticked off, or with unexamined days."""
    for state in dated_load_states(analysis):
        if state.unfilled or state.unexamined:
            yield _unfilled_gap(analysis, state)


def _unfilled_gap(analysis: Analysis, state: DatedLoadState) -> Finding:
    package, gaps = state.package, state.unfilled
    evidence = [Exhibit(package, g.run, f"{moment(g.cycle)}: {STATE_WORDS[g.cause]}") for g in gaps]
    summary = f"The dated load {package.name} has days that were not examined for gaps."
    happened, advice = [], []
    if gaps:
        summary = f"The dated load {package.name} has {count(len(gaps), 'gap')} to backfill."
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
        "A later load does not fill a dated load's missing day.",
        sentences(*advice),
        evidence,
        next((gap.run for gap in gaps if gap.run), None) or analysis.catalog.latest(package.id),
        subject_id=package.id,
    )


def repeated_loads(analysis: Analysis) -> Iterator[Finding]:
    """Yield a finding for each batch in which a rerun has lately loaded packages again, or may have."""
    for ledger in analysis.ledger.batches.values():
        reruns = (n for n, cycle in enumerate(ledger.cycles) if any(map(broke_off, cycle.attempts)))
        numbers = [n for n in reruns if analysis.is_news(ledger.cycles[n].end)]
        found = [cell for number in reversed(numbers) for cell in ledger.cells(number)]
        doubted = (n for n in numbers if ledger.cycles[n].doubt)
        found += filter(None, (member.possible_repeat(n) for n in doubted for member in ledger.members))
        recent = [cell for cell in found if _is_recent_repeat(analysis, cell)]
        reloading = _reloading_runs(analysis) if recent else set()
        cells = (cell for cell in recent if not _is_reload(analysis, cell, reloading))
        for own in grouped(cells, lambda cell: _is_sure(analysis, cell)).values():
            yield _repeated(analysis, ledger.package, own)


def _is_sure(analysis: Analysis, cell: Cell) -> bool:
    return not cell.cycle.is_in_doubt(analysis.catalog.top_run(cell.loads[-1]))


def _repeated(analysis: Analysis, batch: Package, cells: Sequence[Cell]) -> Finding:
    members = dict.fromkeys(map(analysis.ledger.member_of, cells))
    unsafe_ids = analysis.preferences.unsafe_ids
    unsafe = list(dict.fromkeys(cell.package.name for cell in cells if cell.package.id in unsafe_ids))
    again = analysis.catalog.top_run(cells[0].loads[-1])
    is_sure = _is_sure(analysis, cells[0])
    return Finding(
        Kind.REPEATED_LOAD,
        Severity.CRITICAL if unsafe and is_sure else Severity.WARNING,
        f"A rerun of {batch.name} {'loaded' if is_sure else 'may have loaded'} "
        f"{naming(cell.package for cell in cells)} again, {time_ago(analysis, again.start)}.",
        sentences(
            f"Run {again.id} repeated what had already finished in the same cycle."
            if is_sure
            else doubt_words(cells[0].cycle, batch.name),
            f"Unsafe to repeat: {listing(unsafe)}." if unsafe else "",
        ),
        f"A load that only appends, such as a dated load, {'now holds' if is_sure else 'may now hold'} its "
        "rows twice.",
        sentences(
            "Check the target tables for duplicates.",
            rows_by_run(cells[0].loads[1:], f"the repeated rows of {cells[0].package.name}"),
            "A rerun steps over finished packages only while their skip flags last.",
        ),
        [
            Exhibit(cell.package, cell.run, cell_story(analysis, cell))
            for cell in sorted(cells, key=lambda cell: cell.package.id not in unsafe_ids)
        ],
        again,
        subject_id=batch.id,
        as_expected=[expectation(analysis, Kind.REPEATED_LOAD, m, [LoadState.REPEATED]) for m in members],
    )


def _is_recent_repeat(analysis: Analysis, cell: Cell) -> bool:
    is_recent = cell.state == LoadState.REPEATED and analysis.is_news(cell.loads[-1].start)
    return is_recent and analysis.ledger.member_of(cell).expectation_of(cell) is None


def _reloading_runs(analysis: Analysis) -> set[Execution]:
    """Return the top-level runs in which a reload was read."""
    proofs = analysis.proofs
    loads = (load for own in proofs.by_package.values() for proof in own for load in proof.loads)
    return {analysis.catalog.top_run(load) for load in loads if proofs.of_load(load)}


def _is_reload(analysis: Analysis, cell: Cell, reloading: set[Execution]) -> bool:
    """Whether a package loaded again only to carry out a reload, and may do so."""
    stated, id = analysis.preferences, cell.package.id
    if id in stated.unsafe_ids or id in stated.backfill.dated_loads:
        return sum(analysis.proofs.of_load(load) is None for load in cell.loads) < 2
    return sum(analysis.catalog.top_run(load) not in reloading for load in cell.loads) < 2


CHECKS = (unfilled_gaps, repeated_loads)

"""Reloads that are waiting, that have recovered their days, and that have not."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.changes.reload_steps import followers_of
from catalog_admin.domain.coverage.gaps import cells_of_reload, is_ticked_off
from catalog_admin.domain.coverage.proof_words import proof_story
from catalog_admin.domain.findings.kinds import Kind
from catalog_admin.domain.findings.losses import is_recent
from catalog_admin.domain.findings.model import Exhibit, Finding, Severity
from catalog_admin.domain.findings.words import naming, sentences
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.ledger.catching_up import Verdict
from catalog_admin.domain.ledger.reloads import Proof
from catalog_admin.domain.wording import listing

_NAMED = 3
_STILL_LACKING = "The warehouse probably still lacks the rows of those days."
# How the summary ends, why it matters, and what to do.
_WORDS = {
    Verdict.WAITING: (
        "is waiting for a load",
        "Those days stay as they are until then.",
        "If it has not loaded since, run its batch or let it start as scheduled.",
    ),
    Verdict.RECOVERED: (
        "has recovered its days",
        "Rows that were loaded before have been read again.",
        "Run any batch that was built on the bad input, if it has not run since.",
    ),
    Verdict.DID_NOT_REACH_BACK: (
        "did not reach back",
        _STILL_LACKING,
        "See whether a failed run or a person moved the mark first, and whether the package reads it. "
        "Then reload again.",
    ),
    Verdict.MOVED_TOO_LITTLE: (
        "moved too little",
        _STILL_LACKING,
        "Check that the source has those days, and reload again once it does. If the target is whole, "
        "tick them off.",
    ),
    Verdict.CANNOT_TELL: (
        "has left no proof",
        "The catalog cannot tell whether those days are back.",
        "Check the target, and then tick them off.",
    ),
}


def reloads(analysis: Analysis) -> Iterator[Finding]:
    """Yield a finding for each verdict on the last reloads, while they wait, lack rows or are news."""
    last = {id: own[-1] for id, own in analysis.proofs.by_package.items()}
    standing = (id for id, proof in last.items() if is_reported(analysis, proof))
    groups = grouped(standing, lambda id: (last[id].verdict, _behind(analysis, id, last[id])))
    for (verdict, behind), ids in groups.items():
        yield _finding(verdict, behind, [_exhibit(analysis, id, last[id]) for id in ids])


def lost_days(analysis: Analysis, finding: Finding) -> set[date]:
    """Return the days to reload for a finding: those of its evidence, and its packages' recent losses."""
    if finding.days:
        return set(finding.days)
    ledger, ids = analysis.ledger, set(finding.package_ids)
    times = [cycle.start for each in finding.evidence if each.run and (cycle := ledger.cycle_of(each.run))]
    if finding.kind == Kind.RELOAD:
        times += [own[-1].reload.aim.since for id, own in analysis.proofs.by_package.items() if id in ids]
    elif finding.kind != Kind.LOW_VOLUME:
        members = [
            m
            for id in ids
            for m in (ledger.batches[id].members if id in ledger.batches else ledger.members_of(id))
        ]
        cells = (cell for member in members for cell in member.cells() if member.is_loss(cell))
        times += [cell.cycle.start for cell in cells if is_recent(analysis, cell.cycle)]
    return {time.date() for time in times}


def awaits_reload(analysis: Analysis, runs: Iterable[Execution | None]) -> bool:
    """Whether the marks are set back for every one of these runs, so that only a load is wanting."""
    cells = (cell for run in runs if run for cell in analysis.ledger.cells_of(run))
    return {(proof := analysis.proofs.of_cell(cell)) and proof.verdict for cell in cells} == {Verdict.WAITING}


def is_reported(analysis: Analysis, proof: Proof) -> bool:
    """Whether a reload has a finding: it is its package's last, and waits, lacks rows or is news."""
    package_id = analysis.ledger.members_of(proof.reload.aim.package_id)[-1].package.id
    if proof is not analysis.proofs.by_package[package_id][-1]:
        return False
    if proof.verdict == Verdict.WAITING:
        return not analysis.ledger.retirement.is_retired(package_id)
    is_loss = (
        proof.has_failed and proof.verdict != Verdict.CANNOT_TELL and bool(cells_of_reload(analysis, proof))
    )
    return (is_loss or analysis.is_news(proof.loads[-1].start)) and not is_ticked_off(analysis, proof)


def _behind(analysis: Analysis, package_id: int, proof: Proof) -> tuple[str, ...]:
    """Return the following batches that have not run on the rows that a reload recovered."""
    batch = analysis.ledger.members_of(package_id)[-1].batch
    followers = followers_of([batch]) if proof.verdict == Verdict.RECOVERED else []
    if any(analysis.status_of(each.package.id).running for each in (batch, *followers)):
        return ()
    return tuple(
        each.package.name
        for each in followers
        if all(top.id < proof.loads[-1].id for top in each.timetable.runs[-1:])
    )


def _exhibit(analysis: Analysis, package_id: int, proof: Proof) -> Exhibit:
    run = proof.loads[-1] if proof.loads else analysis.catalog.latest(package_id)
    return Exhibit(analysis.catalog.packages[package_id], run, proof_story(proof))


def _finding(verdict: Verdict, behind: Sequence[str], evidence: Sequence[Exhibit]) -> Finding:
    ending, matters, advice = _WORDS[verdict]
    if behind:
        ending += f", but {listing(behind)} {'has' if len(behind) == 1 else 'have'} yet to run on those rows"
        matters = "What was built on the bad input still lacks them."
        advice = "Run it, or wait for its scheduled start if it has a package that must not load twice."
    return Finding(
        Kind.RELOAD,
        Severity.INFO if verdict in (Verdict.WAITING, Verdict.RECOVERED) and not behind else Severity.WARNING,
        f"The reload of {naming(each.package for each in evidence)} {ending}.",
        sentences(*(f"{each.package.name}: {each.text}" for each in evidence[:_NAMED])),
        matters,
        advice,
        evidence,
        evidence[0].run,
    )


CHECKS = (reloads,)

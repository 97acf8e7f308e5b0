"""What became of a reload, in words. None of them quotes a mark's value."""

from collections.abc import Sequence

from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.ledger.catching_up import Verdict
from catalog_admin.domain.ledger.reloads import Proof
from catalog_admin.domain.wording import count, listing, moment

_MOST_IDS = 12


def proof_story(proof: Proof) -> str:
    """Return what the loads after a reload show, in a sentence or two."""
    day, change = (
        proof.reload.aim.since.date(),
        f"change {entry}" if (entry := proof.reload.entry) else "a change by hand",
    )
    if not proof.loads:
        return f"Its mark was set back to {day} by {change}, and it has not loaded since."
    last = proof.loads[-1]
    run = f"Run {last.id}" + (f" at {moment(last.start)}" if last.start else "")
    moved = f"moved {count(proof.rows or 0, 'row')}"
    match proof.verdict:
        case Verdict.WAITING if proof.rows is not None:
            return f"{run} read again from {day}, and {moved}. The next load will show whether that was all."
        case Verdict.CANNOT_TELL if proof.rows is not None:
            return f"{run} {moved}. The counts cannot show whether the missing ones were among them."
        case Verdict.WAITING:
            return f"It is reading again from {day}, but its mark is not yet back where it was."
        case Verdict.DID_NOT_REACH_BACK:
            return (
                f"{run} did not reach back to {day}: it did not move the mark on from the value of {change}."
            )
        case Verdict.MOVED_TOO_LITTLE:
            return (
                f"{run} {moved}, but {about(proof.wanted_rows or 0)} are needed for all the days from {day}."
            )
        case Verdict.CANNOT_TELL:
            return f"{run} followed {change}, but no row count or move of its mark shows what it read."
    moved = "logged no row count" if proof.rows is None else moved
    return f"{run} read again from {day} after {change}, and {moved}."


def about(rows: int) -> str:
    return f"about {float(f'{rows:.3g}'):,.0f}"


def rows_by_run(runs: Sequence[Execution], rows: str = "those rows") -> str:
    """Return how to find the rows of these runs of one package in the warehouse."""
    ids = [str(run.id) for run in runs]
    which = f"from {ids[0]} to {ids[-1]}" if len(ids) > _MOST_IDS else listing(ids, _MOST_IDS)
    return f"By default {rows} have FlexRowAuditId {which}."

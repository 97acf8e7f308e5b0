"""Where recorded facts show that a batch does not follow the start rule."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import DATA_FACTORY, Execution, Package, Status
from catalog_admin.domain.runs.flagged import FlagOutcome, outlived_expiry, recorded_outcome, was_refused
from catalog_admin.domain.wording import count, listing


@dataclass
class Contradiction:
    """What one batch did on one engine."""

    batch: Package
    engine: str
    ran_anyway: list[Execution] = field(default_factory=list)  # on a flag that cannot have expired
    ignored_open_runs: int = 0


def contradiction_words(found: Sequence[Contradiction]) -> str:
    """Return a sentence on the contradictions of some batches on one engine."""
    ran, ignored = sum(len(each.ran_anyway) for each in found), sum(each.ignored_open_runs for each in found)
    facts = [f"{count(ran, 'flagged start')} ran anyway"] if ran else []
    facts += [f"{count(ignored, 'start')} went ahead after an unfinished run"] if ignored else []
    who = f"{listing([each.batch.name for each in found], 2)} {'has' if len(found) == 1 else 'have'}"
    return f"On {found[0].engine}, {who} not always followed the start rule: {listing(facts)}."


def batch_and_engine(catalog: Catalog, run: Execution) -> tuple[int, str]:
    """Return the key under which a run's contradiction is listed."""
    return catalog.top_run(run).package_id, catalog.package_of(run).engine_of(run)


def find_contradictions(
    catalog: Catalog, flags: Iterable[tuple[Execution, Execution]]
) -> dict[tuple[int, str], Contradiction]:
    """Return the contradictions by `batch_and_engine`. `flags` gives each flagged start with its flag."""
    found: dict[tuple[int, str], Contradiction] = {}

    def of(run: Execution) -> Contradiction:
        key = batch_and_engine(catalog, run)
        return found.setdefault(key, Contradiction(catalog.packages[key[0]], key[1]))

    for run, flag in flags:
        if _ran_on_a_live_flag(catalog, run, flag):
            of(run).ran_anyway.append(run)
    for row in (run for run in catalog.unusual_runs if run.status == Status.EXECUTING):
        if (later := catalog.following(row)) and _should_have_aborted(catalog, later):
            of(later).ignored_open_runs += 1
    return dict(sorted(found.items()))


def ran_on_flag(catalog: Catalog, run: Execution, flag: Execution) -> bool:
    """Whether a flagged start is recorded to have run, with no expiry logged."""
    # The row that a start passes at the retry limit is aborted later, and then looks like a flag.
    start = recorded_outcome(catalog, run, flag)
    return bool(start and start.outcome == FlagOutcome.RAN) and Status.ABORTED not in (
        run.status,
        flag.status,
    )


def _ran_on_a_live_flag(catalog: Catalog, run: Execution, flag: Execution) -> bool:
    if not ran_on_flag(catalog, run, flag):
        return False
    return catalog.settings.expiry_held_at(run.start) and not outlived_expiry(catalog, run, flag)


def _should_have_aborted(catalog: Catalog, run: Execution) -> bool:
    """Whether a Data Factory start that followed an executing row was not simply at the retry limit."""
    if catalog.package_of(run).engine_of(run) != DATA_FACTORY or (catalog.settings.retry_limit or 0) <= 1:
        return False
    return not any(was_refused(catalog, other) for other in catalog.unusual_runs_of(run.package_id))

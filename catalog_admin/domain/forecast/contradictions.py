"""Where a catalog's own past goes against the start rule."""

from collections import Counter
from itertools import pairwise

from catalog_admin.domain.catalog.rows import Status
from catalog_admin.domain.history.flagged import Outcome
from catalog_admin.domain.history.history import History
from catalog_admin.domain.wording import count, listing


def contradictions(history: History) -> dict[str, str]:
    """Return a note for each engine on which this catalog's past goes against the start rule."""
    catalog = history.catalog
    flagged: Counter[tuple[str, bool]] = Counter()
    after_executing: Counter[str] = Counter()
    # Where flags can expire but no expiry is on record, a start that ran proves nothing.
    if catalog.expiries or not catalog.settings.expiry_hours:
        for start in history.flagged_starts:
            # A start at the retry limit rightly goes ahead, and the row that it passed is aborted later.
            if start.flag.status != Status.ABORTED:
                flagged[catalog.packages[start.run.package_id].engine, start.outcome == Outcome.RAN] += 1
    for package in catalog.packages.values():
        # An abort rewrites the executing row, so one that is still there was ignored, or met at the limit.
        if package.is_adf:
            pairs = pairwise(catalog.runs_of(package.id))
            after_executing[package.engine] += sum(before.status == Status.EXECUTING for before, _ in pairs)
    notes = {}
    for engine in sorted({package.engine for package in catalog.packages.values()}):
        ran, total = flagged[engine, True], flagged[engine, True] + flagged[engine, False]
        facts = [f"{ran:,} of {count(total, 'flagged start')} ran anyway"] if ran else []
        if ignored := after_executing[engine]:
            facts.append(f"{count(ignored, 'start')} went ahead after an unfinished run")
        if facts:
            notes[engine] = (
                f"On {engine}, this catalog has not always followed the start rule: {listing(facts)}."
            )
    return notes

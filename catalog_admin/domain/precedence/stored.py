"""`PrecedencePackageID` as the catalog stores it, beside what the timings give."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution, Feature
from catalog_admin.domain.precedence.batch_runs import BatchRuns
from catalog_admin.domain.precedence.links import active_set, lineage_runs
from catalog_admin.domain.wording import count, listing


class Agreement(StrEnum):
    AGREES = "agrees"
    DIFFERS = "differs"
    LEFT_OVER = "left_over"  # a value for a package outside the active set
    OTHER_BATCH = "other_batch"  # another batch has run the package since, and overwritten the value
    NOT_IN_LATEST = "not_in_latest"  # active only through the run before
    NOT_STORED = "not_stored"


AGREEMENT_WORDS = {
    Agreement.AGREES: "Agrees",
    Agreement.DIFFERS: "Differs",
    Agreement.LEFT_OVER: "Left over",
    Agreement.OTHER_BATCH: "From another batch",
    Agreement.NOT_IN_LATEST: "Not in latest run",
    Agreement.NOT_STORED: "Not stored",
}


@dataclass(frozen=True, slots=True)
class StoredLink:
    package_id: int
    stored: int | None
    derived: int | None  # from the batch's latest successful run
    active: bool
    verdict: Agreement


@dataclass(frozen=True)
class StoredOrder:
    run: Execution | None  # the run that the catalog should have derived its values from
    active: frozenset[int]
    links: Mapping[int, StoredLink]  # by package: the active set, and what is left over
    exists: bool  # whether the catalog stores any value for this batch
    summary: str

    @property
    def brief(self) -> str:
        if not self.exists:
            return "No links are stored, so these are derived."
        differing = sum(link.verdict == Agreement.DIFFERS for link in self.links.values())
        return f"{count(differing, 'stored link differs', 'stored links differ')}." if differing else ""


def stored_order(batch_runs: BatchRuns, batch_id: int) -> StoredOrder:
    """Return the batch's stored links, compared with those derived from its latest successful run.

    The catalog keeps one value per package, so no other run can be compared.
    """
    catalog = batch_runs.catalog
    latest = next(reversed(lineage_runs(catalog, batch_id)), None)
    active = active_set(catalog, batch_id)
    if latest and not catalog.is_whole(latest):
        summary = "The latest success is older than the history that was read, so no stored link is checked."
        return StoredOrder(None, active, {}, True, summary)
    stored = {id: catalog.packages[id].stored_precedence_id for id in _members(catalog, batch_id)}
    derived = _derived(batch_runs, latest) if latest else {}
    # Where no package has a predecessor, NULLs are right if the catalog has values for other batches.
    no_predecessors = bool(derived) and all(found == [None] for found in derived.values())
    checked_ids = catalog.packages if no_predecessors else stored
    any_stored = any(catalog.packages[id].stored_precedence_id is not None for id in checked_ids)

    def agreement(id: int) -> Agreement:
        if not any_stored:
            return Agreement.NOT_STORED
        if stored[id] in derived.get(id, ()):  # Which of two starts the catalog keeps is not known.
            return Agreement.AGREES
        if _last_written_by(catalog, id) not in (None, batch_id):
            return Agreement.OTHER_BATCH
        if id not in active:
            return Agreement.LEFT_OVER
        return Agreement.DIFFERS if id in derived else Agreement.NOT_IN_LATEST

    links = {
        id: StoredLink(id, value, derived.get(id, [None])[-1], id in active, agreement(id))
        for id, value in stored.items()
        if id in active or value is not None
    }
    summary = _agreement_summary(links, latest) if any_stored else _none_stored(catalog)
    return StoredOrder(latest, active, links, any_stored, summary)


def _members(catalog: Catalog, batch_id: int) -> list[int]:
    """Return the packages that have run in a batch, or that name it as their parent."""
    ran = {id for run in catalog.runs_of(batch_id) for id in catalog.children(run).package_ids.tolist()}
    return sorted(ran | {each.id for each in catalog.packages.values() if each.parent_id == batch_id})


def _derived(batch_runs: BatchRuns, run: Execution) -> Mapping[int, list[int | None]]:
    """Return, by package, the package before each of its starts in a run."""
    found = defaultdict(list)
    for id, before in batch_runs.links(run).items():
        found[batch_runs.catalog.by_id[id].package_id].append(before.package_id if before else None)
    return found


def stored_chain(catalog: Catalog, package_id: int) -> tuple[list[int], bool]:
    """Return the stored predecessors, from the earliest to this package, and whether they form a loop."""
    seen: dict[int, None] = {}
    step: int | None = package_id
    while step is not None and step not in seen:
        seen[step] = None
        step = catalog.packages[step].stored_precedence_id if step in catalog.packages else None
    return list(seen)[::-1], step is not None


def _last_written_by(catalog: Catalog, package_id: int) -> int | None:
    for run in reversed(catalog.runs_of(package_id)):
        parent = catalog.parent(run)
        if parent and parent.parent_id is None and parent.succeeded:
            return parent.package_id
    return None


def _none_stored(catalog: Catalog) -> str:
    has_column = Feature.STORED_PRECEDENCE in catalog.features
    lack = "stores no precedence for this batch" if has_column else "has no PrecedencePackageID column"
    return f"The catalog {lack}, so every link is derived from the timings."


def _agreement_summary(links: Mapping[int, StoredLink], latest: Execution | None) -> str:
    found = Counter(link.verdict for link in links.values())
    parts = [
        count(found[verdict], one, many)
        for verdict, one, many in (
            (Agreement.AGREES, "agrees", "agree"),
            (Agreement.DIFFERS, "differs", "differ"),
            (Agreement.NOT_IN_LATEST, "was not in that run", "were not in that run"),
            (Agreement.OTHER_BATCH, "comes from another batch", "come from another batch"),
            (Agreement.LEFT_OVER, "is left over", "are left over"),
        )
        if found[verdict]
    ]
    against = f"against run {latest.id}, the latest success" if latest else "with no successful top-level run"
    return f"Stored links, {against}: {listing(parts, 5)}."

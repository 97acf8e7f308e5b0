"""Which alerts a destination is for."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from catalog_admin.domain.alerts.standing import CatalogStanding, Trouble
from catalog_admin.domain.findings.model import Severity


@dataclass(frozen=True)
class Scope:
    """An empty set is no limit."""

    catalogs: frozenset[str] = frozenset()  # by place and by name, as the watched ones are
    batches: frozenset[str] = frozenset()  # by name
    least: Severity = Severity.WARNING

    def has_catalog(self, labels: Collection[str]) -> bool:
        return not self.catalogs or not self.catalogs.isdisjoint(labels)

    def has(self, trouble: Trouble, standing: CatalogStanding) -> bool:
        """Whether it wants a trouble. One that is about no batch concerns them all."""
        if self.least == Severity.CRITICAL and trouble.extent.severity != Severity.CRITICAL:
            return False
        if not self.batches or trouble.finding.subject_id is None:
            return True
        names = {trouble.subject.casefold(), *standing.batch_names.get(trouble.finding.subject_id, ())}
        return any(name.casefold() in names for name in self.batches)

    def unknown_batches(self, standings: Sequence[CatalogStanding | None]) -> list[str]:
        """Return its batches that none of its catalogs has. One that was not read whole may have any."""
        known = set[str]()
        for standing in standings:
            if standing is None or standing.is_partial:
                return []
            known.update(*standing.batch_names.values())
        return sorted(name for name in self.batches if name.casefold() not in known)

    def narrowed(self, standing: CatalogStanding, told: Collection[str]) -> CatalogStanding:
        """Return the part that it wants. What was told stays in, since less bad is not resolved."""
        kept = {key: t for key, t in standing.troubles.items() if key in told or self.has(t, standing)}
        return replace(standing, troubles=kept)

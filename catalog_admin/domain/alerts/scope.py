"""Which alerts a destination is for."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from catalog_admin.domain.alerts.standing import CatalogStanding, Trouble
from catalog_admin.domain.findings.model import Severity


@dataclass(frozen=True)
class Scope:
    """An empty set is no limit."""

    catalogs: frozenset[str] = frozenset()  # by place and by name, as the watched ones are
    batches: frozenset[str] = frozenset()  # by name
    least: Severity = Severity.WARNING

    def has_catalog(self, marks: Collection[str]) -> bool:
        return not self.catalogs or not self.catalogs.isdisjoint(marks)

    def has(self, trouble: Trouble) -> bool:
        """Whether it wants a trouble. One that is about no batch concerns them all."""
        if self.least == Severity.CRITICAL and trouble.extent.severity != Severity.CRITICAL:
            return False
        names = {name.casefold() for name in self.batches}
        return not names or trouble.finding.subject_id is None or trouble.subject.casefold() in names

    def narrowed(self, standing: CatalogStanding, told: Collection[str]) -> CatalogStanding:
        """Return the part that it wants. What was told stays in, since less bad is not resolved."""
        kept = {key: each for key, each in standing.troubles.items() if key in told or self.has(each)}
        return replace(standing, troubles=kept)

"""What is read for the rules on volumes and marks, beside the catalog's runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Mark, MarkMove
from catalog_admin.domain.catalog.volumes import ByObject, ByRun

FEWEST_LOADS_PAST_MARK = 3  # that leave a mark where it was, before it can count as stopped


@dataclass(init=False)
class Readings:
    """By run, where one with no count is left out, apart from `moves`."""

    rows: ByRun  # that arrived
    moves: Mapping[int, Sequence[MarkMove]]  # of `resting_marks`, oldest first
    objects: ByObject = field(compare=False)
    set_aside: ByRun
    unwritten: ByRun  # of `rows`: read, with no count of an outcome

    def __init__(
        self,
        rows: Mapping[int, int] | None = None,
        moves: Mapping[int, Sequence[MarkMove]] | None = None,
        objects: ByObject | None = None,
        set_aside: Mapping[int, int] | None = None,
        unwritten: Mapping[int, int] | None = None,
    ) -> None:
        self.moves, self.objects = moves or {}, objects or ByObject()
        self.rows, self.set_aside, self.unwritten = (ByRun.of(n or {}) for n in (rows, set_aside, unwritten))

    def __or__(self, newer: "Readings") -> "Readings":
        """Return the counts of both, with the moves of the newer."""
        return Readings(
            self.rows | newer.rows,
            newer.moves,
            self.objects | newer.objects,
            self.set_aside | newer.set_aside,
            self.unwritten | newer.unwritten,
        )


def resting_marks(catalog: Catalog) -> list[Mark]:
    """Return the marks that may have stopped, the only ones whose history the checks need."""

    def is_resting(mark: Mark) -> bool:
        if mark.package_id is None or mark.execution_id is None:
            return False
        last = catalog.runs_of(mark.package_id)[-FEWEST_LOADS_PAST_MARK:]
        return bool(last) and (last[0].id > mark.execution_id or mark.value == mark.previous_value)

    return list(filter(is_resting, catalog.marks))

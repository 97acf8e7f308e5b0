"""What is read for the rules on volumes and marks, beside the catalog's runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution, Mark, MarkMove
from catalog_admin.domain.catalog.runs import Runs
from catalog_admin.domain.catalog.volumes import ByObject, ByRun
from catalog_admin.domain.volumes.expected import FEWEST_LOADS, FEWEST_ROWS, THIN_SHARE

FEWEST_LOADS_PAST_MARK = 3  # that leave a mark where it was, before it can count as stopped
SHORTEST_STOP_HOURS = 48  # A mark that is a date without a time moves only once a day.
RECENT_MOVES = 30  # that show a mark's rhythm
_SAMPLED_LOADS = 24


@dataclass(init=False)
class Readings:
    """By run, where one with no count is left out, apart from `moves` and `earlier`."""

    rows: ByRun  # that arrived
    moves: Mapping[int, Sequence[MarkMove]]  # of `resting_marks`, oldest first
    objects: ByObject = field(compare=False)
    set_aside: ByRun
    unwritten: ByRun  # of `rows`: read, with no count of an outcome
    earlier: Mapping[int, Runs]  # the successes of `fallen_packages` that the catalog does not hold
    rises: ByRun  # of the marks that may count rows
    unmoved: frozenset[int]  # the empty loads whose marks stayed where they were, by the marks' history

    def __init__(
        self,
        rows: Mapping[int, int] | None = None,
        moves: Mapping[int, Sequence[MarkMove]] | None = None,
        objects: ByObject | None = None,
        set_aside: Mapping[int, int] | None = None,
        unwritten: Mapping[int, int] | None = None,
        earlier: Mapping[int, Runs] | None = None,
        rises: Mapping[int, int] | None = None,
        unmoved: frozenset[int] = frozenset(),
    ) -> None:
        self.moves, self.objects, self.earlier = moves or {}, objects or ByObject(), earlier or {}
        self.rises, self.unmoved = ByRun.of(rises or {}), unmoved
        self.rows, self.set_aside, self.unwritten = (ByRun.of(n or {}) for n in (rows, set_aside, unwritten))

    def __or__(self, newer: "Readings") -> "Readings":
        """Return the counts of both, with the moves of the newer."""
        return Readings(
            self.rows | newer.rows,
            newer.moves,
            self.objects | newer.objects,
            self.set_aside | newer.set_aside,
            self.unwritten | newer.unwritten,
            {**self.earlier, **newer.earlier},
            self.rises | newer.rises,
            self.unmoved | newer.unmoved,
        )


def loads_before_period(catalog: Catalog) -> list[Execution]:
    """Return the last runs before the period that was read in full, of packages with few runs in it."""
    found: list[Execution] = []
    for runs in map(catalog.runs_of, catalog.packages.keys() - catalog.batch_ids):
        first = runs.count_below(catalog.unread.period_from_id)
        if 0 < len(runs) - first <= FEWEST_LOADS:
            found += runs[max(first - FEWEST_LOADS, 0) : first]
    return found


def fallen_packages(
    catalog: Catalog, period: Readings, levels: Mapping[int, Mapping[str, float]]
) -> list[int]:
    """Return the packages that lately moved far less than the earlier level of one of their objects."""

    def has_fallen(id: int) -> bool:
        runs = catalog.runs_of(id)
        runs = runs.after(catalog.unread.period_from_id - 1) or runs[-1:]
        ids = runs.where(runs.succeeded).ids
        ids = ids[len(ids) // 2 :: len(ids) // (2 * _SAMPLED_LOADS) | 1]  # An odd step meets all hours.
        if len(levels[id]) == 1:
            moved = dict.fromkeys(levels[id], period.rows.at(ids).sum())
        else:
            objects = list(map(period.objects.of_run, ids.tolist()))
            moved = {name: sum(each.get(name, 0) for each in objects) for name in levels[id]}
        large = (name for name, level in levels[id].items() if level >= FEWEST_ROWS)
        return any(moved[name] < THIN_SHARE * levels[id][name] * len(ids) for name in large)

    return list(filter(has_fallen, levels.keys() & (catalog.packages.keys() - catalog.batch_ids)))


def resting_marks(catalog: Catalog) -> list[Mark]:
    """Return the marks that may have stopped, the only ones whose history the checks need."""

    def is_resting(mark: Mark) -> bool:
        if mark.package_id is None or mark.execution_id is None:
            return False
        last = catalog.runs_of(mark.package_id)[-FEWEST_LOADS_PAST_MARK:]
        if (
            mark.previous_value not in (None, mark.value)
            and mark.set_at
            and catalog.hours_since(mark.set_at) < SHORTEST_STOP_HOURS
        ):
            return False
        return bool(last) and (last[0].id > mark.execution_id or mark.value == mark.previous_value)

    return list(filter(is_resting, catalog.marks))


def movers_among(moves: Sequence[MarkMove]) -> list[int]:
    """Return the IDs of the runs that changed a mark's value, in order."""
    return sorted(
        {move.execution_id for move in moves if move.execution_id and move.value != move.previous_value}
    )


def has_enough_moves(moves: Sequence[MarkMove]) -> bool:
    return len(movers_among(moves)) >= RECENT_MOVES

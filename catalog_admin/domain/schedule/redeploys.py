"""Batches that took another's place, as after a redeploy."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from statistics import median

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.schedule.cycles import broke_off
from catalog_admin.domain.schedule.dues import Attempt
from catalog_admin.domain.schedule.pattern import DAY, WEEK
from catalog_admin.domain.schedule.rhythm import FEWEST_LOADS

_OLD_STARTS, _NEW_STARTS = 20, 6  # that are compared
_NARROWEST_SLOT, _WIDEST_SLOT = 65, 240  # minutes from a time of day at which the old batch started
_AS_MANY = 1.5  # times the packages
_MOST_MISSED = 3  # of the old batch's gaps, before the new one begins


@dataclass(frozen=True)
class Succession:
    old_id: int
    new_id: int
    is_sure: bool  # Its packages have the same names. If not, only the user can tell.


def successions(catalog: Catalog, attempts: Mapping[int, Sequence[Attempt]]) -> Iterator[Succession]:
    """Yield each batch that first started in the slot of one which has not started since."""
    names, taken = _Names(catalog, attempts), set[tuple[int, int]]()
    tops = {id: own for id, own in attempts.items() if own}
    batches = [id for id in tops if catalog.batch_of(id) in (None, catalog.packages[id])]
    first_ids = {id: catalog.top_runs[id][0].id for id in batches}
    last_ids = {id: catalog.top_runs[id][-1].id for id in tops}
    # What has loaded often enough may now run inside the new one.
    slots = {id: _Slot(own) for id, own in tops.items() if id in first_ids or len(own) >= FEWEST_LOADS}
    found = [
        Succession(old_id, new_id, names.are_shared(old_id, new_id))
        for old_id, slot in slots.items()
        for new_id, first_id in first_ids.items()
        if last_ids[old_id] < first_id and slot.is_followed_by(tops[new_id])
    ]
    for each in sorted(found, key=lambda each: (not each.is_sure, tops[each.new_id][0].run.id, -each.old_id)):
        sides = {(0, each.old_id), (1, each.new_id)}
        if sides & taken or not (each.is_sure or names.are_about_as_many(each.old_id, each.new_id)):
            continue
        if slots[each.old_id].is_taken_by(tops[each.new_id], each.is_sure):
            taken |= sides
            yield each


class _Slot:
    """When a batch used to start."""

    def __init__(self, old: Sequence[Attempt]) -> None:
        self._last, self._broke_off = old[-1].minutes, broke_off(old[-1].run)
        self._times = [each.minutes for each in old[-_OLD_STARTS:] if not each.after_failure] or [
            old[0].minutes
        ]
        gaps = sorted(b - a for a, b in pairwise(self._times)) or [DAY]
        self._next_cycle = self._times[-1] + gaps[len(gaps) // 4] * 2 / 3
        self._longest_wait = max(WEEK + _WIDEST_SLOT, _MOST_MISSED * median(gaps))

    def is_followed_by(self, new: Sequence[Attempt]) -> bool:
        """Whether another batch began soon enough, and has had a cycle or a failure to take over."""
        has_cause = self._broke_off or new[-1].minutes >= self._next_cycle
        return has_cause and new[0].minutes - self._last <= self._longest_wait

    def is_taken_by(self, new: Sequence[Attempt], has_same_names: bool) -> bool:
        """Whether the new batch starts when the old one did, or has so far only rerun its failure."""
        times, first = self._times, new[: 3 * _NEW_STARTS]
        later = [
            each.minutes for each in first if each.minutes >= self._next_cycle and not each.after_failure
        ]
        if not later:
            return has_same_names and self._broke_off
        wander = median(_apart(time, times[-1]) for time in times)
        reach = min(max(_NARROWEST_SLOT, 2 * wander), _WIDEST_SLOT)
        in_slot = [min(_apart(start, time) for time in times) <= reach for start in later[:_NEW_STARTS]]
        return (has_same_names and in_slot[0]) or 2 * sum(in_slot) >= len(in_slot)


def _apart(first: float, second: float) -> float:
    """Return the minutes between two times of day."""
    return abs((first - second + DAY / 2) % DAY - DAY / 2)


class _Names:
    def __init__(self, catalog: Catalog, attempts: Mapping[int, Sequence[Attempt]]) -> None:
        self._catalog, self._attempts = catalog, attempts
        # A `cache` of the methods would refer back to this, and keep the catalog until a full collection.
        self._names_inside, self._names_at_last = dict[int, set[str]](), dict[int, set[str]]()

    def are_shared(self, old_id: int, new_id: int) -> bool:
        """Whether the new batch runs packages with at least half of the old one's names."""
        if not (old := self._at_last(old_id)):
            return self._catalog.packages[old_id].bare_name == self._catalog.packages[new_id].bare_name
        return 2 * len(old & self._inside(new_id)) >= min(len(old), max(len(self._inside(new_id)), 1))

    def are_about_as_many(self, old_id: int, new_id: int) -> bool:
        fewer, more = sorted(len(self._inside(id)) for id in (old_id, new_id))
        return more <= _AS_MANY * fewer

    def _at_last(self, batch_id: int) -> set[str]:
        """Return the names inside a batch, with those of its last run, which may since have moved."""
        if batch_id not in self._names_at_last:
            runs = self._catalog.descendants(self._attempts[batch_id][-1].run)
            names = {self._catalog.package_of(run).bare_name for run in runs}
            self._names_at_last[batch_id] = self._inside(batch_id) | names
        return self._names_at_last[batch_id]

    def _inside(self, batch_id: int) -> set[str]:
        if batch_id not in self._names_inside:
            packages, ids = self._catalog.packages, self._by_batch.get(batch_id, ())
            self._names_inside[batch_id] = {packages[id].bare_name for id in ids if id != batch_id}
        return self._names_inside[batch_id]

    @cached_property
    def _by_batch(self) -> Mapping[int | None, Sequence[int]]:
        catalog = self._catalog
        have_run = (id for id in catalog.packages if catalog.runs_of(id))
        return grouped(have_run, lambda id: batch.id if (batch := catalog.batch_of(id)) else None)

"""Grouping by a key. Of rows by rising ID, a changed copy shares each group that the change leaves alone."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import attrgetter
from typing import Protocol, TypeVar


class HasId(Protocol):
    @property
    def id(self) -> int: ...


K = TypeVar("K")
T = TypeVar("T")
R = TypeVar("R", bound=HasId)
Groups = Mapping[K, Sequence[R]]


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def merged(held: Sequence[R], rows: Sequence[R]) -> Sequence[R]:
    """Each row replaces the one with its ID, or is put in its place."""
    if not rows:
        return held
    result = list(held)
    for row in rows:
        at = bisect_left(result, row.id, key=attrgetter("id"))
        replaces = at < len(result) and result[at].id == row.id
        result[at : at + replaces] = [row]
    return result


def regrouped(groups: Groups[K, R], rows: Iterable[R], key: Callable[[R], K]) -> Groups[K, R]:
    return {**groups, **{k: merged(groups.get(k, ()), new) for k, new in grouped(rows, key).items()}}


def preceded(groups: Groups[K, R], rows: Iterable[R], key: Callable[[R], K]) -> Groups[K, R]:
    """For rows that are older than all in the groups."""
    return {**groups, **{k: [*old, *groups.get(k, ())] for k, old in grouped(rows, key).items()}}


def differing(old: Groups[K, R], new: Groups[K, R]) -> set[K]:
    """The keys whose groups are not shared."""
    return {key for key, group in new.items() if old.get(key) is not group} | (old.keys() - new.keys())

"""Two runs of a batch side by side, and one run against what is usual."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from catalog_admin.domain.precedence.batch_runs import Steadiness
from catalog_admin.domain.precedence.timeline import Bar, Timeline

# A duration has changed when it is this many times the other, and this far from it.
NOTABLE_RATIO = 1.5
NOTABLE_SECONDS = 10


@dataclass(frozen=True, slots=True)
class ChangedLink:
    package_id: int
    was: int | None
    now: int | None
    was_steadiness: Steadiness  # of the old link, up to the other run


@dataclass(frozen=True, slots=True)
class Pace:
    """A package's duration beside the one that it is compared with."""

    bar: Bar
    seconds: float
    against: float

    @property
    def extra_seconds(self) -> float:
        return self.seconds - self.against

    @property
    def is_notable(self) -> bool:
        short, long = sorted((self.seconds, self.against))
        return long >= short * NOTABLE_RATIO and long - short >= NOTABLE_SECONDS


@dataclass(frozen=True, eq=False)
class Comparison:
    other: Timeline
    changed: Sequence[ChangedLink]  # those that had been steadiest first
    added: Sequence[int]  # package IDs
    removed: Sequence[int]
    not_reached: Sequence[int]  # missing from this run, which stopped or skipped before it came to them
    newly_reached: Sequence[int]  # likewise missing from the other run
    slower: Sequence[Pace]  # the greatest difference first
    faster: Sequence[Pace]


def compare(timeline: Timeline, other: Timeline, nested: bool = True) -> Comparison:
    """Return what changed from `other` to `timeline`. Without `nested`, sub-batches count as one bar."""
    now, was = (_by_package(t.bars.values() if nested else t.top_bars) for t in (timeline, other))
    common = [(was[id], now[id]) for id in sorted(now.keys() & was.keys())]
    changed = [
        ChangedLink(new.package.id, old.before_package_id, new.before_package_id, old.steadiness)
        for old, new in common
        if old.before_package_id != new.before_package_id
    ]
    notable = _notable_paces(common)
    extra = now.keys() - was.keys() - {run.package_id for run in other.untimed}
    missing = was.keys() - now.keys() - {run.package_id for run in timeline.untimed}
    not_reached = {id for id in missing if stopped_short(timeline, other, was[id])}
    newly_reached = {id for id in extra if stopped_short(other, timeline, now[id])}
    return Comparison(
        other=other,
        changed=sorted(changed, key=lambda link: -(link.was_steadiness.share or 0)),
        added=sorted(extra - newly_reached),
        removed=sorted(missing - not_reached),
        not_reached=sorted(not_reached),
        newly_reached=sorted(newly_reached),
        slower=[pace for pace in notable if pace.extra_seconds > 0],
        faster=[pace for pace in notable if pace.extra_seconds < 0],
    )


def _notable_paces(pairs: Sequence[tuple[Bar, Bar]]) -> list[Pace]:
    """Return the packages whose time changed notably from the first bar to the second, the most first."""
    paces = [
        Pace(new, new.worked_seconds, old.worked_seconds)
        for old, new in pairs
        if new.worked_seconds is not None and old.worked_seconds is not None and not new.is_batch
    ]
    return sorted((pace for pace in paces if pace.is_notable), key=lambda pace: -abs(pace.extra_seconds))


def stopped_short(timeline: Timeline, other: Timeline, bar: Bar) -> bool:
    """Whether the batch or sub-batch that would start this bar of `other` did not go through its packages."""
    parent = other.parent(bar)
    while parent:
        if own := timeline.bar_of(parent.package.id):
            return not (own.run.succeeded and own.is_batch)
        parent = other.parent(parent)
    return not (timeline.run.succeeded and timeline.bars)


def over_usual(timeline: Timeline) -> list[Pace]:
    """Return the packages that took longer than usual: the notable ones first, then by time lost."""
    paces = [
        Pace(bar, bar.run.seconds or bar.end - bar.start, bar.usual_seconds)
        for bar in timeline.leaves
        if bar.usual_seconds is not None and bar.has_true_length
    ]
    return sorted(
        (p for p in paces if p.extra_seconds > 0), key=lambda p: (not p.is_notable, -p.extra_seconds)
    )


def _by_package(bars: Iterable[Bar]) -> Mapping[int, Bar]:
    return {bar.package.id: bar for bar in bars}

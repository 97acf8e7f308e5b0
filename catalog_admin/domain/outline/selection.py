"""Which batch runs are routine, so that their packages' rows need not be read."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import Enum, auto
from itertools import pairwise
from statistics import median

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.clock import spans_skipped_hour
from catalog_admin.domain.catalog.rows import Execution, Feature
from catalog_admin.domain.expiry.measures import FREQUENT_HOURS, FREQUENT_RUNS_MEASURED
from catalog_admin.domain.volumes.needs import LATEST_RUNS

_SLACK = timedelta(minutes=5)  # by which a package's times may lie outside those of its batch
_HOUR_SECONDS = 3600


class Question(Enum):
    STATUS = auto()  # each package's status and next start
    CHECK = auto()  # the findings


@dataclass(frozen=True, slots=True)
class Children:
    """What the server says of the runs that one run started, without sending them."""

    number: int
    package_sums: tuple[int, int]  # of their package IDs and of the squares, to tell one set from another
    unusual: int  # those that are no plain success, or that end before they start
    first_id: int
    last_id: int
    first_start: datetime | None
    last_end: datetime | None


def routine_runs(catalog: Catalog, children: Mapping[int, Children], question: Question) -> set[int]:
    """Return the IDs of the runs whose children can stay unread.

    `catalog` holds the period's top-level runs, and every run in it that started another.
    """
    found = set()
    for runs in catalog.top_runs.values():
        if question == Question.CHECK and not _is_frequent(runs):
            continue
        parents = [parents_in(catalog, run, children) for run in runs]
        needed = {0, len(runs) - 1, *_around_events(runs, parents, children)}
        if question == Question.CHECK:
            needed.update(range(len(runs))[-FREQUENT_RUNS_MEASURED:])
            if Feature.ROW_COUNTS in catalog.features:
                first = latest_loads_begin(runs)
                needed.update(at for at, run in enumerate(runs) if run.start and run.start >= first)
        found |= {parent.id for at, own in enumerate(parents) if at not in needed for parent in own}
    return found


def parents_in(catalog: Catalog, run: Execution, children: Mapping[int, Children]) -> list[Execution]:
    """Return the run and the runs inside it, if they started others."""
    return [each for each in (run, *catalog.descendants(run)) if each.id in children]


def latest_loads_begin(runs: Sequence[Execution]) -> datetime:
    """Return the start of the first of a frequent batch's runs whose volumes are judged."""
    successes = sorted(run.start for run in runs if run.start and run.succeeded)
    return successes[-LATEST_RUNS:][0] if successes else datetime.min


def _is_frequent(runs: Sequence[Execution]) -> bool:
    waits = [b.start - a.start for a, b in pairwise(runs) if a.start and b.start]
    return bool(waits) and median(wait.total_seconds() for wait in waits) < FREQUENT_HOURS * _HOUR_SECONDS


def _around_events(
    runs: Sequence[Execution], parents: Sequence[Sequence[Execution]], children: Mapping[int, Children]
) -> Iterator[int]:
    """Yield the places of the runs that are not plain or that changed packages, and of their neighbours.

    The run before holds the last loads, and the run after holds the starts that had the flags.
    """
    contents_before = None
    for at, (run, own) in enumerate(zip(runs, parents, strict=True)):
        contents = sorted((p.package_id, children[p.id].number, children[p.id].package_sums) for p in own)
        if not (own and all(_is_plain(run, children[parent.id]) for parent in own)):
            yield from (at - 1, at, at + 1)
        elif contents != contents_before:
            yield from (at - 1, at)
        contents_before = contents


def _is_plain(run: Execution, inside: Children) -> bool:
    """Whether a run and these runs inside it are plain successes, with times that raise no question."""
    if inside.unusual or not (run.is_plain_success and run.start and run.end):
        return False
    if not (inside.first_start and inside.last_end and run.start <= run.end):
        return False
    if (run.seconds or 0) >= _HOUR_SECONDS and spans_skipped_hour(run.start, run.end):
        return False
    return run.start - inside.first_start <= _SLACK and inside.last_end - run.end <= _SLACK

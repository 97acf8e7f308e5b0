"""A single run that took several times as long as any other, such as a go-live load. It sets no limit."""

from collections.abc import Sequence
from heapq import nlargest

from catalog_admin.domain.catalog.rows import Execution

FEWEST_BESIDE_A_FREAK = 3
_SEVERAL = 4


def freak_among(runs: Sequence[Execution]) -> Execution | None:
    """Return the one run of a package that took several times as long as the next longest, if any."""
    if len(runs) <= FEWEST_BESIDE_A_FREAK:
        return None
    longest, second = nlargest(2, runs, key=lambda run: run.seconds or 0)
    return longest if (longest.seconds or 0) > _SEVERAL * (second.seconds or 0) else None

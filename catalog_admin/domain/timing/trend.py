"""Whether a series rises, in ways that a few odd values cannot sway."""

from collections.abc import Sequence
from itertools import combinations
from math import sqrt
from statistics import median


def rise_score(values: Sequence[float]) -> float:
    """Return the Mann-Kendall score: by how many standard deviations the values rise more than by chance."""
    size = len(values)
    rises = sum(
        1 if later > earlier else -1 for earlier, later in combinations(values, 2) if later != earlier
    )
    return rises / sqrt(size * (size - 1) * (2 * size + 5) / 18) if size > 1 else 0


def median_slope(points: Sequence[tuple[float, float]]) -> float:
    """Return the Theil-Sen slope: the median of the slopes between all pairs of points."""
    slopes = [(y2 - y1) / (x2 - x1) for (x1, y1), (x2, y2) in combinations(points, 2) if x2 != x1]
    return median(slopes) if slopes else 0

"""How fast a run is going against the usual, and how much durations vary."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from math import exp, hypot, log, sqrt
from statistics import fmean, median, pstdev

from catalog_admin.domain.precedence.timeline import Concurrency
from catalog_admin.domain.timing.workload import MeasuredRun

_SHORTEST = 0.05  # seconds, so that every duration has a logarithm
_OUTLIER = 1.35  # One package counts for at most this many times the pace of the others.
_QUARTILE_DEVIATIONS = 1.15  # Three quarters of a normal distribution lie within so many deviations.
_LEAST_SPREAD, _SPREAD_OF_FEW, _FEW_RUNS = 0.03, 0.2, 6
_PASSING = 0.15  # how much of a departure from the usual pace may pass, or grow


@dataclass(frozen=True, slots=True)
class RunPace:
    factor: float  # 1.5 is half as slow again as usual
    doubt: float  # the standard deviation of its logarithm


class Variation:
    """How much durations vary, as standard deviations of their logarithms."""

    def __init__(self, runs: Sequence[MeasuredRun]) -> None:
        logs = [
            {load.run.package_id: log(max(load.end - load.start, _SHORTEST)) for load in run.loads}
            for run in runs
        ]
        by_package = defaultdict(list)
        for night in logs:
            for id, value in night.items():
                by_package[id].append(value)
        centre = {id: median(values) for id, values in by_package.items()}
        paces = [median(value - centre[id] for id, value in night.items()) for night in logs]
        self.between_runs = _spread(paces)
        self.within_a_run = max(_spread([_change_of_pace(night, centre) for night in logs]), _LEAST_SPREAD)
        self.of_overhead = pstdev(log(_idle_seconds(run) + 1) for run in runs)
        self._least = _SPREAD_OF_FEW if len(runs) < _FEW_RUNS else _LEAST_SPREAD
        self._paced, self._centre = list(zip(logs, paces, strict=True)), centre

    def of(self, package_id: int) -> float:
        """Return a package's own variation, once each run's pace is taken out."""
        centre = self._centre.get(package_id, 0)
        offsets = [night[package_id] - pace - centre for night, pace in self._paced if package_id in night]
        return max(_spread(offsets), self._least) if offsets else _SPREAD_OF_FEW


def _spread(offsets: Sequence[float]) -> float:
    """Return a standard deviation about zero, from the upper quartile to leave out a heavy day a week."""
    return sorted(map(abs, offsets))[len(offsets) * 3 // 4] / _QUARTILE_DEVIATIONS


def _change_of_pace(night: Mapping[int, float], centre: Mapping[int, float]) -> float:
    """Return by how much the pace of a run's later packages differed from that of its earlier ones."""
    ids = list(night)
    if len(ids) < 2:
        return 0
    first, second = (
        log(sum(exp(night[id]) for id in half) / sum(exp(centre[id]) for id in half))
        for half in (ids[: len(ids) // 2], ids[len(ids) // 2 :])
    )
    return second - first


def _idle_seconds(run: MeasuredRun) -> float:
    """Return the time in which the batch was open and no package ran."""
    width = Concurrency.of((load.start, load.end) for load in run.loads)
    return max((run.run.seconds or 0) - sum(took for number, took in width.seconds_at.items() if number), 0)


def pace_of(
    ended: Sequence[tuple[float, float]], running: Sequence[tuple[float, float]], variation: Variation
) -> RunPace:
    """Return a run's pace from pairs of seconds taken and usual seconds.

    A running package counts once it has outlasted the pace of the others, since it can only get slower.
    """
    first, between_runs, drift = _mean_ratio(ended), variation.between_runs, variation.within_a_run
    pairs = [*ended, *((took, usual) for took, usual in running if took > usual * first)]
    pairs = [(max(took, _SHORTEST), usual) for took, usual in pairs if usual > 0]
    if not pairs:
        return RunPace(1, hypot(between_runs, drift))
    seen, weights = log(_mean_ratio(pairs)), [usual for _, usual in pairs]
    # Ten tiny packages and a large one are little more evidence than the large one alone.
    number = sum(weights) ** 2 / sum(weight**2 for weight in weights)
    trust = number**2 / (number**2 + 1)
    scatter = sqrt(fmean([(log(took / usual) - seen) ** 2 for took, usual in pairs], weights) / number)
    doubt = hypot(scatter, drift, (1 - trust) * between_runs, max(1 - trust, _PASSING) * seen)
    return RunPace(exp(trust * seen), doubt)


def _mean_ratio(pairs: Sequence[tuple[float, float]]) -> float:
    """Return the mean of taken over usual, weighted by the usual, with outliers pulled in."""
    ratios = sorted((took / usual, usual) for took, usual in pairs if usual > 0)
    if not ratios:
        return 1
    totals = list(accumulate(weight for _, weight in ratios))
    middle = next(ratio for (ratio, _), total in zip(ratios, totals, strict=True) if total >= totals[-1] / 2)
    clipped = (min(max(ratio, middle / _OUTLIER), middle * _OUTLIER) * weight for ratio, weight in ratios)
    return sum(clipped) / totals[-1]

"""Batches run by the tests' own scheduler, which knows the dependencies that the product must guess."""

from dataclasses import dataclass, field
from datetime import timedelta
from random import Random

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.rows import Execution, Package
from catalog_admin.domain.timing.progress import progress_of
from catalog_admin.domain.timing.rewind import as_of
from tests.support import at, catalog_of

BATCH = 1


@dataclass
class Design:
    seconds: dict[int, float]  # by package, in the order in which the engine prefers them
    needs: dict[int, set[int]]
    lanes: int
    stage: dict[int, int] = field(default_factory=dict)  # the declared order


def design(seed, size=30):
    """Skewed durations, hidden dependencies, an order of preference unlike the IDs, and perhaps stages."""
    random = Random(seed)
    ids = list(range(2, size + 2))
    stages = random.choice([1, 1, 3])
    stage = {id: n * stages // size for n, id in enumerate(ids)}
    needs = {
        id: {
            *random.sample(ids[:n], min(n, random.choice([0, 1, 1, 2]))),
            *(o for o in ids if stage[o] < stage[id]),
        }
        for n, id in enumerate(ids)
    }
    random.shuffle(ids)
    return Design({id: 40 + random.gammavariate(1.2, 400) for id in ids}, needs, random.randint(2, 6), stage)


def schedule(plan, seconds, lanes=None, slowness=lambda time: 1):
    """Each package's start and end. Starting one takes the engine up to three seconds."""
    spans, now = {}, 0.0
    while len(spans) < len(seconds):
        ended = {id for id, (_, end) in spans.items() if end <= now}
        ready = [id for id in seconds if id not in spans and plan.needs[id] <= ended]
        for id in ready[: (lanes or plan.lanes) - len(spans) + len(ended)]:
            start = now + 0.5 + id % 6 / 2
            spans[id] = start, start + seconds[id] * slowness(now)
        now = min(end for _, end in spans.values() if end > now)
    return spans


def length(spans):
    return max(end for _, end in spans.values()) + 1


def nights(plan, spans_of_each, **more):
    """A catalog with a run at 01:00 on each night."""
    rows = []
    for night, spans in enumerate(spans_of_each):
        top, hour = len(rows) + 1, 24 * night + 1
        rows.append(Execution(top, None, BATCH, "S", "P", at(hour), at(hour, length(spans))))
        for id, (start, end) in sorted(spans.items(), key=lambda item: item[1]):
            rows.append(Execution(len(rows) + 1, top, id, "S", "P", at(hour, start), at(hour, end)))
    packages = [Package(id, "DW", f"P{id}", declared_order=plan.stage.get(id)) for id in plan.seconds]
    return catalog_of(*rows, packages=[Package(BATCH, "DW", "Nightly"), *packages], **more)


def noisy_nights(seed, count=45):
    """A third of the nights are half as slow again. Packages differ in how much that affects them, the
    server's speed drifts through the night, and now and then one package is blocked."""
    plan, random, found = design(seed), Random(seed + 1000), []
    affected = {id: random.uniform(0.7, 1.3) for id in plan.seconds}
    for _ in range(count):
        slow, drift = random.random() < 1 / 3, random.uniform(-0.05, 0.05)
        seconds = {
            id: usual
            * (1 + 0.5 * affected[id] * slow)
            * random.triangular(0.8, 1.25, 0.95)
            * (2 if random.random() < 0.01 else 1)
            for id, usual in plan.seconds.items()
        }
        found.append(schedule(plan, seconds, slowness=lambda time, drift=drift: 1 + drift * time / 7200))
    return nights(plan, found)


def backtest(analysis, runs, share=0.4):
    """For each forecast: its error, that of start plus usual time, and whether the range held."""
    found = []
    for run in runs:
        then = as_of(analysis, run.start + timedelta(seconds=run.seconds * share))
        if finish := progress_of(then, then.catalog.by_id[run.id]).finish:
            usual = then.history.durations.usual_seconds(run.package_id, run.start)
            error = abs((finish.expected - run.end).total_seconds()) / run.seconds
            found.append((error, abs(usual / run.seconds - 1), finish.earliest <= run.end <= finish.latest))
    return found


def scores(results):
    """The shares of runs within 10% by the forecast and by start plus usual time, and within the range."""
    hits = [(error <= 0.1, plain <= 0.1, held) for error, plain, held in results]
    return [sum(column) / len(hits) for column in zip(*hits, strict=True)]


def generated_backtest(seeds):
    results = []
    for seed in seeds:
        analysis = Analysis(noisy_nights(seed))
        results += backtest(analysis, analysis.catalog.runs_of(BATCH)[25:])
    return results


def real_backtest(analysis):
    runs = (run for batch in analysis.catalog.top_batches for run in analysis.batch_runs.runs(batch.id))
    return backtest(analysis, filter(analysis.batch_runs.is_full, runs))


def widened(seed, lanes_tried):
    """An analysis of 20 nights, and the true length of the last at each number of lanes."""
    plan, random = design(seed), Random(seed + 2000)
    each = [{id: usual * random.uniform(0.8, 1.2) for id, usual in plan.seconds.items()} for _ in range(20)]
    catalog = nights(plan, [schedule(plan, seconds) for seconds in each])
    return Analysis(catalog), {lanes: length(schedule(plan, each[-1], lanes)) for lanes in lanes_tried}

"""How often forecasts and what-ifs are right: `python -m benchmarks.forecasts [--file PATH]`."""

from argparse import ArgumentParser
from contextlib import closing
from pathlib import Path
from statistics import median

from catalog_admin.domain.timing.what_if import Widening, workload_of
from catalog_admin.service.opening import open_target
from catalog_admin.work import Work
from tests import engine

SEEDS = range(100, 130)  # none of which the tests use


def report_backtest(name: str, results: list) -> None:
    if not results:
        print(f"{name}: too little history")
        return
    forecast, plain, held = engine.scores(results)
    errors = [median(result[at] for result in results) for at in (0, 1)]
    print(f"{name}: {len(results)} runs; within 10%: forecast {forecast:.0%}, start plus usual {plain:.0%};")
    print(f"  median error {errors[0]:.1%} and {errors[1]:.1%}; the range held in {held:.0%}")


def report_replays(name: str, widenings: list[Widening]) -> None:
    errors = [abs(each.replayed_seconds / each.today_seconds - 1) for each in widenings]
    close = sum(error <= 0.05 for error in errors)
    print(
        f"{name}: {close} of {len(errors)} replays within 5%; the worst is {max(errors, default=0):.1%} off"
    )


def measure_accuracy() -> None:
    report_backtest("Generated", engine.generated_backtest(SEEDS))
    misses, widenings = [], []
    for seed in SEEDS:
        analysis, truths = engine.widened(seed, range(1, 13))
        widenings.append(Widening(workload_of(analysis, analysis.catalog.runs_of(engine.BATCH)[-1])))
        for lanes, truth in truths.items():
            found = widenings[-1].at(lanes)
            misses.append(max(found.shortest_seconds / truth - 1, 1 - found.longest_seconds / truth))
    report_replays("Generated", widenings)
    held = sum(miss <= 0.001 for miss in misses)
    print(f"  the what-if's range held in {held} of {len(misses)}; the worst miss is {max(misses):.1%}")


def measure_file(path: Path) -> None:
    with closing(open_target(path, Work())) as session:
        analysis = session.over(None, Work())
    report_backtest(path.name, engine.real_backtest(analysis))
    runs = (run for batch in analysis.catalog.top_batches for run in analysis.batch_runs.runs(batch.id))
    workloads = (workload_of(analysis, run) for run in runs if analysis.batch_runs.is_full(run))
    report_replays(path.name, [Widening(workload) for workload in workloads if workload])


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument(
        "--file", type=Path, help="backtest on this export or snapshot, not on generated batches"
    )
    args = parser.parse_args()
    if args.file:
        measure_file(args.file)
    else:
        measure_accuracy()


if __name__ == "__main__":
    main()

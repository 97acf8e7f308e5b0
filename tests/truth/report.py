"""Prints the sweep's tallies and describes each failing seed: `python -m tests.truth.report FIRST LAST`."""

import argparse
from collections import Counter

from tests.truth.sweep import mark, unknown_with_activity


def describe_row(story, row):
    end = f"{(row.end - row.start).total_seconds():.1f} s" if row.end else "no end"
    return (
        f"#{row.id} {story.jobs[row.package_id].name} in #{row.parent.id if row.parent else '-'} "
        f"{story.wall(row.start):%a %Y-%m-%d %H:%M:%S} {row.status}/{row.next_load} {end}, "
        f"rows {row.rows_moved}: {row.did}, {row.fate}"
    )


def describe(marking, last_rows):
    estate, story = marking.estate, marking.estate.story
    faults = {"false OK": marking.false_ok, "false alarm": marking.false_alarm, "wrong": marking.wrong}
    yield f"\nSeed {story.seed}: {', '.join(name for name, found in faults.items() if found) or 'no fault'}"
    yield (
        f"  now {story.wall(story.now):%a %Y-%m-%d %H:%M:%S}, zone {story.zone.rule or 'fixed'}, "
        f"UTC {story.logs_utc}, expiry {story.expiry}, limit {story.retry_limit}, "
        f"preserve {story.preserves_skips}, clean-up {story.cleans_up}, tables {sorted(story.tables)}"
    )
    for batch in story.batches:
        yield (
            f"  {batch.job.name}: {batch.schedule}, {'ADF' if batch.is_adf else 'SSIS'}, "
            f"overhead {batch.overhead:.1f} s, {len(estate.procedures.of_package[batch.job.id])} starts"
            f"{', ignores flags' if batch.ignores_flags else ''}; work in s: "
            + ", ".join(f"{job.name} {job.seconds:.0f}" for job in batch.job.leaves())
        )
    yield f"  truth: {estate.troubles or 'all is well'}"
    for loss in estate.losses:
        cells = ", ".join(f"{story.wall(cell.due):%m-%d %H:%M} {cell.cause}" for cell in loss.cells[:4])
        yield f"  lost {story.jobs[loss.package_id].name}: {cells} ({loss.excuse or 'must be reported'})"
    for finding in marking.findings:
        yield f"  said {finding.severity} {finding.kind}: {finding.summary}"
    for row in marking.wrong[:4]:
        yield f"  wrongly {marking.verdicts.get(row.id, 'left out')}: {describe_row(story, row)}"
    for id in marking.unknown[:2]:
        yield f"  unknown: {describe_row(story, estate.rows[id - 1])}"
    for batch in story.batches if last_rows else ():
        ids = {job.id for job in batch.job.family()}
        for row in [row for row in estate.rows if row.package_id in ids][-last_rows:]:
            yield f"    {describe_row(story, row)}"


def tallies(markings):
    estates = [marking.estate for marking in markings]
    yield (
        f"{len(estates)} estates, {sum(len(estate.rows) for estate in estates):,} rows: "
        f"{sum(estate.all_is_well for estate in estates)} well, "
        f"{sum(bool(estate.must_be_reported) for estate in estates)} with a loss that must be reported"
    )
    yield f"Excused: {dict(Counter(loss.excuse for e in estates for loss in e.losses if loss.excuse))}"
    yield f"OK while a load is lost: {[marking.seed for marking in markings if marking.false_ok]}"
    yield f"Critical while all is well: {[marking.seed for marking in markings if marking.false_alarm]}"
    wrong = Counter(f"{row.did} as {m.verdicts.get(row.id)}" for m in markings for row in m.wrong)
    yield f"Wrong verdicts: {wrong.total()} of {sum(len(m.verdicts) for m in markings)} {dict(wrong)}"
    unknown, verdicts = unknown_with_activity(markings)
    seeds = [marking.seed for marking in markings if marking.read_activity and marking.unknown]
    yield f"Unknown where the activity table was read: {unknown} of {verdicts}, in seeds {seeds}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int)
    parser.add_argument("last", type=int, help="inclusive; a single seed is described even if it passes")
    parser.add_argument("--rows", type=int, default=0, help="also print each batch's last rows")
    options = parser.parse_args()
    markings = [mark(seed) for seed in range(options.first, options.last + 1)]
    for marking in markings:
        if marking.false_ok or marking.false_alarm or marking.wrong or len(markings) == 1:
            print(*describe(marking, options.rows), sep="\n")
    print("", *tallies(markings), sep="\n")


if __name__ == "__main__":
    main()

"""Every cell equals the truth, but where the log cannot show it."""

from collections import Counter
from datetime import date, timedelta

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.coverage.dates import DateRange
from catalog_admin.domain.coverage.gaps import Coverage
from tests.truth.convert import to_catalog
from tests.truth.estate import generate


def why_it_cannot_tell(analysis, cell, shown):
    """Return the limit of the log that explains a difference, if one does."""
    run = cell.row and analysis.catalog.by_id[cell.row.id]
    if shown == "unknown" and cell.cause in (None, "skipped"):
        return "it says that it does not know"
    if (
        shown == "pending"
        and cell.row.top.fate == "killed"
        and analysis.history.is_live(analysis.catalog.top_run(run))
    ):
        return "a kill looks like a live run"
    if cell.cause == "idle" and shown in ("loaded", "repeated", None):
        return "a disabled start looks like a quick or habitually empty load"
    return None


def compare(seed):
    """Yield "equal", a limit of the log, or a description of the fault, for each cell of a known schedule."""
    estate = generate(seed)
    story, analysis = estate.story, Analysis(to_catalog(estate))
    for row in Coverage(analysis, DateRange(date.min, analysis.catalog.now.date())).rows:
        batch, timetable = story.batch_of(row.package.id), row.cycles.timetable
        if batch.schedule == "none" or timetable.schedule is None:
            continue
        margin = timedelta(minutes=min(timetable.schedule.reach, 30))
        cells = {}
        for cell in estate.cells[row.package.id]:
            cells.setdefault(row.cycles.ledger.places.number_at(story.wall(cell.due) + margin), []).append(
                cell
            )
        for number, cycle in row.cycles.cycles.items():
            shown, truth = row.member.state(number), cells.get(number, [])
            # The generator's schedule has an end, and a local clock has one hour twice.
            if (
                not timetable.eras[0].since <= cycle.start + margin <= story.wall(batch.dues[-1])
                or len(truth) > 1
            ):
                continue
            if not truth:
                yield (
                    "equal" if shown in (None, "loaded") else (seed, row.package.id, cycle.start, None, shown)
                )
                continue
            (cell,) = truth
            wanted = {"killed": "aborted"}.get(cell.cause, cell.cause) or (
                "repeated" if cell.repeated else "loaded"
            )
            fault = seed, row.package.id, cycle.start, wanted, shown
            yield "equal" if shown == wanted else why_it_cannot_tell(analysis, cell, shown) or fault


def test_gaps_and_repeats_equal_the_truth():
    found = Counter(outcome for seed in range(100) for outcome in compare(seed))
    assert [fault for fault in found if not isinstance(fault, str)] == []
    assert found["equal"] > 0.995 * found.total() > 30_000

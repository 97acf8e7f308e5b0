"""An empty load that left its mark alone, as the mark's history shows."""

from dataclasses import replace
from datetime import date, timedelta
from random import Random

import pytest

from catalog_admin.db.read.logs import Logs
from catalog_admin.domain.catalog.rows import Mark, MarkMove, RowCount
from catalog_admin.domain.catalog.volumes import ByRun
from catalog_admin.domain.findings.ranking import find_all
from catalog_admin.domain.volumes.unmoved import rare_empty_loads
from catalog_admin.domain.volumes.words import MARK_STAYED
from catalog_admin.service.volume_reader import VolumeReader
from catalog_admin.work import Work
from tests.support import at, catalog_of, row

EMPTY = 41  # the run


def noisy(nights, spread):
    random = Random(5)
    return [round(20_000 * random.lognormvariate(0, spread)) for _ in range(nights)]


def history(moved, how="stays", first=0):
    """Return a nightly load's catalog and tables. `how` says what its mark did at the run `EMPTY`."""
    runs = [row(id, 1, start=24 * (first + id)) for id in range(1, len(moved) + 1)]
    moves, value = [], "2020-01-01"
    for run, rows in zip(runs, moved, strict=True):
        if how == "set by hand" and run.id == EMPTY:
            value = str(run.start)
        if rows or how == "moves":
            before, value = value, str(run.start + timedelta(how == "jumps" and run.id == EMPTY - 1))
            moves.append(MarkMove(1, value, before, run.id, 1, run.end))
    mark = Mark(1, "ERP", "Orders", "Last", value, moves[-1].previous_value, moves[-1].execution_id, 1)
    counts = [RowCount(run.id, "", "Select", rows) for run, rows in zip(runs, moved, strict=True)]
    kept = [move for move in moves if how != "unlogged" or move.execution_id > EMPTY]
    return replace(catalog_of(*runs), marks=[mark]), {"row_counts": counts, "mark_moves": kept}


@pytest.fixture
def told(serve):
    def told_(*args, **more):
        catalog, tables = history(*args, **more)
        found = find_all(serve(catalog, **tables).open().read(Work()))
        (finding,) = (each for each in found if each.kind in ("low_volume", "old_gap"))
        return finding.severity, MARK_STAYED in finding.advice

    return told_


@pytest.mark.parametrize("how", ["stays", "moves", "jumps", "set by hand", "unlogged"])
def test_only_a_mark_that_stayed_speaks_for_counts_too_noisy_to_show_the_catch_up(told, how):
    moved = [*noisy(EMPTY - 1, 0.4), 0, 27_000, *[20_000, 15_000] * 6]
    assert told(moved, how) == ("info" if how == "stays" else "warning", False)


@pytest.mark.parametrize("later", [0, 2, 12])
@pytest.mark.parametrize("how", ["stays", "moves"])
def test_rows_that_did_not_come_still_warn_but_a_mark_that_stayed_changes_the_advice(told, how, later):
    assert told([*noisy(EMPTY - 1, 0.05), 0, *noisy(later, 0.05)], how) == ("warning", how == "stays")


@pytest.mark.parametrize(
    ("day", "how", "severity"),
    [
        (date(2026, 12, 29), "stays", "info"),
        (date(2026, 12, 29), "moves", "warning"),
        (date(2026, 12, 8), "stays", "warning"),
    ],
)
def test_an_office_that_was_closed_for_a_holiday_left_its_mark_alone(told, day, how, severity):
    days = [day + timedelta(id - EMPTY) for id in range(1, 56)]
    moved = [
        rows // (10 if each.weekday() > 4 else 1) * (each != day)
        for rows, each in zip(noisy(55, 0.05), days, strict=True)
    ]
    assert told(moved, how, first=(day - at().date()).days - EMPTY)[0] == severity


def test_a_refresh_reads_the_mark_once_the_next_load_has_moved_it(serve):
    moved = [*noisy(EMPTY - 1, 0.05), 0, 40_000, 20_000]
    catalog, tables = history(moved)
    reader = VolumeReader(serve(catalog, **tables).open().source)
    found = [
        reader.read(history(moved[:end])[0], Logs(), Work()).unmoved for end in range(EMPTY - 1, EMPTY + 3)
    ]
    assert found == [set(), set(), {EMPTY}, {EMPTY}]


def test_a_refresh_does_not_read_back_to_an_older_empty_load():
    moved = [*noisy(EMPTY - 1, 0.05), 0, *noisy(9, 0.05), 0, 40_000]
    catalog, rows = history(moved)[0], ByRun.of(dict(enumerate(moved, 1)))
    (package_id,), second = catalog.packages_with_marks, EMPTY + 10

    def wanted(first_new):
        ((since, runs),) = rare_empty_loads(catalog, rows, {package_id: first_new})
        return since, runs.ids.tolist()

    assert wanted(0) == (EMPTY - 1, [EMPTY, second])
    assert wanted(second) == (second - 1, [second])

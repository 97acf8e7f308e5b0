"""A history that is packed to save memory gives the answers of one that is not."""

from contextlib import closing
from dataclasses import replace
from datetime import date, datetime, timedelta
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from catalog_admin.db.read import executions
from catalog_admin.domain.alerts.standing import standing_of
from catalog_admin.domain.catalog import packed, run_lists
from catalog_admin.domain.catalog.absurd_times import find_absurd_times
from catalog_admin.domain.catalog.packed import PackedRuns
from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.coverage.dates import DateRange
from catalog_admin.domain.coverage.gaps import Coverage
from catalog_admin.domain.explain import tell
from catalog_admin.work import Work
from tests.db.read.busy import busy_catalog
from tests.db.read.support import session_on, with_plain_cycles
from tests.support import catalog_of, row
from tests.truth.convert import to_catalog
from tests.truth.estate import generate

_DAY = datetime(2026, 5, 1)
_times = st.none() | st.datetimes() | st.integers(-9, 9).map(lambda days: _DAY + timedelta(days))
_ids = st.integers(0, 12) | st.integers(0, 2**63 - 1)
_codes = st.sampled_from(["", "S", "P", "C", "E", "?"])
_externals = st.none() | st.text(min_size=1, max_size=3)
_any_run = st.builds(
    Execution, _ids, st.none() | _ids, st.integers(-1, 3), _codes, _codes, _times, _times, _externals
)
_runs = st.lists(
    _any_run | _any_run.map(lambda run: replace(run, status="S", next_load="P")),
    min_size=1,
    max_size=14,
    unique_by=lambda run: run.id,
).map(lambda runs: sorted(runs, key=lambda run: run.id))


@given(_runs, _runs)
def test_packed_runs_are_the_runs(runs, more):
    with patch.object(packed, "PAGE_ROWS", 3):
        tight = PackedRuns.of(runs)
        assert list(run_lists.with_rows(tight, more)) == run_lists.with_rows(runs, more)
    assert (list(tight), list(reversed(tight)), tight[-3:], tight[0]) == (
        runs,
        runs[::-1],
        runs[-3:],
        runs[0],
    )
    assert run_lists.unusual(tight) == run_lists.unusual(runs)
    assert dict(run_lists.by_id(tight)) == run_lists.by_id(runs)
    for group in (run_lists.by_package, run_lists.by_parent):
        assert {key: list(own) for key, own in group(tight).items()} == group(runs)
    for column in (run_lists.seconds_of, run_lists.parent_ids_of):
        assert all(column(own) == column(list(own)) for own in tight.by_package().values())


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("bits", [7, 8, 15, 16, 24, 31, 32, 40])
def test_times_at_the_edge_of_a_columns_width_are_kept(bits, sign):
    for microseconds in (2**bits - 1, 2**bits, 2**bits + 1):
        later = _DAY + timedelta(microseconds=sign * microseconds)
        runs = [Execution(2, 1, 1, "S", "P", _DAY, later), Execution(3, 1, 1, "S", "P", later, later)]
        assert list(PackedRuns.of(runs)) == runs


@given(st.lists(st.integers(0, 5), min_size=1, max_size=20), st.integers(0, 20), st.booleans())
def test_runs_picked_from_packed_ones_are_those_runs(draws, first, is_shuffled):
    runs = [row(id, 1, start=id) for id in range(1, len(draws) + 1)]
    places = [at for at, draw in enumerate(draws) if draw]
    if is_shuffled:
        places.sort(key=draws.__getitem__)
    picked = run_lists.picked(PackedRuns.of(runs).by_package()[1], places)
    expected = run_lists.picked(runs, places)
    assert (list(picked), list(reversed(picked)), picked[-1:]) == (expected, expected[::-1], expected[-1:])
    assert list(run_lists.picked(picked, range(first, len(places)))) == expected[first:]


@given(st.lists(st.sampled_from([0] * 12 + [None, -900, -3, 3, 900]), min_size=8, max_size=30), st.booleans())
def test_absurd_times_are_found_in_packed_runs(errors, has_clock):
    runs = []
    for id, days in enumerate(errors):
        start = None if days is None else _DAY + timedelta(days=days, hours=9 * id)
        runs.append(Execution(id, None, 1, "S", "P", start, start and start + timedelta(hours=1)))
    now = _DAY + timedelta(days=12) if has_clock else None
    with patch.object(packed, "PAGE_ROWS", 4):
        assert find_absurd_times(PackedRuns.of(runs), now) == find_absurd_times(runs, now)


def every_answer(analysis):
    catalog, history = analysis.catalog, analysis.history
    coverage = Coverage(analysis, DateRange(date(2000, 1, 1), catalog.now.date()))
    return (
        *(
            analysis.statuses,
            with_plain_cycles(history.skips),
            analysis.outlook.packages,
            standing_of(analysis),
        ),
        *(analysis.advice.limits, analysis.replay.at(16), with_plain_cycles(coverage.repeats)),
        [replace(gap, cell=with_plain_cycles([gap.cell])) for gap in coverage.missing],
        [tell(history, run, {}) for run in catalog.executions[-30:]],
        [history.durations.usual_seconds(id, catalog.now) for id in catalog.packages],
    )


@pytest.mark.parametrize("seed", range(8))
def test_every_answer_is_the_same(seed):
    made = busy_catalog("old", seed) if seed % 2 else (to_catalog(generate(seed)), None)
    with closing(session_on(*made)) as session:
        plain = session.read(Work())
        with patch.object(run_lists, "MOST_UNPACKED", 5), patch.object(packed, "PAGE_ROWS", 50):
            tight = session.read(Work())
            refreshed = session.refresh(Work())
    assert isinstance(tight.catalog.executions, PackedRuns)
    assert every_answer(tight) == every_answer(plain) == every_answer(replace(refreshed))


@pytest.mark.parametrize(("rows", "is_packed"), [(5, False), (6, True)])
def test_only_the_number_of_rows_decides_on_packing_however_the_ids_jump(rows, is_packed):
    runs = [row(10_000 * number, 1, start=number) for number in range(1, rows + 1)]
    with closing(session_on(catalog_of(*runs))) as session, patch.object(executions, "MOST_UNPACKED", 5):
        read = session.read(Work()).catalog.executions
    assert (isinstance(read, PackedRuns), list(read)) == (is_packed, runs)

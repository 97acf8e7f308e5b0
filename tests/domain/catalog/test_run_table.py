"""The columns hold any runs exactly, and their indexes give what plain lists would."""

from dataclasses import replace
from datetime import datetime, timedelta
from math import isnan
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.catalog.run_table import RunTable
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.runs.loads import Pasts

_DAY = datetime(2026, 3, 29)
_times = st.none() | st.datetimes() | st.integers(-9, 9).map(lambda hours: _DAY + timedelta(hours=hours))
_ids = st.integers(0, 12) | st.integers(0, 2**63 - 2)
_codes = st.sampled_from(["", "S", "P", "C", "E", "A", "é?"])
_externals = st.none() | st.text("aÜ-日", min_size=1, max_size=3)
_any_run = st.builds(
    Execution, _ids, st.none() | _ids, st.integers(-1, 3), _codes, _codes, _times, _times, _externals
)
_runs = st.lists(
    _any_run | _any_run.map(lambda run: replace(run, status="S", next_load="P")),
    max_size=14,
    unique_by=lambda run: run.id,
).map(lambda runs: sorted(runs, key=lambda run: run.id))


@given(_runs, _runs)
def test_the_table_gives_back_its_runs(runs, more):
    table = RunTable.of(runs)
    assert (list(table), list(reversed(table)), list(table[-3:])) == (runs, runs[::-1], runs[-3:])
    assert dict(table.by_id) == {run.id: run for run in runs}
    merged = {run.id: run for run in (*runs, *more)}
    assert list(table.with_rows(more)) == [merged[id] for id in sorted(merged)]
    assert list(table) == runs
    assert list(RunTable.joined([table[:3].columns, RunTable.of(runs[3:]).columns])) == runs


@given(_runs, st.integers(0, 10), st.booleans())
def test_tables_that_grow_from_one_leave_each_other_alone(runs, held, is_last_changed):
    table, new = RunTable.joined([RunTable.of(runs[:held]).columns]), runs[held:]
    others = [replace(run, package_id=99, external_id="longer than the rest") for run in runs]
    changed = others[:held][-1:] if is_last_changed else []
    first, second = table.with_rows([*changed, *new[:1]]), table.with_rows(others[held:])
    third = first.with_rows(new[1:])
    kept = [*runs[:held][: -1 if changed else None], *changed]
    assert (list(table), list(second)) == (runs[:held], runs[:held] + others[held:])
    assert (list(first), list(third)) == (kept + new[:1], kept + new)


def test_a_refresh_copies_only_the_columns_that_changed():
    runs = [Execution(id, None, 1, "E", "C", _DAY, None) for id in range(1, 6)]
    old = RunTable.joined([RunTable.of(runs[:4]).columns])
    new = old.with_rows([replace(runs[3], status="S"), runs[4]])
    copied = [not np.shares_memory(*pair) for pair in zip(old.columns, new.columns, strict=True)]
    assert copied == [name == "statuses" for name in old.columns._fields]


@given(_runs, st.integers(1, 5))
def test_the_indexes_are_the_same_when_built_in_parts(runs, size):
    catalog = Catalog(_DAY, {}, runs)
    with patch("catalog_admin.domain.catalog.run_table._GROUP_RUNS", size):
        table = catalog.executions
        assert table.by_package == grouped(runs, lambda run: run.package_id)
        assert list(table.by_package) == sorted({run.package_id for run in runs})
        assert list(table.tops_of(table)) == [catalog.top_run(run) for run in runs]


@given(_runs)
def test_the_indexes_and_columns_agree_with_the_runs(runs):
    catalog = Catalog(_DAY, {}, runs)
    table, pasts = catalog.executions, Pasts(catalog)
    assert table.by_package == grouped(runs, lambda run: run.package_id)
    assert list(table.tops_of(table)) == [catalog.top_run(run) for run in runs]
    assert table.succeeded.tolist() == [run.succeeded for run in runs]
    assert catalog.unusual_runs == [run for run in runs if not (run.succeeded and run.next_load == "P")]
    assert catalog.absurd.starts_of(table).tolist() == [catalog.absurd.start_of(run) for run in runs]
    sound = [None if isnan(each) else each for each in pasts.suspect.sound_seconds_of(table).tolist()]
    assert sound == pytest.approx([pasts.suspect.sound_seconds(run) for run in runs])
    for at, run in enumerate(runs):
        assert table.count_below(run.id) == at
        assert catalog.children(run) == [child for child in runs[at + 1 :] if child.parent_id == run.id]


@given(_runs, st.randoms())
def test_runs_can_be_chosen_from_chosen_ones(runs, random):
    places = random.sample(range(len(runs)), len(runs) // 2)
    chosen = RunTable.of(runs).where(np.array(places, int))
    assert list(chosen) == [runs[at] for at in places]
    assert list(chosen.where(chosen.succeeded)[::-1]) == [run for run in chosen if run.succeeded][::-1]
    assert chosen[::-1].ids.tolist() == [runs[at].id for at in reversed(places)]


@pytest.mark.parametrize("bits", [15, 31])
def test_ids_at_the_edge_of_a_columns_width_are_kept(bits):
    runs = [Execution(2**bits + step, 2**bits - 2, 1, "S", "P", _DAY, _DAY) for step in (-1, 0, 1)]
    assert list(RunTable.of(runs[:1]).with_rows(runs[1:])) == runs

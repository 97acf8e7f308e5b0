from dataclasses import replace

import pytest

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.rows import Mark, MarkMove
from catalog_admin.domain.changes.effects import effects
from catalog_admin.domain.changes.plan import plan, plan_undo
from catalog_admin.domain.changes.requests import SetMark
from catalog_admin.domain.findings.volumes import stuck_marks
from catalog_admin.domain.volumes.mark_values import value_to_set
from catalog_admin.domain.volumes.needs import Readings
from catalog_admin.errors import AdminError
from tests.support import at, catalog_of, row

NIGHTS = [row(n + 1, 1, start=24 * n + 1) for n in range(30)]
GROWING = {run.id: 1000 + run.id for run in NIGHTS}


def mark(value="2026-06-20", previous="2026-06-19", run=20):
    return Mark(7, "ERP", "Orders", "LastLoadDate", value, previous, run, 1, NIGHTS[run - 1].end)


def analysed(each, rows=GROWING, movers=()):
    moves = [MarkMove(7, str(id), str(id - 1), id, 1, None) for id in movers]
    return Analysis(catalog_of(*NIGHTS, marks=[each]), readings=Readings(rows, {7: moves}))


@pytest.mark.parametrize(
    ("analysis", "state"),
    [
        (analysed(mark()), "Stopped"),
        (analysed(mark(run=29)), "No fault seen"),
        (analysed(mark(), {id: 1000 * (id <= 20) for id in GROWING}), "No fault seen"),
        (analysed(mark(), {id: 1000 if id <= 20 else 2 for id in GROWING}), "No fault seen"),
        (analysed(mark(), movers=[6, 13, 20]), "No fault seen"),
        (analysed(mark("North", None)), "No fault seen"),
        (analysed(mark(previous="2026-06-20", run=30), movers=range(1, 21)), "Stopped"),
        (analysed(mark("2026-07-01 01:00:00", run=30)), "No fault seen"),
        (analysed(mark("9999-12-31", run=30)), "In the future"),
    ],
)
def test_the_state_of_a_mark(analysis, state):
    assert [status.state for status in analysis.marks] == [state]


def test_a_number_that_reads_as_a_date_gets_its_cure():
    (finding,) = stuck_marks(analysed(mark("19001010", "19001009")))
    assert "DataTypeOverride" in finding.advice


@pytest.mark.parametrize(
    ("held", "good", "bad"),
    [
        ("2026-06-20 01:02:03.123", "2026-06-01", ["01/06/2026", "2026-02-30", "20260601", "2031-01-01", ""]),
        ("48000", "-1", ["47,000", "4.5", "2026-06-01", "٤"]),
        ("0x00FF", "0x00aa", ["255", "0xZZ"]),
        ("North", "O'Brien", ["a\nb", "x" * 201]),
    ],
)
def test_a_value_must_be_of_the_marks_kind(held, good, bad):
    assert value_to_set(mark(held, None), f" {good} ", at(720)) == good
    for text in bad:
        with pytest.raises(AdminError):
            value_to_set(mark(held, None), text, at(720))


@pytest.mark.parametrize(("value", "warning"), [("2026-06-01", "twice"), ("2026-06-25", "never will be")])
def test_the_preview_warns_in_either_direction(value, warning):
    analysis = analysed(mark())
    (said,) = effects(analysis.history, plan(analysis.catalog, SetMark(7, value)).change).warnings
    assert warning in said


def test_a_running_load_keeps_its_mark_from_a_change_and_an_undo():
    catalog = analysed(mark()).catalog
    done = plan(catalog, SetMark(7, "2026-06-01")).change
    running = catalog.with_rows([row(31, 1, "E/C", 721, None)])
    assert plan(running, SetMark(7, "2026-06-01")).forbidden
    with pytest.raises(AdminError, match="run 31 of P1 is still open"):
        plan_undo(running, done, 1)


def test_a_moved_mark_shows_that_a_flagged_start_ran():
    catalog = catalog_of(row(1, 1, "S/C"), row(2, 1, start=24, seconds=0.05))
    moved = replace(catalog, mark_movers=frozenset({2}))
    last_set = replace(catalog, marks=[mark(run=2)])
    outcomes = [Analysis(each).history.flagged_starts[0].outcome for each in (catalog, moved, last_set)]
    assert outcomes == ["skipped", "ran", "ran"]

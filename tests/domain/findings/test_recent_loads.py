from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.findings.recent_loads import RECENT_CYCLES, recent_loads
from catalog_admin.domain.ledger.cells import CellState
from tests.estate import CUSTOMER, NIGHTLY, ORDER, OTHER, PRODUCT, Estate, night
from tests.support import catalog_of


def loads_at(estate, hour):
    return recent_loads(Analysis(estate.catalog(hour)))


def last_day(estate, hour):
    tally = loads_at(estate, hour).last_day
    return tally.figure, tally.exceptions


def test_a_healthy_night_is_whole():
    found = loads_at(Estate().nights(30), night(29, 9))
    assert (found.last_day.figure, found.last_day.exceptions) == ("3 of 3", "")
    assert [each.state for each in found.cycles[NIGHTLY]] == [CellState.LOADED] * RECENT_CYCLES


def test_a_failed_night_counts_what_was_not_reached_until_its_rerun():
    estate = Estate().nights(12).run(night(12), fail=PRODUCT)
    assert last_day(estate, night(12, 3)) == ("1 of 3", "1 failed, 1 not reached")
    assert last_day(estate.run(night(12, 4)), night(12, 9)) == ("3 of 3", "")


def test_a_success_that_skipped_is_not_done():
    estate = Estate().nights(12).run(night(12), fail=PRODUCT).run(night(13))
    assert last_day(estate, night(13, 9)) == ("2 of 3", "1 silent skip")


def test_a_night_in_which_nothing_started_is_expected_and_has_its_cycle():
    estate = Estate().nights([*range(12), 13])
    assert last_day(estate, night(14, 9)) == ("0 of 3", "3 not started")
    last = loads_at(estate, night(14, 9)).cycles[NIGHTLY][-3:]
    assert [(each.state, bool(each.run)) for each in last] == [
        (CellState.NOT_STARTED, False),
        (CellState.LOADED, True),
        (CellState.NOT_STARTED, False),
    ]


def test_a_frequent_batch_counts_each_cycle_and_a_weekly_one_only_on_its_day():
    estate = Estate()
    for hour in range(0, 24 * 66, 6):
        estate.run(hour)
        if hour % (24 * 7) == 0:
            estate.run(hour + 2, OTHER)
    found = loads_at(estate, 24 * 66 - 1)
    assert (found.last_day.figure, len(found.cycles[OTHER])) == ("12 of 12", 10)


def test_an_empty_catalog_expects_nothing():
    found = recent_loads(Analysis(catalog_of()))
    assert (found.last_day.worst, found.cycles) == (None, {})


def test_a_disabled_package_leaves_its_cycles_incomplete():
    estate = Estate().nights(12)
    estate.simulation.set_enabled(PRODUCT, False)
    last = loads_at(estate.nights([12, 13]), night(13, 9)).cycles[NIGHTLY][-1]
    assert (last.outcome, last.state, last.tally.figure) == ("incomplete", CellState.IDLE, "2 of 3")


def test_a_cycle_is_idle_if_an_enabled_package_was_or_if_all_are_disabled():
    estate = Estate().nights(12)
    estate.simulation.set_enabled(PRODUCT, False)
    estate.run(night(12)).simulation.set_enabled(PRODUCT, True)
    assert loads_at(estate, night(12, 9)).cycles[NIGHTLY][-1].state == CellState.IDLE
    for id in (CUSTOMER, PRODUCT, ORDER):
        estate.simulation.set_enabled(id, False)
    assert loads_at(estate.run(night(13)), night(13, 9)).cycles[NIGHTLY][-1].state == CellState.IDLE

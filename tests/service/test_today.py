from contextlib import closing
from datetime import time

import pytest

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.findings.triage import triage
from catalog_admin.domain.period.latest import NextRun
from catalog_admin.domain.period.review import NightState
from catalog_admin.domain.preferences import Preferences
from catalog_admin.domain.schedule.stated import StatedBatch
from catalog_admin.service.opening import open_target
from catalog_admin.service.today import batch_nights, nights_words
from catalog_admin.work import Work
from tests.estate import NIGHTLY, ORDER, OTHER, PRODUCT, Estate, night
from tests.support import catalog_of


def nights_of(catalog, **stated):
    analysis = Analysis(catalog, Preferences(batches={NIGHTLY: StatedBatch(**stated)} if stated else {}))
    return batch_nights(analysis, triage(analysis))


def answers(estate, hour, **stated):
    (found,) = nights_of(estate.catalog(hour), **stated)
    return found.last, found.last_note, found.next


def test_a_healthy_night_is_complete():
    found = nights_of(Estate().nights(30).catalog(night(29, 9)))
    assert [(each.last, each.next, each.next_note) for each in found] == [
        (NightState.COMPLETE, NextRun.READY, "01:00 tomorrow")
    ]
    assert nights_words(found) == "Last night: 1 of 1 batch was complete. Next run: no risk is known."


def test_a_failed_night_is_incomplete_and_spoils_the_next_until_its_rerun():
    estate = Estate().nights(12).run(night(12), fail=PRODUCT)
    assert answers(estate, night(12, 3)) == (NightState.STILL_MISSING, "1 of 3 loaded", NextRun.LOSES)
    assert answers(estate.run(night(12, 4)), night(12, 9)) == (
        NightState.COMPLETE,
        "3 of 3 after a rerun",
        NextRun.READY,
    )


def test_a_night_that_began_late_is_not_counted_with_the_next():
    estate = Estate().nights(12).run(night(12, 4)).run(night(13))
    assert answers(estate, night(13, 2))[:2] == (NightState.COMPLETE, "3 of 3 loaded")


def test_flags_that_expire_in_time_spoil_nothing():
    assert answers(Estate(16).nights(12).run(night(12), fail=PRODUCT), night(12, 3))[2] == NextRun.READY


def test_a_success_that_skipped_is_incomplete():
    estate = Estate().nights(12).run(night(12), fail=PRODUCT).run(night(13))
    assert answers(estate, night(13, 9)) == (NightState.STILL_MISSING, "2 of 3 loaded", NextRun.READY)


def test_a_night_in_which_nothing_started_is_not_hidden_by_the_one_before():
    (found,) = nights_of(Estate().nights(14).catalog(night(14, 9)))
    assert (found.last, found.last_note, found.next) == (
        NightState.STILL_MISSING,
        "Did not start",
        NextRun.MAY_MISS,
    )


def test_a_start_that_is_only_awaited_does_not_hide_the_night_before():
    assert answers(Estate().nights(14), night(15, 1.05))[0] == NightState.STILL_MISSING
    assert answers(Estate().nights(15), night(15, 1.05))[0] == NightState.NOT_OVER


def test_a_run_is_not_over_until_it_is_stuck_and_then_spoils_the_next():
    estate = Estate().nights(12).run(night(12), kill=ORDER)
    assert answers(estate, night(12, 1.5))[0] == NightState.NOT_OVER
    assert answers(estate, night(12, 20)) == (NightState.STILL_MISSING, "2 of 3 loaded", NextRun.LOSES)


def test_a_frequent_batch_shows_its_worst_cycle_and_a_weekly_one_its_last():
    estate, end = Estate(2), 24 * 66
    for hour in range(0, end, 6):
        estate.run(hour, fail=PRODUCT if hour == end - 18 else None)
        if hour % (24 * 7) == 0:
            estate.run(hour + 2, OTHER)
    frequent, weekly = nights_of(estate.catalog(end - 1))
    assert (frequent.last, frequent.last_note) == (NightState.INCOMPLETE, "06:00: 1 of 3 loaded")
    assert (weekly.last, weekly.last_note[:7]) == (NightState.COMPLETE, "3 Aug: ")


def test_a_disabled_package_counts_against_the_next_run_before_it_has_cost_a_load():
    estate = Estate().nights(12)
    estate.simulation.set_enabled(PRODUCT, False)
    assert answers(estate, night(11, 9)) == (NightState.COMPLETE, "3 of 3 loaded", NextRun.LOSES)
    assert answers(estate.nights([12, 13]), night(13, 9))[:2] == (NightState.STILL_MISSING, "2 of 3 loaded")


def test_a_dropped_package_may_be_dropped_again():
    estate = Estate().nights(12).nights([12], without={ORDER})
    assert answers(estate, night(12, 9)) == (NightState.STILL_MISSING, "2 of 3 loaded", NextRun.MAY_LOSE)


@pytest.mark.parametrize(
    ("deadline", "last", "coming"),
    [(time(6), NightState.COMPLETE, NextRun.ON_TIME), (time(1, 10), NightState.LATE, NextRun.LATE)],
)
def test_a_deadline_judges_both(deadline, last, coming):
    assert answers(Estate().nights(20), night(19, 9), deadline=deadline)[::2] == (last, coming)


def test_without_a_schedule_the_next_run_is_not_known():
    assert answers(Estate().nights(2), night(1, 9))[2] == NextRun.UNKNOWN


def test_an_empty_catalog_has_no_answers():
    assert nights_words(nights_of(catalog_of())) == ""


def test_a_batch_whose_packages_are_overdue_is_not_ready(shared):
    with closing(open_target(shared / "catalogs/nightly-2023/green-belt", Work())) as session:
        analysis = session.read(Work())
    assert [each.next for each in batch_nights(analysis, triage(analysis))] == [NextRun.MAY_LOSE]

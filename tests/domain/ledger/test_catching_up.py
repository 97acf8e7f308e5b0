"""Whether later loads made up for a thin or lost one, without a reload."""

import pytest

from catalog_admin.domain.coverage.gaps import GapState
from catalog_admin.domain.findings.kinds import Kind
from catalog_admin.domain.findings.ranking import find_all
from catalog_admin.domain.findings.reloads import lost_days
from catalog_admin.domain.preferences import Preferences
from tests.domain.changes.support import OF_VOLUMES, findings, states, thin_site
from tests.reloading import (
    INVOICES,
    OFFICE,
    ORDERS,
    STOCK,
    Site,
    day,
    trial,
)


@pytest.mark.parametrize(("held_back", "thin_nights"), [(0, 1), (0.9, 2)])
def test_the_night_after_a_reload_by_day_has_fewer_rows_but_is_thin_only_if_it_lacks_some(
    held_back, thin_nights
):
    site = thin_site(noise=0.03).deliver().at(day(37, 11))
    site.apply(site.plan(35).change).run_alone(ORDERS, day(37, 11.1))
    assert len(site.hold_back(ORDERS, 38, held_back).nights(38, 40).coverage().thin) == thin_nights


def test_the_rows_of_a_missed_night_do_not_make_up_for_an_earlier_thin_one():
    site = Site().hold_back(ORDERS, 35).nights(0, 36).nights(37, 38)
    assert states(site) == [GapState.CAUGHT_UP, GapState.TO_RELOAD]
    assert findings(site) == {(Kind.LOW_VOLUME, "warning")}


@pytest.mark.parametrize(("extra", "recovery"), [(0, GapState.TO_RELOAD), (0.9, GapState.CAUGHT_UP)])
def test_a_feed_that_has_grown_makes_up_for_a_thin_load_only_with_rows_beyond_its_new_level(extra, recovery):
    site = Site().hold_back(ORDERS, 45).nights(0, 48)
    for night, run in list(enumerate(site.catalog.runs_of(ORDERS)))[33:]:
        site.rows[run.id] = round(site.rows[run.id] * 1.8 * (1 + extra * (night == 46)))
    assert states(site) == [recovery]


@pytest.mark.parametrize("counts_rows", [True, False])
@pytest.mark.parametrize("hour", [3, 16])
def test_a_retry_does_not_hide_that_a_failed_run_took_the_mark_past_its_rows(counts_rows, hour):
    site = Site(counts_rows=counts_rows).nights(0, 35)
    site.run(day(35, 1), fails=ORDERS, after_moving=True).run(day(35, hour)).nights(36, 38)
    assert site.lacking(ORDERS)
    assert (Kind.LOW_VOLUME, "warning") in findings(site)
    assert states(site) == [GapState.TO_RELOAD]
    assert [str(line.outcome) for line in site.coverage(35, 35, {ORDERS}).cycles] == ["incomplete"]
    assert site.follow(site.plan(35, 35, ids={ORDERS})).lacking(ORDERS) == []
    assert states(site) == [GapState.RELOADED]


def test_the_night_after_a_late_retry_is_not_thin():
    assert trial(57, week=OFFICE)[0] == []


@pytest.mark.parametrize(
    ("how", "severity"), [("caught up", None), ("no mark", "info"), ("fell short", "warning")]
)
def test_a_loss_of_over_a_week_ago_is_reported_until_its_rows_are_back(how, severity):
    site, id = Site().nights(0, 35), STOCK if how == "no mark" else ORDERS
    site.preferences = Preferences()
    (site.hold_back(ORDERS, 35, 1) if how == "fell short" else site).nights(36, 46).deliver()
    analysis = site.analysis()
    found = [each for each in find_all(analysis) if each.kind == Kind.OLD_GAP and id in each.package_ids]
    assert [each.severity for each in found] == [severity] * bool(severity)
    assert all(lost_days(analysis, each) == {day(35).date()} for each in found)
    if how == "fell short":
        site.follow(site.plan(35, 35, ids={ORDERS})).nights(46, 47)
        assert (site.lacking(ORDERS), findings(site, [Kind.OLD_GAP])) == ([], {(Kind.OLD_GAP, "info")})


@pytest.mark.parametrize("counts_rows", [True, False])
def test_rows_that_were_passed_over_still_warn_after_a_week(counts_rows):
    site = Site(counts_rows=counts_rows).nights(0, 35).run(day(35, 1), fails=ORDERS, after_moving=True)
    site.run(day(35, 3)).nights(36, 46)
    kind = Kind.OLD_GAP if counts_rows else Kind.LOW_VOLUME  # Without counts, no load is known to be sound.
    assert findings(site, [*OF_VOLUMES, Kind.OLD_GAP]) == {(kind, "warning")}


def test_an_old_thin_load_warns_until_it_is_reloaded():
    site = Site(days=70).hold_back(ORDERS, 35).nights(0, 56).deliver()
    assert findings(site, [*OF_VOLUMES, Kind.OLD_GAP]) == {(Kind.OLD_GAP, "warning")}
    site.follow(site.plan(35, 35, ids={ORDERS})).nights(56, 66)
    assert (site.lacking(ORDERS), findings(site, [*OF_VOLUMES, Kind.OLD_GAP])) == ([], set())


def test_a_light_day_that_a_failed_run_had_counted_whole_is_not_thin():
    site = Site(week=OFFICE).nights(0, 35).run(day(35, 1), fails=ORDERS, after_moving=True)
    site.rows[site.marks[ORDERS].execution_id] = 1000
    site.run(day(35, 3)).nights(36, 38)
    assert (findings(site, [Kind.LOW_VOLUME]), states(site)) == (set(), [])


def test_a_run_that_failed_after_it_had_counted_all_its_rows_loses_none():
    site = Site().nights(0, 35).run(day(35, 1), fails=ORDERS, after_moving=True)
    site.rows[site.marks[ORDERS].execution_id] = 4800
    site.run(day(35, 3)).nights(36, 38)
    assert (findings(site), states(site)) == (set(), [])


def test_a_thin_load_after_midnight_is_named_by_the_day_of_its_cycle():
    site = Site()
    for night in range(38):
        if night == 36:
            site.hold_back(INVOICES, 36, 1).hold_back(INVOICES, 37, 1)
        site.run(day(night, 23.98))
    thin = next(each for each in find_all(site.analysis()) if each.kind == Kind.LOW_VOLUME)
    first = site.coverage(ids={INVOICES}).thin[0]
    assert first.volume.start.date() > first.cell.cycle.start.date()
    assert str(first.cell.cycle.start.date()) in thin.summary

"""Nights played through the start rule, then read back as history."""

from hypothesis import given
from hypothesis import strategies as st

from catalog_admin.domain.catalog.rows import Package
from catalog_admin.domain.demo.simulation import Simulation
from catalog_admin.domain.forecast.now import statuses
from catalog_admin.domain.forecast.words import reasons, summary
from catalog_admin.domain.history.history import History
from catalog_admin.domain.runs.flagged import FlagOutcome
from catalog_admin.domain.start import StartAction
from tests.support import at

BATCH, CUSTOMER, PRODUCT, ORDER = 1, 2, 3, 4
HOURS = {CUSTOMER: 1 / 3, PRODUCT: 1 / 3, ORDER: 1.5}


def warehouse(adf=False, **options):
    names = ("Nightly", "Customer", "Product", "Order")
    return Simulation([Package(id, "DW", name, adf) for id, name in enumerate(names, 1)], **options)


def night(world, hour, fails=None, killed=None):
    """One run of the batch. Returns what each start did."""
    batch = world.start(BATCH, at(hour))
    did = {BATCH: world.decisions[batch]}
    for package, hours in HOURS.items() if world.works(batch) else ():
        run = world.start(package, at(hour), batch)
        did[package] = world.decisions[run]
        hour += hours if world.works(run) else 1 / 3600
        if world.works(run) and package == killed:
            return did
        if world.works(run) and package == fails:
            world.fail(run, at(hour))
            world.fail(batch, at(hour))
            return did
        world.finish(run, at(hour))
    world.finish(batch, at(hour))
    return did


def after_a_failure(**options):
    world = warehouse(**options)
    night(world, 1)
    night(world, 25, fails=ORDER)
    return world


def verdicts(world):
    return [(s.start.run.package_id, s.kind) for s in History(world.catalog(at(999))).skips]


def codes(world, package):
    latest = world.catalog(at(999)).latest(package)
    return f"{latest.status}/{latest.next_load}"


def test_without_expiry_the_next_night_skips_and_reports_success():
    world = after_a_failure()
    assert [codes(world, p) for p in (BATCH, CUSTOMER, PRODUCT, ORDER)] == ["F/R", "S/C", "S/C", "F/R"]
    assert night(world, 49) == {BATCH: "retry", CUSTOMER: "skip", PRODUCT: "skip", ORDER: "retry"}
    assert {codes(world, p) for p in (BATCH, CUSTOMER, PRODUCT, ORDER)} == {"S/P"}
    assert set(night(world, 73).values()) == {"run"}
    assert verdicts(world) == [(CUSTOMER, "Silent skip"), (PRODUCT, "Silent skip")]


def test_at_16_hours_the_next_night_loads_and_the_expiry_is_logged():
    world = after_a_failure(expiry_hours=16)
    assert night(world, 49) == {BATCH: "retry", CUSTOMER: "expired", PRODUCT: "expired", ORDER: "retry"}
    assert verdicts(world) == [(CUSTOMER, "Flag expired"), (PRODUCT, "Flag expired")]
    assert all(activity.text.startswith("Restart flags expired") for activity in world.expiries.values())


def test_at_16_hours_a_morning_rerun_still_skips_what_had_loaded():
    world = after_a_failure(expiry_hours=16)
    night(world, 33)
    assert verdicts(world) == [(CUSTOMER, "Restart skip"), (PRODUCT, "Restart skip")]


def test_a_failed_restart_renews_the_flag_while_the_data_gets_old():
    world = after_a_failure(expiry_hours=16)
    night(world, 34, fails=ORDER)
    customer = statuses(History(world.catalog(at(49))))[1]
    assert (customer.next_start, round(customer.flag_age_hours), round(customer.hours_since_load)) == (
        "skip",
        15,
        24,
    )


def test_the_forecast_names_the_failure():
    catalog = after_a_failure().catalog(at(46))
    found = statuses(History(catalog))
    assert summary(catalog, found, None) == (
        "2 packages will skip their next start. Nightly failed 18.8 h ago. Of the others, 2 will retry."
    )
    assert "failed run 5 of Nightly never expires" in reasons(catalog, found[1])[0]


def test_a_killed_run_costs_two_cycles():
    world = warehouse()
    night(world, 1)
    night(world, 25, killed=PRODUCT)
    catalog = world.catalog(at(40))
    product = statuses(History(catalog))[2]
    assert (product.next_start, product.stuck, product.flag) == ("abort", True, None)
    assert "the batch aborts and flags this package" in " ".join(reasons(catalog, product))
    assert night(world, 49) == {BATCH: "abort"}
    assert night(world, 73)[PRODUCT] == "skip"
    assert verdicts(world) == [(PRODUCT, "Silent skip")]


def test_a_killed_retry_skips_the_whole_batch():
    world = after_a_failure()
    night(world, 30, killed=ORDER)
    assert night(world, 31) == {BATCH: "skip"}
    assert verdicts(world)[-1] == (BATCH, "Silent skip")


def test_disabling_a_failed_package_loses_its_retry_and_leaves_no_flag():
    world = after_a_failure()
    world.set_enabled(ORDER, False)
    assert night(world, 30)[ORDER] == "disabled"
    world.set_enabled(ORDER, True)
    assert night(world, 49)[ORDER] == "run"


def test_preserved_skips_are_recorded_on_data_factory_only():
    for adf, expected in ((True, "C/P"), (False, "S/P")):
        world = after_a_failure(adf=adf, preserve_skips=True)
        night(world, 30)
        assert codes(world, CUSTOMER) == expected
        assert {start.recorded for start in History(world.catalog(at(31))).flagged_starts} == {adf}


def test_a_package_that_ends_after_its_batch_failed_is_flagged():
    world = warehouse()
    batch = world.start(BATCH, at(1))
    child = world.start(CUSTOMER, at(1), batch)
    world.fail(batch, at(2))
    world.finish(child, at(3))
    assert codes(world, CUSTOMER) == "S/C"


MISHAPS = st.sampled_from([{}, {}, *({kind: p} for kind in ("fails", "killed") for p in HOURS)])
NIGHTS = st.lists(st.tuples(st.integers(3, 30), MISHAPS), max_size=12)


def lived(nights, expiry):
    world, hour = warehouse(expiry_hours=expiry), 1
    night(world, hour)
    for gap, mishap in nights:
        hour += gap
        night(world, hour, **mishap)
    return world, hour


@given(NIGHTS, st.sampled_from([0, 5, 16]))
def test_history_recovers_what_each_start_did(nights, expiry):
    world, hour = lived(nights, expiry)
    history = History(world.catalog(at(hour + 3)))
    read = {start.run.id: start.outcome for start in history.flagged_starts}
    for decision, outcome in (
        (StartAction.SKIP, FlagOutcome.SKIPPED),
        (StartAction.EXPIRED, FlagOutcome.EXPIRED),
    ):
        assert {id for id in read if read[id] == outcome} == {
            id for id, did in world.decisions.items() if did == decision
        }
    for run in history.catalog.executions:
        assert history.is_real_load(run) == (run.status == "S" and world.works(run.id))
    assert history.pasts.flags.contradictions == {}


@given(NIGHTS, st.sampled_from([0, 5, 16]), st.integers(3, 30))
def test_the_forecast_is_what_then_happens(nights, expiry, gap):
    world, hour = lived(nights, expiry)
    forecast = statuses(History(world.catalog(at(hour + 3))), at=at(hour + gap))
    for status in reversed(forecast):  # children first, since a batch's abort changes their rows
        assert world.decisions[world.start(status.package.id, at(hour + gap))] == status.next_start

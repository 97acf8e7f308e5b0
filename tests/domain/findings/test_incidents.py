from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.findings.triage import triage
from tests.estate import ORDER, PRODUCT, Estate, night
from tests.reloading import INVOICES, NIGHTLY, ORDERS, Site, day


def found_in(estate, hour):
    return triage(Analysis(estate.catalog(hour)))


def kinds(found):
    return [[part.kind for part in incident.parts] for incident in found.incidents]


def test_a_failure_and_its_flags_are_one_incident_that_says_each_thing_once():
    found = found_in(Estate(48).nights(20).run(night(20), fail=PRODUCT), night(20, 4))
    incident = found.incidents[0]
    assert kinds(found)[0] == ["failed_batch", "stale_flag"]
    words = " ".join([found.answer, incident.lead.summary, incident.lead.happened, incident.effects])
    assert f"{words} {incident.advice}".count("will skip") == 1
    assert (f"{incident.due:%d %H:%M}", incident.severity) == ("22 00:33", "critical")  # to end by 01:00
    assert found.tally_words == "2 incidents (1 critical, 1 warning), from 3 findings"


def test_a_batch_that_waits_for_a_failed_one_is_part_of_its_incident():
    site = Site().nights(0, 30).run(day(30, 1), fails=INVOICES).at(day(30, 8))
    found = triage(site.analysis())
    assert (kinds(found)[0], found.tally.total) == (["failed_batch", "stale_flag", "missed_schedule"], 1)
    assert found.incidents[0].advice.endswith("After a rerun, check that Marts ran too.")
    found = triage(site.run(day(30, 9), batches=[NIGHTLY]).at(day(30, 14)).analysis())
    assert (kinds(found)[0], found.tally.total) == (["missed_schedule"], 1)


def test_a_batch_that_had_stopped_before_its_leader_failed_is_its_own_incident():
    site = Site().nights(0, 29).run(day(29, 1), batches=[NIGHTLY]).run(day(30, 1), fails=INVOICES)
    found = triage(site.at(day(30, 8)).analysis())
    assert {"failed_batch", "missed_schedule"} <= {own[0] for own in kinds(found)}


def test_a_reload_that_may_have_worked_is_one_warning_and_not_also_advice_to_reload():
    site = Site(2, days=70)
    for number in range(48, 55):
        site.hold_back(ORDERS, number, 1).hold_back(INVOICES, number, 1)
    site.nights(0, 60).at(day(59, 8))
    site.deliver().apply(site.plan(48, 54, [ORDERS]).change)
    found = triage(site.run(day(60, 1)).at(day(60, 8)).analysis())
    about = [each for each in found.findings if ORDERS in each.package_ids and each.severity != "info"]
    assert [each.summary for each in about] == ["The reload of Orders has left no proof."]


def test_the_deadline_is_the_expiry_where_a_later_rerun_would_load_twice():
    (incident,) = found_in(Estate(16).nights(20).run(night(20), fail=PRODUCT), night(20, 4)).incidents
    assert f"{incident.due:%d %H}" == "21 17"


def test_the_skips_and_the_losses_of_one_failure_are_one_incident():
    estate = Estate(48).nights(20).run(night(20), fail=PRODUCT).run(night(21))
    incident = found_in(estate, night(21, 9)).incidents[0]
    assert {"silent_skip", "lost_load"} <= {part.kind for part in incident.parts}


def test_an_overdue_load_is_shown_with_its_cause_at_its_own_severity():
    estate = Estate(16).nights(20)
    estate.simulation.set_enabled(ORDER, False)
    found = found_in(estate.nights(range(20, 24)), night(23, 9))
    assert kinds(found) == [["disabled_package", "no_recent_load"]]
    assert (found.incidents[0].lead.summary, found.tally.words) == ("Order is disabled.", "1 critical")


def test_overdue_loads_with_two_causes_stay_an_incident_of_their_own():
    estate = Estate(16).nights(20)
    estate.simulation.set_enabled(ORDER, False)
    found = found_in(estate.nights(range(20, 24), without={PRODUCT}), night(23, 9))
    assert kinds(found) == [["lost_load"], ["no_recent_load"], ["disabled_package"]]


def test_a_stuck_run_takes_in_the_starts_that_it_holds_up():
    found = found_in(Estate(16).nights(20).run(night(20), kill=PRODUCT), night(22, 9))
    assert [parts[:2] for parts in kinds(found)] == [["stuck_run", "missed_schedule"]]

from datetime import UTC, datetime, timedelta

from catalog_admin.domain.alerts.muting import Mutes
from catalog_admin.domain.alerts.scope import Scope
from catalog_admin.domain.alerts.standing import standing_of
from catalog_admin.domain.alerts.telling import Account, Round
from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.findings.model import Severity
from tests.estate import CUSTOMER, NIGHTLY, ORDER, OTHER, Estate, night

NOON = datetime(2026, 6, 21, 12, tzinfo=UTC)
FAILURE = f"failed_batch/{NIGHTLY}/"


class Recipient:
    def __init__(self, pages=False, expiry=16, fail=CUSTOMER):
        self.estate = Estate(expiry).nights(20).run(night(20), fail=fail)
        self.account, self.pages = Account(), pages

    def standing(self, hour):
        return standing_of(Analysis(self.estate.catalog(hour)))

    def look(self, hour):
        found = Round("Prod", "prod", NOON, self.standing(hour), (), timedelta(hours=4), lambda _: {})
        before, self.account = self.account, self.account.after(found, Scope(), self.pages)
        return self.account.waiting[len(before.waiting) :]


def test_a_warning_that_turns_critical_pages_again_and_leaves_one_incident():
    pager = Recipient(pages=True)
    (warning,) = pager.look(night(20, 2))
    critical, ended = pager.look(night(20, 4))
    assert (critical.severity, ended.severity) == (Severity.CRITICAL, Severity.INFO)
    assert critical.topic != warning.topic == ended.topic
    pager.estate.run(night(20, 5))
    assert [(each.severity, each.topic) for each in pager.look(night(20, 6))] == [
        (Severity.INFO, critical.topic)
    ]


def test_each_batch_has_its_own_incident():
    pager = Recipient(pages=True)
    (first,) = pager.look(night(20, 2))
    pager.estate.run(night(20, 2.1), batch=OTHER, fail=OTHER + 1)
    (second,) = pager.look(night(20, 2.4))
    assert (second.severity, second.topic == first.topic) == (Severity.WARNING, False)


def test_the_incident_of_a_whole_catalog_from_an_earlier_record_is_resolved():
    recipient = Recipient()
    recipient.look(night(20, 2))
    recipient.pages = True
    recipient.estate.run(night(20, 2.1))
    assert [(each.severity, each.topic) for each in recipient.look(night(20, 3))] == [(Severity.INFO, "prod")]


def test_one_outage_is_one_incident_and_one_acknowledgement():
    pager = Recipient(pages=True, expiry=0, fail=ORDER)
    standing = pager.standing(night(20, 4))
    assert len(standing.troubles) > 1
    assert len(pager.look(night(20, 4))) == 1
    muted = Mutes().with_acknowledged(standing, FAILURE, "", "ann", NOON).covering(standing, NOON)
    assert muted.keys() == standing.troubles.keys()


def test_loads_that_become_overdue_are_no_news_where_the_failure_is_known():
    recipient = Recipient()
    recipient.look(night(20, 4))
    mutes = Mutes().with_acknowledged(recipient.standing(night(20, 4)), FAILURE, "", "ann", NOON)
    for day in (21, 22, 23):
        recipient.estate.run(night(day), fail=CUSTOMER)
    later = recipient.standing(night(23, 4))
    assert f"no_recent_load/{NIGHTLY}/" in later.troubles
    assert (recipient.look(night(23, 4)), mutes.covering(later, NOON).keys()) == ((), later.troubles.keys())

from datetime import UTC, datetime, timedelta

from catalog_admin.domain.alerts.muting import Mutes
from catalog_admin.domain.alerts.news import ToldSoFar, news_for
from catalog_admin.domain.alerts.standing import standing_of
from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.findings.kinds import Kind
from tests.estate import CUSTOMER, NIGHTLY, ORDER, OTHER, Estate, night

NOON = datetime(2026, 6, 21, 12, tzinfo=UTC)
FAILURE = f"failed_batch/{NIGHTLY}/"


class Follower:
    """Looks at an estate as a watcher does, and keeps what it has been told."""

    def __init__(self, expiry=16, fail=CUSTOMER):
        self.estate = Estate(expiry).nights(20).run(night(20), fail=fail)
        self.ledger, self.mutes = ToldSoFar(), Mutes()

    def standing(self, hour, ignored=()):
        return standing_of(Analysis(self.estate.catalog(hour)), ignored)

    def look(self, hour, now=NOON, ignored=()):
        standing = self.standing(hour, ignored)
        news, self.ledger = news_for(self.ledger, standing, self.mutes.covering(standing, now))
        turns = [f"{turn} {trouble.finding.kind}" for turn, trouble in news.turns]
        return turns + [f"Resolved {told.kind}" for told in news.resolved]


def test_a_failure_is_told_once_then_when_worse_and_when_resolved():
    follower = Follower()
    assert follower.look(night(20, 1.3)) == ["New failed_batch"]
    assert follower.look(night(20, 1.4)) == []
    follower.estate.run(night(20, 1.5), fail=CUSTOMER)
    assert follower.look(night(20, 1.9)) == []
    follower.estate.run(night(20, 2), fail=CUSTOMER)
    assert follower.look(night(20, 2.3)) == ["Worse failed_batch"]
    follower.estate.run(night(20, 8))
    assert follower.look(night(20, 9)) == ["Resolved failed_batch"]
    assert follower.look(night(20, 10)) == []


def test_a_failure_is_told_again_once_its_data_is_an_hour_overdue():
    follower = Follower()
    assert [follower.look(night(20, hour)) for hour in (2, 2.4, 2.6, 5)] == [
        ["New failed_batch"],
        [],
        ["Worse failed_batch"],
        [],
    ]


def test_a_rerun_that_is_under_way_resolves_nothing():
    follower = Follower()
    follower.look(night(20, 2))
    follower.estate.run(night(20, 4), kill=CUSTOMER)
    assert follower.look(night(20, 4.1)) == []


def test_a_failure_after_a_success_that_no_check_saw_is_new_and_not_acknowledged():
    follower = Follower()
    follower.look(night(20, 2))
    follower.mutes = Mutes().with_acknowledged(follower.standing(night(20, 2)), FAILURE, "", "ann", NOON)
    follower.estate.run(night(20, 4)).run(night(21), fail=CUSTOMER)
    assert follower.look(night(21, 2)) == ["New failed_batch"]


def test_a_kind_that_is_ignored_is_not_called_resolved():
    follower = Follower()
    follower.look(night(20, 2))
    assert follower.look(night(20, 3), ignored=[Kind.FAILED_BATCH]) == []


def test_one_reminder_comes_in_the_hour_before_the_deadline():
    follower = Follower(expiry=0, fail=ORDER)
    follower.look(night(20, 22))
    said = {minute: follower.look(night(20, 23) + minute / 60) for minute in range(0, 120, 10)}
    ((minute, news),) = [(minute, news) for minute, news in said.items() if news]
    assert (minute, news) == (50, ["Reminder failed_batch"])  # The rerun needs ten minutes before 01:00.


def test_a_first_alert_close_to_the_deadline_needs_no_reminder():
    follower = Follower(expiry=0, fail=ORDER)
    assert "New stale_flag" in follower.look(night(20, 24.3))
    assert follower.look(night(20, 24.6)) == []


def test_an_acknowledged_finding_returns_when_worse():
    follower = Follower()
    follower.mutes = Mutes().with_acknowledged(follower.standing(night(20, 2)), FAILURE, "", "ann", NOON)
    assert follower.look(night(20, 2)) == []
    follower.estate.run(night(20, 4), fail=CUSTOMER).run(night(20, 6), fail=CUSTOMER)
    assert follower.look(night(20, 7)) == ["New failed_batch"]


def test_a_silence_holds_for_its_batch_until_its_time():
    follower, until = Follower(), NOON + timedelta(hours=1)
    follower.look(night(20, 2))
    follower.mutes = Mutes().with_silence(follower.standing(night(20, 2)), NIGHTLY, until, "")
    follower.estate.run(night(20, 2.1), batch=OTHER, fail=OTHER + 1)
    assert follower.look(night(20, 2.4)) == ["New failed_batch"]
    assert follower.look(night(20, 2.4), now=until) == ["Still open failed_batch"]


def test_only_a_new_critical_finding_gets_through_a_silence():
    follower = Follower()
    follower.mutes = Mutes().with_silence(follower.standing(night(20, 2)), None, NOON + timedelta(days=1), "")
    follower.estate.run(night(20, 2.1), batch=OTHER, fail=OTHER + 1)
    assert follower.look(night(20, 2.4)) == []
    follower.estate.run(night(20, 4), fail=CUSTOMER).run(night(20, 6), fail=CUSTOMER)
    assert follower.look(night(20, 7)) == ["New failed_batch"]


def test_maintenance_holds_a_new_critical_finding_until_its_end():
    follower, until = Follower(), NOON + timedelta(hours=4)
    follower.mutes = Mutes().with_silence(follower.standing(night(20, 2)), None, until, "", starts=NOON)
    for hour in (3, 4):
        follower.estate.run(night(20, hour), fail=CUSTOMER)
    assert follower.standing(night(20, 6)).severity == "critical"
    assert follower.look(night(20, 6)) == []
    assert follower.look(night(20, 6), now=until) == ["New failed_batch"]

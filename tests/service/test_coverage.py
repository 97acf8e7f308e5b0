"""A dated load's gap stays a finding once its day is no longer among the rows read."""

from unittest.mock import patch

from catalog_admin.domain.findings.triage import triage
from catalog_admin.service import session as sessions
from catalog_admin.service.alerts.checking import CheckOptions
from catalog_admin.service.coverage import changing_backfill
from catalog_admin.work import Work
from tests.db.read.support import session_on, shrunk
from tests.estate import CUSTOMER, Estate, night
from tests.support import at


def test_a_gap_that_a_check_saw_is_remembered():
    def gap_finding(estate, day):
        session = session_on(estate.catalog(night(day, 9)))
        findings = triage(CheckOptions().analyse(session, Work())).findings
        return next(finding.summary for finding in findings if finding.kind == "unfilled_gap")

    estate = Estate().nights(day for day in range(20) if day != 15)
    since = at(night(12)).date()
    session_on(estate.catalog(0)).change_preferences(
        changing_backfill(lambda kept: kept.with_dated_loads([CUSTOMER], since))
    )
    with shrunk(), patch.object(sessions, "LATEST_DAYS", 10):
        summaries = [gap_finding(estate, 19)]
        summaries += [gap_finding(estate.nights(range(day - 4, day + 1)), day) for day in (24, 29, 34)]
    assert summaries == ["The dated load Customer has 1 gap to backfill."] * 4

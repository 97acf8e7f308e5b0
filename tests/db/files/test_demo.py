"""The demo as it is opened."""

from contextlib import closing
from datetime import datetime, timedelta

import pytest

from catalog_admin.db.files import demo
from catalog_admin.domain.findings.triage import triage
from catalog_admin.domain.preferences import Preferences
from catalog_admin.domain.timing.progress import live_progress
from catalog_admin.service.opening import Demo, open_target
from catalog_admin.work import Work
from tests.conftest import DEMO_NOW


@pytest.mark.parametrize("now", [DEMO_NOW, datetime(2027, 4, 2, 3)])
def test_it_has_a_deadline_at_risk_and_a_snapshot_to_backfill(monkeypatch, now):
    monkeypatch.setattr(demo, "present", lambda: now)
    with closing(open_target(Demo(), Work())) as session:
        found = {finding.kind: finding.summary for finding in triage(session.read(Work())).findings}
    assert found["late_finish"].startswith("Nightly_DW will miss its deadline of")
    assert found["unfilled_gap"] == "The dated load FACT_StockSnapshot has 1 gap to backfill."


def test_what_the_user_takes_back_returns_only_with_a_fresh_start():
    with closing(open_target(Demo(), Work())) as session:
        stated = session.preferences()
        session.change_preferences(lambda _: Preferences())
    for target, expected in ((Demo(), Preferences()), (Demo(fresh=True), stated)):
        with closing(open_target(target, Work())) as session:
            assert session.preferences() == expected


def test_its_running_batch_never_turns_stuck_while_it_is_open(monkeypatch):
    with closing(open_target(Demo(), Work())) as session:
        for minutes in (0, 44, 70, 200):
            monkeypatch.setattr(
                demo, "present", lambda minutes=minutes: DEMO_NOW + timedelta(minutes=minutes)
            )
            running = live_progress(session.refresh(Work()))
            assert [(run.batch.name, run.done) for run in running] == [("Reload_History", 1)]

"""What the window's tests are given is what they would have worked out, and is theirs alone."""

from contextlib import closing

from catalog_admin.domain.findings import triage
from catalog_admin.service.opening import Demo, open_target
from catalog_admin.work import Work


def read():
    with closing(open_target(Demo(), Work())) as session:
        return session.read(Work())


def answers(analysis):
    found = triage.triage(analysis, ())
    return [(each.kind, each.summary) for each in found.findings], found.tally, analysis.statuses


def test_a_copy_has_the_true_answers_whatever_was_done_to_another(demo_answers, monkeypatch):
    true = answers(read())
    spoiled, _ = demo_answers.original.copy()
    spoiled.statuses.clear()
    spoiled.catalog.packages.clear()
    vars(spoiled.ledger).clear()
    demo_answers.share(monkeypatch)
    given = read()
    assert "advice" in vars(given)
    assert answers(given) == true == answers(demo_answers.original.copy()[0])

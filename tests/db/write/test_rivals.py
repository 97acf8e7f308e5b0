"""A change beside a load or another administrator that writes to the same rows."""

import threading

import pytest

from catalog_admin.domain.changes.model import Conflict
from catalog_admin.domain.changes.requests import SetSettings
from catalog_admin.service import changes
from catalog_admin.service.user_data import journal
from catalog_admin.work import Work
from tests.db.write.support import (
    EXPIRY,
    MARGIN,
    ORDER,
    PRODUCT,
    REQUESTS,
    codes,
    contents,
    outcomes,
    prepare,
    ready,
    set_sql,
    setting,
    start_sql,
)


@pytest.mark.parametrize(
    ("name", "rival", "words"),
    [
        ("set", set_sql("'20'"), "holds 20 instead of 0"),
        ("set", set_sql("'0 '"), 'holds "0 " instead of 0'),
        ("set", set_sql("'FINANCE'", "Owner"), "holds FINANCE instead of Finance"),
        ("set", "DELETE admin.Configurations WHERE ConfigurationKey = 'Owner'", "Owner is gone"),
        ("clear", start_sql(PRODUCT), "DW/Product has started again, as run 30"),
        ("clear", start_sql(PRODUCT, id=15), "as run 15"),  # an ID that committed out of order
        ("clear", "UPDATE bfx.Execution SET NextLoadStatus = 'R' WHERE ExecutionID = 12", "Retry"),
        ("disable", start_sql(ORDER), "started again"),
        ("enable", "UPDATE bfx.Package SET IsEnabled = 1", "holds Enabled instead of Disabled"),
        ("close", "UPDATE bfx.Execution SET ExecutionStatus = 'S' WHERE ExecutionID = 21", "Success"),
        ("close", start_sql(MARGIN, parent=20), "is alive"),
    ],
)
def test_any_difference_changes_nothing(served, name, rival, words):
    proposal = ready(served, REQUESTS[name])
    script = proposal.script()
    served.database.execute(rival)
    before = contents(served)
    with pytest.raises(Conflict, match=words):
        changes.apply(proposal, Work())
    assert [error.number in (50002, 50003) for error in served.database.run(script).errors] == [True]
    assert (contents(served), outcomes()) == (before, ["refused"])


def test_another_package_may_start_meanwhile(served):
    proposal = ready(served, REQUESTS["clear"])
    served.database.execute(start_sql(MARGIN))
    changes.apply(proposal, Work())
    assert codes(served, 11) == codes(served, 12) == "S/P"


@pytest.mark.parametrize(
    "rival",
    [start_sql(PRODUCT), "UPDATE bfx.Execution SET NextLoadStatus = 'R' WHERE ExecutionID = 12"],
    ids=["a start", "an administrator"],
)
def test_a_rival_at_every_step_is_seen_or_kept_waiting(served, rival):
    session, seen = served.open(), set()
    session.allow_changes()
    for step in range(1, 100):
        served.database.execute("DELETE bfx.Execution WHERE ExecutionID = 30")
        served.database.execute("UPDATE bfx.Execution SET NextLoadStatus = 'C' WHERE ExecutionID IN (11, 12)")
        proposal, struck = prepare(session, REQUESTS["clear"]), []

        def strike(_request, struck=struck):
            blocked = served.database.run(f"SET LOCK_TIMEOUT 0 {rival}").errors
            struck.append("waits" if blocked else "late" if codes(served, 11) == "S/P" else "first")

        served.responder.faults.call("", strike, nth=step)
        try:
            changes.apply(proposal, Work())
        except Conflict:
            assert (struck, codes(served, 11), outcomes()[-1]) == (["first"], "S/C", "refused")
        else:
            assert struck != ["first"]
            assert (codes(served, 11), outcomes()[-1]) == ("S/P", "applied")
        served.responder.faults.clear()
        if not struck:
            break
        seen.update(struck)
    assert seen >= {"first", "waits"}


def test_of_two_administrators_one_wins(served):
    proposals = [ready(served, SetSettings({EXPIRY: value, "Owner": value})) for value in ("16", "20")]
    refused = []

    def confirm(proposal):
        try:
            changes.apply(proposal, Work())
        except Conflict as conflict:
            refused.append(conflict)

    threads = [threading.Thread(target=confirm, args=[proposal]) for proposal in proposals]
    for action in (threading.Thread.start, threading.Thread.join):
        list(map(action, threads))
    (winner,) = [entry for entry in journal.load() if entry.outcome == "applied"]
    assert (len(refused), sorted(outcomes())) == (1, ["applied", "refused"])
    assert setting(served) == setting(served, "Owner") == winner.change.edits[0].new_words

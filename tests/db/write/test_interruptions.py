"""A change that is cut off, fails or is cancelled is made whole or not at all, and the journal says which."""

import pytest

from catalog_admin.db.server import source as server
from catalog_admin.domain.changes.requests import Undo
from catalog_admin.errors import AdminError, Cancelled
from catalog_admin.service import changes
from catalog_admin.service.user_data import journal
from catalog_admin.work import Work
from tests.db.write.support import (
    REQUESTS,
    SIXTEEN,
    contents,
    make,
    outcomes,
    prepare,
    ready,
    set_sql,
    setting,
)
from tests.support import at


@pytest.mark.parametrize("after", [False, True], ids=["unheard", "unanswered"])
def test_the_connection_is_cut_at_every_step(served, responder, any_request, after):
    before, session = contents(served), served.open()
    make(session, any_request)
    changed, seen = contents(served), set()
    for step in range(1, 100):
        if contents(served) == changed:
            make(session, Undo())
        proposal = prepare(session, any_request)
        fault = responder.faults.drop("", nth=step, after=after)
        try:
            told = changes.apply(proposal, Work()).outcome
        except changes.OutcomeUnknown:
            told = "unknown"
        except AdminError as error:
            told = "failed" if "Nothing was changed" in str(error) else error
        responder.faults.clear()
        assert outcomes()[-1] == told
        changes.settle(session, Work())
        truth = outcomes()[-1]
        assert contents(served) == {"applied": changed, "failed": before}[truth]
        seen.add((told, truth))
        if not fault.hits:
            break
    lost_commit = ("unknown", "applied" if after else "failed")
    assert seen == {("failed", "failed"), lost_commit, ("applied", "applied")}


@pytest.mark.parametrize(("after", "truth"), [(False, "failed"), (True, "applied")])
def test_a_lost_commit_is_settled_at_the_next_connection(served, odbc_driver, after, truth):
    proposal = ready(served, SIXTEEN, driver=odbc_driver)
    served.responder.faults.drop("^(IF @@TRANCOUNT > 0 )?COMMIT", after=after)
    with pytest.raises(changes.OutcomeUnknown):
        changes.apply(proposal, Work())
    assert outcomes() == ["unknown"]
    changes.settle_on_connecting(served.open(), Work())
    assert (outcomes(), setting(served)) == ([truth], "16" if after else "0")


@pytest.mark.parametrize("how", ["fail", "drop"])
def test_a_failed_commit_is_not_settled_from_inside_its_own_transaction(served, odbc_driver, how):
    proposal = ready(served, SIXTEEN, driver=odbc_driver)
    getattr(served.responder.faults, how)(
        "^(IF @@TRANCOUNT > 0 )?COMMIT", *([9002, "Log full"] * (how == "fail"))
    )
    with pytest.raises(changes.OutcomeUnknown):
        changes.apply(proposal, Work())
    served.database.execute(set_sql("'Sales'", "Owner"))  # would time out behind a lock
    changes.settle(proposal.session, Work())
    assert (outcomes(), setting(served)) == (["failed"], "0")


def test_rows_that_have_moved_on_settle_nothing(served):
    proposal = ready(served, SIXTEEN)
    served.responder.faults.drop("^COMMIT$", after=True)
    with pytest.raises(changes.OutcomeUnknown):
        changes.apply(proposal, Work())
    served.database.execute(set_sql("'20'"))
    changes.settle(proposal.session, Work())
    assert outcomes() == ["unclear"]
    with pytest.raises(AdminError, match="Only a change that was applied"):
        prepare(proposal.session, Undo())


def test_settling_waits_for_a_commit_that_is_still_on_its_way(served, monkeypatch):
    monkeypatch.setattr(server, "LOCK_SECONDS", 0)
    proposal = ready(served, SIXTEEN)
    with journal.recording(proposal.session, proposal.change, at(), "app", ""):
        pass  # as if the program had died here
    with served.database.connect() as slow:
        slow.execute(f"BEGIN TRAN {set_sql('16')}")
        assert "holds a lock" in changes.settle_on_connecting(proposal.session, Work())[0]
        assert outcomes() == ["pending"]
        slow.execute("COMMIT")
    changes.settle(proposal.session, Work())
    assert outcomes() == ["applied"]


def test_the_journal_is_written_first_and_left_alone_while_the_change_is_under_way(served):
    proposal, other, seen = ready(served, SIXTEEN), served.open(), []

    def look(_request):
        seen.append((changes.settle(other, Work()), outcomes(), changes.is_writing()))

    served.responder.faults.call("UPDLOCK", look)
    changes.apply(proposal, Work())
    assert seen == [([], ["pending"], True)]
    assert not changes.is_writing()


@pytest.mark.parametrize("number", [1205, 1222, 229, 9002])
def test_an_error_in_the_second_statement_rolls_back_the_first(served, number):
    before, proposal = contents(served), ready(served, REQUESTS["enable"])
    served.responder.faults.fail("^UPDATE", number, "No", nth=2)
    with pytest.raises(AdminError, match="Nothing was changed"):
        changes.apply(proposal, Work())
    assert (contents(served), outcomes()) == (before, ["failed"])
    served.database.execute(set_sql("'1'"))  # would time out behind a lock


def test_cancelling_rolls_back(served):
    before, proposal, work = contents(served), ready(served, REQUESTS["enable"]), Work()
    served.responder.faults.call("^UPDATE", lambda _: work.cancel(), after=True)
    with pytest.raises(Cancelled):
        changes.apply(proposal, work)
    assert (contents(served), outcomes()) == (before, ["failed"])


def test_cancelling_too_late_is_not_reported_as_a_cancel(served):
    proposal, work = ready(served, SIXTEEN), Work()
    served.responder.faults.call("^COMMIT$", lambda _: work.cancel(), after=True)
    assert changes.apply(proposal, work).outcome == "applied"
    assert setting(served) == "16"

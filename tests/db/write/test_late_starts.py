"""Starts just before and just after the commit."""

import re

import pytest

from catalog_admin.domain.changes.model import Conflict
from catalog_admin.service import changes
from catalog_admin.service.user_data import journal
from catalog_admin.work import Work
from tests.db.write.support import MARGIN, PRODUCT, REQUESTS, SIXTEEN, prepare, ready, start_sql


def start_after_commit(served, package):
    served.responder.faults.call(
        "^COMMIT$", lambda _: served.database.execute(start_sql(package)), after=True
    )


@pytest.mark.parametrize("change", [REQUESTS["clear"], SIXTEEN], ids=["a flag", "the expiry"])
def test_a_start_that_slips_through_is_reported_and_journalled(served, change):
    proposal = ready(served, change)
    start_after_commit(served, PRODUCT)
    entry = changes.apply(proposal, Work())
    assert (entry.outcome, journal.load()) == ("applied", [entry])
    assert entry.note.startswith("DW/Product (run 30) started as the change was being made")


def test_another_packages_start_is_no_alarm(served):
    proposal = ready(served, REQUESTS["clear"])
    start_after_commit(served, MARGIN)
    assert changes.apply(proposal, Work()).note == ""


def test_a_failed_look_is_admitted_and_the_change_stands(served):
    proposal, faults = ready(served, REQUESTS["clear"]), served.responder.faults
    faults.call("^COMMIT$", lambda _: faults.drop("READCOMMITTEDLOCK"))
    entry = changes.apply(proposal, Work())
    assert (entry.outcome, "could not be checked" in entry.note) == ("applied", True)


def test_the_command_warns(served, cli):
    start_after_commit(served, PRODUCT)
    result = cli("clear-flags", "--package", "Product", *served.options(), "--yes", "--format", "json")
    assert (result.code, "(run 30) started" in result.json["warnings"][-1]) == (0, True)


def test_the_script_looks_again_too(served):
    script = prepare(served.open(), REQUESTS["clear"]).script()
    result = served.database.run(re.sub("WAITFOR .*", start_sql(PRODUCT), script))
    assert (result.errors, result.messages[0]) == ([], "Rows changed: 2")
    assert result.messages[1].startswith("Warning: a package started")


def test_runs_since_the_preview_are_read_without_being_locked(served):
    proposal = ready(served, REQUESTS["clear"])
    others = [{"ExecutionID": id, "PackageID": MARGIN} for id in range(100, 6100)]
    served.database.load("bfx.Execution", others)
    changes.apply(proposal, Work())
    assert sum(request.rows for request in served.responder.requests if "HOLDLOCK" in request.text) == 2


def test_a_start_long_before_the_end_of_the_table_still_refuses(served):
    proposal = ready(served, REQUESTS["clear"])
    served.database.execute(f"{start_sql(PRODUCT)} {start_sql(MARGIN, id=9000)}")
    with pytest.raises(Conflict, match="as run 30"):
        changes.apply(proposal, Work())

import shutil

import pytest

from catalog_admin.db.write import writer
from catalog_admin.domain.changes.requests import ClearFlags, Undo
from catalog_admin.errors import AdminError
from catalog_admin.service import changes
from catalog_admin.service.handed_out import entries_with_scripts_checked
from catalog_admin.service.opening import Demo, open_target
from catalog_admin.service.user_data import journal
from catalog_admin.work import Work
from tests.support import SAMPLES


@pytest.fixture
def proposal():
    session = open_target(Demo(), Work())
    session.allow_changes()
    flags = [flag for flag in session.read(Work()).catalog.flags if flag.succeeded]
    yield changes.prepare(session, ClearFlags([flags[0].package_id]), Work())
    session.close()


def outcomes(proposal):
    return [entry.outcome for entry in entries_with_scripts_checked(proposal.session, Work())]


def test_a_script_is_journalled_once_and_recognised_when_run(proposal):
    for _ in range(2):
        changes.hand_out(proposal, "CHG-7")
    assert outcomes(proposal) == ["scripted"]
    writer.write(proposal.session.source, proposal.change, Work(), writer.Progress())
    assert outcomes(proposal) == ["script_run"]
    with pytest.raises(AdminError, match="nothing to undo"):
        changes.prepare(proposal.session, Undo(), Work())
    proposal.session.read(Work())
    assert changes.prepare(proposal.session, Undo(1), Work()).change.undoes == 1


def test_a_change_made_here_is_not_taken_for_the_script(proposal):
    changes.hand_out(proposal)
    changes.apply(proposal, Work())
    assert outcomes(proposal) == ["scripted", "applied"]


def test_the_header_holds_the_evidence(proposal):
    header = " ".join(proposal.script().split("DECLARE")[0].replace("--", "").split())
    assert "flag from failed run" in header
    assert "last real load" in header


def test_the_sample_of_version_2_opens(home):
    shutil.copy(SAMPLES / "journal-2.json", home / "journal.json")
    assert journal.load()[-1].outcome == "scripted"

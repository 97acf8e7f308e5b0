from contextlib import closing

import pytest
from sqlalchemy import event

from catalog_admin.domain.catalog.rows import LoggedError
from catalog_admin.domain.changes.requests import ClearFlags
from catalog_admin.domain.failures.cleared import was_cleared
from catalog_admin.service import changes
from catalog_admin.service.explain import as_text, explain
from catalog_admin.service.failures import failure_report
from catalog_admin.service.opening import Demo, open_target
from catalog_admin.work import Work
from tests.support import catalog_of, row


@pytest.fixture
def session():
    with closing(open_target(Demo(), Work())) as opened:
        yield opened


def test_a_refresh_does_not_read_the_errors_again(session):
    session.read(Work())  # as the window and the watcher do, so that the refresh is no full read
    before, statements = failure_report(session, 90, "", Work()), []
    event.listen(session.source.engine, "before_cursor_execute", lambda *call: statements.append(call[2]))
    session.refresh(Work())
    assert failure_report(session, 90, "", Work()).causes == before.causes != []
    assert statements
    assert not [text for text in statements if "ErrorDescription" in text or "ExecutionErrorID" in text]


def test_explain_says_who_cleared_a_flag(session):
    flag = next(flag for flag in session.read(Work()).catalog.flags if flag.succeeded and flag.parent_id)
    assert "been cleared" not in " ".join(as_text(explain(session, str(flag.id), Work())))
    session.allow_changes()
    changes.apply(changes.prepare(session, ClearFlags([flag.package_id]), Work()), Work(), "INC-7")
    session.read(Work())
    for run_id in (flag.id, flag.parent_id):
        assert "(journal entry 1). Reason: INC-7" in " ".join(as_text(explain(session, str(run_id), Work())))


def test_no_flag_of_the_real_catalog_seems_cleared(vendor):
    assert [run.id for run in vendor.catalog.executions if was_cleared(vendor.history, run)] == []


def test_errors_are_read_and_searched_on_a_server(serve):
    catalog = catalog_of(row(1, 1, "F/R"), row(2, 2, "F/R", parent=1))
    logged = [LoggedError(2, "-1071636471", "x" * 9000), LoggedError(1, "0", "Table [a] is 100% full")]
    session = serve(catalog, errors=logged).open()
    (failure,) = failure_report(session, None, "[A] is 100%", Work()).failures
    assert (failure.root.package.name, len(failure.root.message.text)) == ("P2", 4001)
    assert failure_report(session, None, "[b]", Work()).failures == []
    assert len(explain(session, "1", Work()).errors) == 2


def test_the_message_after_a_vague_one_is_read_on_a_server(serve):
    catalog = catalog_of(row(1, 1, "F/R"), row(2, 2, "F/R", parent=1))
    texts = (
        "Bad value",
        "Error with Out.Inputs[In].Columns[Town].",
        "Error with Out.Inputs[In].Columns[Zip].",
    )
    session = serve(catalog, errors=[LoggedError(id, "0", text) for text in texts for id in (2, 1)]).open()
    assert failure_report(session, None, "", Work()).causes[0].summary == "Bad value (column Town)"
    assert [error.text for error in explain(session, "1", Work()).errors] == list(texts)


def test_a_packages_errors_show_no_key(serve):
    session = serve(catalog_of(row(1, 1, "F/R")), errors=[LoggedError(1, "0", "a?api_key=b failed")]).open()
    session.read(Work())
    assert session.errors([1], Work())[0].text == "a?api_key=*** failed"

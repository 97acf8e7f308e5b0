"""Changes through pyodbc and the real drivers, against the responder."""

from dataclasses import replace
from datetime import timedelta

import pytest

from catalog_admin.db.source import ReadOnly
from catalog_admin.domain.changes.requests import ClearFlags, Disable, SetSettings, Undo
from catalog_admin.errors import AdminError
from catalog_admin.service import changes
from catalog_admin.service.user_data import journal
from catalog_admin.service.user_data.profiles import Environment
from catalog_admin.work import Work
from tests.db.write.support import (
    CUSTOMER,
    EXPIRY,
    ORDER,
    REQUESTS,
    SIXTEEN,
    codes,
    contents,
    make,
    outcomes,
    prepare,
    ready,
    set_sql,
    setting,
    start_sql,
    warehouse,
)
from tests.support import at, catalog_of, row


def test_a_confirmed_write(served, odbc_driver):
    entry = make(served.open(driver=odbc_driver), SIXTEEN, reason="INC-7")
    assert setting(served) == "16"
    assert served.database.execute("SELECT MAX(UpdatedDate) FROM admin.Configurations") == [(at(40),)]
    assert journal.load() == [entry]
    assert (entry.outcome, entry.login, entry.reason, entry.database) == (
        "applied",
        "app",
        "INC-7",
        "BimlCatalog",
    )
    assert [(edit.old_words, edit.new_words) for edit in entry.change.edits] == [("0", "16")]


def test_change_then_undo_restores_every_value(served, any_request, odbc_driver):
    served.database.execute(f"UPDATE bfx.Package SET IsEnabled = NULL WHERE PackageID = {ORDER}")
    served.database.execute("UPDATE bfx.Execution SET NextLoadStatus = 'c' WHERE ExecutionID = 11")
    served.database.execute(set_sql("NULL", "Owner"))
    before, session = contents(served), served.open(driver=odbc_driver)
    make(session, any_request)
    assert contents(served) != before
    assert make(session, Undo()).change.undoes == 1
    assert contents(served) == before


def test_closing_a_batch(served):
    make(served.open(), REQUESTS["close"])
    assert [codes(served, id) for id in (20, 21, 22, 23)] == ["A/P", "A/P", "F/R", "S/P"]
    runs = served.open().read(Work()).catalog.by_id
    assert {runs[id].end for id in (20, 21, 22)} == {at(40)}


def test_three_thousand_flags(serve):
    flags = [row(id, id, "S/C", parent=1) for id in range(2, 3002)]
    served = serve(catalog_of(row(1, 1, "F/R"), *flags))
    before, session = contents(served), served.open()
    make(session, ClearFlags(range(1, 3002)))
    tally = "SELECT NextLoadStatus, COUNT(*) FROM bfx.Execution GROUP BY NextLoadStatus ORDER BY 1"
    assert served.database.execute(tally) == [("P", 3000), ("R", 1)]
    make(session, Undo())
    assert contents(served) == before


def test_a_preview_neither_writes_nor_locks(served, any_request):
    ready(served, any_request).script()
    sent = " ".join(request.text for request in served.responder.requests)
    assert "UPDATE " not in sent
    assert "UPDLOCK" not in sent
    served.database.execute(set_sql("'1'"))  # would time out behind a lock
    assert outcomes() == []


def test_executions_are_locked_by_their_key_alone(served):
    make(served.open(), REQUESTS["clear"])
    conditions = [r.text.split("WHERE")[1] for r in served.responder.requests if "UPDLOCK" in r.text]
    assert len(conditions) == 2
    assert all("[ExecutionID]" in text and "PackageID" not in text for text in conditions)


def test_success_is_judged_by_reading_back(served):
    served.responder.nocount = True
    session = served.open()
    make(session, SIXTEEN)
    with pytest.raises(AdminError, match=r"Owner holds \?\? instead of 日本"):
        make(session, SetSettings({EXPIRY: "20", "Owner": "日本"}))
    assert (setting(served), setting(served, "Owner"), outcomes()) == ("16", "Finance", ["applied", "failed"])


@pytest.mark.parametrize("value", ["", "Zoë's; -- x", "line\r\nbreak "], ids=len)
def test_text_is_stored_as_typed(served, value, odbc_driver):
    make(served.open(driver=odbc_driver), SetSettings({"Owner": value}))
    assert setting(served, "Owner") == value


def test_the_longest_value_fits(served):
    make(served.open(), SetSettings({"Owner": "é" * 4000}))
    assert setting(served, "Owner") == "é" * 4000


def test_read_only_is_enforced_by_the_service(served):
    session = served.open()
    make(session, SIXTEEN)
    session.allow_changes(False)
    for request in (*REQUESTS.values(), Undo()):
        with pytest.raises(ReadOnly):
            changes.apply(prepare(session, request), Work())
    locked = prepare(served.open(read_only=True), Undo())
    for attempt in (locked, replace(locked, obstacle=None)):
        with pytest.raises(AdminError, match="read-only"):
            changes.apply(attempt, Work())
    assert (setting(served), outcomes()) == ("16", ["applied"])


def test_production_needs_its_name(served):
    proposal = ready(served, SIXTEEN, environment=Environment.PRODUCTION)
    for typed in ("", "BimlCatalog2"):
        with pytest.raises(AdminError, match="production"):
            changes.apply(proposal, Work(), typed_name=typed)
    assert setting(served) == "0"
    changes.apply(proposal, Work(), typed_name=" bimlcatalog")
    assert setting(served) == "16"


def test_missing_permission_is_found_beforehand(served, odbc_driver):
    served.responder.logins["app"].denied.add(("UPDATE", "bfx.Execution"))
    session = served.open(driver=odbc_driver)
    assert prepare(session, Disable([CUSTOMER])).obstacle is None
    with pytest.raises(
        AdminError, match=r"lacks UPDATE permission on bfx\.Execution\.NextLoadStatus.*script"
    ):
        make(session, REQUESTS["enable"])
    assert outcomes() == []


@pytest.mark.parametrize(
    ("name", "since"),
    [("set", set_sql("'20'")), ("clear", start_sql(CUSTOMER)), ("close", start_sql(5))],
)
def test_undo_refuses_once_the_rows_have_changed(served, name, since):
    session = served.open()
    make(session, REQUESTS[name])
    served.database.execute(since)
    with pytest.raises(AdminError, match="Change 1 cannot be undone"):
        prepare(session, Undo(1))


def test_a_change_is_undone_only_once(served):
    session = served.open()
    make(session, SIXTEEN)
    make(session, Undo())
    with pytest.raises(AdminError, match="undone already"):
        prepare(session, Undo(1))
    make(session, Undo())
    assert setting(served) == "16"


def test_a_package_can_be_enabled_again_after_its_disabled_starts(served):
    before, session = contents(served)[1], served.open()
    make(session, REQUESTS["disable"])
    served.database.execute(start_sql(CUSTOMER))
    make(session, Undo())
    assert contents(served)[1] == before


def test_undo_keeps_to_its_own_catalog(served, serve):
    make(served.open(), SIXTEEN)
    other = serve(warehouse(**{EXPIRY: "16"}), name="Other").open()
    for request, words in (
        (Undo(), "nothing to undo"),
        (Undo(1), "another catalog"),
        (Undo(9), "no entry 9"),
    ):
        with pytest.raises(AdminError, match=words):
            prepare(other, request)


def test_the_clock_shift_comes_from_the_server(served):
    served.responder.set_clock(at(40), timedelta(hours=10))
    found = prepare(served.open(), SetSettings({"UseGETUTCDATE": "Y"})).effects
    assert "4 waiting flags will seem 10 h younger" in found.consequences[0]

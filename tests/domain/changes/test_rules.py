"""Which rows a request changes, and what the preview says of them."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from catalog_admin.domain.catalog import known_settings
from catalog_admin.domain.catalog.rows import Feature
from catalog_admin.domain.catalog.settings import Setting, Settings
from catalog_admin.domain.changes.effects import effects
from catalog_admin.domain.changes.plan import members, plan, plan_undo
from catalog_admin.domain.changes.requests import ClearFlags, CloseRuns, Disable, Enable, SetSettings
from catalog_admin.domain.history.history import History
from catalog_admin.errors import AdminError
from tests.db.write.support import CUSTOMER, EXPIRY, LEGACY, NIGHTLY, ORDER, PRODUCT, STOCK, warehouse
from tests.support import at, catalog_of, row


def written(catalog, request):
    return {edit.key: list(edit.written.values()) for edit in plan(catalog, request).change.edits}


def told(request, catalog=None, **more):
    catalog = catalog or warehouse()
    found = effects(History(catalog), plan(catalog, request).change, **more)
    return " ".join(found.consequences), " ".join(found.warnings)


@pytest.mark.parametrize(
    ("key", "typed", "stored"),
    [
        (EXPIRY.lower(), " +016 ", "16"),
        (f"bimlflex/{EXPIRY}", "87600", "87600"),
        ("UseGETUTCDATE", "yes", "Y"),
        ("owner", " as typed ", " as typed "),
    ],
)
def test_values_are_stored_in_their_plain_form(key, typed, stored):
    assert list(written(warehouse(), SetSettings({key: typed})).values()) == [[stored]]


@pytest.mark.parametrize(
    ("key", "typed", "words"),
    [
        *(
            (EXPIRY, text, "whole number of hours")
            for text in ("16.5", "16h", "1_6", "-1", "", "١٦", "87601")
        ),
        (EXPIRY, "57600000", "milliseconds were meant, that is 16 h"),
        ("PackageRetryLimit", "2147483648", "to 2147483647"),
        ("RowCountRetentionPeriod", "0", "from 1 to"),
        ("UseGETUTCDATE", "1", "Y or N"),
        ("Owner", "x" * 4001, "4,000 characters"),
        ("Owner", "a\0b", "cannot be set"),
        ("DatabaseVersion", "1", "read-only"),
        ("Expiry", "1", f"none is ever added. Similar keys: {EXPIRY}"),
        ("LogTaskExecution", "Y", "has no LogTaskExecution"),
    ],
    ids=lambda value: repr(value[:12]),
)
def test_bad_values_are_refused(key, typed, words):
    with pytest.raises(AdminError, match=words):
        plan(warehouse(), SetSettings({key: typed}))


def test_a_missing_expiry_is_never_inserted_or_taken_from_another_code():
    catalog = replace(warehouse(), settings=Settings((Setting("Mine", EXPIRY, "0"),)))
    with pytest.raises(AdminError, match=r"upgraded to v26\.2\.206"):
        plan(catalog, SetSettings({EXPIRY: "16"}))


def test_a_key_under_two_codes_or_named_twice():
    catalog = replace(warehouse(), settings=Settings((Setting("A", "Key", "1"), Setting("B", "Key", "1"))))
    assert written(catalog, SetSettings({"b/key": "2"})) == {("B", "Key"): ["2"]}
    for values, words in (({"Key": "2"}, "A/Key, B/Key"), ({"A/Key": "2", "a/key": "3"}, "named twice")):
        with pytest.raises(AdminError, match=words):
            plan(catalog, SetSettings(values))


@pytest.mark.parametrize(
    ("key", "value", "effect", "suspect"),
    [
        *((EXPIRY, text, "Flags never expire", True) for text in ("16.5", "16h", "1_6")),
        *((EXPIRY, text, "Flags never expire", False) for text in ("-1", "", None)),
        (EXPIRY, "57600000", "Flags expire after 87,600 h", True),
        ("PackageRetryLimit", "three", "Not valid", True),
        ("useGETUTCDATE ", "y ", "On", False),
        ("RowCountRetentionPeriod", "90", "90 days", False),
    ],
)
def test_stored_values_in_words(key, value, effect, suspect):
    setting = Setting("BimlFlex", key, value)
    assert (known_settings.effect_words(setting), bool(known_settings.mistake(setting))) == (effect, suspect)


@given(
    st.lists(st.tuples(st.integers(1, 4), st.sampled_from("ESFCAR"), st.sampled_from("PCR"), st.booleans())),
    st.sampled_from([ClearFlags, Enable]),
)
def test_only_the_flag_of_a_closed_latest_run_is_ever_cleared(history, kind):
    runs = [
        row(id, p, f"{s}/{n}", seconds=1 if ended else None) for id, (p, s, n, ended) in enumerate(history, 1)
    ]
    catalog = catalog_of(*runs)
    catalog = replace(catalog, packages={id: replace(p, enabled=False) for id, p in catalog.packages.items()})
    change = plan(catalog, kind(catalog.packages)).change
    expected = {
        run.id: {"NextLoadStatus": "P"}
        for run in {run.package_id: run for run in runs}.values()
        if run.next_load == "C" and run.status != "E" and (run.end or run.status in "SFA")
    }
    assert {edit.key: edit.written for edit in change.of("Execution")} == expected
    assert [edit.reversed() for edit in plan_undo(catalog, change, 1).change.edits] == list(change.edits)


def test_what_is_left_out_is_said():
    found = plan(warehouse(), ClearFlags([CUSTOMER, ORDER, STOCK]))
    assert found.left_out_words == [
        "Left out, since a retry (R) is never cleared: Order.",
        "Left out, since its run is still open (close it, if it is dead): Stock.",
    ]
    assert not found.forbidden
    assert plan(warehouse(), ClearFlags([ORDER, STOCK])).forbidden


def test_a_batch_includes_the_children_of_its_children():
    catalog = catalog_of(row(1, 1), row(2, 2, parent=1), row(3, 3, parent=2), row(4, 4))
    assert [members(catalog, catalog.packages[id]) for id in (1, 2)] == [{1, 2, 3}, {2, 3}]


def test_closing_reaches_open_descendants_and_never_ends_before_the_start():
    catalog = catalog_of(
        row(1, 1, "R/C", 0, None),
        row(2, 2, "E/C", 0, None, parent=1),
        row(3, 3, "C/C", 2, None, parent=2),
        row(4, 4, "S/P", parent=1),
        now=at(1, 0.5),
    )
    assert written(catalog, CloseRuns([1, 2])) == {
        1: ["F", "R", at(1)],
        2: ["A", "P", at(1)],
        3: ["A", "P", at(2, 1)],
    }
    assert plan(catalog, CloseRuns([4])).forbidden


def test_a_catalog_that_cannot_disable_says_so():
    with pytest.raises(AdminError, match="no IsEnabled"):
        plan(replace(warehouse(), features=frozenset(Feature) - {Feature.ENABLED}), Disable([CUSTOMER]))


@pytest.mark.parametrize(
    ("wanted", "consequence", "warning"),
    [
        (
            ClearFlags([CUSTOMER, PRODUCT]),
            "2 packages will load at their next start instead of skipping",
            "twice",
        ),
        (ClearFlags([LEGACY]), "1 package will still do nothing", ""),
        (Enable([LEGACY]), "1 package will load at its next start instead of doing nothing", ""),
        (Disable([ORDER]), "instead of retrying", "The retry of Order will be lost"),
        (Disable([NIGHTLY]), "do nothing", "A disabled batch starts none"),
        (Disable([STOCK]), "do nothing", "does not stop the open run"),
        (CloseRuns([22]), "will retry at its next start instead of skipping", "does not stop its process"),
        (CloseRuns([20]), "2 packages will load at their next start instead of aborting", "does not stop"),
        (
            SetSettings({EXPIRY: "35"}),
            "1 waiting flag will expire at once: Customer. 1 waiting flag will",
            "twice",
        ),
        (SetSettings({"PreserveSkippedExecutionStatus": "Y"}), "reaches 1 Data Factory package", ""),
        (SetSettings({"PreserveSkippedExecutionStatus": "Y"}), "SSIS is unaffected", ""),
        (SetSettings({"UseGETUTCDATE": "Y"}), "younger east of Greenwich", "different clocks"),
        (SetSettings({"PackageRetryLimit": "1"}), "instead of aborting", "two copies"),
        (SetSettings({"RowCountRetentionPeriod": "7"}), "row counts", "older than 7 days"),
    ],
)
def test_the_preview_in_words(wanted, consequence, warning):
    consequences, warnings = told(wanted)
    assert consequence in consequences
    assert warning in warnings if warning else not warnings


def test_a_change_of_clock_can_expire_flags():
    consequences, _ = told(
        SetSettings({"UseGETUTCDATE": "Y"}), warehouse(**{EXPIRY: "40"}), utc_offset_hours=-5
    )
    assert "5 h older" in consequences
    assert "1 package will load at its next start instead of skipping" in consequences


def test_a_run_that_may_be_alive_is_pointed_out():
    assert "perhaps still working" not in told(CloseRuns([20]))[1]
    assert "perhaps still working" in told(CloseRuns([20]), warehouse(now=at(10.5)))[1]


def test_clearing_names_what_is_unsafe_to_repeat():
    assert told(ClearFlags([CUSTOMER]), unsafe={CUSTOMER, PRODUCT})[1].endswith("Unsafe to repeat: Customer.")

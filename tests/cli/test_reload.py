import pytest

from catalog_admin.db import tables
from catalog_admin.db.files.rows import table_rows
from catalog_admin.domain.changes.model import MARK_VALUE, Conflict
from catalog_admin.domain.changes.requests import Reload
from catalog_admin.service import changes
from catalog_admin.work import Work
from tests.reloading import INVOICES, ORDERS, PAYMENTS, Site, day
from tests.support import write_export

JSON = ("--format", "json")
RELOAD = ("reload", "--from", day(20).date(), "--batch", "Nightly")
MARKS = "SELECT VariableValue FROM bfx.ConfigVariable ORDER BY ConfigVariableID"


def thin_site(**options):
    site = Site(days=30, **options).hold_back(ORDERS, 24).hold_back(INVOICES, 25)
    return site.nights(0, 27).deliver().at(day(26, 12))


@pytest.fixture
def site():
    return thin_site()


@pytest.fixture
def served(serve, site):
    return serve(site.catalog, **site.tables)


def load_a_night(served, site, number):
    """Let the site read the server's marks and load, and put what it logged on the server."""
    before = table_rows(site.catalog, **site.tables)
    for id, (value,) in zip(site.marks, served.database.execute(MARKS), strict=True):
        site.set_mark(id, value)
    after = table_rows(site.nights(number, number + 1).catalog, **site.tables)
    served.database.execute("DELETE FROM bfx.ConfigVariable")
    for table in (tables.execution, tables.row_count, tables.mark_move, tables.mark):
        new = after[table] if table is tables.mark else after[table][len(before[table]) :]
        served.database.load(f"[bfx].[{table.name}]", new)
    served.responder.set_clock(site.now)


def verdicts(cli, *source):
    return [each["verdict"] for each in cli("gaps", *source, *JSON).json["reloads"]]


def test_a_reload_its_undo_and_its_proof(served, site, cli):
    source, before, followed = served.options(), served.database.execute(MARKS), served.open()
    made = cli(*RELOAD, *source, "--yes", *JSON).json
    assert (made["outcome"], [row["key"] for row in made["rows"]]) == ("applied", [INVOICES, ORDERS])
    assert [(step["batch"], step["would_repeat"]) for step in made["to_run"]] == [
        ("Nightly", []),
        ("Marts", []),
    ]
    assert [each["package_id"] for each in made["by_hand"]] == []
    assert verdicts(cli, *source) == ["waiting"] * 2
    assert "moves the marks forward" in cli("undo", *source, "--yes").out
    assert (served.database.execute(MARKS), verdicts(cli, *source)) == (before, [])
    cli("undo", *source, "--yes")
    followed.refresh(Work())
    for night in (27, 28):
        load_a_night(served, site, night)
        assert followed.refresh(Work()).proofs.by_package.keys() == {ORDERS, INVOICES}
        assert {own[0].verdict for own in followed.latest(Work()).proofs.by_package.values()} == {"recovered"}
    assert site.lacking(ORDERS) == site.lacking(INVOICES) == []
    assert [each["state"] for each in cli("gaps", *source, *JSON).json["thin"]] == ["recovered"] * 2
    found = cli("check", *source, *JSON)
    assert "reload" in [each["kind"] for each in found.json["findings"]]
    assert not {"low_volume", "high_volume"} & {each["kind"] for each in found.json["findings"]}
    assert made["rows"][0]["new"][MARK_VALUE] not in found.out


def test_a_mark_that_was_set_back_on_the_server_by_hand_needs_no_tick(served, site, cli):
    followed = served.open()
    followed.read(Work())
    served.database.execute(
        f"UPDATE bfx.ConfigVariable SET VariableValue = '{day(23)}' WHERE ConfigVariableID = {ORDERS}"
    )
    for night in (27, 28):
        load_a_night(served, site, night)
        assert [own[0].verdict for own in followed.refresh(Work()).proofs.by_package.values()] == [
            "recovered"
        ]
    found = cli("gaps", *served.options(), *JSON).json
    assert [each["state"] for each in found["thin"]] == ["recovered", "to_reload"]
    assert [each["entry"] for each in found["reloads"]] == [None]


def test_a_script_counts_only_once_it_has_been_run(served, site, cli):
    script = cli(*RELOAD, *served.options(), "--script").out
    assert "-- 1. Run Nightly" in script
    assert verdicts(cli, *served.options()) == []
    assert served.database.run(script).errors == []
    load_a_night(served, site, 27)
    assert verdicts(cli, *served.options()) == ["recovered"] * 2


def test_a_mark_that_moved_since_the_preview_stops_the_whole_change(served):
    session = served.open()
    proposal = changes.prepare(session, Reload([ORDERS, INVOICES, PAYMENTS], day(20).date()), Work())
    served.database.execute(
        f"UPDATE bfx.ConfigVariable SET VariableValue = '7' WHERE ConfigVariableID = {INVOICES}"
    )
    before = served.database.execute(MARKS)
    session.allow_changes()
    with pytest.raises(Conflict, match=r"changed since the preview.*ERP/Invoices/Last holds 7 instead of"):
        changes.apply(proposal, Work())
    assert (served.database.execute(MARKS), session.refresh(Work()).reloads) == (before, [])


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        ("--from 2025-01-01 --to 2025-01-31 --batch Nightly", 1, "no load of those packages was due"),
        ("--from 2026-03-20 --to 2026-03-10 --batch Nightly", 2, "before it starts on 2026-03-20"),
        ("--from 2027-01-01 --batch Nightly", 2, "still to come"),
        ("--from 2026-03-20", 2, "Give --package or --batch"),
        ("--from 2026-03-20 --package Nightly", 2, "is a batch"),
        ("--from 2026-03-20 --package Orders --mark 99=1", 1, "Mark 99 is not"),
    ],
)
def test_what_cannot_be_reloaded(site, tmp_path, cli, words, code, message):
    result = cli(
        "reload", *words.split(), "--file", write_export(tmp_path / "a", site.catalog, **site.tables)
    )
    assert (result.code, message in result.err) == (code, True), result.err


def test_with_no_history_the_values_are_asked_for(tmp_path, cli):
    site = thin_site(logs_moves=False)
    words = (*RELOAD, "--file", write_export(tmp_path / "a", site.catalog, **site.tables), "--script", *JSON)
    assert "mark 2 (Last of Orders) before 2026-03-26 01:00" in cli(*words).err
    found = cli(*words, "--mark", "2=2026-03-25", "--mark", "all=").json
    assert [row["new"][MARK_VALUE] for row in found["rows"]] == ["2026-03-25"]
    assert [each["package_id"] for each in found["by_hand"]] == [INVOICES]


def test_the_move_before_the_period_vouches_for_a_load_that_left_its_mark(tmp_path, cli):
    site = Site(days=30).nights(0, 24)
    value, source = site.marks[ORDERS].value, site.sources[ORDERS]
    source.held_back = set(source.between(day(23, 1), day(24, 1)))
    folder = write_export(tmp_path / "a", site.nights(24, 27).catalog, **site.tables)
    found = cli(
        "reload", "--from", day(24).date(), "--package", "Orders", "--file", folder, "--script", *JSON
    )
    assert [row["new"][MARK_VALUE] for row in found.json["rows"]] == [value]


def test_nothing_to_change_in_an_export_is_no_error(site, tmp_path, cli):
    source = ("--file", write_export(tmp_path / "a", site.catalog, **site.tables))
    cli("backfilled", "Orders", day(24).date(), *source)
    assert (
        cli("reload", "--from", day(20).date(), "--package", "Orders", *source, *JSON).json["outcome"]
        == "unchanged"
    )


def test_the_batch_command_states_which_packages_a_reload_must_not_repeat(site, tmp_path, cli):
    source = ("--file", write_export(tmp_path / "a", site.catalog, **site.tables))
    assert "Orders" in cli("batch", "Nightly", "--unsafe", "Orders", *source).out
    assert [each["package_id"] for each in cli(*RELOAD, *source, "--script", *JSON).json["by_hand"]] == [
        ORDERS
    ]
    assert "not one of this batch's loads" in cli("batch", "Nightly", "--unsafe", "Sales", *source).err
    assert cli("batch", "Nightly", "--no-unsafe", "Orders", *source, *JSON).json["unsafe_package_ids"] == []


def test_a_thin_load_can_be_ticked_off(site, tmp_path, cli):
    source = ("--file", write_export(tmp_path / "a", site.catalog, **site.tables))
    for name, night in (("Orders", 24), ("Invoices", 25)):
        assert "low_volume" in cli("check", *source, *JSON).out
        assert cli("backfilled", name, day(night).date(), "--note", "T-1", *source).code == 0
    assert "low_volume" not in cli("check", *source, *JSON).out
    thin = cli("gaps", *source, *JSON).json["thin"]
    assert [(each["state"], each["note"]) for each in thin] == [("backfilled", "T-1")] * 2


def test_the_demo_has_days_to_reload_and_one_that_was_recovered(cli, demo):
    thin = cli("gaps", "--package", "CPY_Web_Basket", "--demo", *JSON).json["thin"]
    assert [each["state"] for each in thin] == ["recovered", "to_reload", "to_reload"]
    first = demo.catalog.runs_of(demo.catalog.find_package("CPY_Web_Basket").id)[-9].start.date()
    found = cli("reload", "--from", first, "--batch", "ADF_Cloud_Ingest", "--demo", "--script", *JSON).json
    assert [row["name"] for row in found["rows"]] == ["Web/dbo.Basket.ModifiedDate/LastLoadDate"]
    assert [step["batch"] for step in found["to_run"]] == ["ADF_Cloud_Ingest", "Cloud_Marts"]

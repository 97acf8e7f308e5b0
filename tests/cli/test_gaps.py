"""Missing loads, from the list to the tick."""

import pytest

from catalog_admin.domain.ledger.ledger import Ledger


@pytest.fixture
def nights(cli, shared):
    return lambda *words: cli(*words, "--file", shared / "cases/histories/200-nights", "--format", "json")


def test_a_snapshots_missing_days_are_a_finding_until_ticked_off(nights):
    gaps = nights("gaps", "--package", "SNAP_Inventory", "--from", "2026-07-01", "--to", "2026-09-30").json
    assert {gap["cycle"][5:10]: gap["cause"] for gap in gaps["gaps"]} == {
        **dict.fromkeys(("07-10", "08-15", "08-16", "09-04"), "skipped"),
        **dict.fromkeys(("08-27", "08-28"), "not_started"),
        **dict.fromkeys(("09-12", "09-13"), "idle"),
    }
    nights("dated-snapshot", "SNAP_Inventory", "--from", "2026-07-01")
    assert "unfilled_gap" in nights("check").out
    owed = nights("gaps", "--package", "SNAP_Inventory", "--from", "2026-07-01").json["gaps"]
    assert nights("backfilled", "SNAP_Inventory", *(gap["cycle"][:10] for gap in owed)).code == 0
    assert "unfilled_gap" not in nights("check").out


@pytest.mark.parametrize("command", ["check", "gaps"])
def test_remembering_the_gaps_of_dated_loads_takes_no_second_ledger(cli, monkeypatch, home, command):
    made, make = [], Ledger.__init__
    monkeypatch.setattr(Ledger, "__init__", lambda *values, **named: made.append(make(*values, **named)))
    cli(command, "--demo")
    assert (len(made), '"until"' in (home / "catalogs.json").read_text("utf-8")) == (1, True)


def test_a_day_with_no_run_is_explained(nights):
    told = nights("explain", "--package", "FACT_Sales", "--on", "2026-11-19").json
    assert told["summary"].startswith("Not reached, because STG_Order failed")


def test_a_reversed_range_is_refused(cli):
    assert cli("gaps", "--demo", "--from", "2026-02-02", "--to", "2026-02-01").code == 2


def test_the_workbook_holds_the_list(nights, tmp_path):
    from python_calamine import CalamineWorkbook

    gaps = nights("gaps", "--to", "2026-09-30", "--output", tmp_path / "list.xlsx").json["gaps"]
    rows = CalamineWorkbook.from_path(tmp_path / "list.xlsx").get_sheet_by_name("Backfill").to_python()
    assert [(row[0], row[3].isoformat()) for row in rows[1:]] == [(g["package"], g["cycle"]) for g in gaps]

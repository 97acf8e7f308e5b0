"""Made-up catalogs in which a green load moved the wrong number of rows."""

import pytest

from catalog_admin.domain.catalog.rows import RowCount
from tests.support import catalog_of, row, write_export

_MORNING = "2026-06-10T08:00"
_THIN = {
    **dict.fromkeys(("all-rows-rejected", "collapsed-feed", "dead-feed", "one-object-empty"), _MORNING),
    **dict.fromkeys(("third-outage", "young-feed-empty"), _MORNING),
    "frequent-empty": "2026-06-10T16:50",
    "holiday-blinds": "2026-05-20T08:00",
    "incident-recurs": None,
    "monthly-empty": "2026-06-02T09:00",
}
_THIN_BEFORE = "third-outage", "incident-recurs"  # which nothing made up for


def severities(found, kind):
    return [finding["severity"] for finding in found.json["findings"] if finding["kind"] == kind]


@pytest.mark.parametrize(("name", "at"), _THIN.items())
def test_a_thin_load_is_a_finding_and_an_incomplete_cycle(cli, shared, name, at):
    source = ("--file", shared / "cases/volumes" / name, "--format", "json")
    found = cli("check", *source, *(("--at", at) if at else ()))
    assert severities(found, "low_volume") == ["warning", *["info"] * (name == "holiday-blinds")]
    assert severities(found, "old_gap") == ["warning"] * (name in _THIN_BEFORE)
    assert found.json["findings"][0]["kind"] == "low_volume"
    gaps = cli("gaps", *source).json
    thin = gaps["thin"][-1]
    (cycle,) = (c for c in gaps["cycles"] if (c["batch"], c["cycle"]) == (thin["batch"], thin["cycle"]))
    assert cycle["outcome"] == "incomplete"
    assert "too few rows" in cli("explain", thin["execution_id"], *source).json["summary"]


def test_too_many_rows(cli, shared):
    found = cli("check", "--file", shared / "cases/volumes/too-many-rows", "--format", "json")
    assert severities(found, "high_volume") == ["info"]


def test_a_new_level_can_be_stated_and_taken_back(cli, shared):
    source = ("--file", shared / "cases/volumes/collapsed-feed", "--format", "json")
    cli("acknowledge", "low_volume", "--as-expected", *source)
    assert not severities(cli("check", *source), "low_volume")
    cli("acknowledge", "low_volume", "--as-expected", "--remove", *source)
    assert severities(cli("check", *source), "low_volume")


def test_stated_limits_are_kept_until_forgotten(cli):
    volumes = ("volumes", "--package", "STG_Customer", "--demo", "--format", "json")
    assert cli(*volumes, "--least", 10**9).json["loads"][-1]["thin"]
    assert cli(*volumes).json["least_rows"] == 10**9
    assert not cli(*volumes, "--forget").json["loads"][-1]["thin"]


def test_a_full_load_can_be_stated_and_forgotten(cli, tmp_path):
    catalog = catalog_of(*(row(id, 1, start=24 * id) for id in range(1, 51)))
    counts = [RowCount(id, "T", "Insert", 96_000 * (id != 30)) for id in range(1, 51)]
    source = ("--file", write_export(tmp_path / "export", catalog, row_counts=counts), "--format", "json")
    assert cli("check", *source).code == 1
    for option, is_stated in (("--full-load", True), ("--least=5", True), ("--forget", False)):
        assert cli("volumes", "--package", "P1", option, *source).json["full_load"] == is_stated
        assert cli("check", *source).code == (not is_stated)


@pytest.mark.parametrize(
    ("last", "kind"),
    [
        ([None], "low_volume"),
        ([-5], "low_volume"),
        ([10**18 - 1] * 10, "high_volume"),
        ([1000] * 2, "high_volume"),
    ],
)
def test_counts_that_make_no_sense_get_a_word(cli, tmp_path, last, kind):
    catalog = catalog_of(*(row(id, 1, start=24 * id) for id in range(1, 41)))
    counts = [RowCount(id, "T", "Insert", 1000 + id) for id in range(1, 40)]
    counts += [RowCount(40, "T", "Insert", rows) for rows in last]
    folder = write_export(tmp_path / "export", catalog, row_counts=counts)
    assert severities(cli("check", "--file", folder, "--format", "json"), kind)

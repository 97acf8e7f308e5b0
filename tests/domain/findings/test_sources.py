from contextlib import closing
from dataclasses import replace

import pytest

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.catalog import NowFrom
from catalog_admin.domain.catalog.rows import Package
from catalog_admin.domain.catalog.settings import Settings
from catalog_admin.domain.findings.sources import incomplete_source
from catalog_admin.domain.findings.triage import triage
from catalog_admin.service.files import open_file
from catalog_admin.work import Work
from tests.histories import Attempt, Batch, live, times
from tests.support import write_export

WHOLE = live(Batch("Nightly", [Attempt(at) for at in times(20, 1)])).catalog
UNUSED = {**WHOLE.packages, 999: Package(999, "DW", "Unused")}


def said(keep=lambda run: True, catalog=WHOLE, **changes):
    rows = list(filter(keep, catalog.executions))
    export = replace(catalog, **{"executions": rows, "now_from": NowFrom.LAST_RECORD} | changes)
    return " ".join(finding.summary for finding in incomplete_source(Analysis(export)))


@pytest.mark.parametrize(
    ("keep", "words"),
    [
        (lambda run: run.package_id != 102, "no runs of 1 package"),
        (lambda run: run.package_id != 103, "no runs of 1 package"),
        (lambda run: run.package_id == 100, "no runs of 3 packages"),
        (lambda run: run.package_id != 100, "filtered"),
        (lambda run: run.id != 41, "lacks 1 batch run"),
        (lambda run: run.id > 72, "too short a period"),
        (lambda run: False, "no runs of 4 packages"),
    ],
)
def test_a_filtered_export_is_a_warning_and_no_other_source_is(keep, words):
    assert words in said(keep)
    assert said(keep, now_from=NowFrom.SERVER) == said(keep, now_from=NowFrom.CAPTURE) == ""


def test_what_a_whole_export_can_look_like():
    assert said(packages=UNUSED) == ""
    assert said(lambda run: run.id != 43, packages=UNUSED) == ""  # one hole in the IDs
    assert said(lambda run: run.id > 22, packages=UNUSED) == ""  # purged in the middle of a batch run
    assert said(lambda run: run.id <= 4, now=WHOLE.executions[0].end) == ""  # one night old


def test_the_jumps_in_a_real_catalogs_ids_are_no_filter(vendor):
    assert said(catalog=vendor.catalog, packages={**vendor.catalog.packages, -5: UNUSED[999]}) == ""


def kinds(cli, path):
    return [finding["kind"] for finding in cli("check", "--file", path, "--format", "json").json["findings"]]


def test_the_cases(cli, shared):
    assert "incomplete_source" in kinds(cli, shared / "cases/files/filtered/saved")
    for folder in [shared / "cases/files/filtered/clean", *(shared / "cases/histories").iterdir()]:
        export = triage(Analysis(opened(folder)))
        assert "incomplete_source" not in [finding.kind for finding in export.findings], folder


def opened(folder):
    with closing(open_file(folder, Work())) as session:
        return session.read(Work()).catalog


@pytest.mark.parametrize("days", [0.01, 1, 5])
def test_a_limited_snapshot_is_not_taken_for_a_filter(cli, tmp_path, days):
    folder = write_export(tmp_path / "export", replace(WHOLE, packages=UNUSED))
    assert cli("snapshot", "--file", folder, "--days", days, "--out", tmp_path / "s").code == 0
    assert kinds(cli, tmp_path / "s") == []


def test_missing_settings_are_said_beside_the_forecast_that_needs_them():
    failed = live(Batch("Nightly", [Attempt(at, at == times(20, 1)[-1]) for at in times(20, 1)])).catalog
    found = triage(Analysis(replace(failed, settings=Settings(), now_from=NowFrom.LAST_RECORD)))
    assert "has no settings" in found.findings[0].advice
    assert "wrong expiry goes unnoticed" in " ".join(found.blind_spots)
    assert (
        "settings" not in triage(Analysis(replace(failed, now_from=NowFrom.LAST_RECORD))).findings[0].advice
    )

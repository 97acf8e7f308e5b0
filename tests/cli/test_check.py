import csv
import io
import re
from dataclasses import replace
from html.parser import HTMLParser

import pytest

from catalog_admin.cli import check as command
from catalog_admin.db.read import reader
from catalog_admin.domain.catalog.rows import LoggedError, Package
from catalog_admin.domain.findings.kinds import Kind
from catalog_admin.paths import bundled
from catalog_admin.service import diagnostics
from tests.estate import ORDER, Estate, night
from tests.support import at, catalog_of, row, write_export
from tests.tds import assert_parses

AWKWARD = "<b>x</b> & O'Brien] | </pre><script>"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text, self.scripts = [], [], "", []
        self._in_script = False
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes += attrs
        self._in_script = tag == "pre"

    def handle_endtag(self, tag):
        self._in_script = False

    def handle_data(self, data):
        self.text += data
        if self._in_script:
            self.scripts.append(data)


@pytest.fixture
def export(tmp_path):
    return lambda catalog, errors=(): ["--file", write_export(tmp_path / "export", catalog, errors)]


def awkward_failure():
    catalog = Estate().nights(20).run(night(20), fail=ORDER).catalog(night(20, 20))
    return replace(
        catalog, packages={id: replace(p, name=f"{AWKWARD}{id}") for id, p in catalog.packages.items()}
    )


def test_check_follows_monitoring_plugins(cli, export):
    healthy = cli("check", *export(Estate().nights(20).catalog(night(19, 9))))
    assert (healthy.code, healthy.err) == (0, "")
    assert healthy.out.splitlines()[0] == "OK - Nothing needs attention now. | critical=0 warning=0 info=0"
    assert cli("check", *export(Estate(16).nights(20).run(night(20), fail=ORDER).catalog(0))).code == 1
    critical = cli("check", *export(awkward_failure()))
    assert critical.code == 2
    assert re.match(r"CRITICAL - 2 packages will skip .* \| critical=1 warning=0 info=1\n", critical.out)
    assert critical.out.count("|") == 1


def test_a_note_alerts_nobody(cli, vendor_folder):
    found = cli("check", "--file", vendor_folder, "--format", "json").json["findings"]
    (doubt,) = (each for each in found if (each["kind"], each["severity"]) == ("old_gap", "warning"))
    assert "cannot tell" in doubt["summary"]  # This export shows no marks.
    for package in {each["package"] for each in doubt["evidence"]}:
        cli("volumes", "--file", vendor_folder, "--package", package, "--full-load")
    result = cli(
        "check",
        "--file",
        vendor_folder,
        *("--ignore", "lost_load", "--ignore", "no_recent_load", "--ignore", "repeated_load"),
        *("--ignore", "low_volume", "--format", "json"),
    )
    assert (result.code, result.json["status"]) == (0, "ok")
    assert [finding["kind"] for finding in result.json["findings"]] == ["old_gap", "old_gap", "old_catalog"]


def test_the_real_catalogs_dead_feeds_warn_and_an_empty_copy_that_was_run_again_is_a_note(cli, vendor_folder):
    found = cli("check", "--file", vendor_folder, "--format", "json").json["findings"]
    warning, *notes = (each["summary"] for each in found if each["kind"] == "low_volume")
    assert warning.startswith("EXT_AWLT_SRC_CustomerAddress")
    assert "COPY_" not in warning
    assert any(note.startswith("COPY_EXT_AWLT_SRC_Address") for note in notes)


def test_check_as_json_and_csv(cli):
    result = cli("check", "--demo", "--format", "json")
    assert (result.code, result.json["status"], result.json["now"]) == (2, "critical", "2026-10-07T20:00:00")
    first, (flags,) = (
        result.json["findings"][0],
        [f for f in result.json["findings"] if f["kind"] == "stale_flag"],
    )
    assert (first["kind"], first["severity"], len(first["package_ids"])) == ("failed_batch", "critical", 2)
    assert (flags["severity"], len(flags["package_ids"])) == ("critical", 31)
    assert first["package_ids"] == sorted(exhibit["package_id"] for exhibit in first["evidence"])
    rows = list(csv.DictReader(io.StringIO(cli("check", "--demo", "--format", "csv").out)))
    assert [line["summary"] for line in rows] == [finding["summary"] for finding in result.json["findings"]]
    nothing = [word for kind in Kind for word in ("--ignore", kind)]
    assert cli("check", "--demo", "--format", "csv", *nothing).out.strip().split(",") == list(first)


def test_thresholds_and_ignored_kinds_change_the_answer(cli):
    result = cli(
        *("check", "--demo", "--format", "json", "--flag-hours", "20", "--days", "1"),
        *("--ignore", "stuck_run", "--ignore", "failed_batch", "--ignore", "expiry_outside_window"),
        *("--ignore", "low_volume", "--ignore", "stuck_mark", "--ignore", "slowing_package"),
        *("--ignore", "unfilled_gap", "--ignore", "late_finish"),
        *("--ignore", "lost_load", "--ignore", "no_recent_load", "--ignore", "job_disabled"),
    )
    assert (result.code, [finding["kind"] for finding in result.json["findings"]]) == (
        0,
        ["old_gap", "disabled_package", "as_expected"],
    )


def test_check_at_another_time(cli, export):
    source = export(Estate().run(1, fail=ORDER).catalog(2))
    now = cli("check", *source)
    assert now.code == 1
    assert "No schedule is known for Nightly" in now.out
    later = cli("check", *source, "--at", at(20).isoformat(), "--format", "json")
    assert (later.code, later.json["now"]) == (2, "2026-06-01T20:00:00")


@pytest.mark.parametrize(
    "words",
    [[], ["--file", "nowhere"], ["--demo", "--days", "0"], ["--demo", "--ignore", "x"], ["--demo", "--what"]],
)
def test_whatever_keeps_check_from_checking_exits_with_3(cli, words):
    result = cli("check", *words)
    assert result.code == 3
    assert result.err


def test_a_bug_in_check_is_not_mistaken_for_a_warning(cli, monkeypatch):
    monkeypatch.setattr(command, "standing_of", lambda *arguments: 1 / 0)
    monkeypatch.setattr(diagnostics.log, "handlers", [])
    result = cli("check", "--demo")
    assert (result.code, result.out.split(" - ")[0]) == (3, "UNKNOWN")
    assert cli("check", "--demo", "--format", "json").out == ""
    for handler in diagnostics.log.handlers:
        handler.close()
    assert "ZeroDivisionError" in diagnostics.log_path().read_text(encoding="utf-8")


def test_the_manual_names_every_kind_option_and_key(cli):
    manual = "".join(
        bundled("docs", name).read_text(encoding="utf-8")
        for name in ("findings.md", "commands.md", "options.md")
    )
    checked, told = (
        cli(*words, "--demo", "--format", "json").json for words in (["check"], ["explain", "1"])
    )
    options = re.findall(r"--[a-z-]+", cli("check", "--help").out.split("thresholds:")[1])
    for word in (*Kind, *options, *checked, *checked["findings"][0], *told, *told["story"][0]):
        assert f"`{word}" in manual


def test_explain_on_the_real_catalog(cli, vendor_folder, vendor):
    text = cli("explain", 10195, "--file", vendor_folder).out
    assert "Reported Success but loaded nothing." in text
    assert "Recorded: It had a skip flag from run 10166" in text
    failed = cli("explain", 10165, "--file", vendor_folder, "--format", "json").json
    assert failed["verdict"] == "failed"
    assert [error["execution_id"] for error in failed["errors"]] == [10168] * 3
    run = next(run for run in vendor.catalog.executions if run.external_id)
    found = cli("explain", run.external_id.upper(), "--file", vendor_folder, "--format", "json").json
    assert found["external_execution_id"] == run.external_id


def test_explain_reads_further_back_in_a_large_catalog(cli, export, monkeypatch):
    monkeypatch.setattr(reader, "WHOLE_ROWS", 100)
    monkeypatch.setattr(reader, "FEWEST_ROWS", 8)
    assert "Its next run was 9" in cli("explain", 5, *export(Estate().nights(120).catalog(night(120)))).out


def test_explain_refuses_an_unknown_run(cli):
    result = cli("explain", 999_999, "--demo")
    assert (result.code, result.out) == (1, "")
    assert "Execution 999999 was not found." in result.err


def test_the_report_has_every_part_and_needs_nothing_else(cli, tmp_path):
    assert cli("report", "--demo", "--out", tmp_path / "ticket").code == 0
    page = Page(tmp_path / "ticket")
    for words in (
        "31 packages will skip",
        "EXT_ERP/STG_Customer",
        "Inferred: took",
        "The critical path",
        "Use 16 h",
    ):
        assert words in page.text
    assert "rect" in page.tags
    assert not {"script", "link", "img"} & set(page.tags)
    places = {f"#{value}" for name, value in page.attributes if name == "id"}
    assert {value for name, value in page.attributes if name in ("href", "src")} <= places
    assert "timed out" not in page.text
    assert len(page.scripts) == 3


def test_catalog_text_stays_text_and_the_scripts_mend_the_catalog(cli, serve, tmp_path):
    served = serve(awkward_failure(), [LoggedError(84, "1", "customer 4711")])
    assert cli("report", *served.options(), "--out", tmp_path / "r.html").code == 0
    page = Page(tmp_path / "r.html")
    assert f"{AWKWARD}11" in page.text
    assert "script" not in page.tags
    assert "4711" not in page.text
    assert "secret" not in page.text
    for script in page.scripts:
        assert not served.database.run(script).errors
    left = cli("check", *served.options(), "--format", "json").json["findings"]
    assert [finding["kind"] for finding in left] == ["failed_batch", "no_recent_load"]
    for script in page.scripts:
        assert_parses(script)


@pytest.mark.parametrize(
    "catalog",
    [
        catalog_of(packages=[Package(1, "DW", "Unused")]),
        catalog_of(row(1, 1, seconds=0), row(2, 2, seconds=0, parent=1)),
        catalog_of(row(1, 1, "F/R", seconds=-5), replace(row(2, 2, "S/C", parent=1), start=None, end=None)),
        catalog_of(row(1, 1, "F/R", start=20), *(row(id, id, "S/C", parent=1) for id in range(2, 300))),
    ],
    ids=["no runs", "no durations", "no times", "many packages"],
)
def test_odd_catalogs_get_a_report(cli, export, tmp_path, catalog):
    assert cli("report", *export(catalog), "--out", tmp_path / "r.html").code == 0
    assert not re.search(r"None(?!\.)|\bnan\b", Page(tmp_path / "r.html").text)


def test_the_report_never_overwrites_its_source_or_half_writes(cli, export, tmp_path):
    source = export(Estate().run(1).catalog(2))
    table = source[1] / "Execution.csv"
    before = table.read_bytes()
    for out, words in (
        (table, "own file"),
        (tmp_path, "is a folder"),
        (tmp_path / "no" / "r.html", "written"),
    ):
        result = cli("report", *source, "--out", out)
        assert result.code == 1
        assert words in result.err
    assert table.read_bytes() == before
    assert cli("report", *source, "--out", source[1] / "r.html").code == 0

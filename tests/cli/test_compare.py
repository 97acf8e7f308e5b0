import re
from dataclasses import replace
from html import unescape

import pytest

from catalog_admin.domain.catalog.rows import LoggedError
from tests.fixing import Site, day
from tests.support import write_export


@pytest.fixture
def pair(tmp_path):
    site = Site()
    before = write_export(tmp_path / "before", site.at(19))
    return before, site.set_expiry(16, day(19, 10)).nights(20, 23).at(22)


@pytest.fixture
def report(cli, tmp_path):
    def text(*options):
        result = cli("report", *options, "--out", tmp_path / "r.html")
        assert result.code == 0, result.err
        page = re.sub(r"(?s)<(style|pre)>.*?</\1>", "", (tmp_path / "r.html").read_text(encoding="utf-8"))
        return " ".join(unescape(re.sub("<[^>]+>", " ", page)).split())

    return text


def test_a_file_against_a_later_file_and_a_server(cli, serve, pair, tmp_path):
    before, later = pair
    for source in (["--file", write_export(tmp_path / "after", later)], serve(later).options()):
        answer = cli("compare", "--before", before, *source, "--format", "json").json
        assert answer["expiry_verdict"] == "worked"
        assert answer["settings_changed"] == [{"key": "RestartFlagExpiryHours", "was": "0", "now": "16"}]
        assert "stale_flag" in [finding["kind"] for finding in answer["resolved"]]
        lost = "Sales of Nightly lost the load of 2026-01-24 01:00, and has loaded since."  # Nobody reran it.
        assert ([finding["summary"] for finding in answer["new"]], answer["doubts"]) == ([lost], [])
        assert "The new expiry has worked." in cli("compare", "--before", before, *source).out


def test_the_wrong_files_are_refused(cli, pair, tmp_path):
    before, later = pair
    swapped = cli("compare", "--before", write_export(tmp_path / "after", later), "--file", before)
    assert (swapped.code, "the later of the two" in swapped.err) == (1, True)
    other = cli("compare", "--before", before, "--demo")
    assert (other.code, "another catalog" in other.err) == (1, True)
    assert cli("compare", "--demo").code == 2


def test_in_the_demo(cli, tmp_path):
    cli("snapshot", "--demo", "--out", tmp_path / "s", "--redact")
    answer = cli("compare", "--demo", "--before", tmp_path / "s", "--format", "json").json
    assert answer["expiry_verdict"] == "unchanged"
    assert answer["settings_changed"] == answer["new"] == answer["resolved"] == []


def test_a_report_with_before_and_after(report, cli, pair, tmp_path):
    before, later = pair
    source = ["--file", write_export(tmp_path / "after", later), "--before", before]
    text = report(*source, "--title", "Skips <at> Contoso", "--ticket", "INC-7")
    for words in (
        "Skips <at> Contoso",
        "Ticket INC-7",
        "has worked",
        "RestartFlagExpiryHours 0 16",
        "Resolved",
    ):
        assert words in text
    assert "own file" in cli("report", *source, "--out", before / "Execution.csv").err


def test_a_report_lists_the_missing_loads(report, tmp_path):
    text = report("--file", write_export(tmp_path / "e", Site().nights(20, 23).at(22)))
    assert "3 loads lost. Loaded since, with no proof that the gap was filled: 3." in text
    assert "2026-01-25 01:00 Nightly Silent skip Loaded since 2 Customer, Order" in text
    assert "2026-01-24 01:00 Nightly Failed Loaded since 1 Sales" in text


def test_a_report_has_absolute_times(report):
    text = report("--demo")
    assert "Nightly_DW failed at 2026-10-07 01:" in text
    assert not re.search(r"\b(ago|today|tomorrow|just now|due in|expires in|h old)\b", text)
    assert not re.search(r"Explain|on the timeline|\bcommand\b|\bpage\b", text)


def test_a_report_says_what_is_supposed_and_what_is_typed(report, cli, pair):
    source = ["--file", pair[0]]
    assert "(typed)" not in report(*source)
    assert cli("batch", "Nightly", "--cron", "0 1 * * *", *source).code == 0
    text = report(*source, "--at", "2026-01-27T12:00")
    assert "supposes that it is 2026-01-27 12:00" in text
    assert "For Nightly: its schedule." in text
    assert "24 h (typed)" in text


def test_error_text_is_in_a_report_only_when_asked_for(report, tmp_path):
    errors = [LoggedError(80, "1", "Duplicate key 4711"), LoggedError(77, "2", "A child failed")]
    source = ["--file", write_export(tmp_path / "e", Site().at(19), errors)]
    assert "4711" not in report(*source)
    assert "Duplicate key 4711" in report(*source, "--error-text")


def test_the_encoding_option(cli, tmp_path):
    catalog = Site().at(19)
    packages = {**catalog.packages, 2: replace(catalog.packages[2], name="Účetnictví")}
    folder = write_export(tmp_path / "e", replace(catalog, packages=packages))
    (folder / "Package.csv").write_bytes((folder / "Package.csv").read_text("utf-8").encode("cp1250"))
    assert "--encoding" in cli("status", "--file", folder).err
    for command in ("status", "check"):
        assert "Účetnictví" in str(
            cli(command, "--file", folder, "--encoding", "cp1250", "--format", "json").json
        )
    assert cli("status", "--file", folder, "--encoding", "klingon").code == 2
    assert "goes with --file" in cli("status", "--demo", "--encoding", "cp1250").err

"""Table exports as DBAs save them: read like a clean one, or refused by file, line and cause."""

import csv
import io
import re
import shutil
import zipfile
from datetime import datetime
from pathlib import Path

import pytest

from catalog_admin.db import tables
from catalog_admin.db.files.imports import containers, text
from catalog_admin.domain.catalog.rows import Feature
from catalog_admin.errors import AdminError, Cancelled
from catalog_admin.service.files import open_file
from catalog_admin.work import Work
from tests.db.files.support import crlf, opened, refusal
from tests.support import catalog_of, row, write_export

TIME = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d")


def rows_of(file):
    with file.open(encoding="utf-8", newline="") as lines:
        return list(csv.reader(lines))


def resave(folder, save, encoding="utf-8", pattern="*.csv"):
    for file in folder.glob(pattern):
        file.write_bytes(save(rows_of(file)).encode(encoding))
    return folder


def change(file, old, new):
    content = file.read_bytes()
    assert old in content
    file.write_bytes(content.replace(old, new, 1))


def quoted(rows, **dialect):
    csv.writer(out := io.StringIO(), **dialect).writerows(rows)
    return out.getvalue()


def bare(rows, separator=","):
    return crlf(*map(separator.join, rows))


def footer(rows):
    return crlf("", f"({len(rows) - 1} rows affected)")


def ruled(rows, separator, padded):
    widths = [max(map(len, column)) + 3 if padded else len(column[0]) for column in zip(*rows, strict=True)]
    lines = [rows[0], ["-" * width for width in widths], *rows[1:]]
    if padded:
        lines = [
            [(f.rjust if f.isdigit() else f.ljust)(w) for f, w in zip(r, widths, strict=True)] for r in lines
        ]
    return bare(lines, separator) + footer(rows)


def with_times(rows, form):
    return [[form(datetime.fromisoformat(f)) if TIME.fullmatch(f) else f for f in r] for r in rows]


def powershell(rows, form):
    flags = [name.startswith("Is") for name in rows[0]]
    words = {"1": "True", "0": "False"}
    rows = [[words.get(f, f) if flag else f for f, flag in zip(r, flags, strict=True)] for r in rows]
    return "#TYPE System.Data.DataRow\r\n" + quoted(with_times(rows, form), quoting=csv.QUOTE_ALL)


def american(t):
    return f"{t.month}/{t.day}/{t.year} {t.hour % 12 or 12}:{t:%M:%S} {'AM' if t.hour < 12 else 'PM'} +00:00"


SAVED = {
    "SSMS, unquoted": lambda r: bare(with_times(r, lambda t: f"{t}.0000000 +00:00")),
    "SSMS, unquoted, with its footer": lambda r: bare(r) + footer(r),
    "SSMS, copied with headers": lambda r: bare(r, "\t"),
    "SSMS, results to file": lambda r: (
        ruled(r, " ", True) + crlf("", "Completion time: 2026-06-14T10:00:00.1Z")
    ),
    "SSMS in German": lambda r: bare(r, ";") + crlf("", f"({len(r) - 1} Zeilen betroffen)"),
    "sqlcmd -s,": lambda r: ruled(r, ",", True),
    "sqlcmd -W -s|": lambda r: "Changed database context to 'BimlCatalog'.\r\n" + ruled(r, "|", False),
    "sqlcmd -W -s,": lambda r: ruled(r, ",", False),
    "Azure Data Studio, semicolons": lambda r: quoted(r, delimiter=";"),
    "PowerShell, American": lambda r: powershell(r, american),
    "PowerShell, British": lambda r: powershell(r, lambda t: f"{t:%d/%m/%Y %H:%M:%S}"),
    "PowerShell, German": lambda r: powershell(r, lambda t: f"{t:%d.%m.%Y %H:%M:%S} +00:00"),
    "ISO times": lambda r: quoted(with_times(r, lambda t: f"{t.isoformat()}Z")),
    "named months": lambda r: quoted(with_times(r, lambda t: f"{t.day} Jun {t:%Y %H:%M:%S}:000")),
    "columns reversed, in capitals": lambda r: quoted(
        [[n.upper() for n in r[0][::-1]], *(x[::-1] for x in r[1:])]
    ),
    "rows reversed": lambda r: quoted([r[0], *r[:0:-1]]),
    "more columns": lambda r: quoted([["Note", *r[0], ""], *(["a, b", *x, ""] for x in r[1:])]),
    "a title and empty rows": lambda r: (
        "sep=,\nExport of the catalog\n\n" + quoted([*r, [""] * len(r[0]), []])
    ),
    "the header repeated": lambda r: quoted([*r[:2], r[0], *r[2:]], quoting=csv.QUOTE_ALL),
}


@pytest.mark.parametrize("tool", SAVED)
def test_each_tool_reads_like_a_clean_export(export, clean, small, tool):
    found = opened(resave(export, SAVED[tool], "utf-8-sig"))
    assert found.state == clean.state
    assert (found.errors, found.row_counts, found.caveats) == (small[1], small[2], [])


def test_a_clean_export_is_the_catalog(clean, small):
    catalog = small[0]
    assert clean.state[:3] == (list(catalog.executions), catalog.packages, catalog.settings)
    assert (clean.catalog.expiries, clean.catalog.now, clean.database) == (
        catalog.expiries,
        catalog.now,
        None,
    )


@pytest.mark.parametrize(
    "tool", ["SSMS, unquoted, with its footer", "sqlcmd -s,", "Azure Data Studio, semicolons"]
)
def test_the_real_catalog_saved_again(vendor_folder, tmp_path, tool):
    for file in vendor_folder.glob("*.csv"):
        shutil.copyfile(file, tmp_path / file.name)
    original = opened(vendor_folder)
    again = opened(resave(tmp_path, SAVED[tool], "utf-16"))
    assert (again.state, again.row_counts) == (original.state, original.row_counts)
    assert [e.text.strip() for e in again.errors] == [e.text.strip() for e in original.errors]
    assert (len(again.catalog.executions), len(again.errors), again.caveats) == (1366, 810, [])


def test_bcp_with_a_header_added(export):
    (export / "Configurations.csv").write_bytes(
        b"ConfigurationID\tConfigurationCode\tConfigurationKey\tConfigurationValue\tUpdatedDate\r\n"
        b"1\tBimlFlex\tRestartFlagExpiryHours\t\0\t\r\n2\tBimlFlex\tPackageRetryLimit\t 4 \t\r\n"
    )
    assert [setting.value for setting in opened(export).catalog.settings.rows] == ["", " 4 "]


@pytest.mark.parametrize(
    "name", ["bfx.{}.csv", "[ssis].[{}].TXT", "{}_2026-06-14 (1).rpt", "{}", "Results{n}.csv"]
)
def test_file_names(export, clean, name):
    for n, file in enumerate(sorted(export.iterdir())):
        file.rename(export / name.format(file.stem, n=n))
    assert opened(export).state == clean.state


def test_other_files_and_tables_are_passed_over(export, clean):
    (export / "TaskExecution.csv").write_text(
        "TaskExecutionID,ExecutionID,StartTime\n1,1,x\n", encoding="utf-8"
    )
    (export / "Package notes.txt").write_text("Call the DBA", encoding="utf-8")
    (export / "Execution.sql").write_text("SELECT * FROM bfx.Execution", encoding="utf-8")
    (export / "._Execution.csv").write_bytes(b"\0\5\x16\7")
    assert opened(export).state == clean.state


def zipped(folder, path, prefix=""):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in folder.iterdir():
            archive.write(file, prefix + file.name)
    return path


def test_a_zip_a_folder_above_and_one_file_of_the_folder(export, clean, tmp_path_factory):
    archive = zipped(export, tmp_path_factory.mktemp("zip") / "from the client.bin", "Zoë/tables/")
    for path in (archive, export.parent, export / "RowCount.csv"):
        assert opened(path).state == clean.state


def test_the_copy_lacks_what_the_export_lacked(export):
    (export / "RowCount.csv").unlink()
    (export / "ExecutionActivity.csv").write_bytes(b"\xef\xbb\xbf")
    resave(export, lambda rows: quoted(r[:3] for r in rows), pattern="Package.csv")
    found = opened(export)
    assert found.catalog.features == {Feature.ERRORS}
    assert found.caveats == ["ExecutionActivity.csv is empty, so bfx.ExecutionActivity counts as absent."]


def test_no_header_names_the_option(export):
    resave(export, lambda rows: bare(rows[1:]), "utf-16", "Execution.csv")
    assert '"Execution.csv", line 1: there is no header' in refusal(export)
    assert "Include column headers when copying or saving the results" in refusal(export)


@pytest.mark.parametrize("cut", ["10:58.1", "6/1/2026 1:03", "2026-06-01 01:03", "46174.04375", "########"])
def test_times_that_excel_cut(export, cut):
    change(export / "Execution.csv", b"2026-06-01 01:03:00", cut.encode())
    assert re.match(rf'"Execution.csv", line 3: StartTime "{cut}" .* Excel', refusal(export))


@pytest.mark.parametrize(
    ("file", "old", "new", "expected"),
    [
        ("Execution", b"10004,", b"1.00E+04,", "line 5: ExecutionID .* Excel"),
        ("Execution", b"10004,", b"10.04,", "line 5: ExecutionID .* not a whole number"),
        ("Execution", b"10004,", b"9" * 19 + b",", "line 5: ExecutionID .* not a whole number"),
        ("Execution", b"10004,", b"NULL,", "line 5: ExecutionID .* missing"),
        ("Execution", b"10004,", b"2,", "line 5: this ExecutionID is also on an earlier line"),
        ("Execution", b"2,1,2,S,", b"2,1,2,Success,", "line 3: ExecutionStatus .* one-letter"),
        ("Execution", b"2,1,2,S,", b"2,1,S,", "line 3: the row has 8 fields where the header has 9"),
        ("Execution", b"2026-06-14 00:00", b"2026-06-31 00:00", "line 5: StartTime .* not a possible time"),
        ("Execution", b"2026-06-14 00:00", b"1405-06-14 00:00", "line 5: StartTime .* not a possible time"),
        ("Execution", b"EndTime", b"Finish", "line 1: the header lacks EndTime"),
        ("Execution", b"ExternalExecutionID", b"EndTime", "line 1: the header has EndTime more than once"),
        (
            "Execution",
            b"a952,NULL\r\n",
            b"a952,NULL\r\n\r\n(6 rows affected)\r\n",
            "line 8: .* the file has 5 rows",
        ),
        ("Package", b"=1+1", b"Sales, north", "line 4: .* unquoted separator.*Quote strings"),
        ("Package", b"=1+1", b"Sales\r\nnorth", "line 4: the row has 3 fields"),
        ("Package", b"=1+1", b"x" * 2_000_000, "line 4: PackageName .* over the limit of 4,000 characters"),
        ("Package", b",2,0,1,SSIS", b",2,0,maybe,SSIS", "line 3: IsEnabled .* not 1, 0"),
        ("Package", b"=1+1", b"\0" * 512, "line 4: PackageName .* zero bytes"),
        ("Configurations", b",N,NULL", b",N,NULL,x", "line 3: the row has 6 fields"),
        ("ExecutionError", b'Acme"', b"Acme", "line 2: a quoted value is not closed"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_damage_is_refused_by_file_line_and_cause(export, file, old, new, expected):
    change(export / f"{file}.csv", old, new)
    assert re.match(f'"{file}.csv", {expected}', refusal(export))


def test_a_separator_that_could_belong_to_either_of_two_columns_is_refused(export):
    (export / "ExecutionActivity.csv").write_text(
        "ExecutionID,Source,Activity\n2,Start, again,Restart flags expired\n", encoding="utf-8"
    )
    assert "line 2: the row has 4 fields" in refusal(export)
    assert "This table is optional" in refusal(export)


def test_dates_that_could_be_read_either_way_are_refused(tmp_path):
    folder = write_export(tmp_path, catalog_of(row(1, 1), row(2, 1, start=24)))
    resave(folder, lambda rows: powershell(rows, american))
    assert "line 3: StartTime" in refusal(folder)
    assert "could be day/month or month/day" in refusal(folder)


def test_missing_and_repeated_tables(export):
    shutil.copy(export / "Execution.csv", export / "Execution (2).csv")
    assert "more than one export of bfx.Execution: Execution (2).csv and Execution.csv" in refusal(export)
    (export / "Execution (2).csv").unlink()
    (export / "Package.csv").unlink()
    assert "has no export of bfx.Package" in refusal(export)


def test_signs_of_missing_rows_are_shown(tmp_path):
    catalog = catalog_of(*(row(n, 1, start=n) for n in range(1, 1201)), counted=frozenset([1200]))
    resave(
        write_export(tmp_path, catalog),
        lambda rows: quoted(r[:7] for r in rows[:1001])[:-2],
        pattern="Execution.csv",
    )
    top, unfinished, empty, later = opened(tmp_path).caveats
    assert "no rows of admin.Configurations" in empty
    assert "exactly 1,000 rows" in top
    assert "last value may be cut off" in unfinished
    assert "RowCount.csv refers to ExecutionID 1200, but Execution.csv ends at 1000" in later


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"", "is empty"),
        (b"\x89PNG\r\n" + bytes(range(256)), "is not a catalog"),
        (b"1,-1,5,S,P\r\n", "Include column headers"),
        (b"PK\3\4 and no more", "could not be read"),
        (b"7z\xbc\xaf\x27\x1c", "Extract the archive"),
        (b"Msg 208, Level 16, State 1\r\nInvalid object name 'bfx.Execution'.\r\n", "Invalid object name"),
    ],
    ids=range(6),
)
def test_files_that_are_no_catalog(export, content, expected):
    (export / "thing.csv").write_bytes(content)
    assert expected in refusal(export / "thing.csv")


def test_paths_that_are_no_catalog(tmp_path):
    assert "does not exist" in refusal(tmp_path / "gone")
    assert "holds no export" in refusal(tmp_path)
    with zipfile.ZipFile(tmp_path / "book.xlsx", "w") as archive:
        archive.writestr("xl/workbook.xml", "")
    assert "damaged Excel workbook" in refusal(tmp_path / "book.xlsx")


def test_limits_are_checked_before_any_row_is_read(export, tmp_path, monkeypatch):
    monkeypatch.setattr(text.TextFile, "lines", lambda _: pytest.fail("Rows were read."))
    with zipfile.ZipFile(bomb := tmp_path / "bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("Execution.csv", b"\n" * (containers.ANY_EXPANSION_BYTES + 1))
    assert "over the limit of 200 times its size" in refusal(bomb)
    monkeypatch.setattr(containers, "MAX_BYTES", 500)
    assert "of text, over the limit" in refusal(export)
    assert "of text, over the limit" in refusal(zipped(export, tmp_path / "a.zip"))
    monkeypatch.setattr(containers, "MAX_FILES", 5)
    assert "the limit of 5 files" in refusal(export)


def test_a_refusal_leaves_no_file_open(export, monkeypatch):
    change(export / "Package.csv", b"=1+1", b"Sales, north")
    streams, open_ = [], Path.open
    monkeypatch.setattr(Path, "open", lambda *given: streams.append(open_(*given)) or streams[-1])
    with pytest.raises(AdminError) as kept:
        open_file(export, Work())
    assert "Package.csv" in kept.value.title
    assert {stream.closed for stream in streams} == {True}


def test_an_endless_line_is_refused(export):
    change(export / "Execution.csv", b"10004", b"1" * (text.MAX_RECORD_CHARACTERS + 1))
    assert "line 5: the line is over the limit" in refusal(export)


def test_an_import_reports_progress_and_can_be_cancelled_at_any_step(export):
    steps = []
    open_file(export, Work(lambda words, _: steps.append(words))).close()
    assert {"Reading Execution.csv", "Indexing"} <= set(steps)
    for last in dict.fromkeys(steps):
        work = Work(lambda words, _, last=last: words == last and work.cancel())  # noqa: B023
        with pytest.raises(Cancelled):
            open_file(export, work)


@pytest.mark.parametrize("table", [tables.job, tables.job_step, tables.job_schedule], ids=str)
def test_an_export_of_agent_without_rows_is_named(export, table):
    (export / f"{table.name}.csv").write_text(",".join(table.c.keys()) + "\n")
    assert opened(export).caveats == [f"{table.name}.csv has a header but no rows."]

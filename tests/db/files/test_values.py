"""Numbers, times, NULL and text as any culture and tool writes them."""

from contextlib import closing
from datetime import timedelta

import pytest

from catalog_admin.db import tables
from catalog_admin.db.files.imports import text, values
from catalog_admin.db.files.imports.faults import Fault
from catalog_admin.domain.catalog.rows import LoggedError, Package
from catalog_admin.errors import UsageError
from catalog_admin.service import files
from catalog_admin.work import Work
from tests.db.files.support import crlf, opened, refusal
from tests.db.files.test_exports import bare, change, quoted, resave, with_times
from tests.support import catalog_of, row, write_export

RUN = tables.execution.c


def parsed(column, field):
    return values.parser_for(column, lambda: False, values.Noticed())(field)


@pytest.mark.parametrize(
    "field",
    [
        *("2026-06-14 13:05:09.0000000 +00:00", "2026/6/14 13:05:09,0", "6/14/2026 1:05:09\u202fPM"),
        *(
            "Jun 14 2026  1:05:09:000PM",
            "14. 6. 2026 13:05:09",
            "2026. 06. 14. 13:05:09",
            "14.06.26 13:05:09",
        ),
        *("2026. 6. 14. 오후 1:05:09", "2026/6/14 下午 01:05:09", "2026年6月14日 13:05:09"),
        *("14.6.2026 \u0433. 13:05:09", "14.6.2026 klo 13.05.09", "6/14/2026 1:05:09 p. m."),
        *(
            "2026-06-14 13 h 05 min 09 s",
            "6/14/2569 13:05:09",
            "14-Jun-26 1:05:09 PM",
            "14 juin 2026 13:05:09",
        ),
        *("Sunday, June 14, 2026 1:05:09 PM", "Sun Jun 14 15:05:09 CEST 2026", "/Date(1781442309000)/"),
        *("2026-06-14 13:05:09 UTC", "2026-06-14 15:05:09 Europe/Berlin", "2026-06-14T08:05:09-05"),
        *("Sun Jun 14 2026 18:35:09 GMT+0530 (India Standard Time)", "2026-06-14 12:05:09 \u221201:00"),
        "46187.5452430556",
    ],
)
def test_times(field):
    assert parsed(RUN.StartTime, field) == "2026-06-14 13:05:09.000000"


@pytest.mark.parametrize(
    ("column", "field", "cause"),
    [
        (RUN.StartTime, "2026-06-14 13:05:09 CST", "several meanings"),
        (RUN.StartTime, "06/07/26 13:05:09", "year of two digits"),
        (RUN.StartTime, "14 marraskuuta 2026 13:05:09", "not a time"),
        (RUN.ParentExecutionID, "-1.000", "not a whole number"),
        (RUN.ParentExecutionID, "1,5", "not a whole number"),
    ],
    ids=str,
)
def test_what_is_not_certain_is_refused_and_not_sent_round_again(column, field, cause):
    with pytest.raises(Fault, match=cause) as raised:
        parsed(column, field)
    assert "again" not in raised.value.remedy


@pytest.mark.parametrize(
    "field", ["1,234,567", "1.234.567", "1\u202f234\u202f567", "1'234'567", "12,34,567", "1.234.567,00"]
)
def test_digit_groups(field):
    assert parsed(RUN.ExecutionID, field) == 1_234_567


@pytest.mark.parametrize("field", ["\u22121", "\u200e-1", "(1)", "1-", "-1,0"])
def test_minus_signs(field):
    assert parsed(RUN.ParentExecutionID, field) == -1


@pytest.mark.parametrize(
    "field", ["NULL", "null", "(null)", "<NULL>", "[NULL]", "\\N", "None", "NaN", "#N/A"]
)
def test_spellings_of_null(field):
    assert {parsed(column, field) for column in RUN if not column.primary_key} == {None}
    assert parsed(tables.package.c.PackageName, field) == (None if field == "NULL" else field)


@pytest.mark.parametrize(
    "footer", ["(Righe interessate: {})", "({} 行受影响)", "(затронуто строк: {})", "{} rows selected."]
)
def test_footers_are_read_and_checked(export, clean, footer):
    resave(export, lambda rows: bare(rows) + crlf("", footer.format(len(rows) - 1)))
    assert (opened(export).state, opened(export).errors) == (clean.state, clean.errors)
    change(export / "Execution.csv", footer.format(5).encode(), footer.format(6).encode())
    assert "but the file has 5 rows" in refusal(export)


def test_a_line_of_a_message_is_no_footer(tmp_path):
    errors = [LoggedError(1, "1", "It failed\r\n(Error code: 5)")]
    assert opened(resave(write_export(tmp_path, catalog_of(row(1, 1)), errors), bare)).errors == errors


def test_times_that_a_tool_moved_are_turned_back(export, clean):
    def move(rows):
        return quoted(with_times(rows, lambda t: f"{t + timedelta(hours=10)} +10:00"))

    found = opened(resave(export, move, pattern="Execution.csv"))
    assert found.state == clean.state
    assert ["9 times in another zone" in caveat for caveat in found.caveats] == [True]


@pytest.mark.parametrize("save", [quoted, bare])
def test_a_bad_value_in_an_unused_column_costs_that_column(export, clean, save):
    change(resave(export, save) / "Configurations.csv", b",NULL\r\n", b",13:43.9\r\n")
    found = opened(export)
    assert found.state == clean.state
    assert ["line 2: UpdatedDate is a time that has been cut" in c for c in found.caveats] == [True]


def test_spaces_that_would_hide_an_expiry_or_a_run_id(export, clean):
    change(export / "ExecutionActivity.csv", b"Restart flags", "Restart\xa0flags".encode())
    change(export / "Execution.csv", b"a952", b"a952 ")
    assert opened(export).state == clean.state


def test_a_bit_that_is_empty_and_never_zero_is_named(export):
    change(export / "Package.csv", b",0,0,SSIS", b",0,,SSIS")
    assert ["IsEnabled is empty in 1 row" in caveat for caveat in opened(export).caveats] == [True]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_unicode(export, clean, encoding):
    found = opened(resave(export, quoted, encoding))
    assert (found.state, found.caveats) == (clean.state, [])


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("title", ["Übersicht der Läufe", "#TYPE \u2013 €", "é"])
def test_a_title_does_not_change_the_encoding(export, clean, title, encoding):
    assert opened(resave(export, lambda rows: crlf(title) + quoted(rows), encoding)).state == clean.state


def named(folder, name, encoding):
    return resave(
        write_export(folder, catalog_of(row(1, 1), packages=[Package(1, "P", name)])), quoted, encoding
    )


@pytest.mark.parametrize(
    ("name", "saved_as", "chosen", "page"),
    [
        *((name, "cp1252", None, "cp1252") for name in ("Müller", "Año_Niño", "Kunden \u2013 €5", "Zoë")),
        ("Müller", "cp850", "cp850", "cp850"),
        ("Zoë", "cp850", "850", "cp850"),
        ("Продажи", "cp1251", "windows-1251", "cp1251"),
        ("売上", "cp932", "cp932", "cp932"),
        ("Zoë", "utf-8", "cp850", None),
    ],
)
def test_code_pages(tmp_path, name, saved_as, chosen, page):
    assert opened(named(tmp_path, name, saved_as), chosen).catalog.packages[1].name == name
    with closing(files.open_file(tmp_path, Work(), chosen)) as session:
        assert files.code_page(session) == page
        said = [caveat for caveat in files.caveats(session) if "Package.csv is not Unicode" in caveat]
        assert [page[2:] in caveat for caveat in said] == ([True] if page else [])


@pytest.mark.parametrize(("encoding", "chosen"), [("utf-8", None), ("cp1252", "cp1252")])
@pytest.mark.parametrize("size", range(140, 200, 7))
def test_the_first_accent_may_come_late_and_at_the_end_of_the_sample(
    tmp_path, monkeypatch, encoding, chosen, size
):
    monkeypatch.setattr(text, "_SAMPLE_BYTES", size)
    assert opened(named(tmp_path, "xé" * 20, encoding), chosen).catalog.packages[1].name == "xé" * 20


def test_a_code_page_that_shows_only_beyond_the_sample_is_noticed(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "_SAMPLE_BYTES", 100)
    with closing(files.open_file(named(tmp_path, "Zoë", "cp1252"), Work())) as session:
        said = " ".join(files.notices(session))
    assert "Some characters of Package.csv could not be read" in said
    assert "--encoding" in said


@pytest.mark.parametrize("encoding", ["klingon", "base64"])
def test_an_unknown_encoding(export, encoding):
    with pytest.raises(UsageError, match="not a known encoding"):
        opened(export, encoding)

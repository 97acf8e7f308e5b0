import pytest

from catalog_admin.domain.failures.messages import fingerprint, hexadecimal, stored_code, useful_sentence

RECORD = 'An OLE DB record is available.  Source: "SQL"  Hresult: 0x80004005  Description: "{}".\n'


@pytest.mark.parametrize(
    "text",
    [
        RECORD.format("The statement has been terminated.") + RECORD.format("Disk full."),
        RECORD.format("Disk full.") + RECORD.format("The statement has been terminated."),
        'Executing the query "a" failed with the following error: "Disk full.". Possible failure reasons',
        'Hresult: 0x80004005  Description: "Disk full.',
        "Operation on target A failed: Operation on target B failed: Disk full.",
        "ErrorCode=SqlOperationFailed,'Type=Hybrid,Message=Disk full.,Source=Microsoft.DataTransfer,'",
    ],
)
def test_the_sentence_comes_out_of_its_wrapper(text):
    assert useful_sentence(text) == "Disk full."


@pytest.mark.parametrize(
    ("template", "one", "other", "is_same"),
    [
        ("Transaction (Process ID {}) was deadlocked", 58, 427, True),
        ("The duplicate key value is ({}).", "Ann, 1", "Bob (jr), 2", True),
        ("Conversion failed when converting the varchar value '{}' to int.", "abc", "x y", True),
        ("File sales_{}.csv is missing", "20260101", "20260102", True),
        ("Timed out at {}", "2026-01-01T01:02:03Z", "2026-11-21T11:12:13.5Z", True),
        ("Nothing since {}", "Mon, 5 Jan 2026", "Tue, 17 Feb 2026", True),
        ("Invalid object name '{}'.", "stg.Sales1", "stg.Sales2", False),
        ("Operating system error {}", 5, 112, False),
        ("The remote server returned an error: ({})", 401, 503, False),
        ("Failed with {}", "0x80004005", "0x80040E14", False),
    ],
)
def test_what_counts_as_one_cause(template, one, other, is_same):
    assert (fingerprint(template.format(one)) == fingerprint(template.format(other))) == is_same


def test_codes_in_both_forms():
    assert [hexadecimal(code) for code in ("-1071636471", "2200", "", "-9999999999")] == [
        "0xC0202009",
        "",
        "",
        "",
    ]
    assert stored_code("0xC0202009") == "-1071636471"

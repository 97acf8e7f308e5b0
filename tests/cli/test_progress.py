"""The `progress` and `slower` commands, and the what-if of `precedence`."""

import pytest

from catalog_admin.domain.catalog.rows import RowCount
from tests.support import catalog_of, write_export
from tests.timelines import batch_run


@pytest.fixture
def run(cli, tmp_path):
    """20 nights from 1 June. P3 follows P2, and takes twice as long for twice the rows from the 11th."""
    ends = [1200 if day < 10 else 1800 for day in range(20)]
    rows = [
        r
        for day, end in enumerate(ends)
        for r in batch_run(10 * day + 1, (2, 0, 600), (3, 600, end), day=day)
    ]
    counts = [RowCount(r.id, "T", kind, int(r.seconds)) for r in rows for kind in ("Select", "Insert")]
    folder = write_export(tmp_path / "export", catalog_of(*rows), row_counts=counts)
    return lambda command, *words: cli(command, "--file", folder, *words)


def test_progress_at_an_earlier_time_knows_only_what_had_happened(run):
    (found,) = run("progress", "--at", "2026-06-10T01:12", "--format", "json").json["running"]
    assert (found["execution_id"], found["batch"], found["done"], found["total"]) == (91, "P1", 1, 2)
    assert found["earliest_end"] < "2026-06-10T01:20" < found["latest_end"] < "2026-06-10T01:25"
    assert "P3 (2 min 00 s, usually 10 min 00 s)" in run("progress", "--at", "2026-06-10T01:12").out
    assert run("progress", "--at", "2026-06-10T01:12", "--format", "csv").out.count("\n") == 2


@pytest.mark.parametrize("words", [(), ("--at", "0001-01-01T00:00"), ("--at", "9999-12-31T23:59")])
def test_nothing_running(run, words):
    assert "Nothing is running." in run("progress", *words).out


def test_slower_gives_rows_beside_duration(run):
    (found,) = run("slower", "--batch", "P1", "--format", "json").json["slower"]
    assert [found[key] for key in ("package", "added_seconds", "was_rows", "now_rows", "cause")] == [
        "P3",
        600,
        600,
        1200,
        "more_data",
    ]
    assert "No package of P1 got slower" in run("slower", "--batch", "P1", "--from", "2026-06-11").out


def test_what_if(run):
    found = run("precedence", "--batch", "P1", "--lanes", 2, "--format", "json").json["what_if"]
    assert (found["lanes"], found["shortest_seconds"], found["longest_seconds"]) == (2, 1200, 1800)
    out = run("precedence", "--batch", "P1", "--faster", "P3=50%").out
    assert "With 1 at once and P3 taking 50% less time, P1 would take about 20 min." in out
    assert "do not slow each other" in out


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (("precedence", "--lanes", "0"), "whole number from 1"),
        (("precedence", "--lanes", "2.5"), "whole number from 1"),
        (("precedence", "--faster", "P3=101"), "from 1 to 100"),
        (("precedence", "--faster", "P1=5"), "P1 did not load in run"),
        (("slower", "--from", "June"), "is not a date. Write it as"),
        (("slower", "--from", "2027-01-01"), "after its end"),
    ],
)
def test_nonsense_is_refused(run, words, said):
    result = run(*words, "--batch", "P1")
    assert result.code != 0
    assert said in " ".join(result.err.split())

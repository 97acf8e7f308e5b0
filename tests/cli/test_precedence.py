"""The `precedence` command."""

import csv
import io

import pytest

from catalog_admin.domain.catalog.rows import Package
from tests.support import catalog_of, row, write_export
from tests.timelines import article_catalog, batch_run, read_in_part


@pytest.fixture
def precedence(cli, tmp_path):
    def run(catalog, *words, batch="P1"):
        return cli(
            "precedence", "--file", write_export(tmp_path / "export", catalog), "--batch", batch, *words
        )

    return run


def test_the_articles_example(precedence):
    answer = precedence(article_catalog(), "--format", "json", batch="dw/NIGHTLY").json
    assert [(run["execution_id"], run["package_id"], run["preceded_by"]) for run in answer["runs"]] == [
        (11, 2, None),
        (12, 3, None),
        (13, 4, 2),
        (14, 5, 4),
    ]
    assert (answer["execution_id"], answer["spine"], answer["active_set"]) == (10, [3], [2, 3, 4, 5])
    assert (answer["runs"][2]["start"], answer["runs"][2]["wait_seconds"]) == ("2026-06-01T01:03:15", 5)


def test_the_table_names_predecessors_and_the_caveat(precedence):
    out = precedence(article_catalog(), batch="Nightly").out
    (line,) = [line for line in out.splitlines() if line.strip().startswith("SAT_Customer")]
    assert "HUB_Customer" in line
    assert "Critical path: STG_Order" in out
    assert "evidence of order, not a dependency" in out


def test_a_comparison(precedence):
    catalog = catalog_of(
        *batch_run(10, (2, 0, 10), (3, 11, 20), (4, 21, 30)),
        *batch_run(20, (3, 0, 90), (2, 91, 100), (5, 101, 110), day=1),
    )
    answer = precedence(catalog, "--compare", 10, "--format", "json").json
    assert answer["changed"] == [
        {"package_id": 2, "was": None, "now": 3},
        {"package_id": 3, "was": 2, "now": None},
    ]
    assert (answer["added"], answer["removed"], answer["faster"]) == ([5], [4], [])
    assert answer["slower"] == [{"package_id": 3, "was_seconds": 9, "now_seconds": 90}]
    assert "1 added, 1 removed and 1 slower" in precedence(catalog, "--compare", 10).out


def test_csv_keeps_a_formula_as_text_and_has_a_header_without_rows(precedence):
    catalog = catalog_of(
        *batch_run(10, (2, 0, 10)), *batch_run(20, day=1), packages=[Package(2, "P", "=1+1")]
    )
    filled = list(csv.DictReader(io.StringIO(precedence(catalog, "--execution", 10, "--format", "csv").out)))
    assert [line["package"] for line in filled] == ["'=1+1"]
    assert precedence(catalog, "--format", "csv").out.strip().split(",") == list(filled[0])
    assert "--execution 10" in precedence(catalog).out


def test_nested_and_untimed_children(precedence):
    catalog = catalog_of(*batch_run(10, (2, 0, 100), (3, None, None)), row(13, 4, start=1, parent=11))
    answer = precedence(catalog, "--format", "json").json
    assert [(run["package_id"], run["observed_order"]) for run in answer["runs"]] == [(2, 1), (3, None)]
    assert [run["parent_execution_id"] for run in answer["nested_runs"]] == [11]
    assert precedence(catalog, "--format", "json", batch="P2").json["spine"] == [4]


def test_an_old_run_of_a_large_catalog_is_fetched(precedence, monkeypatch):
    answer = precedence(read_in_part(monkeypatch), "--execution", 4, "--format", "json").json
    assert (answer["execution_id"], answer["spine"]) == (4, [2, 3])


def test_mermaid(precedence):
    assert "    r11 --> r13\n" in precedence(article_catalog(), "--mermaid", batch="Nightly").out


@pytest.mark.parametrize(
    ("batch", "words", "code", "said"),
    [
        ("P1", (), 1, "Name a run with --execution. Its latest: 10."),
        ("P2", (), 1, "The batches are P1."),
        ("nothing", (), 1, "No package is named"),
        ("P1", ("--execution", 11), 1, "Execution 11 is not among the runs of P1"),
        ("P1", ("--execution", 10, "--compare", 0), 1, "Execution 0 is not among"),
        ("P1", ("--execution", "x"), 2, "--execution"),
        ("P1", ("--mermaid", "--format", "json"), 2, "Leave out --format"),
    ],
)
def test_refusals(precedence, batch, words, code, said):
    result = precedence(catalog_of(*batch_run(10, (2, 0, 9, "F/R"), codes="F/R")), *words, batch=batch)
    assert (result.code, result.out) == (code, "")
    assert said in result.err


def test_the_real_catalog_stores_none_and_hides_no_data_factory_child(cli, vendor_folder):
    words = ("precedence", "--file", vendor_folder, "--batch", "01_EXT_AWLT_SRC_Batch", "--format", "json")
    answer = cli(*words).json
    assert (answer["execution_id"], len(answer["runs"]), len(answer["spine"])) == (41153, 10, 6)
    assert {link["verdict"] for link in answer["stored"]} == {"not_stored"}

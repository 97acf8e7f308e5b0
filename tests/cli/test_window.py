import csv
import io

import pytest

from tests.histories import each, live, planned, times
from tests.support import write_export

ARTICLE = {"batch-runtime": "4", "rerun-delay": "8", "interval": "24", "package-runtime": "2", "drift": "1"}
KEYS = ("floor_hours", "ceiling_hours", "comfortable", "recommended")


def options(**changes):
    figures = ARTICLE | {name.replace("_", "-"): value for name, value in changes.items()}
    return [word for name, value in figures.items() if value for word in (f"--{name}", value)]


def limits(cli, *words):
    answer = cli("window", *words, "--format", "json").json
    return [answer[key] for key in KEYS]


@pytest.fixture
def export(tmp_path):
    nightly = planned("Nightly", times(40, 1), failing=0.2)
    hourly = planned("Hourly", each(1, 40)[-60:], package_hours=(0.1, 0.1))
    return write_export(tmp_path / "export", live(nightly, hourly).catalog)


def test_the_articles_example_needs_no_catalog(cli):
    assert limits(cli, *options()) == [12, 21, [14, 18], 16]
    assert limits(cli, *options(batch_runtime="4:00", rerun_delay="8,0", drift="60m")) == [
        12,
        21,
        [14, 18],
        16,
    ]
    assert cli("window", *options()).out.startswith("Use 16 h. Anything from 14 to 18")
    (row,) = csv.DictReader(io.StringIO(cli("window", *options(), "--format", "csv").out))
    assert row["recommended"] == "16"


def test_nothing_fits(cli):
    answer = cli("window", *options(interval="12"), "--format", "json").json
    assert (answer["recommended"], answer["comfortable"]) == (0, None)
    assert answer["rerun_deadline"] == {"expiry_hours": 8, "within_hours": 4}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (options(drift="-1"), "--drift"),
        (options(rerun_delay="nan"), "--rerun-delay"),
        (options(interval="0"), "--interval"),
        (options(package_runtime="5"), "--package-runtime: A package cannot run longer"),
        (options(drift=None), "Add --drift"),
        ([*options(), "--replay", "16"], "need a catalog"),
        (["--demo", "--replay", "16.5"], "--replay"),
    ],
)
def test_nonsense_is_wrong_usage(cli, words, message):
    result = cli("window", *words)
    assert (result.code, result.out) == (2, "")
    assert message in result.err


def test_from_history(cli, export):
    answer = cli("window", "--file", export, "--format", "json").json
    assert (answer["recommended"], answer["limiting_batch"], answer["expiry_fits"]) == (0, "Hourly", True)
    assert {batch["batch"]: batch["interval_hours"] for batch in answer["batches"]} == {
        "Hourly": 1,
        "Nightly": 24,
    }
    assert "replay" not in answer
    assert "8 h (assumed)" in cli("window", "--file", export).out


def test_leaving_a_batch_out_and_replaying(cli, export):
    def answer(hours, *more):
        words = "--leave-out", "hourly", "--replay", hours, *more
        return cli("window", "--file", export, *words, "--format", "json").json

    never = answer(0)
    assert (never["limiting_batch"], never["expiry_fits"]) == ("Nightly", False)
    assert never["replay"]["silent_skips"] == never["replay"]["recorded_silent_skips"] > 0
    best = answer(never["recommended"])["replay"]
    assert (best["silent_skips"], best["repeated_loads"]) == (0, 0)
    assert answer(1)["replay"]["repeated_loads"] > answer(1, "--days", 3)["replay"]["repeated_loads"]
    assert "not a top-level batch" in cli("window", "--file", export, "--leave-out", "Nightly_1").err


def test_with_no_schedule_it_asks_and_typed_figures_override(cli, vendor_folder):
    assert limits(cli, "--file", vendor_folder)[1:] == [None, None, None]
    assert "Add --interval." in cli("window", "--file", vendor_folder).out
    assert limits(cli, "--file", vendor_folder, *options()) == [12, 21, [14, 18], 16]


def test_a_typed_figure_that_goes_against_history_is_pointed_out(cli, export):
    result = cli("window", "--file", export, "--package-runtime", 3)
    assert result.code == 0
    assert "The package (3 h) would run longer than its batch (1.75 h)." in result.out

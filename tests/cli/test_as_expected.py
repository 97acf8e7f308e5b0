"""Saying that a loss is how it is now, and what else `check`, `gaps` and `batch` tell of the ledger."""

import getpass
import json

import pytest

from catalog_admin.db import tables
from catalog_admin.db.files.rows import table_rows
from tests.estate import CUSTOMER, NIGHTLY, ORDER, OTHER, PRODUCT, Estate, night
from tests.support import at, write_export

JSON = ("--format", "json")


class Site:
    """An estate on a server, which the commands see as it was at the hour given."""

    def __init__(self, cli, serve):
        self.estate, self._cli, self._serve, self._served, self._stored = Estate(16), cli, serve, None, 0

    def at(self, hour):
        catalog = self.estate.catalog(hour)
        if self._served:
            self._served.database.load(
                "[bfx].[Execution]", table_rows(catalog)[tables.execution][self._stored :]
            )
            self._served.responder.set_clock(catalog.now)
        self._served, self._stored = self._served or self._serve(catalog), len(catalog.executions)
        return self

    def __call__(self, *words):
        return self._cli(*words, *self._served.options(), *JSON)

    def check(self):
        result = self("check")
        return result.code, [f"{f['severity']} {f['kind']}" for f in result.json["findings"]]

    def expect(self, kind, *words):
        return self("acknowledge", kind, "--as-expected", *words)


@pytest.fixture
def site(cli, serve):
    return Site(cli, serve)


@pytest.fixture
def dropped(site):
    """Nightly has not started Product or Order for three nights."""
    site.estate.nights(20).nights(range(20, 23), without={PRODUCT, ORDER})
    return site.at(night(22, 9))


DROPPED = 2, ["critical lost_load", "critical no_recent_load"]
STATED = 0, ["info as_expected"]


@pytest.mark.parametrize("kind", ["lost_load", "no_recent_load"])
def test_it_ends_a_dropped_packages_findings_until_it_is_taken_back(dropped, kind):
    assert dropped.check() == DROPPED
    answer = dropped.expect(kind).json
    assert (answer["as_expected"], answer["package_ids"]) == (True, [PRODUCT, ORDER])
    assert dropped.check() == STATED
    assert {gap["state"] for gap in dropped("gaps").json["gaps"]} == {"expected"}
    assert dropped.expect(kind, "--remove").json["as_expected"] is False
    assert dropped.check() == DROPPED


def test_a_dropped_package_owes_nothing_until_it_loads_again(dropped):
    dropped.expect("lost_load")
    dropped.estate.nights(range(23, 40), without={PRODUCT, ORDER})
    assert dropped.at(night(39, 9)).check() == STATED
    last = dropped("gaps").json["cycles"][-1]
    assert (last["outcome"], last["owed"], last["loaded"]) == ("complete", 1, 1)
    dropped.estate.nights(range(40, 60)).run(night(60), without={ORDER})
    assert dropped.at(night(60, 9)).check() == (2, ["critical lost_load"])


def test_the_loss_of_another_package_is_still_reported(dropped):
    assert dropped.expect("lost_load", "--package", "Order").json["package_ids"] == [ORDER]
    found = {finding["kind"]: finding["package_ids"] for finding in dropped("check").json["findings"]}
    assert found == {"lost_load": [PRODUCT], "no_recent_load": [PRODUCT], "as_expected": [ORDER]}
    dropped.expect("lost_load", "--package", "Product")
    assert dropped.expect("as_expected", "--package", "Order", "--remove").json["package_ids"] == [ORDER]
    assert dropped("check").json["findings"][0]["package_ids"] == [ORDER]


def test_it_can_be_said_of_one_batch(site):
    for day in range(21):
        gone = {ORDER, OTHER + 1} if day == 20 else ()
        site.estate.run(night(day), without=gone).run(night(day, 5), OTHER, without=gone)
    assert site.at(night(20, 9)).check() == (2, ["critical lost_load"] * 2)
    assert site.expect("lost_load", "--batch", "Other").json["package_ids"] == [OTHER + 1]
    assert site.check() == (2, ["critical lost_load", "info as_expected"])
    assert site.expect("lost_load", "--batch", "Nightly", "--remove").code == 1


def test_the_note_is_kept_and_the_report_gives_it(dropped, home, tmp_path):
    dropped.expect("lost_load", "--note", "Moved to  the <new> platform.")
    (stored,) = json.loads((home / "catalogs.json").read_bytes())["catalogs"].values()
    assert stored["as_expected"][0] == {
        "package_id": ORDER,
        "batch_id": NIGHTLY,
        "kind": "lost_load",
        "at": "2026-06-23T09:00:00",
        "causes": ["dropped"],
        "has_stopped": True,
        "until": None,
        "note": "Moved to the <new> platform.",
        "by": getpass.getuser(),
        "witness": None,
    }
    dropped("report", "--out", report := tmp_path / "report.html")
    assert (
        f"As expected, by {getpass.getuser()} at 2026-06-23 09:00: no loads of Order and Product until "
        "further notice. Moved to the &lt;new&gt; platform."
    ) in report.read_text("utf-8")


def test_a_known_outage_is_accepted_and_the_next_is_not(site):
    site.estate.nights([*range(20), 22])
    assert site.at(night(22, 9)).check() == (1, ["warning missed_schedule"])
    assert site.expect("missed_schedule").json["package_ids"] == [CUSTOMER, PRODUCT, ORDER]
    assert site.check() == STATED
    site.estate.nights([23, 24])
    assert site.at(night(25, 9)).check() == (2, ["critical missed_schedule", "info as_expected"])


def test_a_sparser_schedule_is_learned_only_once_it_is_expected(site):
    site.estate.nights([*range(28), *(day for day in range(28, 57) if day % 7 in (0, 2, 4))])
    assert site.at(night(56, 9)).check() == (1, ["warning missed_schedule", "info old_gap"])
    site.expect("missed_schedule")
    site.estate.nights([58, 60, 63])
    assert site.at(night(63, 9)).check() == STATED
    assert site.at(night(64, 20)).check() == (0, [])
    assert site.at(night(65, 9)).check() == (2, ["critical missed_schedule"])


def test_it_answers_the_question_about_a_rename(site):
    site.estate.nights(20, without={ORDER}).nights(range(20, 25), without={PRODUCT})
    result = site.at(night(24, 9))("check")
    assert (result.code, result.json["summary"]) == (1, "Did Order replace Product in Nightly?")
    site.expect("lost_load")
    site.estate.nights(range(25, 35), without={PRODUCT})
    assert site.at(night(34, 9)).check() == STATED


@pytest.mark.parametrize(
    ("words", "code", "said"),
    [
        (["silent_skip", "--as-expected"], 1, "There is no such finding now."),
        (["lost_load", "--as-expected", "--package", "Customer"], 1, "no such finding"),
        (["lost_load", "--as-expected", "--remove"], 1, "Nothing of that kind is stated"),
        (["lost_load", "--as-expected", "--batch", "Customer"], 1, "It runs in Nightly."),
        (["lost_load", "--as-expected", "--note", "x" * 1000], 2, "The note is too long."),
        (["lost_load", "--package", "Order"], 2, "--package goes with --as-expected."),
    ],
)
def test_a_statement_that_makes_no_sense_is_refused(dropped, words, code, said):
    result = dropped("acknowledge", *words)
    assert (result.code, said in result.out + result.err) == (code, True)
    assert dropped.check() == DROPPED


def test_flags_cannot_be_called_expected(site):
    site.estate = Estate().nights(20).run(night(20), fail=ORDER)
    result = site.at(night(20, 9)).expect("stale_flag")
    assert (result.code, "about no missing load" in result.out + result.err) == (1, True)


def test_a_package_disabled_through_the_program_raises_nothing(site):
    site.estate.nights(20)
    assert site.at(night(19, 9))("disable", "--package", "Order", "--yes").code == 0
    site.estate.simulation.set_enabled(ORDER, False)
    site.estate.nights(range(20, 24))
    assert site.at(night(23, 9)).check() == (0, ["info disabled_package"])
    assert {cycle["outcome"] for cycle in site("gaps").json["cycles"]} == {"complete"}


def test_a_package_disabled_by_hand_becomes_overdue(site):
    site.estate.nights(20).simulation.set_enabled(ORDER, False)
    site.estate.nights([20])
    assert site.at(night(20, 9)).check() == (1, ["warning disabled_package"])
    site.estate.nights(range(21, 24))
    assert site.at(night(23, 9)).check() == (2, ["critical no_recent_load", "warning disabled_package"])
    site.expect("disabled_package")
    assert site.check() == (0, ["info disabled_package", "info as_expected"])


def test_check_says_in_its_json_what_the_source_cannot_show(cli, site, tmp_path):
    export = write_export(tmp_path / "export", site.estate.nights(20).catalog(night(19, 9)))
    notes = cli("check", "--file", export, *JSON).json["notes"]
    assert notes == [
        "This file does not say when it was made, so a stop after its last record goes unnoticed."
    ]
    assert notes[0] in " ".join(cli("check", "--file", export).out.split())
    assert site.at(night(19, 9))("check").json["notes"] == []


def test_gaps_gives_each_cycle_its_outcome(site):
    site.estate.nights(20).run(night(20), fail=ORDER).run(night(20, 8)).run(night(22), without={ORDER})
    catalog = site.estate.run(night(23), kill=PRODUCT).catalog(night(23, 1.3))
    site.at(night(23, 1.3))("batch", "Nightly", "--deadline", "06:00")
    cycles = site("gaps", "--from", "2026-06-20").json["cycles"]
    assert [(c["batch"], c["cycle"]) for c in cycles] == [
        ("Nightly", at(night(day)).isoformat()) for day in range(19, 24)
    ]
    plain, failed, rerun, short, running = catalog.runs_of(NIGHTLY)[-5:]
    ended = [run.end.isoformat() for run in (plain, rerun)]
    assert [
        (c["outcome"], c["owed"], c["loaded"], c["completed_at"], c["execution_ids"]) for c in cycles
    ] == [
        ("complete", 3, 3, ended[0], [plain.id]),
        ("late", 3, 3, ended[1], [failed.id, rerun.id]),
        ("missed", 3, 0, None, []),
        ("incomplete", 3, 2, None, [short.id]),
        ("open", 3, 1, None, [running.id]),
    ]


def test_batch_names_the_one_that_it_follows(cli):
    leader, follower = (
        cli("batch", name, "--demo", *JSON).json for name in ("ADF_Cloud_Ingest", "Cloud_Marts")
    )
    assert (leader["follows"], follower["follows"]) == (None, "ADF_Cloud_Ingest")
    assert "ADF_Cloud_Ingest" in cli("batch", "Cloud_Marts", "--demo").out

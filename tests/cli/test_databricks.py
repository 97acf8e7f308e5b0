"""The code D, a Databricks restart, is treated like R."""

import re

import pytest

from tests.support import at, catalog_of, row, write_export

NIGHTS = [row(night + 1, 1, start=24 * night + 1, seconds=600) for night in range(6)]
STORIES = {
    "failed": ["F/{}"],
    "killed in its retry": ["F/{}", "{}/C"],
    "skipped after that": ["F/{}", "{}/C", "S/P"],
}
COMMANDS = [
    ("status",),
    ("check",),
    ("skips", "--all"),
    ("clear-flags", "--package", "P1", "--script"),
    ("explain", 8),
]


def export(folder, story, code):
    rows = [
        row(7 + n, 1, codes.format(code), 145 + 24 * n, {"F": 60, "{": None, "S": 0.1}[codes[0]])
        for n, codes in enumerate(STORIES[story])
    ]
    return write_export(folder, catalog_of(*NIGHTS, *rows, row(20, 2, start=200), now=at(201)))


@pytest.mark.parametrize("code", ["D", "d"])
@pytest.mark.parametrize("story", STORIES)
def test_every_answer_is_that_for_a_retry(cli, tmp_path, story, code):
    def answers(code):
        folder = export(tmp_path / "export", story, code)
        return [cli(*words, "--file", folder, "--format", "json") for words in COMMANDS]

    for retry, restart in zip(answers("R"), answers(code), strict=True):
        as_retry = re.sub(r"\bD\b", "R", (restart.out + restart.err).replace("Restarting (", "Retrying ("))
        assert (restart.code, as_retry.replace("Restart (", "Retry (")) == (retry.code, retry.out + retry.err)


def test_a_killed_restart_is_closed_so_that_it_resumes(cli, tmp_path):
    script = cli(
        "close-run", 8, "--script", "--file", export(tmp_path / "export", "killed in its retry", "D")
    ).out
    assert re.findall(r"'([A-Z])'", next(line for line in script.splitlines() if "(8, " in line)) == [*"DFCD"]


def test_the_shared_case(cli, shared):
    found = cli(
        "status", "--file", shared / "cases" / "cycles" / "databricks-restart", "--format", "json"
    ).json
    assert [p["next_start"] for p in found["packages"] if p["package"] == "Load_01"] == ["retry"]

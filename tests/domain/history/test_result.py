"""Every view shows the one verdict on a run."""

import pytest

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.explain import tell
from catalog_admin.domain.history.skips import SkipKind
from catalog_admin.domain.history.words import result_words
from catalog_admin.domain.precedence.timeline import build_timeline
from catalog_admin.domain.runs.result import RunResult
from tests.support import at, catalog_of, row, write_export

KINDS = {RunResult.SILENT: SkipKind.SILENT, RunResult.SKIPPED: SkipKind.RESTART}


@pytest.mark.parametrize("name", ["demo", "vendor"])
def test_all_views_agree_on_every_run(name, request):
    analysis = Analysis(request.getfixturevalue(name).catalog)
    history, catalog, batch_runs = analysis.history, analysis.catalog, analysis.batch_runs
    bars = {
        id: bar
        for batch in catalog.top_batches
        for run in batch_runs.runs(batch.id)
        for id, bar in build_timeline(batch_runs, run).bars.items()
    }
    for run in catalog.executions:
        result, skip = history.result(run), history.skip(run)
        assert tell(history, run).result == result
        assert run.id not in bars or bars[run.id].result == result
        assert (skip.kind if skip and skip.kind in KINDS.values() else None) == KINDS.get(result)
        overall = history.overall_result(run)
        name = "Successful rerun" if (result, overall) == (RunResult.SUCCESS, RunResult.SKIPPED) else overall
        assert result_words(history, run).partition(", ")[0] == f"{name} ({run.status})"
    for status in analysis.statuses:
        assert status.stuck == (
            status.unfinished is not None and history.result(status.unfinished) == RunResult.STUCK
        )


def test_a_killed_skip_is_stuck_everywhere(cli, tmp_path):
    rows = [row(1, 1, "F/R", 1, 600), row(2, 2, "S/C", 1, 300, parent=1), row(3, 1, "F/R", 3, 600)]
    rows += [row(4, 2, "C/C", 3, None, parent=3), row(5, 3, start=40)]
    source = "--file", write_export(tmp_path / "export", catalog_of(*rows, now=at(40)))
    assert "Stuck (C)" in cli("status", *source).out
    assert cli("explain", 4, *source, "--format", "json").json["verdict"] == "stuck"
    assert "ightly" not in cli("explain", 4, *source).out + cli("explain", 3, *source).out
    order = cli("precedence", "--batch", "P1", "--execution", 3, *source, "--format", "json").json
    assert [run["result"] for run in order["runs"]] == ["stuck"]
    listed = cli("skips", *source).out
    assert ("Stuck" in listed, "ightly" in listed) == (True, False)

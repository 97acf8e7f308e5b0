"""A row whose time is SQL Server's first or last date stops no command."""

from dataclasses import replace
from datetime import datetime

import pytest

from tests.estate import ORDER, OTHER, Estate, night
from tests.support import write_export


@pytest.mark.parametrize("time", [datetime.min, datetime(9999, 12, 31, 23, 59, 59)], ids=["first", "last"])
@pytest.mark.parametrize("column", ["start", "end"])
def test_an_export_with_such_a_row_still_shows_its_flags(cli, tmp_path, time, column):
    catalog = (
        Estate().nights(20).run(night(20), fail=ORDER).run(night(21, -9), batch=OTHER).catalog(night(21, -8))
    )
    spoiled = {catalog.executions[10].id, catalog.executions[-1].id, catalog.executions[-4].id}
    runs = [replace(run, **{column: time}) if run.id in spoiled else run for run in catalog.executions]
    write_export(tmp_path / "export", replace(catalog, executions=runs))
    source = "--file", tmp_path / "export"
    checked = cli("check", *source)
    assert checked.code == 2, checked.err
    assert "will skip" in checked.out
    for words in (
        *(["status"], ["skips", "--all"], ["gaps"], ["errors"], ["window"], ["progress"]),
        *(["explain", id] for id in spoiled),
        *([name, "--batch", "Nightly"] for name in ("precedence", "rerun-plan", "slower")),
        ["report", "--out", tmp_path / "report.html"],
    ):
        answer = cli(*words, *source)
        assert answer.code == 0, (words, answer.err)

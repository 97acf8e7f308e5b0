"""Each batch in use with its schedule and its last run."""

from dataclasses import dataclass
from datetime import datetime

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.rows import Execution, Package
from catalog_admin.domain.history.words import duration_words
from catalog_admin.domain.runs.result import RunResult


@dataclass(frozen=True)
class BatchState:
    package: Package
    schedule: str
    next_start: datetime | None
    last_run: Execution
    took: str
    result: RunResult


def batch_states(analysis: Analysis) -> list[BatchState]:
    """Return the state of each batch in use, the one that ran last first."""
    in_use = {status.package.id for status in analysis.usage.in_use}
    states = []
    for batch in analysis.catalog.top_batches:
        timetable, runs = analysis.schedules.of(batch.id), analysis.catalog.unbroken_runs_of(batch.id)
        # One that was stated to be retired stays, so that the statement can be taken back.
        if (batch.id in in_use or timetable.is_retired) and runs and (last := runs[-1]).parent_id is None:
            took, result = duration_words(analysis.history, last), analysis.history.overall_result(last)
            states.append(BatchState(batch, timetable.words, timetable.next_start, last, took, result))
    return sorted(states, key=lambda state: -state.last_run.id)

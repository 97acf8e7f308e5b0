"""Flags that a failed batch must have set, and that are gone."""

from catalog_admin.domain.catalog.rows import Execution, NextLoad, Status
from catalog_admin.domain.history.history import History
from catalog_admin.domain.runs.result import RunResult


def was_cleared(history: History, run: Execution) -> bool:
    """Whether the run finished in a batch that failed, and yet holds no flag.

    A disabled start leaves no flag. Nor does a retry that was closed by hand, though recorded as failed.
    In older catalogs, a package that ends after its batch gets none either.
    """
    parent = history.catalog.parent(run)
    if not (
        parent and parent.status == Status.FAILED and run.succeeded and run.next_load == NextLoad.PROCESS
    ):
        return False
    if not (run.end and parent.end and run.end <= parent.end):
        return False
    previous = history.catalog.previous(parent)
    was_retry = previous is not None and previous.asks_for_retry
    has_failed_child = any(child.status == Status.FAILED for child in history.catalog.children(parent))
    return (has_failed_child or not was_retry) and history.result(run) != RunResult.IDLE


def cleared_around(history: History, run: Execution) -> list[Execution]:
    """Return the rows with a cleared flag among a run, its package's run before it and its descendants."""
    rows = (history.catalog.previous(run), run, *history.catalog.descendants(run))
    return [row for row in rows if row and was_cleared(history, row)]

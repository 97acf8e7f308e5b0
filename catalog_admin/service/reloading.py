"""Reading what it takes to plan a reload."""

from collections.abc import Sequence

from catalog_admin.db.read.marks import read_moves, read_moves_of_packages
from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.rows import MarkMove
from catalog_admin.domain.changes.reload import ReloadPlan, ValuesNeeded, plan_reload
from catalog_admin.domain.changes.reload_needs import history_needed
from catalog_admin.domain.changes.requests import Reload
from catalog_admin.domain.coverage.dates import DateRange
from catalog_admin.service.coverage import read_coverage
from catalog_admin.service.following import ask
from catalog_admin.service.session import Session
from catalog_admin.work import Work


def planned_reload(session: Session, request: Reload, work: Work) -> tuple[Analysis, ReloadPlan]:
    """Return the plan, with the analysis that it rests on."""
    DateRange(request.first, request.last or request.first)  # refuses a reversed range before a long read
    coverage = read_coverage(session, request.first, request.last, work, set(request.package_ids))
    marks, package_ids, from_id = history_needed(coverage)
    work.step("Reading the history of the marks")
    moves = ask(session.source, work, read_moves_of_packages, marks, package_ids, from_id)
    work.step("Working out the reload")
    try:
        return coverage.analysis, plan_reload(coverage, request, moves)
    except ValuesNeeded as unknown:  # The move before the period may vouch for the first one in it.

        def is_ours(move: MarkMove) -> bool:
            return move.package_id in package_ids

        def reaches_back(own: Sequence[MarkMove]) -> bool:
            return any(is_ours(move) and (move.execution_id or 0) < from_id for move in own)

        older = ask(session.source, work, read_moves, [mark.id for mark in unknown.marks], reaches_back)
        moves |= {id: list(filter(is_ours, own)) for id, own in older.items()}
        return coverage.analysis, plan_reload(coverage, request, moves)

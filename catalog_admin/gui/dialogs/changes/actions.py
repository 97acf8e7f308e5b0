"""Menu entries that lead to the confirmation."""

from collections.abc import Collection

from PySide6.QtWidgets import QApplication, QMenu

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Feature
from catalog_admin.domain.changes.plan import can_clear, can_close, members
from catalog_admin.domain.changes.requests import ClearFlags, CloseRuns, Disable, Enable, Request
from catalog_admin.domain.start import executing_rows
from catalog_admin.domain.wording import count
from catalog_admin.gui.dialogs.changes.dialog import propose
from catalog_admin.gui.widgets.text import literal
from catalog_admin.gui.workspace import Workspace


def add_package_actions(menu: QMenu, workspace: Workspace, package_ids: Collection[int]) -> None:
    """For the chosen packages, and for the whole of their batch if they share one."""
    catalog = workspace.analysis.catalog
    chosen = [id for id in package_ids if id in catalog.packages]
    _add_actions(menu, workspace, chosen)
    batches = {catalog.batch_of(id) for id in chosen}
    if len(batches) == 1 and (batch := batches.pop()):
        whole = menu.addMenu(f"&Whole batch {literal(batch.name)}")
        _add_actions(whole, workspace, members(catalog, batch))


def _add_actions(menu: QMenu, workspace: Workspace, ids: Collection[int]) -> None:
    def add(verb: str, noun: str, number: int, request: Request) -> None:
        what = count(number, noun) if number > 1 else noun
        menu.addAction(f"{verb} {what}…", lambda: _propose(menu, workspace, request)).setEnabled(number > 0)

    catalog = workspace.analysis.catalog
    add("Clear", "waiting fla&g", sum(can_clear(catalog.latest(id)) for id in ids), ClearFlags(ids))
    runs = _open_runs(catalog, ids)
    add("Close", "open &run", len(runs), CloseRuns(runs))
    if Feature.ENABLED in catalog.features:
        enabled = sum(catalog.packages[id].enabled for id in ids)
        add("E&nable", "package", len(ids) - enabled, Enable(ids))
        add("&Disable", "package", enabled, Disable(ids))


def _open_runs(catalog: Catalog, package_ids: Collection[int]) -> set[int]:
    """Those that the next start will meet."""
    found = set()
    for id in package_ids:
        runs = catalog.deciding_runs_of(id)
        found |= {
            run.id for run in [*runs[-1:], *executing_rows(catalog.packages[id], runs)] if can_close(run)
        }
    return found


def _propose(menu: QMenu, workspace: Workspace, request: Request) -> None:
    """A menu is gone once it closes, so it cannot own the dialog."""
    owner = menu.parentWidget()
    while isinstance(owner, QMenu):
        owner = owner.parentWidget()
    if owner := owner or QApplication.activeWindow():
        propose(workspace, owner, request)

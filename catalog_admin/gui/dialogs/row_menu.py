"""The one menu of a run or a package, which every page shows."""

from collections.abc import Callable, Collection
from datetime import date
from functools import partial
from typing import TypeVar

from PySide6.QtWidgets import QMenu, QWidget

from catalog_admin.domain.coverage.dates import date_range
from catalog_admin.gui.dialogs.batch import edit_batch
from catalog_admin.gui.dialogs.changes.actions import add_package_actions
from catalog_admin.gui.dialogs.explain import show_explanation
from catalog_admin.gui.dialogs.monitor import open_in_monitor
from catalog_admin.gui.dialogs.reload import RELOAD_WORDS, ReloadDialog, days_of
from catalog_admin.gui.widgets.table import DataTable
from catalog_admin.gui.workspace import Focus, Workspace
from catalog_admin.service.coverage import changing_backfill

T = TypeVar("T")

_LINKS = {
    "timeline": "Show on the &timeline",
    "packages": "Show the &package",
}


def give_common_menu(table: DataTable[T], workspace: Workspace, focus_of: Callable[[T], Focus]) -> None:
    """Put the common entries in a table's menu. `focus_of` names a row's package, its run, or both."""

    def package_of(focus: Focus) -> int | None:
        run = None if focus.execution_id is None else workspace.analysis.catalog.by_id.get(focus.execution_id)
        return run.package_id if run else focus.package_id

    def fill(menu: QMenu) -> None:
        if chosen := list(map(focus_of, table.selected())):
            ids = [id for id in map(package_of, chosen) if id is not None]
            days = days_of(workspace.analysis, (focus.execution_id for focus in chosen))
            add_common_actions(menu, workspace, table, ids, chosen[0].execution_id, days=days)

    table.menu_wanted.connect(fill)


def add_common_actions(
    menu: QMenu,
    workspace: Workspace,
    owner: QWidget,
    package_ids: Collection[int],
    run_id: int | None = None,
    first_day: date | None = None,
    days: Collection[date] = (),
) -> None:
    """Add the entries for the chosen packages. One package also gets links, for this run or else its last.

    `owner` is the parent of the dialogs that the entries open. A package that is a dated load owes
    its loads from `first_day`, by default the first that History shows. `days` are offered for a reload.
    """
    ids = [id for id in dict.fromkeys(package_ids) if id in workspace.analysis.catalog.packages]
    if len(ids) == 1:
        _add_links(menu, workspace, owner, ids[0], run_id)
        menu.addSeparator()
    if ids:
        add_package_actions(menu, workspace, ids)
        menu.addAction(RELOAD_WORDS, lambda: ReloadDialog(workspace, owner, ids, days).open())
        menu.addSeparator()
        _add_statements(menu, workspace, owner, ids, first_day)


def _add_links(
    menu: QMenu, workspace: Workspace, owner: QWidget, package_id: int, run_id: int | None
) -> None:
    in_history = Focus(package_id, run_id)  # that run's night, or else the package's losses
    if run_id is None and (latest := workspace.analysis.catalog.latest(package_id)):
        run_id = latest.id
    if run_id is not None:
        menu.addAction(f"E&xplain run {run_id}", partial(show_explanation, workspace, owner, run_id))
        if (run := workspace.analysis.catalog.by_id.get(run_id)) and run.external_id:
            menu.addAction("Open in Data Factory's &monitor", partial(open_in_monitor, workspace, owner, run))
    for page, text in _LINKS.items():
        link = menu.addAction(text, partial(workspace.go, page, Focus(package_id, run_id)))
        link.setEnabled(run_id is not None or page != "timeline")
    menu.addAction("Show in Histor&y", partial(workspace.go, "history", in_history))


def _add_statements(
    menu: QMenu, workspace: Workspace, owner: QWidget, ids: list[int], first_day: date | None
) -> None:
    """Add what the user can tell the program, which changes nothing in the catalog."""
    analysis = workspace.analysis
    is_unsafe = analysis.preferences.unsafe_ids.issuperset(ids)
    unsafe = menu.addAction(
        "&Unsafe to repeat",
        lambda: workspace.change_preferences(
            lambda kept: kept.with_unsafe(removed=ids) if is_unsafe else kept.with_unsafe(ids)
        ),
    )
    unsafe.setCheckable(True)
    unsafe.setChecked(is_unsafe)
    is_dated_load = analysis.preferences.backfill.dated_loads.keys() >= set(ids)
    since = first_day or date_range(analysis.catalog.now).first
    toggle = changing_backfill(
        lambda kept: (
            kept.without_dated_loads(ids)
            if is_dated_load
            else kept.with_dated_loads([id for id in ids if id not in kept.dated_loads], since)
        )
    )
    dated = menu.addAction("D&ated load", lambda: workspace.change_preferences(toggle))
    dated.setCheckable(True)
    dated.setChecked(is_dated_load)
    dated.setEnabled(analysis.catalog.batch_ids.isdisjoint(ids))  # A batch itself loads nothing.
    if len(ids) == 1 and ids[0] in analysis.catalog.top_runs:
        menu.addAction("Sc&hedule, days off and deadline…", partial(edit_batch, workspace, owner, ids[0]))

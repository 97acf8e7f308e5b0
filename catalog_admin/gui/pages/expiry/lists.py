"""The starts behind a point of the replay, and the packages that are unsafe to repeat."""

from collections.abc import Collection
from typing import NamedTuple

from PySide6.QtWidgets import QWidget

from catalog_admin.domain.catalog.rows import Package
from catalog_admin.domain.expiry.replay import RECORDED_TIMES, Replayed
from catalog_admin.domain.runs.flagged import FlaggedStart
from catalog_admin.domain.runs.result import RunResult
from catalog_admin.gui.dialogs.row_menu import give_common_menu
from catalog_admin.gui.widgets.notice import Dialog
from catalog_admin.gui.widgets.table import DataTable
from catalog_admin.gui.widgets.text import Label, button, row
from catalog_admin.gui.workspace import Focus, Workspace
from catalog_admin.service.columns.column import Column, hours_column, number_column, time_column
from catalog_admin.service.columns.tones import RESULT_TONES, Tone

_UNSAFE = "Unsafe to repeat"


class Harm(NamedTuple):
    start: FlaggedStart
    package: Package
    silent: bool


class ReplayDialog(Dialog):
    def __init__(self, workspace: Workspace, parent: QWidget, replayed: Replayed) -> None:
        super().__init__(parent, "Replay")
        self._workspace = workspace
        packages, unsafe = workspace.analysis.catalog.packages, workspace.analysis.preferences.unsafe_ids
        columns: list[Column[Harm]] = [
            Column("Package", lambda harm: harm.package.name),
            Column(
                "At this value",
                lambda harm: RunResult.SILENT if harm.silent else "Repeated load",
                tone=lambda harm: RESULT_TONES[RunResult.SILENT] if harm.silent else Tone.SPECIAL,
            ),
            time_column("Started", lambda harm: harm.start.run.start),
            number_column("Run", lambda harm: harm.start.run.id),
            hours_column("Flag age", lambda harm: harm.start.flag_age_hours),
            Column("What happened", lambda harm: harm.start.outcome.capitalize()),
            Column(_UNSAFE, lambda harm: "Yes" if harm.package.id in unsafe else "", tone=lambda _: Tone.BAD),
        ]
        empty = "No start would have gone wrong at this value."
        self.table = DataTable[Harm]("Replay", columns, lambda harm: harm.start.run.id, empty)
        kinds = (True, replayed.silent_skips), (False, replayed.repeated_loads)
        harms = [Harm(s, packages[s.run.package_id], silent) for silent, starts in kinds for s in starts]
        self.table.set_rows(
            sorted(harms, key=lambda h: (h.silent or h.package.id not in unsafe, -h.start.run.id))
        )
        self.table.opened.connect(self._show_skip)
        give_common_menu(self.table, workspace, lambda harm: Focus(harm.package.id, harm.start.run.id))
        workspace.navigated.connect(self.accept)  # or else it would cover the page that was asked for
        self.body.addWidget(Label(replayed.words, "heading"))
        self.body.addLayout(row(self.table.search_box(), None))
        self.body.addWidget(self.table, 1)
        self.body.addWidget(Label(f"{RECORDED_TIMES} Open a row to see it in History.", "note"))
        self.add_close()
        self.resize(860, 520)

    def _show_skip(self, harm: Harm) -> None:
        self._workspace.go("history", Focus(harm.package.id, harm.start.run.id, "skips"))


class UnsafeDialog(Dialog):
    """The list is saved when the dialog is accepted, which following a link to a page also does."""

    def __init__(self, workspace: Workspace, parent: QWidget) -> None:
        super().__init__(parent, _UNSAFE)
        self._workspace = workspace
        self._unsafe = set(workspace.analysis.preferences.unsafe_ids)
        self._saved = frozenset(self._unsafe)
        catalog = workspace.analysis.catalog
        batches = {id: batch.name if (batch := catalog.batch_of(id)) else "" for id in catalog.packages}
        columns: list[Column[Package]] = [
            Column("Package", lambda package: package.name),
            Column(
                _UNSAFE, lambda package: "Yes" if package.id in self._unsafe else "", tone=lambda _: Tone.BAD
            ),
            Column("Project", lambda package: package.project),
            Column("Batch", lambda package: batches[package.id]),
        ]
        self.table = DataTable[Package](
            _UNSAFE, columns, lambda package: package.id, "There are no packages."
        )
        self._packages = sorted(
            catalog.packages.values(), key=lambda p: (p.id not in self._unsafe, p.name.lower())
        )
        self.table.set_rows(self._packages)
        self.table.opened.connect(lambda package: self._state([package], package.id not in self._unsafe))
        give_common_menu(self.table, workspace, lambda package: Focus(package.id))
        workspace.navigated.connect(self.accept)
        workspace.changed.connect(self._take_saved)
        unsafe = button("&Unsafe", lambda: self._state(self.table.selected(), True))
        safe = button("Sa&fe", lambda: self._state(self.table.selected(), False))
        for action in unsafe, safe:
            action.setEnabled(False)
            self.table.chosen.connect(lambda action=action: action.setEnabled(bool(self.table.selected())))
        self.body.addWidget(
            Label(
                "When a flag expires too soon, a finished package loads again. List those where that does "
                "harm, such as an append with no duplicate check."
            )
        )
        self.body.addLayout(row(self.table.search_box(), None, unsafe, safe))
        self.body.addWidget(self.table, 1)
        self.add_save(self.accept)
        self.accepted.connect(self._save)
        self.resize(800, 520)

    def _state(self, packages: Collection[Package], unsafe: bool) -> None:
        change = self._unsafe.update if unsafe else self._unsafe.difference_update
        change(package.id for package in packages)
        self.table.set_rows(self._packages)

    def _take_saved(self) -> None:
        """Show what the menu has stated, and keep what is not yet saved."""
        saved = self._workspace.analysis.preferences.unsafe_ids
        self._unsafe = (self._unsafe | (saved - self._saved)) - (self._saved - saved)
        self._saved = saved
        self.table.set_rows(self._packages)

    def _save(self) -> None:
        added, removed = self._unsafe - self._saved, self._saved - self._unsafe
        self._workspace.change_preferences(lambda kept: kept.with_unsafe(added, removed))

"""The rows that each package moved, against what was expected."""

from functools import partial

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QSplitter, QVBoxLayout, QWidget

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.rows import Feature, Package
from catalog_admin.domain.findings.volumes import standing_thin
from catalog_admin.domain.volumes import words
from catalog_admin.domain.volumes.expected import StatedRows
from catalog_admin.domain.volumes.series import Volume
from catalog_admin.gui.dialogs.explain import show_explanation
from catalog_admin.gui.menus import give_common_menu
from catalog_admin.gui.pages.coverage.row_limits import RowLimits
from catalog_admin.gui.pages.coverage.volumes_chart import VolumeChart
from catalog_admin.gui.widgets.table import DataTable
from catalog_admin.gui.widgets.text import Label
from catalog_admin.gui.workspace import Focus, Workspace
from catalog_admin.service.columns.column import Column, number_column
from catalog_admin.service.columns.tones import Tone
from catalog_admin.service.columns.volumes import VOLUME_COLUMNS
from catalog_admin.service.volumes import VOLUME_DAYS, VolumeList, package_volumes, stating_rows


class VolumesView(QWidget):
    answered = Signal(str)  # the headline

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._thin: dict[int, int] = {}  # how many recent thin loads each package has
        self._wanted_id: int | None = None
        self._drawn: tuple[object, ...] | None = None  # the package, its latest run and the preferences
        self.packages = DataTable[Package](
            "Packages and volumes", self._columns(), lambda p: p.id, "No loads."
        )
        self.chart = VolumeChart()
        self.loads = DataTable[Volume]("Volumes", VOLUME_COLUMNS, lambda row: row.run.id)
        self.note = Label(role="note")
        self.limits = RowLimits()
        self.limits.stated.connect(self._state)
        across, down = QSplitter(), QSplitter(Qt.Orientation.Vertical)
        down.addWidget(self.chart)
        down.addWidget(self.loads)
        across.addWidget(_column(self.packages.search_box(), self.packages))
        across.addWidget(_column(down, self.note, self.limits))
        for splitter, sizes in ((across, [3400, 6600]), (down, [5500, 4500])):
            splitter.setChildrenCollapsible(False)
            splitter.setSizes(sizes)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(across)
        # The counts have no index to use, so stepping through the list must not query at every step.
        self._pause = QTimer(self, singleShot=True, interval=150)
        self._pause.timeout.connect(self._read)
        self.packages.chosen.connect(self._pause.start)
        give_common_menu(self.packages, workspace, lambda package: Focus(package.id))
        give_common_menu(self.loads, workspace, lambda row: Focus(row.run.package_id, row.run.id))
        self.packages.opened.connect(lambda package: workspace.go("packages", Focus(package.id)))
        self.loads.opened.connect(lambda row: show_explanation(workspace, self, row.run.id))

    def show_analysis(self, analysis: Analysis) -> None:
        self._workspace.run(
            self,
            "Judging the volumes",
            lambda _: standing_thin(analysis),
            partial(self._fill, analysis),
            key="thin",
        )

    def reveal(self, package_id: int | None) -> None:
        self._wanted_id = package_id
        if package_id is not None:
            self.packages.reveal([package_id])

    def _columns(self) -> list[Column[Package]]:
        return [
            Column("Package", lambda package: package.name, tip=lambda package: package.full_name),
            number_column("Thin", lambda package: self._thin.get(package.id), tone=lambda _: Tone.WARNING),
            Column("Project", lambda package: package.project, hidden=True),
        ]

    def _fill(self, analysis: Analysis, thin: dict[int, list[Volume]]) -> None:
        catalog = analysis.catalog
        self._thin = {id: len(loads) for id, loads in thin.items()}
        loaders = [
            p for id, p in catalog.packages.items() if id not in catalog.batch_ids and catalog.latest(id)
        ]
        loaders.sort(key=lambda package: (-self._thin.get(package.id, 0), package.name.casefold()))
        self.answered.emit(words.volumes_words(catalog, thin, analysis.preferences.thresholds.days))
        self.packages.set_rows(loaders)
        if self._wanted_id in {package.id for package in loaders}:
            self.packages.reveal([self._wanted_id])
        elif loaders and not self.packages.current():
            self.packages.reveal([loaders[0].id])
        self._wanted_id = None
        self._read()

    def _state(self, stated: StatedRows) -> None:
        if package := self.packages.current():
            self._workspace.change_preferences(lambda kept: stating_rows(package.id, stated)(kept))

    def _read(self) -> None:
        self._pause.stop()
        package, workspace = self.packages.current(), self._workspace
        if package is None:
            return
        ended = (run.id for run in reversed(workspace.analysis.catalog.runs_of(package.id)) if run.end)
        if (state := (package.id, next(ended, 0), workspace.analysis.preferences)) != self._drawn:
            job = partial(package_volumes, workspace.session, package.id, VOLUME_DAYS)
            workspace.run(self, "Reading volumes", job, partial(self._draw, state), key="volumes")

    def _draw(self, state: tuple[object, ...], found: VolumeList) -> None:
        if (chosen := self.packages.current()) is None or chosen.id != found.package.id:
            return
        self._drawn, volumes = state, found.rows
        self.limits.show_stated(found.package.id, found.stated)
        self.chart.show_volumes(volumes)
        self.loads.empty = f"No real load in the last {VOLUME_DAYS} days."
        self.loads.leave_out(set() if any(row.set_aside for row in found.rows) else {"Set aside"})
        self.loads.set_rows(found.rows[::-1])
        lacking = words.lacking_words(found.catalog, Feature.ROW_COUNTS)
        unknown = (
            ""
            if Feature.SET_ASIDE in found.catalog.features
            else " Rows set aside are unknown: no AuditRow table."
        )
        self.note.say(lacking or words.package_words(found.catalog, found.package, volumes) + unknown)


def _column(*parts: QWidget) -> QWidget:
    whole = QWidget()
    layout = QVBoxLayout(whole)
    layout.setContentsMargins(0, 0, 0, 0)
    for part in parts:
        layout.addWidget(part, 1 if isinstance(part, QSplitter | DataTable) else 0)
    return whole

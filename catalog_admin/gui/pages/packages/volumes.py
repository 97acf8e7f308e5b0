"""The rows that one package moved, against what was expected."""

from datetime import date
from functools import partial
from itertools import groupby

from PySide6.QtWidgets import QWidget

from catalog_admin.domain.catalog.rows import Feature
from catalog_admin.domain.volumes import words
from catalog_admin.domain.volumes.expected import StatedRows
from catalog_admin.domain.volumes.series import Volume
from catalog_admin.gui.dialogs.explain import show_explanation
from catalog_admin.gui.dialogs.reload import days_of
from catalog_admin.gui.dialogs.row_menu import give_common_menu
from catalog_admin.gui.pages.packages.row_limits import RowLimits
from catalog_admin.gui.pages.packages.volumes_chart import VolumeChart
from catalog_admin.gui.widgets.table import DataTable
from catalog_admin.gui.widgets.text import Label, button, row, splitter, stacked
from catalog_admin.gui.workspace import Focus, Workspace
from catalog_admin.service.columns.tones import Tone
from catalog_admin.service.columns.volumes import VOLUME_COLUMNS
from catalog_admin.service.volumes import VOLUME_DAYS, VolumeList, package_volumes, stating_rows


class VolumesView(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._package_id = 0
        self._wanted_id: int | None = None  # the run to select, once it is listed
        self._drawn: tuple[object, ...] | None = None  # the package, its latest run and the preferences
        self.note = Label()
        self.loads = DataTable[Volume]("Volumes", VOLUME_COLUMNS, lambda row: row.run.id)
        self.chart = VolumeChart()
        self.limits, self.night = RowLimits(), button("Show the &night", self._show_night)
        across = splitter({self.loads: 55, self.chart: 45})
        self.setLayout(stacked(self.note, across, row(self.night, self.limits), margins=6, grow=across))
        self.limits.stated.connect(self._state)
        give_common_menu(self.loads, workspace, lambda row: Focus(row.run.package_id, row.run.id))
        self.loads.opened.connect(lambda row: show_explanation(workspace, self, row.run.id))

    def choose(self, package_id: int) -> None:
        """Stop showing another package's volumes, before `read` brings those of this one."""
        if package_id != self._package_id:
            self._package_id, self._drawn, self.loads.empty = package_id, None, "Reading…"
            self.note.say("")
            self.loads.set_rows([])
            self.chart.hide()
            self.limits.setEnabled(False)

    def reveal(self, run_id: int) -> None:
        self._wanted_id = None if self._drawn else run_id
        self.loads.reveal([run_id])

    def days_to_reload(self) -> set[date]:
        """Return the days of the selected loads, and of the thin ones that run on from a thin one.

        A second reload for the earlier days would read the later ones twice.
        """
        ids = {volume.run.id for volume in self.loads.selected()}
        for is_thin, volumes in groupby(self.loads.rows.values, lambda volume: volume.is_thin):
            if is_thin and ids & (series := {volume.run.id for volume in volumes}):
                ids |= series
        return days_of(self._workspace.analysis, ids)

    def read(self) -> None:
        id, workspace = self._package_id, self._workspace
        ended = (run.id for run in reversed(workspace.analysis.catalog.runs_of(id)) if run.end)
        if (state := (id, next(ended, 0), workspace.analysis.preferences)) != self._drawn:
            job = partial(package_volumes, workspace.session, id, VOLUME_DAYS)
            workspace.run(self, "Reading volumes", job, partial(self._draw, state), key="volumes")

    def _show_night(self) -> None:
        if volume := self.loads.current() or next(iter(self.loads.rows.matching), None):
            self._workspace.go("history", Focus(volume.run.package_id, volume.run.id))

    def _state(self, stated: StatedRows) -> None:
        self._workspace.change_preferences(lambda kept: stating_rows(self._package_id, stated)(kept))

    def _draw(self, state: tuple[object, ...], found: VolumeList) -> None:
        if found.package.id != self._package_id:
            return
        self._drawn, volumes, catalog = state, found.rows, found.catalog
        thin = [volume.run.id for volume in volumes if volume.is_thin]
        self.limits.setEnabled(found.package.id not in catalog.batch_ids)
        self.limits.show_stated(found.package.id, found.stated)
        self.chart.show_volumes(volumes)
        self.loads.empty = f"No real load in the last {VOLUME_DAYS} days."
        self.loads.leave_out(set() if any(volume.set_aside for volume in volumes) else {"Set aside"})
        self.loads.set_rows(volumes[::-1])
        self.night.setEnabled(bool(volumes))
        wanted, self._wanted_id = self._wanted_id, None
        if not self.loads.current():
            self.loads.reveal([volume.run.id for volume in volumes if volume.run.id == wanted] or thin[-1:])
        said = words.package_words(catalog, found.package, volumes)
        if Feature.SET_ASIDE not in catalog.features:
            said += " Rows set aside are unknown: no AuditRow table."
        self.note.say(
            words.lacking_words(catalog, Feature.ROW_COUNTS) or said, Tone.WARNING if thin else None
        )

"""Would more packages at once, or a faster package, shorten the batch?"""

from collections.abc import Sequence
from dataclasses import dataclass

import pyqtgraph as pg
from PySide6.QtCore import Qt

from catalog_admin.domain.timing import words
from catalog_admin.domain.timing.inputs import lanes_from, percent_from
from catalog_admin.domain.timing.what_if import LengthRange, Widening, workload_of
from catalog_admin.domain.timing.workload import Workload
from catalog_admin.gui.pages.timeline.batch_view import BatchView, CheckedField, dashed
from catalog_admin.gui.theme import colour
from catalog_admin.gui.widgets.flow import flow
from catalog_admin.gui.widgets.plot import CountAxis, duration_unit, still_plot
from catalog_admin.gui.widgets.table import DataTable
from catalog_admin.gui.widgets.text import Label, NameList, caption
from catalog_admin.gui.workspace import Workspace
from catalog_admin.service.columns.timing import LENGTH_COLUMNS
from catalog_admin.service.columns.tones import Tone
from catalog_admin.service.timeline import RunView

_LEGEND = "● In the order that has always held    ▼ In the declared order only    - - Today"


@dataclass(frozen=True, eq=False)
class _Played:
    widening: Widening
    length: LengthRange
    curve: Sequence[LengthRange]
    basis: str


class WhatIfView(BatchView):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workload: Workload | None = None
        self._package_ids: list[int | None] = [None]  # as in the list
        self.lanes = CheckedField[int](lanes_from, "00000")
        self.percent = CheckedField[int](percent_from, "0000")
        self.percent.setText("50")
        self.package = NameList()
        self.package.setStyleSheet("combobox-popup: 0")
        self.limit = Label()
        self.plot = still_plot("Length of the batch by packages at once", bottom=CountAxis("bottom"))
        self.plot.setLabel("bottom", "packages at once")
        self.table = DataTable[LengthRange](
            "Lengths of the batch", LENGTH_COLUMNS, lambda length: length.lanes
        )
        fields = {"What &if": self.lanes, "packages ran at once, &and": self.package, "t&ook": self.percent}
        parts = [part for text, field in fields.items() for part in (caption(text, field), field)]
        self.body.addLayout(flow(*parts, Label("% less time?", wrap=False), None))
        for field, name in zip(
            fields.values(), ("Packages at once", "Faster package", "Time saved"), strict=True
        ):
            field.setAccessibleName(name)
        for part in (self.lanes.problem, self.percent.problem, self.limit):
            self.body.addWidget(part)
        self.add_split(Qt.Orientation.Horizontal, {self.plot: 60, self.table: 40})
        for signal in (self.lanes.textEdited, self.percent.textEdited, self.package.activated):
            signal.connect(self._ask)

    def show_view(self, view: RunView) -> None:
        self.workspace.run(
            self,
            "Learning the order",
            lambda _: workload_of(view.analysis, view.timeline.run),
            self._offer,
            key="what-if",
        )

    def _offer(self, workload: Workload | None) -> None:
        """Fill the fields for another run. What was typed is kept while the batch is the same."""
        before, self._workload = self._workload, workload
        self.setEnabled(workload is not None)
        if workload is None:
            self.answered.emit(words.NO_FULL_RUN)
            self.plot.clear()
            self.table.set_rows([])
            for label in (self.limit, self.note):
                label.setText("")
            return
        if before is None or before.run.package_id != workload.run.package_id:
            self.lanes.setText(str(workload.lanes + 1))
        chosen = self._package_ids[max(self.package.currentIndex(), 0)]
        longest_first = sorted(zip(workload.seconds, workload.package_ids, strict=True), reverse=True)
        ids = list(dict.fromkeys(id for _, id in longest_first))
        self._package_ids = [None, *ids]
        self.package.clear()
        self.package.addItems(["no package", *(workload.catalog.packages[id].name for id in ids)])
        self.package.setCurrentIndex(self._package_ids.index(chosen) if chosen in ids else 0)
        self._ask()

    def _ask(self) -> None:
        workload, package_id = self._workload, self._package_ids[max(self.package.currentIndex(), 0)]
        lanes, percent = self.lanes.checked(), self.percent.checked()
        if workload is None or lanes is None or percent is None:
            return
        savings, change = {}, ""
        if package_id is not None:
            savings = {package_id: percent / 100}
            change = words.faster_words(workload.catalog.packages[package_id], percent)

        def play(_: object) -> _Played:
            widening = Widening(workload, savings)
            return _Played(widening, widening.at(lanes), widening.curve(), words.basis_words(widening))

        self.workspace.run(
            self, "Playing the batch", play, lambda played: self._fill(played, change), key="play"
        )

    def _fill(self, played: _Played, change: str) -> None:
        widening, curve = played.widening, played.curve
        self.answered.emit(words.what_if_words(widening, played.length, change))
        self.limit.setText(words.limit_words(widening))
        self.note.setText(f"{_LEGEND}\n{played.basis}")
        self.table.set_rows(curve)
        self.table.reveal([played.length.lanes])
        unit, each = duration_unit(widening.today_seconds)
        self.plot.clear()
        self.plot.setLabel("left", unit)
        lanes = [length.lanes for length in curve]
        longest = [length.longest_seconds / each for length in curve]
        shortest = [length.shortest_seconds / each for length in curve]
        lines = [
            self.plot.plot(
                lanes,
                heights,
                pen=colour(tone),
                symbol=symbol,
                symbolBrush=colour(tone),
                symbolPen=None,
                symbolSize=7,
            )
            for heights, tone, symbol in ((shortest, Tone.GOOD, "t"), (longest, Tone.INFO, "o"))
        ]
        self.plot.addItem(pg.FillBetweenItem(*lines, brush=colour(Tone.INFO, 35)))
        self.plot.addItem(pg.InfiniteLine(widening.workload.lanes, pen=dashed(Tone.MUTED)))
        # With one lane a wide batch takes so long that the rest of the curve would lie flat.
        highest = min(max(longest), 3 * widening.today_seconds / each)
        self.plot.setRange(xRange=(1, lanes[-1]), yRange=(0, highest or 1), padding=0.05)

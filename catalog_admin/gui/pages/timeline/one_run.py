"""What ran before what in one run: the chart, its tools, and the answers beside it."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QToolButton

from catalog_admin.domain.precedence import words
from catalog_admin.domain.precedence.compare import Comparison
from catalog_admin.domain.timing.words import activity_words, progress_words
from catalog_admin.domain.wording import count
from catalog_admin.gui.dialogs.row_menu import give_common_menu
from catalog_admin.gui.memory import recall, remember
from catalog_admin.gui.pages.timeline.answers import Answers
from catalog_admin.gui.pages.timeline.batch_view import BatchView
from catalog_admin.gui.pages.timeline.chart import ZOOM_STEP, Chart
from catalog_admin.gui.pages.timeline.details import Details, describe
from catalog_admin.gui.pages.timeline.exports import explain_picture
from catalog_admin.gui.pages.timeline.legend import Legend
from catalog_admin.gui.widgets.chips import chip
from catalog_admin.gui.widgets.notice import Notice
from catalog_admin.gui.widgets.screen_fit import scrolling
from catalog_admin.gui.widgets.text import ToolButton, holder, row, splitter, stacked
from catalog_admin.gui.workspace import Focus, Workspace
from catalog_admin.service.columns.tones import Tone
from catalog_admin.service.timeline import RunView, compared_with


class OneRun(BatchView):
    run_wanted = Signal(object)  # an execution ID

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._view: RunView | None = None
        self._other_id: int | None = None
        self.notice, self.legend = Notice(), Legend()
        self.chart = Chart(lambda bar: describe(self._view, bar) if self._view else "")
        self.answers, self.details = Answers(), Details(workspace)
        self.search = QLineEdit(placeholderText="Find", clearButtonEnabled=True)
        self.search.setObjectName("search")
        self.search.setAccessibleName("Find a package in the chart")
        self.search.setFixedWidth(18 * self.fontMetrics().averageCharWidth())
        self.compact = chip("Compact")
        self.compact.setToolTip("Put packages that ran one after another on one line")
        self._lay_out()
        self._connect()
        self.compact.setChecked(recall("timeline/view") == "lanes")

    def _lay_out(self) -> None:
        panel = holder(stacked(self.answers, self.details, grow=self.answers))
        split = splitter({self.chart: 64, scrolling(panel): 36})
        zoom = (
            _tool("\N{MINUS SIGN}", "Zoom out (-)", lambda: self.chart.zoom(1 / ZOOM_STEP)),
            _tool("+", "Zoom in (+)", lambda: self.chart.zoom(ZOOM_STEP)),
            _tool("Fit", "Fit the whole run (0)", self.chart.fit),
        )
        self.note.setWordWrap(False)
        self.body.addWidget(self.notice)
        self.body.addWidget(split, 1)
        self.body.addLayout(row(self.legend, None, self.note, self.search, self.compact, *zoom))

    def _connect(self) -> None:
        self.compact.toggled.connect(self._arrange)
        self.search.textChanged.connect(self._search)
        self.search.returnPressed.connect(self.chart.next_match)
        self.chart.chosen.connect(self._tell_selection)
        self.chart.opened.connect(self.details.explain)
        self.chart.menu_wanted.connect(self.details.show_menu)
        self.answers.currentChanged.connect(self._point_at_answer)
        self.answers.picked.connect(self.chart.select)
        self.answers.compare_with.connect(self._compare)
        for panel in self.answers.panels:
            give_common_menu(panel.table, self.workspace, panel.focus_of)

    def show_view(self, view: RunView) -> None:
        summary = words.run_summary(view.batch_runs, view.timeline)
        self.answered.emit(progress_words(view.progress) if view.progress else summary)
        self._warn(view)
        if view is not self._view:
            self._view = view
            self.answers.show_view(view)
            self.body.activate()  # The chart must know its size to bring a bar into view.
            self.chart.canvas.clock = view.batch_runs.catalog.clock
            self.chart.show_timeline(view.timeline, view.progress)
            self._compare(self._other_id)

    def point_at(self, focus: Focus) -> None:
        """Select the bar that a link is about, or say why there is none."""
        assert self._view is not None
        timeline, run_id = self._view.timeline, focus.execution_id
        self.search.clear()
        bar = timeline.bar_of(focus.package_id) if run_id is None else timeline.bars.get(run_id)
        self.chart.select(bar)
        if bar or run_id == timeline.run.id or (run_id is None and focus.package_id == timeline.batch.id):
            return
        self.notice.say(
            words.absence_words(self._view.batch_runs.catalog, timeline, focus.package_id, run_id)
        )

    def compare_with(self, run_id: int) -> None:
        self.answers.setCurrentWidget(self.answers.order)
        self._compare(run_id)

    def _warn(self, view: RunView) -> None:
        batch_runs, timeline = view.batch_runs, view.timeline
        if progress := view.progress:
            tone = Tone.WARNING if progress.may_be_late or progress.failed else Tone.INFO
            self.notice.say(
                f"{activity_words(progress)} {words.clock_note(batch_runs, timeline)}".strip(), tone
            )
            return
        full = view.full_run if batch_runs.is_weak(timeline.run) else None
        offer = (
            (words.full_run_offer(timeline, full), partial(self.run_wanted.emit, full.id)) if full else None
        )
        self.notice.say(words.cautions(batch_runs, timeline), Tone.WARNING, action=offer)

    def _arrange(self, is_compact: bool) -> None:
        remember("timeline/view", "lanes" if is_compact else "rows")
        self.chart.set_lanes(is_compact)

    def _explain(self) -> None:
        if picture := self.chart.picture:
            explain_picture(self.legend, picture)
        found = self.chart.matches
        self.note.say("" if found is None else count(len(found), "match", "matches") if found else "No match")

    def _search(self, text: str) -> None:
        self.chart.search(text)
        self._explain()

    def _tell_selection(self) -> None:
        if self._view:
            self.details.show_bar(self._view, self.chart.selected)
            self.answers.follow(self.chart.selected)

    def _point_at_answer(self) -> None:
        if view := self._view:
            self._compare(self._other_id)
            self.chart.fit()
            slow = [pace.bar for pace in view.slow if pace.is_notable]
            bars = [view.timeline.unfolded_spine[-1:], slow, []][self.answers.currentIndex()]
            self.chart.select(bars[0] if bars else None)

    def _compare(self, other_id: int | None) -> None:
        """Draw the other run behind this one, for as long as its tab is in front."""
        self._other_id, view = other_id, self._view

        def show(comparison: Comparison | None) -> None:
            if view is self._view and self.answers.currentWidget() is self.answers.order:
                self.answers.show_comparison(comparison)
                selected = self.chart.selected
                self.chart.set_ghosts(comparison.other if comparison else None)
                self.chart.select(selected)
                self._explain()

        if view and self.answers.currentWidget() is self.answers.order:
            self.workspace.run(
                self, "Comparing the runs", lambda _: compared_with(view, other_id), show, key="compare"
            )
        else:
            self.chart.set_ghosts(None)
            self._explain()


def _tool(text: str, tip: str, clicked: Callable[[], object]) -> QToolButton:
    tool = ToolButton(text, "chip", tip)
    tool.setAccessibleName(tip)
    tool.clicked.connect(lambda: clicked())
    return tool

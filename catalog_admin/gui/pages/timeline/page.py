"""What ran before what, and will it finish in time?"""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QComboBox,
    QMenu,
    QPushButton,
    QSplitter,
    QStackedWidget,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.precedence import words
from catalog_admin.domain.precedence.compare import Pace
from catalog_admin.domain.timing.words import activity_words, progress_words
from catalog_admin.domain.wording import count
from catalog_admin.gui.memory import recall, remember
from catalog_admin.gui.menus import give_common_menu
from catalog_admin.gui.pages.page import Page
from catalog_admin.gui.pages.timeline import exports
from catalog_admin.gui.pages.timeline.answers import QUESTIONS, Answers
from catalog_admin.gui.pages.timeline.batch_view import BatchView
from catalog_admin.gui.pages.timeline.chart import ZOOM_STEP, Chart
from catalog_admin.gui.pages.timeline.details import Details, describe
from catalog_admin.gui.pages.timeline.finish import FinishView
from catalog_admin.gui.pages.timeline.links import Link, LinksTable
from catalog_admin.gui.pages.timeline.marks import Legend
from catalog_admin.gui.pages.timeline.runs import RunList, RunStrip
from catalog_admin.gui.pages.timeline.slower import SlowerView
from catalog_admin.gui.pages.timeline.what_if import LanesView
from catalog_admin.gui.widgets.chips import Chips, chip
from catalog_admin.gui.widgets.deferred import Deferred
from catalog_admin.gui.widgets.notice import Notice
from catalog_admin.gui.widgets.screen_fit import scrolling
from catalog_admin.gui.widgets.text import Label, NameList, button, caption, row
from catalog_admin.gui.workspace import Focus, Workspace
from catalog_admin.service.columns.tones import Tone
from catalog_admin.service.timeline import Changes, RunView, changes_of, open_run, slow_elsewhere

V = TypeVar("V", bound=BatchView)

_VIEWS = {
    "rows": "Rows",
    "lanes": "Lanes",
    "links": "Links",
    "finish": "Finish times",
    "slower": "What got slower",
    "what-if": "What if",
}
_CHART_VIEWS = ("rows", "lanes")
_VIEW_TIPS = {
    "rows": "A row per package",
    "lanes": "Packed into parallel lanes",
    "links": "Derived links beside those that the catalog stores",
    "finish": "When the batch finishes, against its deadline",
    "slower": "The packages that have added most time to the batch",
    "what-if": "The batch with other numbers of lanes, or with a faster package",
}


class TimelinePage(Page):
    key = "timeline"
    help_topic = "timeline"
    title = "Timeline"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.view: RunView | None = None
        self._wanted: tuple[int | None, int | None] = (None, None)  # batch and run
        self._other_id: int | None = None
        self._chart_view = "lanes" if recall("timeline/view") == "lanes" else "rows"
        self.batch, self.run_list, self.strip = NameList(), RunList(), RunStrip()
        self.views, self.questions = Chips("View", _VIEWS), QComboBox()
        self.notice, self.legend, self.note = Notice(), Legend(), Label(role="note")
        self.chart = Chart(lambda bar: describe(self.view, bar) if self.view else "")
        self.answers, self.details = Answers(), Details(workspace)
        self.links = LinksTable()
        self._finish = Deferred(self._build_finish)
        self._slower = Deferred(lambda: self._answering("slower", SlowerView(workspace)))
        self._what_if = Deferred(lambda: self._answering("what-if", LanesView(workspace)))
        self._batch_views: dict[str, Deferred[Any]] = {
            "finish": self._finish,
            "slower": self._slower,
            "what-if": self._what_if,
        }
        self.search = self.links.search_box("Find")
        self.earlier = button("&Earlier runs", self._show_earlier)
        self.export_menu = QMenu(self)
        self._stack, self._split, self._content = QStackedWidget(), QSplitter(), QWidget()
        self._zoom_buttons = [
            _tool("\N{MINUS SIGN}", "Zoom out (-)", lambda: self.chart.zoom(1 / ZOOM_STEP)),
            _tool("+", "Zoom in (+)", lambda: self.chart.zoom(ZOOM_STEP)),
            _tool("Fit", "Fit the whole run (0)", self.chart.fit),
        ]
        self._export = QPushButton("E&xport")
        self._lay_out()
        self._connect()
        self.views.choose(self._chart_view)
        self.headline.setText("Working out the order…")

    @property
    def finish(self) -> FinishView:
        return self._finish.content()

    @property
    def slower(self) -> SlowerView:
        return self._slower.content()

    @property
    def what_if(self) -> LanesView:
        return self._what_if.content()

    def show_analysis(self, analysis: Analysis) -> None:
        self._open(*self._wanted)

    def reveal(self, focus: Focus) -> None:
        catalog = self.workspace.analysis.catalog
        run = None if focus.execution_id is None else catalog.by_id.get(focus.execution_id)
        package_id = run.package_id if run else focus.package_id
        batch = (
            catalog.batch_of(package_id)
            if package_id is not None and package_id in catalog.packages
            else None
        )
        batch_id = batch.id if batch else self._wanted[0]
        is_running = run is not None and run.is_open  # Its progress says more than past finishes do.
        if focus.topic in self._batch_views and not is_running:
            if focus.topic == "slower":
                self.slower.wanted_id = package_id
            self.views.choose(focus.topic)
            self._open(batch_id)
        elif focus.execution_id is not None or package_id is not None:
            self.views.choose(self._chart_view)
            self.search.clear()
            self._open(batch_id, focus.execution_id, Focus(package_id, focus.execution_id))
        if focus.topic in QUESTIONS:
            self.questions.setCurrentIndex(list(QUESTIONS).index(focus.topic))

    @property
    def _question(self) -> str:
        return list(QUESTIONS)[self.questions.currentIndex()]

    def _build_finish(self) -> FinishView:
        view = self._answering("finish", FinishView(self.workspace))
        view.opened.connect(self._show_run)
        return view

    def _answering(self, key: str, view: V) -> V:
        view.answered.connect(partial(self._show_answer, key))
        return view

    def _lay_out(self) -> None:
        for key, tip in _VIEW_TIPS.items():
            self.views.buttons[key].setToolTip(tip)
        self.batch.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.batch.setMaximumWidth(self.fontMetrics().averageCharWidth() * 44)
        self.note.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self._export.setMenu(self.export_menu)
        self.questions.setAccessibleName("Question")
        self.questions.setMinimumWidth(1)
        self.questions.addItems(list(QUESTIONS.values()))
        panel = QWidget()
        _column(panel, self.questions, self.answers, self.details).setStretch(1, 1)
        self._split.addWidget(self.chart)
        self._split.addWidget(scrolling(panel))
        self._split.setChildrenCollapsible(False)
        self._split.setHandleWidth(8)
        self._split.setSizes([6400, 3600])
        # In the order of `_VIEWS`, whose first two share the chart.
        for shown in (self._split, self.links, *map(scrolling, self._batch_views.values())):
            self._stack.addWidget(shown)
        layout = _column(self._content)
        layout.addLayout(
            row(
                *(caption("&Batch", self.batch), self.batch),
                *(caption("R&un", self.run_list), self.run_list, self.earlier, self.strip, self._export),
            )
        )
        layout.addLayout(row(self.views, None, self.search, *self._zoom_buttons))
        self.search.setMinimumWidth(10 * self.fontMetrics().averageCharWidth())
        layout.addWidget(self.notice)
        layout.addWidget(self._stack, 1)
        layout.addLayout(foot := row(self.legend, self.note))
        foot.setStretch(1, 1)
        self.body.addWidget(self._content, 1)
        self.body.addStretch()
        self._content.hide()

    def _connect(self) -> None:
        self.batch.activated.connect(self._choose_batch)
        self.run_list.chosen.connect(self._choose_run)
        self.strip.chosen.connect(self._choose_run)
        self.views.changed.connect(self._switch_view)
        self.questions.currentIndexChanged.connect(self._prepare_answer)
        self.questions.activated.connect(self._ask)
        self.search.textChanged.connect(self._search)
        self.search.returnPressed.connect(self.chart.next_match)
        self.chart.chosen.connect(self._tell_selection)
        self.chart.opened.connect(self.details.explain)
        self.chart.menu_wanted.connect(self.details.show_menu)
        self.answers.picked.connect(self.chart.select)
        self.answers.compare_with.connect(self._compare)
        give_common_menu(
            self.links, self.workspace, lambda link: Focus(link.package.id, link.bar.id if link.bar else None)
        )
        for panel in self.answers.panels.values():
            give_common_menu(panel.table, self.workspace, panel.focus_of)
        self.links.opened.connect(self._open_link)
        self.export_menu.aboutToShow.connect(self._list_exports)

    def _choose_batch(self, at: int) -> None:
        if self.view:
            self._other_id = None
            self._open(self.view.batch_runs.catalog.top_batches[at].id)

    def _choose_run(self, run_id: int) -> None:
        self._open(self._wanted[0], run_id)

    def _show_earlier(self) -> None:
        if self.view and self.view.earlier_run:
            self._choose_run(self.view.earlier_run.id)

    def _show_run(self, run: Execution) -> None:
        self.reveal(Focus(execution_id=run.id))

    def _open_link(self, link: Link) -> None:
        if link.bar:
            self._show_run(link.bar.run)
        else:
            self.workspace.go("packages", Focus(link.package.id))

    def _open(self, batch_id: int | None, run_id: int | None = None, focus: Focus | None = None) -> None:
        self._wanted = (batch_id, run_id)

        def done(view: RunView | None) -> None:
            self._show_view(view)
            if view and focus:
                self._point_at(view, focus)

        # Also a Stop is reported, since it leaves the page on another run than the one that was chosen.
        report = self.workspace.failed.emit
        self.workspace.run(
            self,
            "Working out the order",
            partial(open_run, self.workspace.session, batch_id, run_id),
            done,
            report,
            key="open",
        )

    def _show_view(self, view: RunView | None) -> None:
        self.view = view
        self._content.setVisible(view is not None)
        if view is None:
            self.headline.setText(
                "There is too little history for a timeline. It appears once a batch has started a package."
            )
            return
        timeline, batches = view.timeline, view.batch_runs.catalog.top_batches
        self._wanted = (timeline.batch.id, timeline.run.id)
        names = Counter(batch.name for batch in batches)
        self.batch.clear()
        self.batch.addItems([batch.name if names[batch.name] == 1 else batch.full_name for batch in batches])
        self.batch.setCurrentIndex(batches.index(timeline.batch))
        self.earlier.setVisible(view.earlier_run is not None)
        self.answers.show_view(view)
        self.links.show_view(view)
        self._switch_view()
        self.body.activate()  # The strip and the chart must know their size to bring a run into view.
        self.run_list.show_runs(view.runs, timeline.run.id)
        self.strip.show_runs(view.runs, timeline.run.id)
        self.chart.canvas.clock = view.batch_runs.catalog.clock
        self.chart.show_timeline(timeline, view.progress)
        self._prepare_answer()

    def _warn(self, view: RunView) -> None:
        batch_runs, timeline = view.batch_runs, view.timeline
        if progress := view.progress:
            tone = Tone.WARNING if progress.may_be_late or progress.failed else Tone.INFO
            self.notice.say(
                f"{activity_words(progress)} {words.clock_note(batch_runs, timeline)}".strip(), tone
            )
            return
        full = view.full_run if batch_runs.is_weak(timeline.run) else None
        offer = (words.full_run_offer(timeline, full), partial(self._choose_run, full.id)) if full else None
        self.notice.say(words.cautions(batch_runs, timeline), Tone.WARNING, action=offer)

    def _point_at(self, view: RunView, focus: Focus) -> None:
        timeline, run_id = view.timeline, focus.execution_id
        bar = timeline.bar_of(focus.package_id) if run_id is None else timeline.bars.get(run_id)
        self.chart.select(bar)
        if bar or run_id == timeline.run.id or (run_id is None and focus.package_id == timeline.batch.id):
            return
        self.notice.say(words.absence_words(view.batch_runs.catalog, timeline, focus.package_id, run_id))

    def _switch_view(self) -> None:
        key, view = self.views.chosen, self.view
        self._stack.setCurrentIndex(max(list(_VIEWS).index(key) - 1, 0))
        for tool in self._zoom_buttons:
            tool.setVisible(key in _CHART_VIEWS)
        for part in (self.search, self.legend, self.note, self._export):
            part.setVisible(key not in self._batch_views)
        if key in _CHART_VIEWS:
            self._chart_view = key
            remember("timeline/view", key)
            self.chart.set_lanes(key == "lanes")
        if view and key in self._batch_views:
            self.notice.hide()
            self._batch_views[key].content().show_view(view)
        elif view:
            summary = words.run_summary(view.batch_runs, view.timeline)
            self.headline.setText(progress_words(view.progress) if view.progress else summary)
            self._warn(view)
        self._explain_view()

    def _show_answer(self, key: str, answer: str) -> None:
        if key == self.views.chosen:
            self.headline.setText(answer)

    def _explain_view(self) -> None:
        key, picture = self.views.chosen, self.chart.picture
        if self.view is None or picture is None:
            return
        if key == "links":
            self.legend.explain(())
            self.note.setText(f"{self.view.stored.summary} {words.CAVEAT}")
        else:
            exports.explain_picture(self.legend, picture)
            found = self.chart.matches
            matches = (
                "" if found is None else f"{count(len(found), 'match', 'matches')}. Enter goes to the next."
            )
            matches = "No package matches." if found == [] else matches
            self.note.setText(matches or f"{self.view.stored.brief} {words.CAVEAT}".strip())

    def _search(self, text: str) -> None:
        self.chart.search(text)
        self._explain_view()

    def _tell_selection(self) -> None:
        if self.view:
            self.details.show_bar(self.view, self.chart.selected)
            self.answers.follow(self.chart.selected)

    def _prepare_answer(self) -> None:
        question, view = self._question, self.view
        self.answers.ask(question)
        if question == "order":
            self._compare(self._other_id)
            return
        self.chart.set_ghosts(None)
        self._explain_view()
        if question == "slow" and view and not any(pace.is_notable for pace in view.slow):
            self.workspace.run(
                self,
                "Looking at the other batches",
                lambda _: slow_elsewhere(view),
                lambda pace: self._offer_slow(view, pace),
                key="slow",
            )

    def _ask(self) -> None:
        """Choosing a question also points the chart at its answer."""
        if view := self.view:
            self.chart.fit()
            slow = [pace.bar for pace in view.slow if pace.is_notable]
            bars = {"tail": view.timeline.unfolded_spine[-1:], "slow": slow}.get(self._question)
            self.chart.select(bars[0] if bars else None)

    def _offer_slow(self, view: RunView, pace: Pace | None) -> None:
        if pace and view is self.view:
            batch = view.batch_runs.catalog.batch_of(pace.bar.package.id)
            text = f"Show {pace.bar.package.name}, slow in {batch.name if batch else 'another batch'}"
            self.answers.slow.propose(text, lambda: self._show_run(pace.bar.run))

    def _compare(self, other_id: int | None) -> None:
        self._other_id, view = other_id, self.view

        def done(changes: Changes) -> None:
            if view is self.view and self._question == "order":
                self.answers.show_changes(changes)
                self.chart.set_ghosts(changes.comparison.other if changes.comparison else None)
                self._explain_view()

        if view:
            self.workspace.run(
                self, "Comparing the runs", lambda _: changes_of(view, other_id), done, key="compare"
            )

    def _list_exports(self) -> None:
        assert self.chart.picture is not None
        exports.fill_menu(
            self.export_menu, self, self.chart.picture, self.chart.canvas.clock, self.links.as_csv
        )


def _tool(text: str, tip: str, clicked: Callable[[], object]) -> QToolButton:
    tool = chip(text)
    tool.setCheckable(False)
    tool.setToolTip(tip)
    tool.setAccessibleName(tip)
    tool.clicked.connect(lambda: clicked())
    return tool


def _column(owner: QWidget, *parts: QWidget) -> QVBoxLayout:
    layout = QVBoxLayout(owner)
    layout.setContentsMargins(0, 0, 0, 0)
    for part in parts:
        layout.addWidget(part)
    return layout

"""What ran before what, and will it finish in time?"""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from PySide6.QtWidgets import QMenu, QStackedWidget, QWidget

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.precedence.order_changes import OrderChange, Shift
from catalog_admin.gui.pages.page import Page
from catalog_admin.gui.pages.timeline import exports
from catalog_admin.gui.pages.timeline.batch_view import BatchView
from catalog_admin.gui.pages.timeline.finish import FinishView
from catalog_admin.gui.pages.timeline.one_run import OneRun
from catalog_admin.gui.pages.timeline.order import OrderView
from catalog_admin.gui.pages.timeline.runs import RunList, RunStrip
from catalog_admin.gui.pages.timeline.slower import SlowerView
from catalog_admin.gui.pages.timeline.what_if import WhatIfView
from catalog_admin.gui.widgets.chips import Chips
from catalog_admin.gui.widgets.deferred import Deferred
from catalog_admin.gui.widgets.screen_fit import scrolling
from catalog_admin.gui.widgets.text import NameList, button, caption, menu_button, row, stacked
from catalog_admin.gui.workspace import Focus, Workspace
from catalog_admin.service.links_csv import links_csv
from catalog_admin.service.timeline import RunView, open_run

V = TypeVar("V", bound=BatchView)

_QUESTIONS = {  # by the topic that links to each
    "run": "What ran before what?",
    "order": "Did the order change, and when?",
    "finish": "Will it finish in time?",
    "slower": "What got slower?",
    "what-if": "What if…",
}


class TimelinePage(Page):
    key = "timeline"
    help_topic = "timeline"
    title = "Timeline"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.view: RunView | None = None
        self._wanted: tuple[int | None, int | None] = (None, None)  # batch and run
        self.questions = Chips("Question", _QUESTIONS)
        self.batch, self.run_list, self.strip = NameList(), RunList(), RunStrip()
        self.earlier = button("&Earlier runs", self._show_earlier)
        self.export = menu_button("E&xport", self._list_exports)
        self._run_caption = caption("R&un", self.run_list)
        self._stack, self._content = QStackedWidget(), QWidget()
        self._answers: dict[str, Deferred[Any]] = {}
        self.run = self._add("run", OneRun).content()
        self.order = self._add("order", OrderView).content()
        self._finish = self._add("finish", partial(FinishView, show_run=self._choose_run))
        self._slower = self._add("slower", SlowerView)
        self._what_if = self._add("what-if", WhatIfView)
        self.chart = self.run.chart
        self._lay_out()
        self.questions.changed.connect(self._ask)
        self.batch.activated.connect(self._choose_batch)
        for chosen in (self.run_list.chosen, self.strip.chosen):
            chosen.connect(lambda run_id: self._open(self._wanted[0], run_id))
        self.run.run_wanted.connect(self._choose_run)
        self.order.opened.connect(self._draw_change)
        self.headline.setText("Working out the order…")

    @property
    def finish(self) -> FinishView:
        return self._finish.content()

    @property
    def slower(self) -> SlowerView:
        return self._slower.content()

    @property
    def what_if(self) -> WhatIfView:
        return self._what_if.content()

    def _add(self, key: str, kind: Callable[[Workspace], V]) -> Deferred[V]:
        def build() -> V:
            view = kind(self.workspace)
            view.answered.connect(partial(self._show_answer, key))
            return view

        self._answers[key] = part = Deferred(build)
        self._stack.addWidget(part if key == "run" else scrolling(part))
        return part

    def _lay_out(self) -> None:
        runs = self._run_caption, self.run_list, self.earlier, self.strip
        choices = row(caption("&Batch", self.batch), self.batch, *runs, self.export)
        choices.addStretch()
        self._content.setLayout(stacked(choices, self._stack, margins=0, grow=self._stack))
        choices.setStretchFactor(self.strip, 1)
        self.body.addWidget(self.questions)  # Shown at once, so that Tab can enter a page that is being read.
        self.body.addWidget(self._content, 1)
        self.body.addStretch()
        self._content.hide()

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
        if focus.topic in _QUESTIONS and not is_running:
            if focus.topic == "slower":
                self.slower.wanted_id = package_id
            self.questions.choose(focus.topic)
            self._open(batch_id)
        elif focus.execution_id is not None or package_id is not None:
            self.questions.choose("run")
            self._open(
                batch_id,
                focus.execution_id,
                partial(self.run.point_at, Focus(package_id, focus.execution_id)),
            )

    def _choose_batch(self, at: int) -> None:
        if self.view:
            self._open(self.view.batch_runs.catalog.top_batches[at].id)

    def _choose_run(self, run_id: int) -> None:
        self.questions.choose("run")
        self._open(self._wanted[0], run_id)

    def _show_earlier(self) -> None:
        if self.view and self.view.earlier_run:
            self._open(self._wanted[0], self.view.earlier_run.id)

    def _draw_change(self, change: OrderChange) -> None:
        def point() -> None:
            self.run.compare_with(change.before.id)
            if change.shift != Shift.REMOVED:
                self.run.point_at(Focus(change.package_id))
            self.chart.setFocus()

        self.questions.choose("run")
        self._open(self._wanted[0], change.run.id, point)

    def _open(
        self, batch_id: int | None, run_id: int | None = None, then: Callable[[], None] | None = None
    ) -> None:
        self._wanted = (batch_id, run_id)

        def done(view: RunView | None) -> None:
            self._show_view(view)
            if view and then and self.questions.chosen == "run":
                then()

        # Also a Stop is reported, since it leaves the page on another run than the one that was chosen.
        job, report = partial(open_run, self.workspace.session, batch_id, run_id), self.workspace.failed.emit
        self.workspace.run(self, "Working out the order", job, done, report, key="open")

    def _show_view(self, view: RunView | None) -> None:
        self.view = view
        self.questions.setVisible(view is not None)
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
        self.run_list.show_runs(view.runs, timeline.run.id)
        self._ask()

    def _ask(self) -> None:
        key, view = self.questions.chosen, self.view
        self._stack.setCurrentIndex(list(_QUESTIONS).index(key))
        is_about_a_run = key in ("run", "what-if")
        for part in (self._run_caption, self.run_list, self.strip):
            part.setVisible(is_about_a_run)
        self.export.setVisible(key == "run")
        if view:
            self.earlier.setVisible(is_about_a_run and view.earlier_run is not None)
            self.body.activate()  # The strip must know its size to bring a run into view.
            self.strip.show_runs(view.runs, view.timeline.run.id)
            self._answers[key].content().show_view(view)

    def _show_answer(self, key: str, answer: str) -> None:
        if key == self.questions.chosen:
            self.headline.setText(answer)

    def _list_exports(self, menu: QMenu) -> None:
        if self.view and self.chart.picture:
            links = partial(links_csv, self.view)
            exports.fill_menu(menu, self, self.chart.picture, self.chart.canvas.clock, links)

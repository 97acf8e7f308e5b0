"""Is anything wrong, and what do I do?"""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QVBoxLayout, QWidget

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.findings.triage import Triage
from catalog_admin.domain.timing.progress import live_progress
from catalog_admin.errors import AdminError
from catalog_admin.gui.dialogs.explain import ExplainDialog
from catalog_admin.gui.dialogs.report import ReportDialog
from catalog_admin.gui.pages.page import Page
from catalog_admin.gui.pages.today.batches import BatchTable
from catalog_admin.gui.pages.today.cards import Cards
from catalog_admin.gui.pages.today.checked import WhatWasChecked
from catalog_admin.gui.pages.today.detail import IncidentDetail, link_button
from catalog_admin.gui.pages.today.running import RunningPanel
from catalog_admin.gui.widgets.flow import flow
from catalog_admin.gui.widgets.notice import Notice
from catalog_admin.gui.widgets.screen_fit import scrolling
from catalog_admin.gui.widgets.text import Label, button
from catalog_admin.gui.workspace import Focus, Workspace
from catalog_admin.service.today import BatchNights, batch_nights, nights_words

_SIDE_BY_SIDE = 160  # characters of width, below which the batches go beneath the cards


class TodayPage(Page):
    key = "today"
    help_topic = "morning-check"
    title = "Today"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.headline.setText("Checking the catalog…")
        self._found: Triage | None = None
        self.nights, self.problem = Label(), Notice()
        self.detail = IncidentDetail(workspace)
        self.cards, self.checked = Cards(self.detail), WhatWasChecked()
        self.running, self.batches = RunningPanel(workspace), BatchTable(workspace)
        self._batch_links = QWidget()
        self._batch_links.setLayout(
            flow(
                link_button("Open the night", self.batches.show_night),
                link_button("Open its timeline", self.batches.show_timeline),
                link_button("Schedule and deadline…", self.batches.edit_schedule),
                link_button("What was checked", self._show_checked),
                None,
            )
        )
        self.heading.addWidget(button("Explain a r&un…", lambda: ExplainDialog(workspace, self).open()))
        self.heading.addWidget(button("Save &report…", lambda: ReportDialog(workspace, self).open()))
        self._columns = QBoxLayout(QBoxLayout.Direction.LeftToRight, content := QWidget())
        self._columns.setContentsMargins(0, 0, 6, 0)
        self._columns.setSpacing(14)
        for parts in (self.checked, self.cards), (self.running, self.batches, self._batch_links):
            self._columns.addLayout(column := QVBoxLayout())
            column.setSpacing(6)
            for part in parts:
                column.addWidget(part)
                part.hide()
            column.addStretch(1)
        self.scroller = scrolling(content)
        self.body.addWidget(self.nights)
        self.body.addWidget(self.problem)
        self.body.addWidget(self.scroller, 1)
        self.cards.moved.connect(self._bring_into_view)
        self.batches.chosen.connect(lambda: self._batch_links.setEnabled(self.batches.current() is not None))
        workspace.standing_changed.connect(self._show_standing)

    def show_analysis(self, analysis: Analysis) -> None:
        self._show_standing()

    def reveal(self, focus: Focus) -> None:
        """The topic is the `trouble_key` of a finding."""
        self.cards.reveal(focus.topic)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def _arrange(self) -> None:
        """Put the batches beside the cards if there is room, and give them the whole width on a calm day."""
        has_room = self.width() >= _SIDE_BY_SIDE * self.fontMetrics().averageCharWidth()
        is_wide = has_room and bool(self._found and self._found.tally.total)
        ways = QBoxLayout.Direction
        self._columns.setDirection(ways.LeftToRight if is_wide else ways.TopToBottom)
        for at, share in enumerate((5, 4) if is_wide else (0, 1)):
            self._columns.setStretch(at, share)

    def _show_standing(self) -> None:
        workspace, analysis = self.workspace, self.workspace.analysis
        if workspace.unchecked:
            self.headline.setText("The catalog was not checked.")
            self.cards.hide()
            self.checked.hide()
            self._fail(workspace.unchecked)
        if workspace.standing is None or not workspace.is_assessed:
            return
        found = workspace.standing.found
        self.headline.setText(found.answer)
        self.checked.show_checks(found)
        self.cards.show_incidents(found.incidents, found.now, workspace.muted)
        self.cards.setVisible(bool(found.incidents))
        if found is not self._found:  # The batches come second, so that no incident waits for them.
            self._found = found
            self.problem.hide()
            self._arrange()
            run = partial(workspace.run, self, "Checking the batches", failed=self._fail, after_others=True)
            run(lambda _: batch_nights(analysis, found), self._show_nights, key="nights")
            run(lambda _: live_progress(analysis), self.running.show_running, key="progress")

    def _show_nights(self, nights: Sequence[BatchNights]) -> None:
        self.nights.say(nights_words(nights))
        self.batches.set_rows(nights)
        if self.batches.current() is None:
            self.batches.selectRow(0)
        for part in (self.batches, self._batch_links):
            part.setVisible(bool(nights))

    def _show_checked(self) -> None:
        self.checked.show()
        self._bring_into_view(self.checked)

    def _fail(self, error: AdminError) -> None:
        """Leave no earlier answer standing as if it were the present one."""
        self._show_nights([])
        self.running.hide()
        self.problem.say_error(error, ("Check again", self.workspace.assess))

    def _bring_into_view(self, widget: QWidget) -> None:
        """Scroll to a widget once it is laid out."""
        QTimer.singleShot(0, widget, partial(self.scroller.ensureWidgetVisible, widget, 0, 0))

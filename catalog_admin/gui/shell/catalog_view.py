"""An open catalog: the top bar, the rail and the pages."""

from functools import partial
from typing import Any

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QKeySequence, QResizeEvent, QShortcut
from PySide6.QtWidgets import QStackedWidget, QVBoxLayout, QWidget

from catalog_admin.domain.findings.incidents import IncidentTally
from catalog_admin.domain.wording import moment
from catalog_admin.errors import AdminError
from catalog_admin.gui.dialogs.files import code_page_box
from catalog_admin.gui.memory import recall, remember
from catalog_admin.gui.pages.expiry.page import ExpiryPage
from catalog_admin.gui.pages.history.page import HistoryPage
from catalog_admin.gui.pages.packages.page import PackagesPage
from catalog_admin.gui.pages.page import Page
from catalog_admin.gui.pages.settings.page import SettingsPage
from catalog_admin.gui.pages.timeline.page import TimelinePage
from catalog_admin.gui.pages.today.page import TodayPage
from catalog_admin.gui.shell.go_to import GoToBox
from catalog_admin.gui.shell.rail import Rail
from catalog_admin.gui.shell.top_bar import TopBar
from catalog_admin.gui.shell.trail import Trail, Visit
from catalog_admin.gui.widgets.notice import Notice
from catalog_admin.gui.widgets.text import caption, row, stacked
from catalog_admin.gui.workspace import Focus, Workspace
from catalog_admin.service.columns.tones import Tone
from catalog_admin.service.files import code_page

PAGES: tuple[type[Page], ...] = (
    TodayPage,
    HistoryPage,
    PackagesPage,
    TimelinePage,
    ExpiryPage,
    SettingsPage,
)
_WIDTH_FOR_TITLES = 1100  # below which the rail is narrow


class CatalogView(QWidget):
    encoding_chosen = Signal(str)  # to read the file again in

    def __init__(
        self, workspace: Workspace, parent: QWidget, typed: dict[str, Any], first_page: str = ""
    ) -> None:
        super().__init__(parent)  # Each change of parent would style every widget again.
        self._workspace = workspace
        self._built: dict[str, Page] = {}
        # By page, from the view that this one replaces.
        self._to_restore = {key: inputs for key, (inputs, _) in typed.items()}
        self._to_choose: dict[str, dict[str, str]] = {key: chosen for key, (_, chosen) in typed.items()}
        self._first_page = first_page
        self._trail = Trail()
        self._last_links: dict[str, Focus | None] = {}  # by page
        self.keys = [page.key for page in PAGES]
        self.go_to = GoToBox(workspace)
        self.top_bar = TopBar(workspace, self.go_back, self.go_to)
        self.notice = Notice()
        self.notes = Notice()
        self.rail = Rail({page.key: page.title for page in PAGES})
        self._stack = QStackedWidget()
        pages = row(self.rail, self._stack)
        pages.setSpacing(0)
        self.setLayout(
            stacked(self.top_bar, self.notice, self.notes, pages, grow=pages, margins=0, spacing=0)
        )
        for number, key in enumerate(self.keys, 1):
            QShortcut(QKeySequence(f"Ctrl+{number}"), self, partial(self._jump_to, key))
        self.go_to.left.connect(self.rail.setFocus)
        self.rail.currentRowChanged.connect(self._show_row)
        workspace.changed.connect(self._show_analysis)
        workspace.standing_changed.connect(self._show_counts)
        workspace.failed.connect(self._show_failure)
        workspace.navigated.connect(self._follow)
        # Queued, because a task signals its end before it shows its result.
        workspace.tasks.busy_changed.connect(self._restore, Qt.ConnectionType.QueuedConnection)
        self.notes.say(" ".join(workspace.notes), Tone.WARNING, action=("Dismiss", self._dismiss_notes))
        if read_as := code_page(workspace.session):
            self._offer_code_pages(read_as)
        self._show_analysis()
        self._show_counts()

    @property
    def page(self) -> Page:
        return self._built[self.keys[self.rail.currentRow()]]

    def show_page(self, key: str) -> Page:
        self.rail.setCurrentRow(self.keys.index(key))
        return self.page

    def show_finding(self, key: str) -> None:
        """Show Today, at the incident that has this `trouble_key`."""
        self.show_page(TodayPage.key).reveal(Focus(topic=key))

    def go_back(self) -> None:
        self._return_to(self._trail.move(-1))

    def go_forward(self) -> None:
        self._return_to(self._trail.move(1))

    def minimumSizeHint(self) -> QSize:
        """As with the narrow rail, or else the window could never shrink enough to get it."""
        needed = super().minimumSizeHint()
        pages = self.rail.narrow_width + self._stack.minimumSizeHint().width()
        return QSize(max(pages, self.top_bar.minimumSizeHint().width()), needed.height())

    def resizeEvent(self, event: QResizeEvent) -> None:
        lacks_room = self.width() < self.rail.full_width + self._stack.minimumSizeHint().width()
        self.rail.set_narrow(self.width() < _WIDTH_FOR_TITLES or lacks_room)

    def _show_counts(self) -> None:
        standing = self._workspace.standing
        self.rail.show_tally(standing.found.tally if standing else IncidentTally())

    def typed(self) -> dict[str, Any]:
        """What the user has entered and chosen on each page."""
        typed = {key: page.typed() for key, page in self._built.items()} | self._to_restore
        chosen = {key: page.chosen() | self._to_choose.get(key, {}) for key, page in self._built.items()}
        return {key: (inputs, (self._to_choose | chosen).get(key, {})) for key, inputs in typed.items()}

    def _restore(self) -> None:
        """Give the pages back what was typed, once no task is left that would overwrite it."""
        for key, page in self._built.items():
            if key in self._to_restore and not self._workspace.tasks.busy:
                page.restore(self._to_restore.pop(key))
            # One at a time, since a choice may start the task that fills the next list.
            while (chosen := self._to_choose.get(key)) and not self._workspace.tasks.busy:
                name = next(iter(chosen))
                page.choose(name, chosen.pop(name))

    def _jump_to(self, key: str) -> None:
        """Show a page with the focus on the rail, so that Tab always enters it at the top."""
        self.rail.setFocus()
        self.show_page(key)

    def _show_row(self, number: int) -> None:
        kind = PAGES[number]
        if kind.key not in self._built:
            self._built[kind.key] = kind(self._workspace)
            self._stack.addWidget(self._built[kind.key])
        self._stack.setCurrentWidget(self.page)
        self._note_visit(kind.key)
        self.page.catch_up()
        self._restore()
        remember("page", kind.key)
        remember("page_of", self._workspace.session.identity)

    def _follow(self, key: str, focus: Focus) -> None:
        self._last_links[key] = focus
        self._to_choose.pop(key, None)  # Earlier choices would lead away from what the link asks for.
        self._note_visit(key)
        self.show_page(key).reveal(focus)

    def _note_visit(self, key: str) -> None:
        self._trail.add(Visit(key, self._last_links.get(key)))
        before = self._trail.peek(-1)
        self.top_bar.offer_back(PAGES[self.keys.index(before.page)].title if before else "")

    def _return_to(self, visit: Visit | None) -> None:
        """Show a page as it was left, unless a link has taken it elsewhere since."""
        if visit is None:
            return
        has_moved = self._last_links.get(visit.page) != visit.focus
        self._last_links[visit.page] = visit.focus
        self._note_visit(visit.page)
        page = self.show_page(visit.page)
        if has_moved and visit.focus:
            page.reveal(visit.focus)

    def undo(self) -> None:
        """Offer to undo the latest change that still stands."""
        if isinstance(page := self.show_page(SettingsPage.key), SettingsPage):
            page.undo_latest()

    def _show_analysis(self) -> None:
        self.notice.hide()
        if self.rail.currentRow() < 0:
            # Another catalog than last time opens on Today, and so does a page that has gone.
            last = recall("page") if recall("page_of") == self._workspace.session.identity else ""
            last = self._first_page or last
            self.show_page(last if last in self.keys else self.keys[0])
        self.page.catch_up()

    def _offer_code_pages(self, read_as: str) -> None:
        box = code_page_box(read_as)
        box.activated.connect(lambda _: self.encoding_chosen.emit(box.currentData()))
        if layout := self.notes.findChild(QVBoxLayout):
            layout.addLayout(row(caption("Read the text as:", box), box, None))

    def _dismiss_notes(self) -> None:
        self._workspace.notes = []
        self.notes.hide()

    def _show_failure(self, error: AdminError) -> None:
        text = f"{error.remedy} What you see is as of {moment(self._workspace.analysis.catalog.now)}."
        self.notice.say(text, Tone.BAD, error.title, error.details, ("Read again", self._workspace.refresh))

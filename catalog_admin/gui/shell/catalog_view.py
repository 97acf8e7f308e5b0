"""An open catalog: the top bar, the rail and the pages."""

from collections import Counter
from typing import Any

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QListWidget, QStackedWidget, QVBoxLayout, QWidget

from catalog_admin.domain.findings.model import Severity
from catalog_admin.domain.wording import moment
from catalog_admin.errors import AdminError
from catalog_admin.gui.dialogs.files import code_page_box
from catalog_admin.gui.memory import recall, remember
from catalog_admin.gui.pages.coverage.page import CoveragePage
from catalog_admin.gui.pages.expiry.page import ExpiryPage
from catalog_admin.gui.pages.failures.page import FailuresPage
from catalog_admin.gui.pages.overview.page import OverviewPage
from catalog_admin.gui.pages.packages.page import PackagesPage
from catalog_admin.gui.pages.page import Page
from catalog_admin.gui.pages.settings.page import SettingsPage
from catalog_admin.gui.pages.skips import SkipsPage
from catalog_admin.gui.pages.timeline.page import TimelinePage
from catalog_admin.gui.shell.top_bar import TopBar
from catalog_admin.gui.widgets.notice import Notice
from catalog_admin.gui.widgets.text import caption, row
from catalog_admin.gui.workspace import Focus, Workspace
from catalog_admin.service.columns.tones import Tone
from catalog_admin.service.files import code_page

PAGES: tuple[type[Page], ...] = (
    OverviewPage,
    PackagesPage,
    CoveragePage,
    SkipsPage,
    FailuresPage,
    TimelinePage,
    ExpiryPage,
    SettingsPage,
)


class CatalogView(QWidget):
    encoding_chosen = Signal(str)  # to read the file again in

    def __init__(
        self, workspace: Workspace, parent: QWidget, typed: dict[str, Any], first_page: str = ""
    ) -> None:
        super().__init__(parent)  # Each change of parent would style every widget again.
        self._workspace = workspace
        self._built: dict[str, Page] = {}
        self._to_restore = typed  # by page, from the view that this one replaces
        self._first_page = first_page
        self.keys = [page.key for page in PAGES]
        self.top_bar = TopBar(workspace)
        self.notice = Notice()
        self.notes = Notice()
        self.rail = QListWidget()
        self.rail.setObjectName("rail")
        self.rail.setAccessibleName("Pages")
        self.rail.addItems([page.title for page in PAGES])
        self._fit_rail()
        self._stack = QStackedWidget()
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.top_bar)
        layout.addWidget(self.notice)
        layout.addWidget(self.notes)
        pages = row(self.rail, self._stack)
        pages.setSpacing(0)
        layout.addLayout(pages, 1)
        for number, key in enumerate(self.keys, 1):
            QShortcut(QKeySequence(f"Ctrl+{number}"), self, lambda key=key: self.show_page(key))
            self.rail.item(number - 1).setSizeHint(QSize(0, self.fontMetrics().height() + 20))
            self.rail.item(number - 1).setToolTip(f"Ctrl+{number}")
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
        """Show the Overview, at the finding with this `trouble_key`."""
        if isinstance(page := self.show_page(OverviewPage.key), OverviewPage):
            page.findings.reveal(key)

    def _show_counts(self) -> None:
        """Count each warning and critical finding on the Overview, and on the page that says more."""
        standing, numbers = self._workspace.standing, Counter[str]()
        for finding in standing.found.findings if standing else ():
            if finding.severity != Severity.INFO:
                numbers.update({OverviewPage.key, finding.kind.link.page})
        for at, page in enumerate(PAGES):
            self.rail.item(at).setText(
                f"{page.title} ({numbers[page.key]})" if numbers[page.key] else page.title
            )
        self._fit_rail()
        if isinstance(overview := self._built.get(OverviewPage.key), OverviewPage):
            overview.findings.set_muted(self._workspace.muted)

    def _fit_rail(self) -> None:
        texts = (self.rail.item(at).text() for at in range(self.rail.count()))
        self.rail.setFixedWidth(max(map(self.fontMetrics().horizontalAdvance, texts)) + 34)

    def typed(self) -> dict[str, Any]:
        """What the user has entered on each page."""
        return {key: page.typed() for key, page in self._built.items()} | self._to_restore

    def _restore(self) -> None:
        """Give the pages back what was typed, once no task is left that would overwrite it."""
        for key, page in self._built.items():
            if key in self._to_restore and not self._workspace.tasks.busy:
                page.restore(self._to_restore.pop(key))

    def _show_row(self, number: int) -> None:
        kind = PAGES[number]
        if kind.key not in self._built:
            self._built[kind.key] = kind(self._workspace)
            self._stack.addWidget(self._built[kind.key])
            self._show_counts()
        self._stack.setCurrentWidget(self.page)
        self.page.catch_up()
        self._restore()
        remember("page", kind.key)
        remember("page_of", self._workspace.session.identity)

    def _follow(self, key: str, focus: Focus) -> None:
        self.show_page(key).reveal(focus)

    def _show_analysis(self) -> None:
        self.notice.hide()
        if self.rail.currentRow() < 0:
            # Another catalog than last time opens on its overview.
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

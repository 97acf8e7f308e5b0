"""What is set, and what did I change?"""

from typing import Any

from PySide6.QtWidgets import QStackedWidget

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.known_settings import full_name, known_key, mistake
from catalog_admin.domain.catalog.settings import EXPIRY
from catalog_admin.domain.wording import listing
from catalog_admin.gui.pages.page import Page
from catalog_admin.gui.pages.settings.journal import JournalPane
from catalog_admin.gui.pages.settings.values import ValuesPane
from catalog_admin.gui.widgets.chips import Chips
from catalog_admin.gui.widgets.text import row
from catalog_admin.gui.workspace import Focus, Workspace


class SettingsPage(Page):
    key = "settings"
    title = "Settings"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.values, self.journal = ValuesPane(workspace), JournalPane(workspace)
        self.views = Chips("View", {"settings": "Settings", "journal": "Journal of changes"})
        self._searches = {
            "settings": self.values.table.search_box(),
            "journal": self.journal.table.search_box(),
        }
        self._panes = QStackedWidget()
        self._panes.addWidget(self.values)
        self._panes.addWidget(self.journal)
        self.body.addLayout(row(*self._searches.values(), self.views, None))
        self.body.addWidget(self._panes, 1)
        self._headlines = {"settings": "", "journal": "The journal"}
        self.journal.summarised.connect(lambda text: self._say("journal", text))
        self.views.changed.connect(self._show_view)
        self._show_view("settings")

    def show_analysis(self, analysis: Analysis) -> None:
        settings = analysis.catalog.settings
        invalid = [row.key for row in settings.rows if known_key(row) != EXPIRY and mistake(row)]
        self._say(
            "settings", settings.expiry_sentence + (f" Not valid: {listing(invalid)}." if invalid else "")
        )
        self.values.fill()
        if self.views.chosen == "journal":
            self.journal.load()

    def reveal(self, focus: Focus) -> None:
        if focus.topic:
            self.views.choose("journal" if focus.topic == "journal" else "settings")
            self.values.reveal(focus.topic)

    def typed(self) -> Any:
        return super().typed(), self.values.typed, self.values.table.current()

    def restore(self, typed: Any) -> None:
        inputs, edits, current = typed
        self.values.typed = edits | self.values.typed
        self.values.fill()
        if current:
            self.values.table.reveal([full_name(current)])
        super().restore(inputs)

    def _say(self, view: str, headline: str) -> None:
        self._headlines[view] = headline
        self.headline.setText(self._headlines[self.views.chosen])

    def _show_view(self, view: str) -> None:
        self.headline.setText(self._headlines[view])
        self._panes.setCurrentWidget(self.journal if view == "journal" else self.values)
        for name, box in self._searches.items():
            box.setVisible(name == view)

"""What is set, and who changed what?"""

from typing import Any

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.known_settings import full_name, known_key, mistake
from catalog_admin.domain.catalog.settings import EXPIRY
from catalog_admin.domain.wording import listing
from catalog_admin.gui.pages.page import Page
from catalog_admin.gui.pages.settings.journal import JournalPane
from catalog_admin.gui.pages.settings.values import ValuesPane
from catalog_admin.gui.widgets.chips import Chips
from catalog_admin.gui.workspace import Focus, Workspace


class SettingsPage(Page):
    key = "settings"
    help_topic = "settings"
    title = "Settings"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.views = Chips("View", {"values": "Values", "journal": "Journal of changes"})
        self.values, self.journal = ValuesPane(workspace), JournalPane(workspace)
        self.body.addWidget(self.views)
        self.body.addWidget(self.values, 1)
        self.body.addWidget(self.journal, 1)
        self.journal.hide()
        self.views.changed.connect(self._show_view)
        self.journal.answered.connect(self._show_journal_answer)

    def show_analysis(self, analysis: Analysis) -> None:
        self.values.fill()
        if self.views.chosen == "journal":
            self.journal.load()
        else:
            self._show_view("values")

    def reveal(self, focus: Focus) -> None:
        """The topic is "journal", or a setting's key."""
        self.views.choose("journal" if focus.topic == "journal" else "values")
        if focus.topic and focus.topic != "journal":
            self.values.reveal(focus.topic)

    def undo_latest(self) -> None:
        self.views.choose("journal")
        self.journal.undo_latest()

    def _show_view(self, key: str) -> None:
        settings = self.workspace.analysis.catalog.settings
        invalid = [row.key for row in settings.rows if known_key(row) != EXPIRY and mistake(row)]
        answer = settings.expiry_sentence + (f" Not valid: {listing(invalid)}." if invalid else "")
        self.headline.setText(answer if key == "values" else "Reading the journal…")
        self.values.setVisible(key == "values")
        self.journal.setVisible(key == "journal")

    def _show_journal_answer(self, answer: str) -> None:
        if self.views.chosen == "journal":
            self.headline.setText(answer)

    def typed(self) -> Any:
        return super().typed(), self.values.typed, self.values.table.current()

    def chosen(self) -> dict[str, str]:
        """Its one list edits a setting, which `typed` holds."""
        return {}

    def restore(self, typed: Any) -> None:
        inputs, edits, current = typed
        self.values.typed = edits | self.values.typed
        self.values.fill()
        if current:
            self.values.table.reveal([full_name(current)])
        super().restore(inputs)

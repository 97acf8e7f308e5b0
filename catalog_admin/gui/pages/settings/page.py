"""What is set?"""

from typing import Any

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.known_settings import full_name, known_key, mistake
from catalog_admin.domain.catalog.settings import EXPIRY
from catalog_admin.domain.wording import listing
from catalog_admin.gui.pages.page import Page
from catalog_admin.gui.pages.settings.values import ValuesPane
from catalog_admin.gui.widgets.text import row
from catalog_admin.gui.workspace import Focus, Workspace


class SettingsPage(Page):
    key = "settings"
    help_topic = "settings"
    title = "Settings"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.values = ValuesPane(workspace)
        self.body.addLayout(row(self.values.table.search_box(), None))
        self.body.addWidget(self.values, 1)

    def show_analysis(self, analysis: Analysis) -> None:
        settings = analysis.catalog.settings
        invalid = [row.key for row in settings.rows if known_key(row) != EXPIRY and mistake(row)]
        self.headline.setText(
            settings.expiry_sentence + (f" Not valid: {listing(invalid)}." if invalid else "")
        )
        self.values.fill()

    def reveal(self, focus: Focus) -> None:
        if focus.topic:
            self.values.reveal(focus.topic)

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

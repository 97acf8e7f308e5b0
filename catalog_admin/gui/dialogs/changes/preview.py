"""What a change will do, as the confirmation shows it."""

from PySide6.QtWidgets import QTabWidget

from catalog_admin.domain.changes.effects import NextStart
from catalog_admin.domain.changes.model import Edit
from catalog_admin.gui.dialogs.changes.script import SqlView
from catalog_admin.gui.widgets.notice import Notice
from catalog_admin.gui.widgets.screen_fit import Scroller
from catalog_admin.gui.widgets.table import DataTable
from catalog_admin.gui.widgets.text import Label, holder, stacked
from catalog_admin.service.changes import Proposal
from catalog_admin.service.columns.previews import EDIT_COLUMNS, NEXT_START_COLUMNS
from catalog_admin.service.columns.tones import Tone


def edits_table(name: str, empty: str = "") -> DataTable[Edit]:
    return DataTable[Edit](name, EDIT_COLUMNS, lambda edit: (edit.table, edit.key), empty)


class Preview(Scroller):
    """It scrolls, so that no list of warnings can push the buttons off the screen."""

    def __init__(self) -> None:
        super().__init__("Preview", has_text=True)
        self.consequences = Label()
        self.left_out = Label(role="note")
        self.warnings = Notice()
        self.steps = Notice()
        self.rows = edits_table("Rows to change")
        self.starts = DataTable[NextStart]("Next starts", NEXT_START_COLUMNS, lambda start: start.package.id)
        self.tabs = QTabWidget()
        self.tabs.setAccessibleName("Rows and next starts")
        self.tabs.addTab(self.rows, "")
        self.tabs.addTab(self.starts, "")
        line = self.fontMetrics().lineSpacing()
        self.tabs.setMinimumHeight(9 * line)
        self.sql = SqlView("SQL")
        self.sql.setFixedHeight(5 * line)
        parts = self.consequences, self.warnings, self.steps, self.left_out, self.tabs, self.sql
        self.setWidget(content := holder(stacked(*parts, grow=self.tabs)))
        content.hide()

    def show_proposal(self, proposal: Proposal | None) -> None:
        content = self.widget()
        assert content is not None
        content.setVisible(bool(proposal and proposal.change.edits))
        if proposal is None:
            return
        found, edits = proposal.effects, proposal.change.edits
        self.consequences.say("\n".join(found.consequences))
        self.warnings.say("\n".join(f"Warning: {warning}" for warning in found.warnings), Tone.WARNING)
        steps = proposal.plan.steps
        self.steps.say("\n".join(steps), title="Afterwards" if steps else "")
        self.left_out.say("\n".join(proposal.plan.left_out_words))
        self.rows.set_rows(edits)
        self.starts.set_rows(sorted(found.starts, key=lambda start: start.before == start.after))
        self.tabs.setTabText(0, f"&Rows to change ({len(edits):,})")
        self.tabs.setTabText(1, f"Packages a&ffected ({len(found.starts):,})")
        self.tabs.setTabVisible(1, bool(found.starts))
        # The title has all that there is to say about the row of a single setting.
        self.tabs.setCurrentIndex(int(len(edits) == 1 and not proposal.change.latest and bool(found.starts)))
        self.sql.setPlainText(proposal.statements)

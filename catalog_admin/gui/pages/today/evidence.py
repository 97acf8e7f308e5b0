"""The rows that a finding rests on."""

from collections.abc import Sequence

from catalog_admin.domain.findings.model import Exhibit
from catalog_admin.gui.dialogs.explain import show_explanation
from catalog_admin.gui.dialogs.row_menu import give_common_menu
from catalog_admin.gui.widgets.table import DataTable
from catalog_admin.gui.workspace import Focus, Workspace
from catalog_admin.service.columns.column import Column, number_column, time_column

_MOST_ROWS = 8  # before it scrolls


def focus_on(exhibit: Exhibit, topic: str = "") -> Focus:
    return Focus(exhibit.package.id, exhibit.run.id if exhibit.run else None, topic)


class EvidenceTable(DataTable[Exhibit]):
    def __init__(self, workspace: Workspace) -> None:
        columns: list[Column[Exhibit]] = [
            Column("Package", lambda exhibit: exhibit.package.name, tip=lambda e: e.package.full_name),
            Column("Project", lambda exhibit: exhibit.package.project, hidden=True),
            number_column("Run", lambda exhibit: exhibit.run.id if exhibit.run else None),
            time_column("Started", lambda exhibit: exhibit.run.start if exhibit.run else None),
            Column("Evidence", lambda exhibit: exhibit.text),
        ]
        super().__init__("Evidence", columns, focus_on)
        self._workspace, self.most_rows = workspace, _MOST_ROWS
        self.opened.connect(self._explain)
        give_common_menu(self, workspace, focus_on)

    def show_evidence(self, evidence: Sequence[Exhibit], from_top: bool) -> None:
        self.leave_out(set() if any(exhibit.run for exhibit in evidence) else {"Run", "Started"})
        self.set_rows(evidence)
        if from_top:
            self.clearSelection()
            self.scrollToTop()

    def _explain(self, exhibit: Exhibit) -> None:
        if exhibit.run:
            show_explanation(self._workspace, self, exhibit.run.id)
        else:
            self._workspace.go("packages", focus_on(exhibit))

"""Comparing the open catalog with an earlier file."""

from pathlib import Path

from PySide6.QtWidgets import QTabWidget, QWidget

from catalog_admin.gui.dialogs.files import ask_earlier_file
from catalog_admin.gui.dialogs.report import ReportDialog
from catalog_admin.gui.widgets.notice import Dialog, Notice, show_error
from catalog_admin.gui.widgets.table import DataTable
from catalog_admin.gui.widgets.text import Label, button
from catalog_admin.gui.workspace import Workspace
from catalog_admin.service.columns.comparison import FINDING_CHANGES, SETTING_DIFFERENCES, VERDICT_TONES
from catalog_admin.service.compare import FileComparison, compare_with


def ask_and_compare(workspace: Workspace, parent: QWidget) -> None:
    session = workspace.session

    def compare(path: Path) -> None:
        workspace.run(
            parent,
            "Comparing",
            lambda work: compare_with(session, path, work),
            lambda compared: CompareDialog(workspace, parent, path, compared).open(),
            lambda error: show_error(parent, error),
            key="compare",
        )

    ask_earlier_file(parent, compare)


class CompareDialog(Dialog):
    def __init__(self, workspace: Workspace, parent: QWidget, path: Path, compared: FileComparison) -> None:
        super().__init__(parent, "Before and after")
        states = compared.states
        self.verdict = Notice()
        self.findings = DataTable("Findings before and after", FINDING_CHANGES, id, states.tally)
        self.settings = DataTable("Settings before and after", SETTING_DIFFERENCES, id, states.settings_words)
        tabs = QTabWidget()
        tabs.addTab(self.findings, f"&Findings ({len(states.findings):,})")
        tabs.addTab(self.settings, f"&Settings changed ({len(states.settings or ()):,})")
        self.body.addWidget(self.verdict)
        self.body.addWidget(Label(" ".join([compared.period_words, states.tally, *compared.doubts]), "note"))
        self.body.addWidget(tabs, 1)
        self.verdict.say(states.expiry.reasons, VERDICT_TONES[states.expiry.verdict], states.expiry.headline)
        self.findings.set_rows(states.findings)
        self.settings.set_rows(states.settings or ())
        report = button("Save a &report…", lambda: ReportDialog(workspace, self, path).open())
        self.add_close(report)
        self.resize(820, 430)

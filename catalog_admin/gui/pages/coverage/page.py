"""Which loads are missing or doubled?"""

from catalog_admin.domain.analysis import Analysis
from catalog_admin.gui.pages.coverage.loads import LoadsView
from catalog_admin.gui.pages.page import Page
from catalog_admin.gui.workspace import Focus, Workspace


class CoveragePage(Page):
    key = "coverage"
    help_topic = "missing-data"
    title = "Coverage"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.loads = LoadsView(workspace)
        self.loads.answered.connect(self.headline.setText)
        self.body.addWidget(self.loads, 1)

    def show_analysis(self, analysis: Analysis) -> None:
        self.loads.ask()

    def reveal(self, focus: Focus) -> None:
        self.loads.reveal(focus)

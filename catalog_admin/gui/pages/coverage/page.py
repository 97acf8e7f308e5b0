"""Which loads are missing, thin or doubled?"""

from catalog_admin.domain.analysis import Analysis
from catalog_admin.gui.pages.page import Page


class CoveragePage(Page):
    key = "coverage"
    title = "Coverage"

    def show_analysis(self, analysis: Analysis) -> None:
        self.headline.setText("Which loads are missing, thin or doubled?")

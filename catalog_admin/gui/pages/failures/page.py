"""Why did it fail, has it before, and what will a rerun do?"""

from catalog_admin.domain.analysis import Analysis
from catalog_admin.gui.pages.page import Page


class FailuresPage(Page):
    key = "failures"
    title = "Failures"

    def show_analysis(self, analysis: Analysis) -> None:
        self.headline.setText("Why did it fail, has it before, and what will a rerun do?")

"""Which loads are missing, thin or doubled?"""

from functools import partial

from PySide6.QtWidgets import QTabWidget, QWidget

from catalog_admin.domain.analysis import Analysis
from catalog_admin.gui.pages.coverage.loads import LoadsView
from catalog_admin.gui.pages.coverage.marks import MarksView
from catalog_admin.gui.pages.coverage.volumes import VolumesView
from catalog_admin.gui.pages.page import Page
from catalog_admin.gui.workspace import Focus, Workspace


class CoveragePage(Page):
    key = "coverage"
    title = "Coverage"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.loads, self.volumes, self.marks = (
            LoadsView(workspace),
            VolumesView(workspace),
            MarksView(workspace),
        )
        self._answers: dict[QWidget, str] = {}
        self._filled: dict[QWidget, Analysis] = {}  # A tab reads nothing until it is in view.
        self.tabs = QTabWidget(documentMode=True)
        self.tabs.setAccessibleName("Coverage")
        self._add_tab(self.loads, "Loads")
        self._add_tab(self.volumes, "Volumes")
        self._add_tab(self.marks, "Marks")
        self.body.addWidget(self.tabs, 1)
        self.tabs.currentChanged.connect(lambda: self.show_analysis(workspace.analysis))

    def show_analysis(self, analysis: Analysis) -> None:
        view = self.tabs.currentWidget()
        self.headline.setText(self._answers.get(view, ""))
        if self._filled.get(view) is analysis:
            return
        self._filled[view] = analysis
        if isinstance(view, VolumesView | MarksView):
            view.show_analysis(analysis)
        else:
            self.loads.ask()

    def reveal(self, focus: Focus) -> None:
        if focus.topic in ("volumes", "marks"):
            view = self.volumes if focus.topic == "volumes" else self.marks
            self.tabs.setCurrentWidget(view)
            view.reveal(focus.package_id)
        else:
            self.tabs.setCurrentWidget(self.loads)
            self.loads.reveal(focus)

    def _add_tab(self, view: LoadsView | VolumesView | MarksView, title: str) -> None:
        view.setContentsMargins(0, 4, 0, 0)
        self.tabs.addTab(view, title)
        view.answered.connect(partial(self._answer, view))

    def _answer(self, view: QWidget, text: str) -> None:
        self._answers[view] = text
        if view is self.tabs.currentWidget():
            self.headline.setText(text)

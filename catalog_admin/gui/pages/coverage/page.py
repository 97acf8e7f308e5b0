"""Which loads are missing, thin or doubled?"""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from PySide6.QtWidgets import QTabWidget, QWidget

from catalog_admin.domain.analysis import Analysis
from catalog_admin.gui.pages.coverage.loads import LoadsView
from catalog_admin.gui.pages.coverage.marks import MarksView
from catalog_admin.gui.pages.coverage.volumes import VolumesView
from catalog_admin.gui.pages.page import Page
from catalog_admin.gui.widgets.deferred import Deferred
from catalog_admin.gui.workspace import Focus, Workspace

V = TypeVar("V", LoadsView, VolumesView, MarksView)


class CoveragePage(Page):
    key = "coverage"
    help_topic = "missing-data"
    title = "Coverage"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._answers: dict[QWidget, str] = {}
        self._filled: dict[QWidget, Analysis] = {}  # A tab reads nothing until it is in view.
        self.tabs = QTabWidget(documentMode=True)
        self.tabs.setAccessibleName("Coverage")
        self._loads_tab = self._add_tab(LoadsView, "Loads")
        self._volumes_tab = self._add_tab(VolumesView, "Volumes")
        self._marks_tab = self._add_tab(MarksView, "Marks")
        self.body.addWidget(self.tabs, 1)
        self.loads = self._loads_tab.content()
        self.tabs.currentChanged.connect(lambda: self.show_analysis(workspace.analysis))

    @property
    def volumes(self) -> VolumesView:
        return self._volumes_tab.content()

    @property
    def marks(self) -> MarksView:
        return self._marks_tab.content()

    def show_analysis(self, analysis: Analysis) -> None:
        tab = self.tabs.currentWidget()
        self.headline.setText(self._answers.get(tab, ""))
        if self._filled.get(tab) is analysis:
            return
        self._filled[tab] = analysis
        if tab is self._loads_tab:
            self.loads.ask()
        else:
            (self.volumes if tab is self._volumes_tab else self.marks).show_analysis(analysis)

    def reveal(self, focus: Focus) -> None:
        if focus.topic == "volumes":
            self.tabs.setCurrentWidget(self._volumes_tab)
            self.volumes.reveal(focus.package_id)
        elif focus.topic == "marks":
            self.tabs.setCurrentWidget(self._marks_tab)
            self.marks.reveal(focus.package_id)
        else:
            self.tabs.setCurrentWidget(self._loads_tab)
            self.loads.reveal(focus)

    def _add_tab(self, kind: Callable[[Workspace], V], title: str) -> Deferred[V]:
        def build() -> V:
            view = kind(self.workspace)
            view.setContentsMargins(0, 4, 0, 0)
            view.answered.connect(partial(self._answer, tab))
            return view

        tab: Deferred[V] = Deferred(build)
        self.tabs.addTab(tab, title)
        return tab

    def _answer(self, tab: QWidget, text: str) -> None:
        self._answers[tab] = text
        if tab is self.tabs.currentWidget():
            self.headline.setText(text)

"""Choosing the team folder, and seeing who stated what."""

from collections.abc import Callable

from PySide6.QtCore import QSize
from PySide6.QtWidgets import QLineEdit, QWidget

from catalog_admin.errors import AdminError
from catalog_admin.gui.widgets.notice import WorkingDialog
from catalog_admin.gui.widgets.saving import ask_open_path
from catalog_admin.gui.widgets.table import DataTable
from catalog_admin.gui.widgets.text import Label, button, caption, row
from catalog_admin.gui.workspace import Workspace
from catalog_admin.service import teamwork
from catalog_admin.service.columns.team import SHARED_COLUMNS
from catalog_admin.service.teamwork import SharedEntry, TeamState

_WHAT_IS_SHARED = (
    "Everyone who chooses the same folder shares what they state about their catalogs, their "
    "acknowledgements and silences, and the journal. Joining adds yours, for every catalog that you have "
    "opened. Connections, passwords and the set-up of alerts stay on this computer."
)
_ROOMY = QSize(54, 30)  # in lines of text


class TeamDialog(WorkingDialog):
    def __init__(self, workspace: Workspace | None, parent: QWidget) -> None:
        super().__init__(parent, "Team folder")
        self._workspace, self.answer = workspace, Label()
        self.folder = QLineEdit(placeholderText=r"\\server\share\Catalog Admin")
        self.join = button("&Join", lambda: self._choose(self.folder.text().strip().strip('"')), primary=True)
        self.join.setDefault(True)
        self.leave = button("&Leave the team", lambda: self._choose(""))
        self.entries = DataTable[SharedEntry](
            "Shared entries", SHARED_COLUMNS, repr, "Nothing has been stated about the open catalog."
        )
        self.entries.hide()
        browse = button("&Browse…", self._browse)
        self.body.addWidget(Label(_WHAT_IS_SHARED, role="note"))
        self.body.addLayout(row(caption("&Folder:", self.folder), self.folder, browse))
        self.body.addWidget(self.answer)
        self.body.addWidget(self.notice)
        self.body.addWidget(self.entries, 1)
        self.body.addLayout(row(self.leave, None, self.join, button("Close", self.reject)))
        self.setMinimumWidth(100 * self.fontMetrics().averageCharWidth())
        self._state = TeamState()
        self.folder.textChanged.connect(self._offer)
        self._ask(teamwork.state)

    def _choose(self, folder: str) -> None:
        self._ask(lambda: teamwork.choose(folder))

    def _ask(self, job: Callable[[], TeamState]) -> None:
        shown = self._workspace
        identity, packages = (shown.session.identity, shown.analysis.catalog.packages) if shown else ("", {})
        self.answer.say("Looking at the folder…")
        self.join.setEnabled(False)
        self.leave.setEnabled(False)
        self.tasks.run(
            self,
            "Reading the team folder",
            lambda _: (job(), teamwork.entries(identity, packages)),
            self._show,
            self._conclude,
        )

    def _show(self, found: tuple[TeamState, list[SharedEntry]]) -> None:
        self._state, entries = found
        self.folder.setText(self._state.folder)
        self.entries.set_rows(entries)
        self.entries.setVisible(bool(self._state.folder and self._workspace))
        self._conclude(self._state.problem)
        if entries:
            self.resize(self.size().expandedTo(_ROOMY * self.fontMetrics().height()))

    def _conclude(self, error: AdminError | None) -> None:
        self.answer.say(" ".join(self._state.sentences))
        self.leave.setEnabled(bool(self._state.folder))
        self._offer()
        if error:
            self.notice.say_error(error)
        else:
            self.notice.hide()

    def _offer(self) -> None:
        typed, state = self.folder.text().strip(), self._state
        self.join.setEnabled(bool(typed and (typed != state.folder or state.problem)))

    def _browse(self) -> None:
        ask_open_path(self, "Choose the team folder", lambda path: self.folder.setText(str(path)))

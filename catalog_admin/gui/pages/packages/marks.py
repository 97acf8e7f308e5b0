"""The high-water marks, the history of one, and setting it for a reload."""

from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QComboBox, QMenu, QVBoxLayout, QWidget

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.rows import Mark, MarkMove
from catalog_admin.domain.changes.requests import SetMark
from catalog_admin.domain.volumes import words
from catalog_admin.domain.volumes.mark_values import kind_of, value_to_set
from catalog_admin.domain.volumes.marks import MarkState, earlier_values
from catalog_admin.errors import AdminError
from catalog_admin.gui.dialogs.changes.dialog import propose
from catalog_admin.gui.dialogs.explain import show_explanation
from catalog_admin.gui.dialogs.row_menu import give_common_menu
from catalog_admin.gui.widgets.notice import Dialog
from catalog_admin.gui.widgets.table import DataTable
from catalog_admin.gui.widgets.text import Label, button, caption, row, splitter
from catalog_admin.gui.workspace import Focus, Workspace
from catalog_admin.service.columns.tones import Tone
from catalog_admin.service.columns.volumes import MARK_COLUMNS, MARK_TONES, move_columns
from catalog_admin.service.volumes import MarkRow, mark_history, mark_rows


class MarksView(QWidget):
    """The marks of one package, or of the whole catalog: some belong to no package."""

    def __init__(self, workspace: Workspace, *, of_all: bool) -> None:
        super().__init__()
        self._workspace = workspace
        self._history: tuple[Mark, list[MarkMove]] | None = None
        self._package_id: int | None = None  # None for all
        self._read: tuple[Analysis | None, list[MarkRow]] = None, []
        name = "High-water marks" if of_all else "Marks of the package"
        self.marks = DataTable[MarkRow](name, MARK_COLUMNS, lambda each: each.status.mark.id, "Reading…")
        columns = move_columns(lambda: workspace.analysis.catalog)
        self.moves = DataTable[MarkMove](f"Moves of the mark ({name})", columns, lambda move: move)
        self.note = Label()
        self.set_button = button("Set the mar&k…", self._set_mark)
        self.set_button.setEnabled(False)
        split = splitter({self.marks: 55, self.moves: 45})
        layout = QVBoxLayout(self)
        if of_all:
            split.setOrientation(Qt.Orientation.Vertical)
            layout.setContentsMargins(0, 0, 0, 0)
            layout.addLayout(row(self.marks.search_box("Search marks"), None))
        else:
            layout.setContentsMargins(6, 6, 6, 6)
            self.marks.leave_out({"Package", "Moved"})
            self.moves.leave_out({"Package", "From"})
        layout.addWidget(split, 1)
        layout.addLayout(row(self.note, self.set_button, grow=self.note))
        # The history has no index to use, so stepping through the list must not query at every step.
        self._pause = QTimer(self, singleShot=True, interval=150)
        self._pause.timeout.connect(self._read_history)
        self.marks.chosen.connect(self._show_choice)
        give_common_menu(
            self.marks, workspace, lambda each: Focus(execution_id=each.status.mark.execution_id)
        )
        give_common_menu(self.moves, workspace, lambda move: Focus(move.package_id, move.execution_id))
        self.marks.opened.connect(lambda each: self._explain(each.status.mark.execution_id))
        self.moves.opened.connect(lambda move: self._explain(move.execution_id))
        self.marks.menu_wanted.connect(self._add_actions)
        self.moves.menu_wanted.connect(self._add_actions)

    def choose(self, package_id: int) -> None:
        self._package_id = package_id
        self._fill(*self._read)

    def read(self) -> None:
        if (analysis := self._workspace.analysis) is not self._read[0]:
            job = partial(mark_rows, self._workspace.session, analysis)
            self._workspace.run(self, "Reading the marks", job, partial(self._fill, analysis), key="marks")

    def _fill(self, analysis: Analysis | None, rows: list[MarkRow]) -> None:
        self._read = analysis, rows
        if analysis:
            none = "No load has set a mark." if self._package_id is None else "It has set no mark."
            self.marks.empty = words.marks_lacking_words(analysis.catalog) or none
        own = [each for each in rows if self._package_id in (None, each.status.mark.package_id)]
        own.sort(key=lambda each: list(MarkState).index(each.status.state))
        self.marks.set_rows(own)
        self.moves.setVisible(bool(own))
        if own and not self.marks.current() and not self.marks.rows.search:
            self.marks.reveal([own[0].status.mark.id])

    def showEvent(self, event: QShowEvent) -> None:
        self._pause.start()

    def _show_choice(self) -> None:
        chosen = self.marks.current()
        self.set_button.setEnabled(chosen is not None)
        if chosen is None:
            self.note.setText("")
            return
        status = chosen.status
        said = f"{status.mark.label}. {words.state_words(status)} {words.cure_words(status)}"
        self.note.say(said.strip(), MARK_TONES.get(status.state))
        if not (self._history and self._history[0] == status.mark):
            self._history, self.moves.empty = None, "Reading…"
            self.moves.set_rows([])
            self._pause.start()

    def _read_history(self) -> None:
        self._pause.stop()
        if (chosen := self.marks.current()) and self._history is None and self.isVisible():
            mark = chosen.status.mark
            job = partial(mark_history, self._workspace.session, mark.id)
            self._workspace.run(
                self, "Reading the mark's history", job, partial(self._list, mark), key="moves"
            )

    def _list(self, mark: Mark, moves: list[MarkMove]) -> None:
        if (chosen := self.marks.current()) and chosen.status.mark == mark:
            self._history = mark, moves
            lacking = words.marks_lacking_words(self._workspace.analysis.catalog)
            self.moves.empty = (
                lacking or "No move is on record. They are logged while AuditConfigVariable is Y."
            )
            self.moves.set_rows(moves[::-1])

    def _add_actions(self, menu: QMenu) -> None:
        if self.marks.current():
            menu.addAction("Set the mar&k…", self._set_mark)

    def _explain(self, execution_id: int | None) -> None:
        if execution_id is not None:
            show_explanation(self._workspace, self, execution_id)

    def _set_mark(self) -> None:
        if not (chosen := self.marks.current()):
            return
        mark, move, workspace = chosen.status.mark, self.moves.current(), self._workspace

        def ask(moves: list[MarkMove]) -> None:
            # To load again what a run loaded, the mark goes back to what that run found.
            dialog = MarkDialog(self, workspace, mark, moves, move.previous_value if move else None)
            dialog.accepted.connect(
                lambda: propose(workspace, self, SetMark(mark.id, dialog.value.currentText()))
            )
            dialog.open()

        if self._history:
            ask(self._history[1])
        else:
            workspace.run(
                self, "Reading the mark's history", partial(mark_history, workspace.session, mark.id), ask
            )


class MarkDialog(Dialog):
    def __init__(
        self, parent: QWidget, workspace: Workspace, mark: Mark, moves: list[MarkMove], offered: str | None
    ) -> None:
        super().__init__(parent, "Set a high-water mark")
        self._mark, self._now = mark, workspace.analysis.catalog.now
        self.value = QComboBox(editable=True, insertPolicy=QComboBox.InsertPolicy.NoInsert)
        self.value.setCompleter(None)  # type: ignore[arg-type]  # It would turn a typed day into an old time.
        self.value.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.value.setMinimumContentsLength(30)
        self.value.addItems(earlier_values(mark, moves))
        if offered:
            self.value.setCurrentText(offered)
        self.problem = Label()
        self.body.addWidget(Label(mark.label, "heading"))
        self.body.addWidget(
            Label(
                f"It holds {kind_of(mark)}, now {mark.value or 'empty'}. A load takes rows that are "
                "newer than its mark. To load some again, choose an earlier value or type one."
            )
        )
        self.body.addLayout(row(caption("&New value", self.value), self.value, None))
        self.body.addWidget(self.problem)
        self._preview = self.add_save(self.accept, text="&Preview…")
        self.value.currentTextChanged.connect(self._check)
        self._check(self.value.currentText())

    def _check(self, text: str) -> None:
        problem = ""
        try:
            value_to_set(self._mark, text, self._now)
        except AdminError as error:
            problem = str(error)
        self.problem.say(problem if text else "", Tone.BAD)
        self._preview.setEnabled(not problem)

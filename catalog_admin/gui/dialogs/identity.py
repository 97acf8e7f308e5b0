"""Seeing which known catalog the open one is taken for, and correcting it."""

from collections.abc import Callable

from PySide6.QtWidgets import QFormLayout, QWidget

from catalog_admin.domain.wording import listing
from catalog_admin.errors import AdminError
from catalog_admin.gui.widgets.notice import Dialog, Notice
from catalog_admin.gui.widgets.text import Label, NameList, button, caption, row
from catalog_admin.gui.workspace import Workspace
from catalog_admin.service import identity

_EFFECTS = (
    "Linked catalogs share their figures, statements, acknowledgements and silences. "
    "Separating undoes a link. A copy that you separate keeps the figures and statements only."
)


class IdentityDialog(Dialog):
    def __init__(self, workspace: Workspace, parent: QWidget) -> None:
        super().__init__(parent, "Which catalog is this")
        self._workspace, session = workspace, workspace.session
        self.answer, self.notice, self.others = Label(), Notice(), NameList()
        self.link = button("&Link them", lambda: self._correct(self._link))
        self.separate = button("&Separate it", lambda: self._correct(lambda: identity.separate(session)))
        form = QFormLayout()
        form.addRow(caption("It is the same &as:", self.others), self.others)
        self.body.addWidget(self.answer)
        self.body.addLayout(form)
        self.body.addWidget(Label(_EFFECTS, role="note"))
        self.body.addWidget(self.notice)
        self.body.addLayout(row(self.link, self.separate, None, button("Close", self.reject)))
        self.setMinimumWidth(75 * self.fontMetrics().averageCharWidth())
        self.others.currentIndexChanged.connect(lambda at: self.link.setEnabled(at >= 0))
        self._show()

    def _show(self) -> None:
        self.others.clear()
        for widget in self.others, self.link, self.separate:
            widget.setEnabled(False)
        try:
            taken = identity.taken_for(self._workspace.session)
        except AdminError as error:
            self.answer.say(f"{error.title} {error.remedy}")
            return
        seen = [f"It has been seen at {listing(taken.places, 4)}."] if len(taken.places) > 1 else []
        self.answer.say(" ".join([*taken.sentences, *seen]))
        for key, name in taken.others.items():
            self.others.addItem(name, key)
        self.others.setCurrentIndex(self.others.findData(taken.likely or taken.copy_of))
        self.others.setEnabled(bool(taken.others))
        self.separate.setEnabled(taken.can_separate)

    def _link(self) -> None:
        identity.link(self._workspace.session, self.others.currentData())

    def _correct(self, correction: Callable[[], None]) -> None:
        with self.notice.catching():
            correction()
            self.notice.hide()
            self._workspace.reload_preferences()
            self._show()

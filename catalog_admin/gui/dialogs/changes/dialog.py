"""The confirmation: every change made in the window passes through it."""

from PySide6.QtCore import QSize
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QCheckBox, QFormLayout, QLineEdit, QWidget

from catalog_admin.domain.changes.requests import Request
from catalog_admin.errors import AdminError
from catalog_admin.gui.dialogs.changes.preview import Preview
from catalog_admin.gui.dialogs.changes.script import ScriptDialog
from catalog_admin.gui.tasks import Tasks
from catalog_admin.gui.widgets.notice import BusyStrip, Dialog, Notice
from catalog_admin.gui.widgets.source_badge import badge
from catalog_admin.gui.widgets.text import ENTER_KEYS, Label, button, caption, row
from catalog_admin.gui.workspace import Workspace
from catalog_admin.service import changes
from catalog_admin.service.changes import OutcomeUnknown, Proposal
from catalog_admin.service.columns.tones import Tone
from catalog_admin.service.session import SourceKind
from catalog_admin.service.user_data.journal import ChangeOutcome, Entry
from catalog_admin.work import Work

_SIZE = QSize(1220, 740)


def propose(workspace: Workspace, parent: QWidget, request: Request) -> "ChangeDialog":
    """Previews the request, and offers to make the change or to script it."""
    dialog = ChangeDialog(workspace, parent.window(), request)
    dialog.open()
    return dialog


class ChangeDialog(Dialog):
    def __init__(self, workspace: Workspace, parent: QWidget, request: Request) -> None:
        super().__init__(parent, "Confirm the change")
        self.workspace, self.request = workspace, request
        self.proposal: Proposal | None = None  # while it may be applied or scripted
        # Its own, since the window's Stop answers "cancelled" at once, which a write may prove wrong.
        self.tasks = Tasks(self)
        self._write: Work | None = None
        self._lends_permission = False
        self._build()
        self.finished.connect(self.tasks.abandon)
        self._prepare()

    def _build(self) -> None:
        session = self.workspace.session
        self.heading = Label(role="headline")
        name = "" if session.name == session.database else f"{session.name}     "
        on_server = f"{name}Database: {session.database}     Server: {session.server}"
        self.place = Label(
            on_server if session.kind in (SourceKind.SERVER, SourceKind.DEMO) else f"File: {session.server}"
        )
        self.outcome = Notice()
        self.preview = Preview()
        self.reason = QLineEdit(
            placeholderText="Optional: a ticket or a few words, for the journal or script"
        )
        self.allow = QCheckBox("The connection is read-only. A&llow this one change.")
        self.typed_name = QLineEdit()
        self.form = QFormLayout()
        self.form.addRow(caption("Reas&on", self.reason), self.reason)
        self.form.addRow(caption("&Database", self.typed_name), self.typed_name)
        self.form.addRow("", self.allow)
        self.busy_strip = BusyStrip(self.tasks)
        self.busy_strip.cancel_button.hide()
        self.script_button = button("&Script instead…", self._show_script)
        self.apply_button = button("&Apply the change", self._apply, primary=True)
        self.cancel_button = button("Cancel", self._cancel)
        self.cancel_button.setDefault(True)
        where = row(badge(session), self.place, grow=self.place)
        self.body.setSpacing(8)
        self.body.addLayout(where)
        self.body.addWidget(self.heading)
        self.body.addWidget(self.outcome)
        self.body.addWidget(self.preview, 1)
        self.body.addLayout(self.form)
        self.body.addLayout(
            row(self.script_button, self.busy_strip, None, self.apply_button, self.cancel_button)
        )
        self.allow.toggled.connect(self._show_state)
        self.typed_name.textChanged.connect(self._show_state)

    def _make_room(self, for_preview: bool) -> None:
        size = self.screen().availableSize().boundedTo(_SIZE) * 0.9
        self.preview.setVisible(for_preview)
        self.body.activate()
        self.resize(size if for_preview else QSize(size.width(), self.heightForWidth(size.width())))

    def reject(self) -> None:
        """Closing waits for the outcome of a write."""
        if self._write is None:
            super().reject()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Enter in a field would cancel, and leave its user thinking that the change was made."""
        if event.key() in ENTER_KEYS:  # A button takes its own.
            self.focusNextChild()
        else:
            super().keyPressEvent(event)

    def _cancel(self) -> None:
        if self._write:
            self._write.cancel()
        self.reject()

    def _prepare(self) -> None:
        session, request = self.workspace.session, self.request
        is_live = self.workspace.is_live

        def job(work: Work) -> Proposal:
            if is_live:
                session.refresh(work)
            return changes.prepare(session, request, work)

        self.heading.setText("Working out the change…")
        self.outcome.hide()
        self.preview.show_proposal(None)
        self.typed_name.clear()
        self.allow.setChecked(False)
        self.cancel_button.setText("Cancel")
        self.tasks.run(self, "Reading the catalog", job, self._show_proposal, self._not_prepared, key="read")
        self._show_state()
        self._make_room(for_preview=True)

    def _show_proposal(self, proposal: Proposal) -> None:
        self.heading.setText(proposal.change.title)
        self.preview.show_proposal(proposal)
        if not proposal.change.edits:
            said = [*proposal.plan.steps, *proposal.plan.left_out_words]
            self.outcome.say("\n".join(said) or "No package is chosen.")
            self._end()
            self._make_room(for_preview=False)
            return
        self.proposal = proposal
        if proposal.obstacle:
            self.outcome.say(proposal.obstacle.remedy, Tone.INFO, proposal.obstacle.title)
        self.typed_name.setPlaceholderText(f"This is production. To go ahead, type {proposal.name_to_type}")
        self._show_state()
        self.cancel_button.setFocus()

    def _not_prepared(self, error: AdminError) -> None:
        self.heading.setText("This change cannot be made")
        self.outcome.say_error(error, ("&Try again", self._prepare))
        self.cancel_button.setText("Close")
        self._make_room(for_preview=False)

    def _show_state(self) -> None:
        proposal, idle = self.proposal, self._write is None
        possible = proposal is not None and proposal.obstacle is None
        needs_name = bool(possible and proposal and proposal.name_to_type)
        named = not needs_name or bool(proposal and proposal.is_named(self.typed_name.text()))
        read_only = not self.workspace.session.changes_allowed or self._lends_permission
        for field, shown in (
            (self.reason, proposal is not None),
            (self.typed_name, needs_name),
            (self.allow, possible and read_only),
        ):
            self.form.setRowVisible(field, shown)
            field.setEnabled(idle)
        self.apply_button.setVisible(possible)
        self.apply_button.setEnabled(
            possible and idle and named and (self.allow.isChecked() or not read_only)
        )
        self.script_button.setVisible(proposal is not None)
        self.script_button.setEnabled(idle)

    def _show_script(self) -> None:
        if self.proposal:
            proposal, reason = self.proposal, self.reason.text()
            shown = ScriptDialog(self, self.workspace.session.database, proposal.script(reason))
            shown.taken.connect(
                lambda: self.tasks.run(
                    shown,
                    "Writing the journal",
                    lambda _: changes.hand_out(proposal, reason),
                    shown.add_note,
                    self.outcome.say_error,
                )
            )
            shown.open()

    def _apply(self) -> None:
        if (proposal := self.proposal) is None or self._write:
            return
        reason, typed = self.reason.text(), self.typed_name.text()
        self._lends_permission = self.allow.isChecked() and not self.workspace.session.changes_allowed
        if self._lends_permission:
            self.workspace.allow_changes()
        work = self._write = Work()
        self.tasks.run(
            self,
            "Making the change",
            lambda _: changes.apply(proposal, work, reason, typed),
            self._show_entry,
            self._show_failure,
        )
        self.cancel_button.setText("Stop")
        self._show_state()

    def _show_entry(self, entry: Entry) -> None:
        if entry.outcome == ChangeOutcome.APPLIED:
            undo = f"It is entry {entry.number} in the journal, under Settings, where it can be undone."
            tone = Tone.WARNING if entry.note else Tone.GOOD
            self.outcome.say(f"{entry.note} {undo}".lstrip(), tone, "The change was made.")
        else:
            self.outcome.say(entry.outcome_sentence, Tone.WARNING, action=("&Preview again", self._prepare))
        self._end()

    def _show_failure(self, error: AdminError) -> None:
        if isinstance(error, OutcomeUnknown):
            self.outcome.say_error(error, ("Find out &now", lambda: self._find_out(error)))
        else:
            self.outcome.say_error(error, ("&Preview again", self._prepare))
        self._end()

    def _find_out(self, unknown: OutcomeUnknown) -> None:
        session = self.workspace.session

        def failed(error: AdminError) -> None:
            self._show_failure(OutcomeUnknown(unknown.entry, error))

        self.tasks.run(
            self,
            "Reading the rows",
            lambda w: changes.find_out(session, unknown.entry, w),
            self._show_entry,
            failed,
            key="settle",
        )

    def _end(self) -> None:
        """The preview is spent, whatever became of it."""
        if self._lends_permission:
            self.workspace.allow_changes(False)
        self.proposal = self._write = None
        self._lends_permission = False
        self.cancel_button.setText("Close")
        self.cancel_button.setFocus()
        self._show_state()
        self.workspace.refresh()

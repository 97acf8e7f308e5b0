"""The scheduled task's buttons, and how its last run went."""

from collections.abc import Callable

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QWidget

from catalog_admin.errors import AdminError
from catalog_admin.gui.tasks import Tasks
from catalog_admin.gui.widgets.notice import Notice
from catalog_admin.gui.widgets.text import Label, button, row, stacked
from catalog_admin.service.alerts import scheduled_task
from catalog_admin.service.alerts.scheduled_task import TaskState
from catalog_admin.service.columns.tones import Tone
from catalog_admin.work import Work

_NO_TASK = "With no scheduled task, alerts are sent only while this window or the watch command is running."
_ALWAYS_ON = "A computer that is always on is a better watcher. The manual says how to move."


class TaskControls(QWidget):
    changed = Signal()  # Its text may need more lines.

    def __init__(self, tasks: Tasks, notice: Notice, minutes: Callable[[], int]) -> None:
        super().__init__()
        self._tasks, self._notice, self._minutes = tasks, notice, minutes
        self.state = Label(_NO_TASK)
        self.setLayout(body := stacked(self.state, margins=0))
        if scheduled_task.is_available():
            self.signed_out = QCheckBox("Also while signed &out")
            self.signed_out.setChecked(True)
            self.signed_out.setToolTip("Windows asks for your password, in a window of its own.")
            self._remove = button("Remove the task", lambda: self._change(lambda _: scheduled_task.remove()))
            register = button("Re&gister the task", self._register)
            register.setToolTip("Register it again after changing how often to check.")
            body.addLayout(row(register, self.signed_out, None, self._remove))
            body.addWidget(Label(_ALWAYS_ON))
            self._change(lambda _: None)

    def _register(self) -> None:
        minutes, signed_out = self._minutes(), self.signed_out.isChecked()

        def register(work: Work) -> None:
            scheduled_task.register(minutes, signed_out)
            scheduled_task.run_once(work)

        self._notice.hide()
        self._change(register)

    def _change(self, change: Callable[[Work], None]) -> None:
        def job(work: Work) -> tuple[TaskState | None, AdminError | None]:
            try:
                change(work)
            except AdminError as error:  # The task may be there all the same.
                return scheduled_task.state(), error
            return scheduled_task.state(), None

        self._tasks.run(
            self, "Asking Task Scheduler", job, lambda found: self._show(*found), self._notice.say_error
        )

    def _show(self, state: TaskState | None, error: AdminError | None) -> None:
        self._remove.setEnabled(state is not None)
        if state is None:
            self.state.say(_NO_TASK)
        else:
            self.state.say(state.words, Tone.GOOD if state.works and not error else Tone.WARNING)
        if error:
            self._notice.say_error(error)
        self.changed.emit()

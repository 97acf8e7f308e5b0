"""Saving the URL that hears from the watcher after each good round."""

import os
from collections.abc import Callable

from PySide6.QtWidgets import QLineEdit, QWidget

from catalog_admin.gui.widgets.notice import WorkingDialog
from catalog_admin.gui.widgets.text import Label, button, caption, row
from catalog_admin.service.alerts import heartbeat
from catalog_admin.service.user_data import alert_setup

_EXPLANATION = (
    "This URL gets a request after each round in which all was checked and sent. "
    "A monitor such as healthchecks.io or Uptime Kuma can then tell you when the requests stop."
)


class HeartbeatDialog(WorkingDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, "Heartbeat")
        is_saved = alert_setup.load().has_heartbeat
        self.url = QLineEdit(echoMode=QLineEdit.EchoMode.PasswordEchoOnEdit)
        self.url.setPlaceholderText("One is saved. Paste another to replace it" if is_saved else "https://")
        remove = button("&Remove", lambda: self._run(lambda: ""))
        remove.setEnabled(is_saved)
        self.body.addWidget(Label(_EXPLANATION))
        self.body.addLayout(row(caption("&URL:", self.url), self.url))
        self.add_progress()
        self.add_save(self._save, remove)
        self.setMinimumWidth(70 * self.fontMetrics().averageCharWidth())
        if os.environ.get(alert_setup.HEARTBEAT_VARIABLE, "").strip():
            self.notice.say(f"{alert_setup.HEARTBEAT_VARIABLE} is set, and is used instead of this.")

    def _save(self) -> None:
        typed = self.url.text()
        self._run(lambda: heartbeat.checked_url(typed))

    def _run(self, url: Callable[[], str]) -> None:
        self.work("Saving", lambda: alert_setup.set_heartbeat(url()), self.accept)

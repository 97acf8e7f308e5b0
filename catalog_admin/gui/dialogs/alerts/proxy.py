"""Typing a proxy for alerts, in the place of the one that Windows is set to use."""

import os
from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QFormLayout, QLineEdit, QWidget

from catalog_admin.gui.widgets.notice import WorkingDialog
from catalog_admin.gui.widgets.text import Label, button, caption
from catalog_admin.service.alerts import proxies
from catalog_admin.service.user_data import alert_setup

_EXPLANATION = (
    "Alerts and the heartbeat use the proxy that Windows is set to use, unless you save another here. "
    "Mail through a mail server takes no proxy."
)


class ProxyDialog(WorkingDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, "Proxy")
        self.server = QLineEdit(placeholderText="host:port")
        self.user = QLineEdit(placeholderText="Empty for your Windows account, or for no login")
        self.password = QLineEdit(echoMode=QLineEdit.EchoMode.Password)
        self.bypassed = QLineEdit(placeholderText="Optional, such as example.com, monitor01")
        form = QFormLayout()
        fields = {"&Proxy:": self.server, "&User:": self.user, "Pass&word:": self.password}
        for text, field in (fields | {"&Not for:": self.bypassed}).items():
            form.addRow(caption(text, field), field)
        self._remove = button("&Remove", lambda: self._run(lambda: ""))
        self._remove.setEnabled(False)
        self.body.addWidget(Label(_EXPLANATION))
        self.body.addLayout(form)
        self.add_progress()
        self.add_save(self._save, self._remove)
        self.setMinimumWidth(70 * self.fontMetrics().averageCharWidth())
        self.tasks.run(
            self,
            "Reading",
            lambda _: alert_setup.address_of(alert_setup.PROXY),
            self._show,
            self.notice.say_error,
        )

    def _show(self, saved: str | None) -> None:
        if saved:
            server, bypassed = proxies.without_login(saved)
            self.server.setText(server)
            self.bypassed.setText(bypassed.replace(",", ", "))
            self._remove.setEnabled(True)
            self.notice.say("A login is saved. To keep it, cancel or type it again." if "@" in saved else "")
        if os.environ.get(alert_setup.PROXY_VARIABLE, "").strip():
            self.notice.say(f"{alert_setup.PROXY_VARIABLE} is set, and is used instead of this.")

    def _save(self) -> None:
        typed = self.server.text(), self.user.text().strip(), self.password.text(), self.bypassed.text()
        self._run(partial(proxies.typed_address, *typed))

    def _run(self, address: Callable[[], str]) -> None:
        self.work("Saving", lambda: alert_setup.set_proxy(address()), self.accept)

"""Adding a place that alerts are sent to."""

from collections.abc import Callable
from functools import partial
from itertools import chain

from PySide6.QtWidgets import QCheckBox, QFormLayout, QLayout, QLineEdit, QWidget

from catalog_admin.gui.widgets.notice import WorkingDialog
from catalog_admin.gui.widgets.text import button, caption, choice_box
from catalog_admin.service.alerts import addresses, sending
from catalog_admin.service.alerts.addresses import MailSecurity
from catalog_admin.service.alerts.sending import AlertDestination
from catalog_admin.service.alerts.watcher import send_test
from catalog_admin.service.columns.tones import Tone
from catalog_admin.service.user_data import alert_setup

_WEBHOOK, _OTHER = "json", ""
# By channel: its name, and what its address is.
_KINDS = {
    sending.MAIL: ("Mail", ""),
    sending.MICROSOFT: ("Microsoft 365 mail", ""),
    sending.TEAMS: ("Teams", "The URL of a Workflows webhook"),
    sending.SLACK: ("Slack", "The URL of an incoming webhook"),
    sending.PAGERDUTY: ("PagerDuty", "An Events API v2 integration key"),
    _WEBHOOK: ("Webhook", "A URL that takes JSON"),
    _OTHER: ("Apprise address", "Such as jsons://host/path"),
}
_SECURITY = {MailSecurity.STARTTLS: "STARTTLS", MailSecurity.TLS: "TLS", MailSecurity.NONE: "No encryption"}


class DestinationDialog(WorkingDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, "Add a destination")
        self.kind = choice_box({channel: title for channel, (title, _) in _KINDS.items()})
        self.security = choice_box(_SECURITY)
        self.name = QLineEdit(placeholderText="Optional, such as DBA on call", maxLength=60)
        self.name.setMinimumWidth(60 * self.fontMetrics().averageCharWidth())
        self.address = QLineEdit(echoMode=QLineEdit.EchoMode.PasswordEchoOnEdit)
        self.server = QLineEdit(placeholderText="host, or host:port")
        self.sender_address, self.to = QLineEdit(), QLineEdit(placeholderText="Separate several with commas")
        self.user = QLineEdit(placeholderText="If the server needs a login")
        self.password = QLineEdit(echoMode=QLineEdit.EchoMode.Password)
        self.tenant = QLineEdit(placeholderText="Directory (tenant) ID of an app registration")
        self.application = QLineEdit(placeholderText="Application (client) ID, with the Mail.Send permission")
        self.secret = QLineEdit(echoMode=QLineEdit.EchoMode.Password)
        self.in_europe = QCheckBox("The account is in PagerDuty's E&U region")
        self._form = QFormLayout()
        fields: dict[str, QWidget] = {
            "&Kind:": self.kind,
            "&Name:": self.name,
            "&Address:": self.address,
            "Mail &server:": self.server,
            "&Encryption:": self.security,
            "T&enant:": self.tenant,
            "&Application:": self.application,
            "Client &secret:": self.secret,
            "&From:": self.sender_address,
            "T&o:": self.to,
            "&User:": self.user,
            "&Password:": self.password,
        }
        self._fields_of: dict[str, list[QWidget]] = {  # Any other kind has only an address.
            sending.MAIL: [
                self.server,
                self.security,
                self.sender_address,
                self.to,
                self.user,
                self.password,
            ],
            sending.MICROSOFT: [self.tenant, self.application, self.secret, self.sender_address, self.to],
            sending.PAGERDUTY: [self.address, self.in_europe],
        }
        for text, field in fields.items():
            self._form.addRow(caption(text, field), field)
        self._form.addRow("", self.in_europe)
        test = button("Send a &test", lambda: self._run("Sending", send_test, self._say_sent))
        self.body.addLayout(self._form)
        self.add_progress()
        self.add_save(lambda: self._run("Saving", _save, self.accept), test, text="Add")
        self.body.setSizeConstraint(QLayout.SizeConstraint.SetFixedSize)
        self.kind.currentIndexChanged.connect(self._adapt)
        self._adapt()

    def _adapt(self) -> None:
        channel = self.kind.currentData()
        for field in chain(*self._fields_of.values()):
            self._form.setRowVisible(field, field in self._fields_of.get(channel, [self.address]))
        self.address.setPlaceholderText(_KINDS[channel][1])
        self.notice.hide()

    def _typed_address(self) -> str:
        channel, text = self.kind.currentData(), self.address.text()
        if channel == sending.MAIL:
            return addresses.mail_address(
                self.server.text(),
                MailSecurity(self.security.currentData()),
                self.sender_address.text(),
                self.to.text(),
                self.user.text().strip(),
                self.password.text(),
            )
        if channel == sending.MICROSOFT:
            typed = self.tenant, self.application, self.secret, self.sender_address, self.to
            return addresses.microsoft_address(*(field.text() for field in typed))
        if channel == sending.PAGERDUTY:
            return addresses.pagerduty_address(text, "eu" if self.in_europe.isChecked() else "us")
        return addresses.webhook_address(text) if channel == _WEBHOOK else text

    def _run(self, text: str, action: Callable[[AlertDestination], None], done: Callable[[], None]) -> None:
        kind, name = self.kind.currentText(), self.name.text().strip()
        title = f"{name} ({kind})" if name else kind
        with self.notice.catching():
            checked = partial(sending.destination_at, self._typed_address(), title, self.kind.currentData())
            self.work(text, lambda: action(checked()), done, "act")

    def _say_sent(self) -> None:
        self.notice.say("The test message was sent. Check that it has arrived.", Tone.GOOD)


def _save(destination: AlertDestination) -> None:
    alert_setup.add_destination(destination.id, destination.name, destination.address or "")

"""The connection dialog."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QApplication, QCheckBox, QComboBox, QFormLayout, QLayout, QLineEdit, QWidget

from catalog_admin.errors import AdminError, Cancelled
from catalog_admin.gui.widgets.notice import WorkingDialog
from catalog_admin.gui.widgets.text import Label, button, caption, choice_box, row
from catalog_admin.service import opening
from catalog_admin.service.checkup import Checkup, examine
from catalog_admin.service.columns.tones import Tone
from catalog_admin.service.session import Session
from catalog_admin.service.user_data import passwords, profiles
from catalog_admin.service.user_data.profiles import (
    Address,
    Auth,
    Dbms,
    Encryption,
    Environment,
    Profile,
    odbc_options,
    postgresql_address,
)
from catalog_admin.work import Work

T = TypeVar("T")

DBMS_NAMES = {Dbms.SQL_SERVER: "SQL Server or Azure SQL", Dbms.POSTGRESQL: "PostgreSQL"}
_AUTH = {
    Auth.WINDOWS: "Windows authentication",
    Auth.SQL: "SQL Server login",
    Auth.ENTRA_INTERACTIVE: "Microsoft Entra, interactive (MFA)",
    Auth.ENTRA_INTEGRATED: "Microsoft Entra, integrated",
    Auth.ENTRA_SERVICE_PRINCIPAL: "Microsoft Entra, service principal",
}
_ENCRYPTION = {
    Encryption.VERIFY: "Encrypt, and check the certificate",
    Encryption.TRUST: "Encrypt, and trust any certificate",
    Encryption.OFF: "Do not ask for encryption",
}
_SIGNS = {Tone.GOOD: "✓", Tone.INFO: "•", Tone.WARNING: "!", Tone.BAD: "✗"}
_USER_HINTS = {Auth.ENTRA_INTERACTIVE: "name@domain", Auth.ENTRA_SERVICE_PRINCIPAL: "Application (client) ID"}


class _PasswordNeeded(AdminError):
    pass


class ConnectDialog(WorkingDialog):
    connected = Signal(Session)

    def __init__(self, parent: QWidget, profile: Profile | None = None) -> None:
        super().__init__(parent, "Connect to a BimlCatalog")
        self._saved_as = profile.name if profile else ""
        self._can_remember = passwords.system_store() is not None
        self._add_fields(profile or Profile("", Address("", "")))
        self.keep.setChecked(profile is None or bool(profile.name))
        self.connect_button = button("Connect", self.connect_now, primary=True)
        self.connect_button.setDefault(True)
        self.test_button = button("&Test", self._test)
        self.save_button = button("Save", self._save_and_close)
        self.add_progress()
        self.body.addLayout(
            row(self.test_button, None, self.connect_button, self.save_button, button("Cancel", self.reject))
        )
        self.body.setSizeConstraint(QLayout.SizeConstraint.SetFixedSize)
        for box in (self.dbms, self.auth, self.driver):
            box.currentIndexChanged.connect(self._adapt)
        self.keep.toggled.connect(self._adapt)
        self.tasks.busy_changed.connect(self._adapt)
        self._adapt()
        self.server.setFocus()

    def profile(self) -> Profile:
        address = self._address()
        name = self.name.text().strip() or f"{address.database} on {address.server}"
        environment = Environment(self.environment.currentData())
        agent = "" if self._is_postgresql else self.agent.currentData()
        return Profile(
            name if self.keep.isChecked() else "", address, environment, self.read_only.isChecked(), agent
        )

    @property
    def _is_postgresql(self) -> bool:
        return bool(self.dbms.currentData() == Dbms.POSTGRESQL)

    @property
    def _auth(self) -> Auth:
        return Auth.SQL if self._is_postgresql else Auth(self.auth.currentData())

    def _address(self) -> Address:
        server, database = self.server.text().strip(), self.database.currentText().strip()
        user = self.user.text().strip() if self._auth.needs_user else ""
        encryption = Encryption(self.encryption.currentData())
        if self._is_postgresql:
            return postgresql_address(server, database, user, encryption)
        driver = self.driver.currentData()
        return Address(server, database, self._auth, user, driver, encryption, self._odbc_options())

    def _odbc_options(self) -> odbc_options.OdbcOptions:
        ticked = [option for option, box in self._option_boxes.items() if box.isChecked()]
        return odbc_options.parse_options_line(f"{odbc_options.options_line(ticked)};{self.options.text()}")

    def _add_option_fields(self, saved: odbc_options.OdbcOptions) -> None:
        self.multi_subnet = QCheckBox("&Multi-subnet failover")
        self.multi_subnet.setToolTip("For an availability group's listener, and for Azure SQL")
        self.read_only_intent = QCheckBox("Read-only &intent")
        self.read_only_intent.setToolTip("For a readable secondary, which may lag and takes no changes")
        self._option_boxes = {
            odbc_options.MULTI_SUBNET: self.multi_subnet,
            odbc_options.READ_ONLY_INTENT: self.read_only_intent,
        }
        others = list(saved)
        for option, box in self._option_boxes.items():
            box.setChecked(any(odbc_options.is_same_option(option, each) for each in saved))
            others = [each for each in others if not odbc_options.is_same_option(option, each)]
        self.options = QLineEdit(
            odbc_options.options_line(others), placeholderText="Optional, such as HostNameInCertificate=name"
        )

    def connect_now(self) -> None:
        def done(session: Session) -> None:
            self.connected.emit(session)
            if self._save():
                self.accept()

        if self._is_complete():
            self._run("Connecting", opening.open_target, done)

    def _add_fields(self, profile: Profile) -> None:
        address, self._drivers = profile.address, list[str]()
        with suppress(AdminError):  # Without ODBC, connecting says so.
            self._drivers = opening.installed_drivers()
        self.server = QLineEdit(address.server)
        self.dbms = choice_box(DBMS_NAMES, address.dbms)
        self.server.setMinimumWidth(76 * self.fontMetrics().averageCharWidth())
        self.auth = choice_box(_AUTH, address.auth)
        self.user = QLineEdit(address.user)
        self.password = QLineEdit(echoMode=QLineEdit.EchoMode.Password)
        self.remember = QCheckBox("Remember it in the system's credential store")
        self.no_store = Label("With no credential store here, it is asked for each time.", "note", wrap=False)
        self.database = QComboBox(editable=True, insertPolicy=QComboBox.InsertPolicy.NoInsert)
        self.database.setEditText(address.database)
        self.list_button = button("&List", self._list_databases)
        self.list_button.setToolTip("Ask the server for its databases")
        best = f"Best installed: {self._drivers[0]}" if self._drivers else "None is installed"
        drivers = {"": best} | {name: name for name in [*self._drivers, address.driver] if name}
        self.driver = choice_box(drivers, address.driver)
        self.driver_note = Label(role="note")
        self.encryption = choice_box(_ENCRYPTION, address.encryption)
        self._add_option_fields(address.odbc_options)
        environments = {each: each.capitalize() for each in Environment}
        self.environment = choice_box(environments, profile.environment or Environment.PRODUCTION)
        self.read_only = QCheckBox("Never allow changes through this connection")
        self.read_only.setChecked(profile.read_only)
        hosts = {"": "This server"}
        with suppress(AdminError):  # Saving says what is wrong with the file.
            others = (
                p for p in profiles.load() if p.name != profile.name and p.address.dbms == Dbms.SQL_SERVER
            )
            hosts |= {
                name: f'The server of "{name}"' for name in [*(p.name for p in others), profile.agent] if name
            }
        self.agent = choice_box(
            hosts | {profile.agent: hosts.get(profile.agent, profile.agent)}, profile.agent
        )
        self.keep = QCheckBox("Sa&ve as")
        self.name = QLineEdit(profile.name, placeholderText="Database on server")
        self.name.setAccessibleName("Name of the saved connection")

        self._form = form = QFormLayout()
        form.addRow(caption("&Kind of server", self.dbms), self.dbms)
        form.addRow(caption("&Server", self.server), self.server)
        form.addRow(caption("&Authentication", self.auth), self.auth)
        form.addRow(caption("&User", self.user), self.user)
        form.addRow(caption("&Password", self.password), self.password)
        form.addRow("", self.remember)
        form.addRow("", self.no_store)
        databases = row(self.database, self.list_button, grow=self.database)
        form.addRow(caption("&Database", self.database), databases)
        form.addRow(caption("D&river", self.driver), self.driver)
        form.addRow("", self.driver_note)
        form.addRow(caption("En&cryption", self.encryption), self.encryption)
        self._availability = row(self.multi_subnet, self.read_only_intent, None)
        form.addRow(caption("Availability group", self.multi_subnet), self._availability)
        form.addRow(caption("&ODBC options", self.options), self.options)
        form.addRow(caption("Agent &jobs on", self.agent), self.agent)
        form.addRow(caption("&Environment", self.environment), self.environment)
        form.addRow("", self.read_only)
        form.addRow(self.keep, self.name)
        self.body.addLayout(form)

    def _adapt(self) -> None:
        auth, uses_odbc = self._auth, not self._is_postgresql
        self.server.setPlaceholderText(
            r"host, host\instance or host,port" if uses_odbc else "host or host:port"
        )
        for field in (self.auth, self.driver, self.options):
            self._form.setRowVisible(field, uses_odbc)
        self._form.setRowVisible(self._availability, uses_odbc)
        self._form.setRowVisible(self.agent, uses_odbc and self.agent.count() > 1)
        self._form.setRowVisible(self.user, auth.needs_user)
        self._form.setRowVisible(self.password, auth.needs_password)
        self._form.setRowVisible(self.remember, auth.needs_password and self._can_remember)
        self._form.setRowVisible(self.no_store, auth.needs_password and not self._can_remember)
        self.user.setPlaceholderText(_USER_HINTS.get(auth, ""))
        self.driver_note.setText(
            opening.driver_limits(self.driver.currentData() or next(iter(self._drivers), ""))
        )
        self._form.setRowVisible(self.driver_note, uses_odbc and bool(self.driver_note.text()))
        for each in (self.name, self.save_button, self.remember):
            each.setEnabled(self.keep.isChecked() and not self.tasks.busy)
        # What is saved after connecting must be what was connected to.
        place = self.dbms, self.server, self.database, self.driver, self.encryption, self.options, self.agent
        login = self.auth, self.user, self.password, *self._option_boxes.values()
        actions = self.list_button, self.test_button, self.connect_button
        for widget in (*place, *login, *actions, self.environment, self.read_only, self.keep):
            widget.setEnabled(not self.tasks.busy)

    def _is_complete(self, needs_database: bool = True) -> bool:
        for missing, field, text in (
            (not self.server.text().strip(), self.server, "Type the server's name."),
            (self._auth.needs_user and not self.user.text().strip(), self.user, "Type the user's name."),
            (
                needs_database and not self.database.currentText().strip(),
                self.database,
                "Type the database's name, or press List.",
            ),
        ):
            if missing:
                self.notice.say(text, Tone.WARNING)
                field.setFocus()
                return False
        try:
            self._address()
        except AdminError as error:
            self.notice.say_error(error)
            (self.server if self._is_postgresql else self.options).setFocus()
            return False
        return True

    def _run(self, text: str, job: Callable[[Profile, Work, str], T], done: Callable[[T], object]) -> None:
        profile, typed = self.profile(), self.password.text()

        def with_password(work: Work) -> T:
            password = (
                (typed or passwords.lookup(profile.address)) if profile.address.auth.needs_password else ""
            )
            if password is None:
                raise _PasswordNeeded("", f"Type the password of {profile.address.user}.")
            return job(profile, work, password)

        def failed(error: AdminError) -> None:
            def again_with(encryption: Encryption) -> None:
                self.encryption.setCurrentIndex(list(_ENCRYPTION).index(encryption))
                if self._is_complete(needs_database=False):
                    self._run(text, job, done)

            if isinstance(error, _PasswordNeeded):
                self.notice.say(error.remedy)
            elif isinstance(error, opening.UntrustedCertificate):
                self.notice.say_error(error, ("Trust it", lambda: again_with(Encryption.TRUST)))
            elif isinstance(error, opening.CannotEncrypt) and profile.address.encryption != Encryption.OFF:
                self.notice.say_error(error, ("Do not encrypt", lambda: again_with(Encryption.OFF)))
            elif not isinstance(error, Cancelled):
                self.notice.say_error(error)
            (
                self.password if isinstance(error, _PasswordNeeded | opening.LoginFailed) else self.server
            ).setFocus()

        self.notice.hide()
        self.setFocus()  # Or else it falls on Cancel, which a second Enter would press.
        self.tasks.run(self, text, with_password, done, failed)

    def _list_databases(self) -> None:
        def done(found: list[tuple[str, bool]]) -> None:
            typed, names = self.database.currentText(), [name for name, _ in found]
            likely = [name for name, is_catalog in found if is_catalog]
            self.database.clear()
            self.database.addItems(names)
            self.database.setCurrentText(typed if typed in names else next(iter(likely), typed))
            self.database.setFocus()
            self.notice.say(opening.describe_databases(found), Tone.GOOD if likely else Tone.WARNING)

        if self._is_complete(needs_database=False):
            self._run("Listing the databases", opening.list_databases, done)

    def _test(self) -> None:
        def done(checkup: Checkup) -> None:
            lines = (f"{_SIGNS[probe.tone]} {probe.subject}: {probe.text}" for probe in checkup.probes)
            grants = "\n".join(checkup.grants)
            copy = ("Copy GRANT", lambda: QApplication.clipboard().setText(grants)) if grants else None
            details = "\n".join([*checkup.grants, *checkup.details])
            self.notice.say("\n".join(lines), checkup.tone, checkup.title, details, copy)
            self.connect_button.setFocus()

        if self._is_complete():
            self._run("Testing", examine, done)

    def _save_and_close(self) -> None:
        if self._is_complete() and self._save():
            self.accept()

    def _save(self) -> bool:
        profile = self.profile()
        try:
            if profile.name:
                profiles.save(profile, replaces=self._saved_as)
                self._saved_as = profile.name
                if self.remember.isChecked() and profile.address.auth.needs_password and self.password.text():
                    passwords.remember(profile.address, self.password.text())
        except AdminError as error:
            self.notice.say_error(error)
            return False
        return True

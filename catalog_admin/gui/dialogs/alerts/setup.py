"""Who is told, how often the catalogs are checked, and the scheduled task."""

import os
from collections.abc import Callable, Sequence
from datetime import time
from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt, QTime
from PySide6.QtWidgets import (
    QCheckBox,
    QDoubleSpinBox,
    QGridLayout,
    QListWidget,
    QListWidgetItem,
    QSpinBox,
    QTimeEdit,
    QWidget,
)

from catalog_admin.domain.wording import count
from catalog_admin.errors import AdminError
from catalog_admin.gui.dialogs.alerts.destination import DestinationDialog
from catalog_admin.gui.dialogs.alerts.heartbeat import HeartbeatDialog
from catalog_admin.gui.dialogs.alerts.proxy import ProxyDialog
from catalog_admin.gui.dialogs.alerts.scope import ScopeDialog
from catalog_admin.gui.dialogs.alerts.task import TaskControls
from catalog_admin.gui.widgets.notice import BusyStrip, WorkingDialog, show_error
from catalog_admin.gui.widgets.text import Label, button, caption, row
from catalog_admin.service.alerts import sending
from catalog_admin.service.alerts.watcher import send_test
from catalog_admin.service.columns.tones import Tone
from catalog_admin.service.user_data import alert_setup, profiles
from catalog_admin.service.user_data.alert_setup import AlertSetup
from catalog_admin.service.user_data.profiles import Profile


class AlertsDialog(WorkingDialog):
    """Each change is saved at once."""

    def __init__(self, parent: QWidget, setup: AlertSetup, saved: Sequence[Profile]) -> None:
        super().__init__(parent, "Set up alerts")
        self._saved = sorted(saved, key=lambda profile: profile.name.casefold())
        self.watched, self.catalogs = Label(), QListWidget()
        self.catalogs.setFixedHeight(min(len(saved), 4) * (self.fontMetrics().height() + 4) + 8)
        for profile in self._saved:
            QListWidgetItem(profile.name, self.catalogs)
        self.destinations = QListWidget()
        self.destinations.setMinimumHeight(3 * self.fontMetrics().height())
        self._test, self._remove = (
            button("Send a &test", self._send_test),
            button("&Remove", self._remove_one),
        )
        self.every = QSpinBox(minimum=1, maximum=60, value=setup.every_minutes, suffix=" min")
        self.summary = QCheckBox("Send a daily &summary at")
        self.summary.setChecked(setup.summary_at is not None)
        at = setup.summary_at or time(8)
        self.summary_at = QTimeEdit(QTime(at.hour, at.minute))
        self.summary_at.setDisplayFormat("HH:mm")
        self.summary_at.setAccessibleName("Time of the daily summary")
        self.error_text = QCheckBox("&Quote error messages, which may hold data")
        self.error_text.setChecked(setup.error_text)
        self.repeat = QDoubleSpinBox(decimals=1, maximum=168, value=setup.repeat_hours, suffix=" h")
        self.repeat.setSpecialValueText("Never")
        self._limit = button("&Limit…", self._limit_one)
        heartbeat = button("&Heartbeat…", lambda: HeartbeatDialog(self).open())
        proxy = button("Pro&xy…", lambda: ProxyDialog(self).open())
        actions = QGridLayout()
        for place, action in enumerate(
            (button("&Add…", self._add), self._limit, self._test, self._remove, heartbeat, proxy)
        ):
            actions.addWidget(action, *divmod(place, 2))
        actions.setRowStretch(3, 1)
        self.body.addWidget(caption("Catalogs to &watch:", self.catalogs))
        self.body.addWidget(self.catalogs)
        self.body.addWidget(self.watched)
        self.body.addWidget(caption("&Destinations:", self.destinations))
        self.body.addLayout(row(self.destinations, actions), 1)
        every = caption("Check &every", self.every)
        self.body.addLayout(row(every, self.every, None, self.summary, self.summary_at))
        repeat = caption("Re&peat critical alerts every", self.repeat)
        self.body.addLayout(row(repeat, self.repeat, None, self.error_text))
        self.task = TaskControls(self.tasks, self.notice, self.every.value)
        self.task.changed.connect(self._fit_screen, Qt.ConnectionType.QueuedConnection)
        self.body.addWidget(self.task)
        self.body.addWidget(self.notice)
        self.body.addLayout(row(BusyStrip(self.tasks), None, button("Close", self.accept)))
        for changed in (self.every.valueChanged, self.summary.toggled, self.summary_at.timeChanged):
            changed.connect(self._save)
        self.repeat.valueChanged.connect(self._save)
        self.error_text.toggled.connect(self._save)
        if not saved:
            self.catalogs.hide()
        self.catalogs.setCurrentRow(0)
        self.catalogs.itemChanged.connect(self._watch)
        self._show_watched(setup)
        self.resize(90 * self.fontMetrics().averageCharWidth(), 0)
        self._list()

    def _show_watched(self, setup: AlertSetup) -> None:
        with QSignalBlocker(self.catalogs):
            for at, profile in enumerate(self._saved):
                state = Qt.CheckState.Checked if setup.watches(profile) else Qt.CheckState.Unchecked
                self.catalogs.item(at).setCheckState(state)
        if not self._saved:
            self.watched.say("None is saved yet. Save one with File > New connection.", Tone.WARNING)
        elif any(map(setup.watches, self._saved)):
            self.watched.say(f"Watching {count(sum(map(setup.watches, self._saved)), 'catalog')}.")
        else:
            self.watched.say("No catalog is watched until you tick one.", Tone.WARNING)

    def _watch(self, item: QListWidgetItem) -> None:
        with self.notice.catching():
            try:
                is_ticked = item.checkState() == Qt.CheckState.Checked
                alert_setup.set_watched(self._saved[self.catalogs.row(item)], is_ticked)
            finally:  # The ticks show what is saved, also after a failure.
                self._show_watched(alert_setup.load())

    def _list(self) -> None:
        self.destinations.clear()
        setup = alert_setup.load()
        for id, name in setup.destinations.items():
            title = f"{name}, limited" if id in setup.scopes else name
            QListWidgetItem(title, self.destinations).setData(Qt.ItemDataRole.UserRole, id)
        self.destinations.setCurrentRow(0)
        from_environment = bool(os.environ.get(alert_setup.VARIABLE, "").strip())
        self._remove.setEnabled(self.destinations.count() > 0)
        self._limit.setEnabled(self.destinations.count() > 0)
        self._test.setEnabled(self.destinations.count() > 0 or from_environment)
        if from_environment:
            self.notice.say(f"{alert_setup.VARIABLE} is set, and its addresses are used instead of these.")
        else:
            self.notice.say(
                "" if self.destinations.count() else "Nobody is told until you add a destination."
            )

    def _add(self) -> None:
        dialog = DestinationDialog(self)
        dialog.accepted.connect(self._list)
        dialog.open()

    def _limit_one(self) -> None:
        id = self.destinations.currentItem().data(Qt.ItemDataRole.UserRole)
        dialog = ScopeDialog(self, id, alert_setup.load(), self._saved)
        dialog.accepted.connect(self._list)
        dialog.open()

    def _remove_one(self) -> None:
        id = self.destinations.currentItem().data(Qt.ItemDataRole.UserRole)
        self.work("Removing", partial(alert_setup.remove_destination, id), self._list)

    def _send_test(self) -> None:
        item = self.destinations.currentItem()
        id = item.data(Qt.ItemDataRole.UserRole) if item else None

        def job() -> None:
            known = sending.destinations()
            for destination in [each for each in known if each.id == id] or known:
                send_test(destination)

        sent = "The test message was sent. Check that it has arrived."
        self.work("Sending", job, lambda: self.notice.say(sent, Tone.GOOD))

    def _save(self) -> None:
        at = self.summary_at.time()
        with self.notice.catching():
            alert_setup.change(
                every_minutes=self.every.value(),
                summary_at=time(at.hour(), at.minute()) if self.summary.isChecked() else None,
                error_text=self.error_text.isChecked(),
                repeat_hours=self.repeat.value(),
            )


def set_up_alerts(parent: QWidget, closed: Callable[[], None]) -> AlertsDialog | None:
    try:
        dialog = AlertsDialog(parent, alert_setup.load(), profiles.load())
    except AdminError as error:
        show_error(parent, error)
        return None
    dialog.finished.connect(closed)
    dialog.open()
    return dialog

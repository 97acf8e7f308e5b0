"""Limiting a destination to catalogs, batches and a least severity."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QLineEdit, QListWidget, QListWidgetItem, QWidget

from catalog_admin.domain.alerts.scope import Scope
from catalog_admin.domain.findings.model import Severity
from catalog_admin.gui.widgets.notice import Dialog, Notice
from catalog_admin.gui.widgets.text import caption
from catalog_admin.service.alerts.targets import labels_of
from catalog_admin.service.user_data import alert_setup
from catalog_admin.service.user_data.alert_setup import AlertSetup
from catalog_admin.service.user_data.profiles import Profile


class ScopeDialog(Dialog):
    def __init__(self, parent: QWidget, id: str, setup: AlertSetup, saved: Sequence[Profile]) -> None:
        super().__init__(parent, "Limit a destination")
        self._id, self._saved, self.notice = id, saved, Notice()
        scope = setup.scopes.get(id, Scope())
        self.catalogs = QListWidget()
        for profile in saved:
            is_ticked = scope.catalogs & labels_of(profile)
            state = Qt.CheckState.Checked if is_ticked else Qt.CheckState.Unchecked
            QListWidgetItem(profile.name, self.catalogs).setCheckState(state)
        self.batches = QLineEdit(", ".join(sorted(scope.batches)), placeholderText="All batches")
        self.only_critical = QCheckBox("Only c&ritical findings")
        self.only_critical.setChecked(scope.least == Severity.CRITICAL)
        for widget in (
            caption("Only these &catalogs, or all if none is ticked:", self.catalogs),
            self.catalogs,
            caption("Only these &batches, by name, with commas between:", self.batches),
            self.batches,
            self.only_critical,
            self.notice,
        ):
            self.body.addWidget(widget)
        self.add_save(self._save)

    def _save(self) -> None:
        states = (self.catalogs.item(at).checkState() for at in range(len(self._saved)))
        ticked = [p for p, state in zip(self._saved, states, strict=True) if state == Qt.CheckState.Checked]
        scope = Scope(
            frozenset(label for profile in ticked for label in labels_of(profile)),
            frozenset(filter(None, map(str.strip, self.batches.text().split(",")))),
            Severity.CRITICAL if self.only_critical.isChecked() else Severity.WARNING,
        )
        with self.notice.catching():
            alert_setup.set_scope(self._id, scope)
            self.accept()

"""The bar that always says which catalog this is, and what may be done to it."""

from collections.abc import Callable

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFrame, QPushButton, QWidget

from catalog_admin.domain.catalog.catalog import NowFrom
from catalog_admin.domain.wording import moment, span
from catalog_admin.gui.shell.icons import icon
from catalog_admin.gui.widgets.source_badge import badge
from catalog_admin.gui.widgets.text import ElidedLabel, Label, button, row, tooltip
from catalog_admin.gui.workspace import Workspace
from catalog_admin.service.columns.catalogs import FRESH_FOR
from catalog_admin.service.columns.tones import Tone


def _icon_button(name: str, clicked: Callable[[], object]) -> QPushButton:
    made = button("", clicked)
    made.setIcon(icon(name.lower()))
    made.setAccessibleName(name)
    made.setStyleSheet("QPushButton { padding: 4px 6px; }")
    return made


class TopBar(QFrame):
    def __init__(self, workspace: Workspace, go_back: Callable[[], object], go_to: QWidget) -> None:
        super().__init__()
        self.setObjectName("topbar")
        self._workspace = workspace
        session = workspace.session
        self.back_button = _icon_button("Back", go_back)
        self.badge = badge(session)
        self.name = ElidedLabel(session.name, "headline")
        name = "" if session.name == session.database else f"{session.name}\n"
        self.name.setToolTip(tooltip(f"{name}Database: {session.database}\nFrom: {session.server}"))
        self.mode = Label(wrap=False)
        self.mode.setToolTip(tooltip(session.why_unchangeable or "Every change is previewed and confirmed."))
        self.mode_button = button("", lambda: workspace.allow_changes(not session.changes_allowed))
        self.clock = Label(role="note", wrap=False)
        self.refresh_button = _icon_button("Refresh", workspace.refresh)
        self.refresh_button.setToolTip("Refresh: read the catalog again (F5)")
        layout = row(
            self.back_button,
            self.badge,
            self.name,
            None,
            go_to,
            self.clock,
            self.refresh_button,
            self.mode,
            self.mode_button,
        )
        layout.setContentsMargins(8, 4, 10, 4)
        layout.setSpacing(8)
        layout.setStretchFactor(go_to, 100)
        self.setLayout(layout)
        workspace.changed.connect(self._show_state)
        workspace.mode_changed.connect(self._show_state)
        timer = QTimer(self, interval=30_000)
        timer.timeout.connect(self._show_state)
        timer.start()
        self._show_state()

    def offer_back(self, title: str) -> None:
        """Say which page Back leads to, or disable it if there is none."""
        self.back_button.setEnabled(bool(title))
        self.back_button.setToolTip(f"Back to {title} (Alt+Left)" if title else "Back (Alt+Left)")

    def _show_state(self) -> None:
        session, catalog = self._workspace.session, self._workspace.analysis.catalog
        allowed = session.changes_allowed
        self.mode.say("Changes allowed" if allowed else "Read-only", Tone.WARNING if allowed else None)
        self.mode_button.setText("Make read-only" if allowed else "Allow changes")
        self.mode_button.setVisible(not session.why_unchangeable)
        live, age = catalog.now_from == NowFrom.SERVER, self._workspace.hours_since_read
        self.refresh_button.setVisible(self._workspace.is_live)
        when = f"As of {moment(catalog.now)}, {catalog.now_from}"
        if live:
            when = f"Read at {moment(catalog.now)}" + (f", {span(age)} ago" if age >= 1 / 60 else "")
        self.clock.say(
            f"Times are {catalog.clock}\n{when}",
            Tone.WARNING if live and age * 3600 > FRESH_FOR.total_seconds() else None,
        )

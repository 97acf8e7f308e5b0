"""The optional tray icon, and its desktop notifications."""

from collections import Counter
from collections.abc import Collection

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QApplication, QSystemTrayIcon

from catalog_admin.domain.alerts.news import ROUNDS_UNCHECKED, ToldSoFar, news_for
from catalog_admin.domain.alerts.standing import CatalogStanding, trouble_key
from catalog_admin.domain.findings.model import SEVERITY_WORDS
from catalog_admin.gui.memory import recall, remember
from catalog_admin.service.alerts.checking import Checked
from catalog_admin.service.alerts.sending import inert
from catalog_admin.service.alerts.targets import Watchable, key_of, name_of


class Tray(QSystemTrayIcon):
    """Follows the same rule as the alerts, with a record that lasts as long as the window."""

    finding_wanted = Signal(object, str)  # the catalog, and the key of a trouble or nothing

    def __init__(self, parent: QObject) -> None:
        super().__init__(QApplication.windowIcon(), parent)
        self._ledgers: dict[str, ToldSoFar] = {}
        self._rounds_unchecked = Counter[str]()
        self._last: tuple[Watchable, str] | None = None
        self.messageClicked.connect(self._open_last)
        self.setVisible(recall("tray") == "on")

    def set_wanted(self, wanted: bool) -> None:
        remember("tray", "on" if wanted else "off")
        self.setVisible(wanted)

    def note_round(self, checked: Checked) -> None:
        key = key_of(checked.target)
        self._rounds_unchecked[key] = 0 if checked.standing else self._rounds_unchecked[key] + 1
        if checked.standing:
            self.note(checked.target, checked.standing, checked.muted)
        elif self._rounds_unchecked[key] == ROUNDS_UNCHECKED and not checked.silenced:
            self._show(checked.target, "", "Cannot be checked", str(checked.error))

    def note(
        self, target: Watchable, standing: CatalogStanding, muted: Collection[str], quietly: bool = False
    ) -> None:
        """Notify of the worst that is new or worse, unless the user is looking at it already."""
        key = key_of(target)
        news, self._ledgers[key] = news_for(self._ledgers.get(key, ToldSoFar()), standing, muted)
        if news.turns and not quietly:
            finding = news.turns[0][1].finding
            self._show(target, trouble_key(finding), SEVERITY_WORDS[finding.severity], finding.summary)

    def _show(self, target: Watchable, key: str, state: str, text: str) -> None:
        if self.isVisible():
            self._last = target, key
            self.showMessage(inert(f"{state}: {name_of(target)}"), inert(text), self.MessageIcon.Warning)

    def _open_last(self) -> None:
        if self._last:
            self.finding_wanted.emit(*self._last)

"""A card for each incident, worst first. One is open, and the notes are folded away."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import partial

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QFrame, QVBoxLayout, QWidget

from catalog_admin.domain.alerts.muting import Acknowledgement, Mute, mute_of_incident
from catalog_admin.domain.alerts.standing import trouble_key
from catalog_admin.domain.findings.incidents import Incident, tally_of
from catalog_admin.domain.findings.model import SEVERITY_WORDS, Severity
from catalog_admin.domain.wording import count, day_and_time
from catalog_admin.gui.pages.today.detail import IncidentDetail, link_button
from catalog_admin.gui.widgets.text import ENTER_KEYS, Label, row, set_tone
from catalog_admin.service.columns.catalogs import SEVERITY_TONES
from catalog_admin.service.columns.tones import Tone

_AT_A_TIME = 30  # cards
_STEPS = {Qt.Key.Key_Up: -1, Qt.Key.Key_Down: 1, Qt.Key.Key_Home: -(10**6), Qt.Key.Key_End: 10**6}


class Card(QFrame):
    """Closed, it gives the deadline and the first thing to do. Open, it holds the detail instead."""

    clicked = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("incident")
        self.severity, self.title = Label(role="heading", wrap=False), Label(role="heading")
        self.state, self.step = Label(role="note", wrap=False), Label(role="note")
        self.severity.setMinimumWidth(10 * self.fontMetrics().averageCharWidth())
        self.body = QVBoxLayout()
        self.body.setSpacing(2)
        self.body.addLayout(top := row(self.title, self.state))
        self.body.addWidget(self.step)
        top.setStretch(0, 1)
        self.setLayout(line := row(self.severity, self.body))
        line.setContentsMargins(12, 8, 12, 8)
        line.setStretch(1, 1)
        for label in (self.severity, self.title, self.state, self.step):
            label.setTextInteractionFlags(Qt.TextInteractionFlag.NoTextInteraction)
            label.setAlignment(Qt.AlignmentFlag.AlignTop)

    def show_incident(self, incident: Incident, now: datetime, mute: Mute | None, is_open: bool) -> None:
        tone = SEVERITY_TONES[incident.severity]
        self.severity.say(SEVERITY_WORDS[incident.severity], tone)
        self.title.setText(incident.lead.summary)
        if mute:
            self.state.say("Acknowledged" if isinstance(mute, Acknowledgement) else "Silenced")
        else:
            self.state.say(f"By {day_and_time(incident.due, now)}" if incident.due and not is_open else "")
        self.step.say("" if is_open or incident.severity == Severity.INFO else incident.first_step)
        self.setAccessibleName(f"{self.severity.text()}: {self.title.text()} {self.state.text()}".strip())
        self.setCursor(Qt.CursorShape.ArrowCursor if is_open else Qt.CursorShape.PointingHandCursor)
        set_tone(self, Tone.MUTED if mute else tone)

    def show_focus(self, has_focus: bool) -> None:
        if bool(self.property("focused")) != has_focus:
            self.setProperty("focused", has_focus)
            self.style().polish(self)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.clicked.emit()


class Cards(QWidget):
    """It takes the keyboard as a list does: the arrows open another card, and Enter goes to its buttons."""

    moved = Signal(QWidget)  # to a card, which should come into view

    def __init__(self, detail: IncidentDetail) -> None:
        super().__init__()
        self.setAccessibleName("Incidents")
        self.incidents: Sequence[Incident] = ()
        self.cards = list[Card]()  # Those beyond `_reach` are hidden.
        self._detail, self._at, self._reach, self._wanted = detail, 0, 0, ""
        self._muted: Mapping[str, Mute] = {}
        self._now, self._is_unfolded = datetime.min, False
        detail.setParent(self)
        self.more = link_button("", self._unfold)
        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(0, 0, 0, 0)
        self._column.setSpacing(6)
        self._column.addLayout(row(self.more, None))
        self._fill()

    def show_incidents(self, incidents: Sequence[Incident], now: datetime, muted: Mapping[str, Mute]) -> None:
        """Keep the open card open. Take the focus off a button that has gone, or now acts on another."""
        before, focus = self._detail.incident, self.window().focusWidget()
        self.incidents, self._now, self._muted = incidents, now, muted
        serious = tally_of(incidents).total
        # One that has become a note gives way to whatever needs attention now.
        listed = incidents[: serious or None] if before and before.alerting else incidents
        self._at = next((at for at, each in enumerate(listed) if before and each.key == before.key), -1)
        if has_gone := self._at < 0:
            self._at = 0
        least = min(serious, _AT_A_TIME)
        self._reach = min(max(self._reach, least), len(incidents)) if self._is_unfolded else least
        if not has_gone:
            self._reach = max(self._reach, self._at + 1)
        self._fill()
        if focus and self._detail.isAncestorOf(focus) and (has_gone or focus.isHidden()):
            self.setFocus()
        self.reveal(self._wanted)

    def reveal(self, key: str) -> None:
        """Open the incident that has this `trouble_key`, now or when the cards are first filled."""
        self._wanted = "" if self.incidents else key
        places = (at for at, each in enumerate(self.incidents) if key in map(trouble_key, each.parts))
        if (at := next(places, None)) is not None:
            self.open_at(at)

    def open_at(self, at: int) -> None:
        self._at, self._reach = at, max(self._reach, at + 1)
        self._fill()
        self.moved.emit(self.cards[at])

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self._reach and (step := _STEPS.get(Qt.Key(event.key()))):
            self.open_at(min(max(self._at + step, 0), self._reach - 1))
        elif self._reach and event.key() in ENTER_KEYS:
            self.moved.emit(self._detail.focus_first_button())
        else:
            super().keyPressEvent(event)

    def event(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.FocusIn, QEvent.Type.FocusOut):
            self._show_focus()
        return super().event(event)

    def _unfold(self) -> None:
        serious, every = tally_of(self.incidents).total, len(self.incidents)
        self._is_unfolded = self._reach < every
        if self._is_unfolded:
            self._reach = min(self._reach + _AT_A_TIME, serious if self._reach < serious else every)
        else:
            self._reach, self._at = serious, self._at if self._at < serious else 0
        self._fill()

    def _fill(self) -> None:
        while len(self.cards) < self._reach:
            self.cards.append(card := Card())
            card.clicked.connect(partial(self.open_at, len(self.cards) - 1))
            self._column.insertWidget(len(self.cards) - 1, card)
        for at, card in enumerate(self.cards):
            card.setVisible(at < self._reach)
        for at, (card, incident) in enumerate(zip(self.cards[: self._reach], self.incidents, strict=False)):
            card.show_incident(incident, self._now, mute_of_incident(incident, self._muted), at == self._at)
        if self._reach:
            self.cards[self._at].body.addWidget(self._detail)
            self.setAccessibleDescription(self.cards[self._at].accessibleName())
        self._detail.show_incident(self.incidents[self._at] if self._reach else None)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus if self._reach else Qt.FocusPolicy.NoFocus)
        self._offer_more()
        self._show_focus()

    def _offer_more(self) -> None:
        serious, every = tally_of(self.incidents).total, len(self.incidents)
        if self._reach < serious:
            self.more.setText(f"Unfold {count(serious - self._reach, 'more incident')}")
        else:
            left = every - self._reach
            self.more.setText(f"Unfold {count(left, 'note')}" if left else "Fold the notes away")
        self.more.setVisible(self._reach < every or serious < every)

    def _show_focus(self) -> None:
        for at, card in enumerate(self.cards):
            card.show_focus(at == self._at and self.hasFocus())

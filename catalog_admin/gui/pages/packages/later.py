"""The controls that ask about a later start, under the present expiry or another."""

from datetime import datetime

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QFrame, QSpinBox

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.settings import EXPIRY_CAP_HOURS
from catalog_admin.gui.widgets.dates import set_time, time_field
from catalog_admin.gui.widgets.text import Label, button, caption, row, set_tone
from catalog_admin.service.columns.tones import Tone


class LaterStart(QFrame):
    changed = Signal()

    def __init__(self, now: datetime) -> None:
        super().__init__()
        self.setObjectName("notice")
        set_tone(self, Tone.INFO)
        self.time = time_field("Started at", now)
        self.expiry = QSpinBox(maximum=EXPIRY_CAP_HOURS, suffix=" h")
        self.expiry.setSpecialValueText("never")
        self.later = button("A day later", lambda: self.time.setDateTime(self.time.dateTime().addDays(1)))
        layout = row(
            *(caption("&Started at", self.time), self.time, self.later),
            *(caption("with an e&xpiry of", self.expiry), self.expiry),
            *(Label("This changes nothing in the catalog.", "note", wrap=False), None),
        )
        layout.setContentsMargins(10, 5, 10, 5)
        self.setLayout(layout)
        self.time.dateTimeChanged.connect(self.changed)
        self.expiry.valueChanged.connect(self.changed)
        self.hide()

    def reset(self, catalog: Catalog) -> None:
        with QSignalBlocker(self):
            set_time(self.time, catalog.now)
            self.expiry.setValue(catalog.settings.expiry_hours)

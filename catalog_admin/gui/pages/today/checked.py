"""What was checked, and what no check could see, so that a calm page can be trusted."""

from PySide6.QtWidgets import QFrame

from catalog_admin.domain.findings.triage import Triage
from catalog_admin.gui.widgets.text import Label, stacked
from catalog_admin.service.columns.tones import Tone


class WhatWasChecked(QFrame):
    """Shown while there is no incident, and otherwise on request."""

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("card")
        self.title, self.scope, self.blind_spots = Label(role="headline"), Label(), Label(role="note")
        self.setLayout(stacked(self.title, self.scope, self.blind_spots, margins=(16, 14, 16, 14)))

    def show_checks(self, found: Triage) -> None:
        if not found.scope:
            self.title.say("Run a load, then press F5 to read the catalog again.", Tone.MUTED)
        elif found.tally.total:
            self.title.say("What was checked")
        else:
            self.title.say("\N{CHECK MARK} No incidents", Tone.GOOD)
        self.scope.say(found.scope)
        self.blind_spots.say("\n".join(found.blind_spots))
        self.setVisible(not found.tally.total)

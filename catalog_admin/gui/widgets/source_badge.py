"""The label that says what kind of catalog this is: production, test, the demo or a file."""

from PySide6.QtWidgets import QSizePolicy

from catalog_admin.gui.widgets.text import Label, set_tone
from catalog_admin.service.columns.tones import Tone
from catalog_admin.service.session import Session, SourceKind
from catalog_admin.service.user_data.profiles import Environment

TONES: dict[str, Tone] = {
    Environment.PRODUCTION: Tone.BAD,
    Environment.TEST: Tone.WARNING,
    Environment.DEVELOPMENT: Tone.GOOD,
    SourceKind.SERVER: Tone.WARNING,
    SourceKind.DEMO: Tone.SPECIAL,
    SourceKind.PRACTICE: Tone.SPECIAL,
}


def badge(session: Session) -> Label:
    label = Label(session.label.upper(), "badge", wrap=False)
    label.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
    set_tone(label, TONES.get(session.label, Tone.MUTED))
    return label

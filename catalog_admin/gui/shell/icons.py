"""The line drawings of resources/icons, in the theme's colours."""

from functools import cache

from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon, QPainter, QPixmap
from PySide6.QtSvg import QSvgRenderer

from catalog_admin.gui.theme import colour
from catalog_admin.paths import bundled

ICON_SIZE = 18
_SCALES = (1, 1.25, 1.5, 2, 3)  # of screens, so that each gets a sharp picture


def icon(name: str) -> QIcon:
    """Return an icon in the colour of text, which is dimmed where its button is disabled."""
    return _icon(name, colour("text").name(), colour("disabled").name())


@cache
def _icon(name: str, usual: str, dimmed: str) -> QIcon:
    drawing = bundled("resources", "icons", f"{name}.svg").read_text(encoding="ascii")
    made = QIcon()
    modes = {QIcon.Mode.Normal: usual, QIcon.Mode.Selected: usual, QIcon.Mode.Disabled: dimmed}
    for mode, shade in modes.items():
        renderer = QSvgRenderer(drawing.replace("currentColor", shade).encode())
        for scale in _SCALES:
            picture = QPixmap(round(ICON_SIZE * scale), round(ICON_SIZE * scale))
            picture.fill(Qt.GlobalColor.transparent)
            with QPainter(picture) as painter:
                renderer.render(painter)
            made.addPixmap(picture, mode)
    return made

"""The Export menu, and the whole chart as a picture, whatever part of it is in view."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from PySide6.QtCore import QBuffer, QIODevice, QPoint, Qt
from PySide6.QtGui import QImage, QPainter, QPalette
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QMenu, QVBoxLayout, QWidget

from catalog_admin.domain.precedence.export import mermaid
from catalog_admin.domain.precedence.words import CAVEAT, run_words
from catalog_admin.gui.pages.timeline.canvas import Canvas
from catalog_admin.gui.pages.timeline.legend import Legend
from catalog_admin.gui.pages.timeline.picture import Picture
from catalog_admin.gui.theme import colour
from catalog_admin.gui.widgets.saving import save_as
from catalog_admin.gui.widgets.text import Label, row

_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")  # Qt writes these as they are.
_WIDTH = 1600
_LANES_HEIGHT = 800
_MOST_ROWS = 600  # A taller picture is of no use, and image viewers refuse it.


def fill_menu(
    menu: QMenu, owner: QWidget, picture: Picture, clock: str, links_csv: Callable[[], str]
) -> None:
    timeline = picture.timeline

    def offer(text: str, suffix: str, kind: str, content: Callable[[], bytes]) -> None:
        name = f"{timeline.batch.name} run {timeline.run.id}{suffix}"
        menu.addAction(text, lambda: save_as(owner, name, kind, content))

    offer("Picture as &PNG…", ".png", "PNG picture", lambda: as_png(picture, clock))
    offer("Picture as &SVG…", ".svg", "SVG picture", lambda: as_svg(picture, clock))
    offer(
        "Derived and stored links as &CSV…", " links.csv", "CSV file", lambda: links_csv().encode("utf-8-sig")
    )
    offer("Links as a &Mermaid diagram…", ".mmd", "Mermaid diagram", lambda: mermaid(timeline).encode())


def as_png(picture: Picture, clock: str) -> bytes:
    with _sheet(picture, clock) as sheet, _memory() as buffer:
        image = QImage(sheet.size(), QImage.Format.Format_RGB32)
        sheet.render(image)
        image.save(buffer, "PNG")  # type: ignore[call-overload]
        return bytes(buffer.data().data())


def as_svg(picture: Picture, clock: str) -> bytes:
    with _sheet(picture, clock) as sheet, _memory() as buffer:
        drawing = QSvgGenerator()
        drawing.setOutputDevice(buffer)
        drawing.setSize(sheet.size())
        drawing.setViewBox(sheet.rect())
        drawing.setResolution(sheet.logicalDpiX())
        drawing.setTitle("Batch timeline")
        with QPainter(drawing) as painter:
            sheet.render(painter, QPoint())
        return _NOT_XML.sub("\N{REPLACEMENT CHARACTER}", bytes(buffer.data().data()).decode()).encode()


def explain_picture(legend: Legend, picture: Picture) -> None:
    extras = [Legend.SPINE] if picture.timeline.spine else []
    if picture.other:
        extras.append(Legend.GHOST)
    elif len(picture.ghost_row):
        extras.append(Legend.EXPECTED)
    legend.explain({bar.result for bar in picture.timeline.bars.values()}, *extras)


@contextmanager
def _memory() -> Iterator[QBuffer]:
    buffer = QBuffer()
    buffer.open(QIODevice.OpenModeFlag.WriteOnly)
    yield buffer


@contextmanager
def _sheet(shown: Picture, clock: str) -> Iterator[QWidget]:
    timeline, too_tall = shown.timeline, not shown.lanes and len(shown.labels) > _MOST_ROWS
    picture = Picture(timeline, shown.lanes or too_tall, shown.folded, shown.other, shown.progress)
    title = f"{timeline.batch.name}, {run_words(timeline.run)}"
    title += f", against {run_words(shown.other.run)}" if shown.other else ""
    title += f" (as lanes, since {len(shown.labels):,} rows would be too tall)" if too_tall else ""
    sheet, canvas, legend = QWidget(), Canvas(), Legend()
    sheet.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
    palette = sheet.palette()
    palette.setColor(QPalette.ColorRole.Window, colour("base"))
    sheet.setPalette(palette)
    rows = max(len(picture.labels), 1)
    readable = canvas.line_height + 5
    readable = (
        max(readable, min(_LANES_HEIGHT // rows, 9 * canvas.line_height)) if picture.lanes else readable
    )
    canvas.fixed_row_height = max(min(readable, readable * _MOST_ROWS // rows), 2)
    canvas.setFixedSize(_WIDTH, rows * canvas.fixed_row_height + canvas.margins_height)
    canvas.clock = clock
    explain_picture(legend, picture)
    layout = QVBoxLayout(sheet)
    layout.addWidget(Label(title, "headline", wrap=False))
    layout.addWidget(canvas)
    layout.addLayout(row(legend, None, Label(CAVEAT, "note", wrap=False)))
    layout.setSizeConstraint(QVBoxLayout.SizeConstraint.SetFixedSize)
    sheet.show()
    canvas.show_picture(picture)
    canvas.look_at(*canvas.whole)
    try:
        yield sheet
    finally:
        sheet.hide()
        sheet.deleteLater()

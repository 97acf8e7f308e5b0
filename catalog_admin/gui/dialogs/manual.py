"""The manual behind F1: the pages of docs/, shown without a browser or a network."""

import re
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.token import Token
from PySide6.QtCore import QEvent, QSize, Qt, QUrl
from PySide6.QtGui import QDesktopServices, QGuiApplication, QImage, QKeySequence, QShortcut, QTextCursor
from PySide6.QtWidgets import (
    QDialog,
    QGridLayout,
    QLabel,
    QLineEdit,
    QListWidget,
    QMessageBox,
    QPushButton,
    QTextBrowser,
    QWidget,
)

from catalog_admin import paths
from catalog_admin.gui.widgets.screen_fit import room_for

# By the user's jobs, with reference last. A page that is not named follows them.
READING_ORDER = (
    "getting-started",
    *("morning-check", "failed-batch", "missing-data", "reload", "expiry"),
    *("alerts", "team", "reports", "files"),
    *("commands", "options", "findings", "rules", "timeline", "changes", "settings"),
    *("connecting", "install", "limits"),
)
FOR_DEVELOPERS = ("architecture", "development", "performance")


@dataclass(frozen=True)
class Topic:
    file: Path
    title: str
    text: str


def read_topics(folder: Path) -> list[Topic]:
    """Return the users' pages in reading order."""
    topics = []
    for file in folder.glob("*.md"):
        if file.stem in FOR_DEVELOPERS:
            continue
        text = file.read_text(encoding="utf-8")
        heading = re.search(r"^# (.+)", text, re.MULTILINE)
        topics.append(Topic(file, heading[1].replace("`", "") if heading else file.stem, text))
    order = [*READING_ORDER, None]
    return sorted(topics, key=lambda t: (order.index(t.file.stem if t.file.stem in order else None), t.title))


def anchor_of(heading: str) -> str:
    """The name by which a link reaches a heading, by GitHub's rule."""
    return re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")


def to_html(topic: Topic) -> str:
    markdown = MarkdownIt("commonmark", {"html": False}).enable("table")
    tokens = markdown.parse(topic.text)
    for before, token in pairwise(tokens):
        if before.type == "heading_open":
            before.attrSet("id", anchor_of(token.content))
        if token.children:
            token.children = [_with_local_picture(child, topic.file.parent) for child in token.children]
    html: str = markdown.renderer.render(tokens, markdown.options, {})
    return html.replace("\n</code></pre>", "</code></pre>")


def _with_local_picture(token: Token, folder: Path) -> Token:
    """A picture that is not part of the manual gives way to its description."""
    if token.type != "image":
        return token
    source = QUrl(str(token.attrGet("src")))
    file = folder / source.path()
    if source.isRelative() and not source.host() and file.is_file():
        token.attrSet("src", file.absolute().as_uri())
        return token
    return Token("text", "", 0, content=token.content)


class _Text(QTextBrowser):
    def loadResource(self, _kind: int, name: QUrl | str) -> QImage:
        """Shrinks a picture to the page's width. Left to Qt, the words in a screenshot would break up."""
        picture, density = QImage(QUrl(name).toLocalFile()), self.devicePixelRatio()
        room = self.maximumViewportSize().width() - self.verticalScrollBar().sizeHint().width()
        width = round(min(picture.width(), room - 2 * self.document().documentMargin()) * density)
        picture = picture.scaledToWidth(width, Qt.TransformationMode.SmoothTransformation)
        picture.setDevicePixelRatio(density)
        return picture


class Manual(QDialog):
    def __init__(self, parent: QWidget | None, folder: Path) -> None:
        super().__init__(parent, Qt.WindowType.Window)
        self.setWindowTitle(f"{paths.APP_NAME} manual")
        self.resize(QSize(1080, 680).boundedTo(room_for(self)))
        self.topics = read_topics(folder)
        self._trail: list[tuple[int, int]] = []  # The row and scroll position at each link followed.

        self.search = QLineEdit(placeholderText="Search the manual", clearButtonEnabled=True)
        self.search.setAccessibleName("Search the manual")
        self.contents = QListWidget()
        self.contents.setWordWrap(True)
        self.contents.setSpacing(2)
        self.contents.setAccessibleName("Pages")
        self.contents.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.contents.addItems([topic.title for topic in self.topics])
        self.page = _Text(openLinks=False)
        self.page.setAccessibleName("Text of the page")
        self.page.document().setDocumentMargin(18)
        self.back = QPushButton("&Back", autoDefault=False)
        self.back.setEnabled(False)
        self.note = QLabel(textFormat=Qt.TextFormat.PlainText)
        self._lay_out()

        self.contents.currentRowChanged.connect(self._render)
        self.search.textChanged.connect(self._filter)
        self.search.returnPressed.connect(self._find_next)
        self.page.anchorClicked.connect(self._follow)
        self.back.clicked.connect(self._go_back)
        QShortcut(QKeySequence.StandardKey.Back, self, self.back.click)
        QShortcut(QKeySequence.StandardKey.Find, self, self.search.setFocus)

    def _lay_out(self) -> None:
        grid = QGridLayout(self)
        grid.addWidget(self.search, 0, 0)
        grid.addWidget(self.back, 0, 1)
        grid.addWidget(self.note, 0, 2)
        grid.addWidget(self.contents, 1, 0)
        grid.addWidget(self.page, 1, 1, 1, 2)
        grid.setColumnStretch(2, 1)
        for widget in (self.search, self.contents):
            widget.setFixedWidth(self.fontMetrics().averageCharWidth() * 34)

    def open_topic(self, topic: str) -> None:
        """Show `name` or `name#heading`, or the first page if there is none of that name."""
        name, _, anchor = topic.partition("#")
        self.search.clear()
        self.contents.setCurrentRow(self._row_of(name) or 0)
        if anchor:
            self.page.scrollToAnchor(anchor)
        else:
            self.page.verticalScrollBar().setValue(0)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange and self.isVisible():
            self._render()

    def _row_of(self, name: str) -> int | None:
        return next((row for row, topic in enumerate(self.topics) if topic.file.stem == name), None)

    def _render(self) -> None:
        if self.contents.currentRow() < 0:
            return
        shade = self.palette().window().color().name()
        self.page.document().setDefaultStyleSheet(
            f"""h2, h3 {{ margin-top: 22px; }} img {{ max-width: 100%; }}
            a {{ color: {self.palette().link().color().name()}; }}
            pre {{ white-space: pre-wrap; }} pre, th {{ background-color: {shade}; }}
            table {{ border-collapse: collapse; margin: 6px 0; }} th {{ text-align: left; }}
            td, th {{ border: 1px solid #66808080; padding: 4px 8px; }}"""
        )
        self.page.setHtml(to_html(self.topics[self.contents.currentRow()]))
        self._find_next()

    def _filter(self, words: str) -> None:
        rows = [row for row, topic in enumerate(self.topics) if words.casefold() in topic.text.casefold()]
        for row in range(len(self.topics)):
            self.contents.setRowHidden(row, row not in rows)
        self.note.setText("" if rows else "No page has those words. Try fewer.")
        if rows and self.contents.currentRow() not in rows:
            self.contents.setCurrentRow(rows[0])
        else:
            self.page.moveCursor(QTextCursor.MoveOperation.Start)
            self._find_next()

    def _find_next(self) -> None:
        words = self.search.text()
        if words and not self.page.find(words):
            self.page.moveCursor(QTextCursor.MoveOperation.Start)
            self.page.find(words)

    def _follow(self, link: QUrl) -> None:
        if link.scheme() in ("http", "https"):
            self._offer_web_page(link)
            return
        name = link.path().removesuffix(".md") or self.topics[self.contents.currentRow()].file.stem
        if self._row_of(name) is None:
            self.note.setText(f"{link.toString()} is in the project's source, not in this manual.")
            return
        self._trail.append((self.contents.currentRow(), self.page.verticalScrollBar().value()))
        self.back.setEnabled(True)
        self.note.clear()
        self.open_topic(f"{name}#{link.fragment()}")

    def _go_back(self) -> None:
        row, position = self._trail.pop()
        self.back.setEnabled(bool(self._trail))
        self.open_topic(self.topics[row].file.stem)
        self.page.verticalScrollBar().setValue(position)

    def _offer_web_page(self, link: QUrl) -> None:
        box = QMessageBox(self, text=f"This link leads to the internet:\n\n{link.toString()}")
        box.setWindowTitle(self.windowTitle())
        box.setTextFormat(Qt.TextFormat.PlainText)
        box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        action = QMessageBox.ButtonRole.ActionRole
        copy = box.addButton("&Copy address", action)
        copy.clicked.connect(lambda: QGuiApplication.clipboard().setText(link.toString()))
        box.addButton("&Open in browser", action).clicked.connect(lambda: QDesktopServices.openUrl(link))
        box.setDefaultButton(box.addButton(QMessageBox.StandardButton.Cancel))
        box.open()


def show_manual(parent: QWidget, topic: str = "") -> Manual:
    """Open the manual at a page of docs/, named without `.md`. Each window keeps one manual."""
    window = parent.window()
    manual = window.findChild(Manual, options=Qt.FindChildOption.FindDirectChildrenOnly)
    manual = manual or Manual(window, paths.bundled("docs"))
    manual.showNormal()
    manual.open_topic(topic)
    manual.raise_()
    manual.activateWindow()
    manual.page.setFocus()
    return manual

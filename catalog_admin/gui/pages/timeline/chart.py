"""The Gantt chart, and what the mouse and the keyboard do to it."""

from bisect import bisect_right
from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, QPoint, Qt, Signal
from PySide6.QtGui import QContextMenuEvent, QHelpEvent, QKeyEvent, QMouseEvent, QWheelEvent
from PySide6.QtWidgets import QFrame, QGridLayout, QScrollBar, QToolTip

from catalog_admin.domain.precedence.timeline import Bar, Timeline
from catalog_admin.domain.precedence.words import width_words
from catalog_admin.domain.timing.progress import RunProgress
from catalog_admin.domain.wording import count
from catalog_admin.gui.pages.timeline.canvas import Canvas
from catalog_admin.gui.pages.timeline.picture import Picture
from catalog_admin.gui.widgets.text import tooltip

ZOOM_STEP = 1.6
_PAN_STEPS = 100_000
_REACH = 12  # pixels: how near the pointer must be to a bar in a lane
_MANY_PAGES = 10
_DRAG = 4  # pixels: any less is a click


class Chart(QFrame):
    chosen = Signal()  # the selection changed
    opened = Signal(object)  # a bar was double-clicked, or Enter pressed on it
    menu_wanted = Signal(QPoint)  # for the selected bar

    def __init__(self, describe: Callable[[Bar], str]) -> None:
        super().__init__()
        self.setAccessibleName("Timeline chart")
        self.setObjectName("chart")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.canvas = Canvas()
        self.canvas.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.canvas.viewport().installEventFilter(self)
        self.selected: Bar | None = None
        self.matches: list[Bar] | None = None
        self._describe = describe
        self._timeline: Timeline | None = None
        self._other: Timeline | None = None
        self._progress: RunProgress | None = None
        self._lanes = False
        self._folded: set[int] = set()
        self._search = ""
        self._pressed: QPoint | None = None
        self._dragged = False
        self.down, self.along = QScrollBar(Qt.Orientation.Vertical), QScrollBar(Qt.Orientation.Horizontal)
        self.down.setAccessibleName("Rows")
        self.along.setAccessibleName("Time")
        self.down.valueChanged.connect(self._scroll)
        self.along.valueChanged.connect(self._slide)
        layout = QGridLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.canvas, 0, 0)
        layout.addWidget(self.down, 0, 1)
        layout.addWidget(self.along, 1, 0)

    @property
    def picture(self) -> Picture | None:
        picture: Picture | None = self.canvas.picture
        return picture

    def show_timeline(self, timeline: Timeline, progress: RunProgress | None = None) -> None:
        """The same run keeps its zoom and scroll. In another, the same package stays selected."""
        same = self._timeline is not None and self._timeline.run.id == timeline.run.id
        self._progress = progress
        frame, zoomed, was = self.canvas.frame, self._is_zoomed, self.selected
        self._timeline, self._other, self.selected = timeline, self._other if same else None, None
        self._rebuild()
        if same:
            self._look_at(*((frame.first_second, frame.seconds) if zoomed else self.canvas.whole))
            self.select(timeline.bars.get(was.id) if was else None, reveal=False)
        else:
            self.fit()
            self.down.setValue(0)
            self.select(timeline.bar_of(was.package.id) if was else None)

    def set_lanes(self, lanes: bool) -> None:
        if lanes != self._lanes:
            self._lanes = lanes
            self._rebuild()
            self.select(self.selected)

    def set_ghosts(self, other: Timeline | None) -> None:
        if other is not self._other:
            self._other, zoomed = other, self._is_zoomed
            self._rebuild()
            if zoomed:
                self.zoom(1)
            else:
                self.fit()

    def toggle(self, bar: Bar) -> None:
        """Folds or unfolds a sub-batch."""
        self._folded ^= {bar.package.id}
        self.selected = bar
        self._rebuild()
        self.chosen.emit()

    def select(self, bar: Bar | None, reveal: bool = True) -> None:
        if bar and self.picture and bar.id not in self.picture.index:
            inner = bar
            while parent := self.picture.timeline.parent(inner):
                self._folded.discard(parent.package.id)
                inner = parent
            self._rebuild()
        self.selected = bar
        self._emphasise()
        if bar and reveal:
            self._reveal(bar)
        self.setAccessibleDescription(self._describe(bar) if bar else "")
        self.chosen.emit()

    def search(self, text: str) -> None:
        self._search = text
        self._find_matches()
        self._emphasise()
        if self.matches and self.selected not in self.matches:
            self.select(self.matches[0])

    def next_match(self) -> None:
        if found := self.matches:
            at = found.index(self.selected) + 1 if self.selected in found else 0
            self.select(found[at % len(found)])

    def fit(self) -> None:
        self._look_at(*self.canvas.whole)

    def zoom(self, factor: float, around: float | None = None) -> None:
        """Around that second, or else the selected bar, or else the middle."""
        frame, bar = self.canvas.frame, self.selected
        first, last = frame.first_second, frame.first_second + frame.seconds
        if around is None:
            around = bar.start if bar and first <= bar.start <= last else (first + last) / 2
        self._look_at(around - (around - first) / factor, frame.seconds / factor)

    def pan(self, right: float, down: int = 0) -> None:
        """Moves the view by so many pixels."""
        frame = self.canvas.frame
        self._look_at(frame.first_second + right * frame.seconds / frame.width, frame.seconds)
        self.down.setValue(self.down.value() + down)

    def bar_at(self, point: QPoint) -> Bar | None:
        """With a row per package, its name and its whole row count as the bar."""
        second, row = self.canvas.locate(point)
        found = self.picture.bar_near(row, second) if self.picture and row is not None else None
        frame = self.canvas.frame
        if found is None or (self._lanes and found[1] * frame.width / frame.seconds > _REACH):
            return None
        return None if self._lanes and second < frame.first_second else found[0]

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QMouseEvent):
            self._mouse(event)
        elif isinstance(event, QWheelEvent):
            self._wheel(event)
        elif isinstance(event, QHelpEvent):
            QToolTip.showText(event.globalPos(), tooltip(self._tip(event.pos())), self)
        else:
            if event.type() == QEvent.Type.Resize:
                self._measure()
            return False
        return True

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if event.reason() == QContextMenuEvent.Reason.Mouse:
            self.select(self.bar_at(self.canvas.mapFrom(self, event.pos())), reveal=False)
        if self.selected:
            self.menu_wanted.emit(event.globalPos())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        timeline = self._timeline
        if not (
            timeline and timeline.bars and (self._move_view(event) or self._move_selection(event, timeline))
        ):
            super().keyPressEvent(event)

    def _move_view(self, event: QKeyEvent) -> bool:
        """Pan or zoom, and return whether the key asked for that."""
        key = Qt.Key
        match event.key():
            case key.Key_Left | key.Key_Right if event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
                self.pan(self.canvas.frame.width / (-5 if event.key() == key.Key_Left else 5))
            case key.Key_PageUp | key.Key_PageDown:
                self.pan(0, self.down.pageStep() * (-1 if event.key() == key.Key_PageUp else 1))
            case key.Key_Plus | key.Key_Equal | key.Key_Minus:
                self.zoom(1 / ZOOM_STEP if event.key() == key.Key_Minus else ZOOM_STEP)
            case key.Key_0:
                self.fit()
            case _:
                return False
        return True

    def _move_selection(self, event: QKeyEvent, timeline: Timeline) -> bool:
        """Select, fold or open a bar, and return whether the key asked for that."""
        key, bar, ends = Qt.Key, self.selected, timeline.spine or timeline.top_bars
        match event.key():
            case key.Key_Left if bar:
                self.select(timeline.predecessor(bar) or bar)
            case key.Key_Right if bar:
                self.select([*timeline.successors(bar), bar][0])
            case key.Key_Up | key.Key_Down if bar:
                self._step_row(bar, -1 if event.key() == key.Key_Up else 1)
            case key.Key_Home | key.Key_Right | key.Key_Down:
                self.select(ends[0])
            case key.Key_End | key.Key_Left | key.Key_Up:
                self.select(ends[-1])
            case key.Key_Space if bar and bar.is_batch:
                self.toggle(bar)
            case key.Key_Return | key.Key_Enter if bar:
                self.opened.emit(bar)
            case key.Key_Escape:
                self.select(None)
            case _:
                return False
        return True

    @property
    def _is_zoomed(self) -> bool:
        return self.along.maximum() > 0

    def _rebuild(self) -> None:
        if self._timeline:
            picture = Picture(self._timeline, self._lanes, self._folded, self._other, self._progress)
            while self.selected and self.selected.id not in picture.index:  # It has been folded away.
                self.selected = self._timeline.parent(self.selected)
            self.canvas.show_picture(picture)
            self._find_matches()
            self._emphasise()
            self._measure()

    def _find_matches(self) -> None:
        words = self._search.casefold().split()
        bars = self._timeline.bars.values() if self._timeline and words else ()
        found = [bar for bar in bars if all(word in bar.package.name.casefold() for word in words)]
        self.matches = found if words else None

    def _emphasise(self) -> None:
        if self.picture:
            self.picture.emphasise(self.selected, self.matches)
            self.canvas.viewport().update()

    def _measure(self) -> None:
        canvas = self.canvas
        canvas.arrange()
        rows = len(self.picture.labels) if self.picture else 0
        self.down.setRange(0, max(rows * canvas.row_height - canvas.bars_height, 0))
        self.down.setPageStep(canvas.bars_height)
        self.down.setSingleStep(canvas.row_height)
        self.down.setVisible(self.down.maximum() > 0)

    def _scroll(self, pixels: int) -> None:
        """When zoomed in, the time follows the rows, so that scrolling never ends on an empty chart."""
        self.canvas.scrolled = pixels
        self.canvas.viewport().update()
        frame, span = self.canvas.frame, self._starts_in_view()
        if span and self._pressed is None and not 0 <= sum(span) / 2 - frame.first_second <= frame.seconds:
            self._look_at((sum(span) - frame.seconds) / 2, frame.seconds)

    def _slide(self, steps: int) -> None:
        first, seconds = self.canvas.whole
        self.canvas.look_at(first + seconds * steps / _PAN_STEPS, self.canvas.frame.seconds)

    def _look_at(self, first_second: float, seconds: float) -> None:
        self.canvas.look_at(first_second, seconds)
        frame, (first, whole) = self.canvas.frame, self.canvas.whole
        page = round(_PAN_STEPS * frame.seconds / whole)
        self.along.blockSignals(True)
        self.along.setRange(0, max(_PAN_STEPS - page, 0))
        self.along.setPageStep(page)
        self.along.setSingleStep(page // 10 + 1)
        self.along.setValue(round(_PAN_STEPS * (frame.first_second - first) / whole))
        self.along.blockSignals(False)
        self.along.setVisible(self._is_zoomed)

    def _reveal(self, bar: Bar) -> None:
        """Also its predecessor, where both fit."""
        assert self.picture is not None
        frame, before = self.canvas.frame, self.picture.timeline.predecessor(bar)
        height, room = frame.row_height, self.canvas.bars_height
        for shown in filter(None, (before, bar)):
            top = self.picture.row_of(shown) * height
            self.down.setValue(min(max(self.down.value(), top + 2 * height - room), top - height))
        if not 0 <= bar.start - self.canvas.frame.first_second <= frame.seconds * 0.98:
            self._look_at(bar.start - frame.seconds / 3, frame.seconds)
        self._close_in(bar)

    def _close_in(self, bar: Bar) -> None:
        """Among thousands of rows, those in view start within a few pixels of each other."""
        frame, span = self.canvas.frame, self._starts_in_view()
        if span and self.down.maximum() > _MANY_PAGES * self.down.pageStep():
            seconds = 2 * max(span[1] - span[0], bar.end - bar.start)
            if 0 < seconds < frame.seconds / 10:
                self._look_at(bar.start - seconds / 2, seconds)

    def _starts_in_view(self) -> tuple[float, float] | None:
        if self.picture is None or self._lanes:
            return None
        return self.picture.span_of(self.canvas.frame.rows(len(self.picture.rows)))

    def _step_row(self, bar: Bar, step: int) -> None:
        assert self.picture is not None
        if found := self.picture.bar_near(self.picture.row_of(bar) + step, (bar.start + bar.end) / 2):
            self.select(found[0])

    def _mouse(self, event: QMouseEvent) -> None:
        point, kind = event.position().toPoint(), event.type()
        if kind == QEvent.Type.MouseMove:
            if self._pressed is not None:
                moved = self._pressed - point
                if self._dragged or moved.manhattanLength() >= _DRAG:
                    self._pressed, self._dragged = point, True
                    self.pan(moved.x(), moved.y())
        elif event.button() != Qt.MouseButton.LeftButton:
            return
        elif kind == QEvent.Type.MouseButtonPress:
            self._pressed, self._dragged = point, False
            self.setFocus()
        elif kind == QEvent.Type.MouseButtonDblClick:
            if (bar := self.bar_at(point)) and bar.is_batch:
                self.toggle(bar)
            elif bar:
                self.select(bar, reveal=False)
                self.opened.emit(bar)
        elif self._pressed is not None:
            self._pressed = None
            if not self._dragged:
                self._click(point)

    def _click(self, point: QPoint) -> None:
        bar = self.bar_at(point)
        on_name = self.canvas.locate(point)[0] < self.canvas.frame.first_second
        if bar and bar.is_batch and on_name:
            self.toggle(bar)
        else:
            self.select(None if bar is self.selected else bar, reveal=False)

    def _wheel(self, event: QWheelEvent) -> None:
        """The wheel scrolls the rows. It zooms with Ctrl, or when there is nothing to scroll."""
        turn, keys = event.angleDelta(), event.modifiers()
        if turn.x() or keys & Qt.KeyboardModifier.ShiftModifier:
            self.pan(-(turn.x() or turn.y()))
        elif keys & Qt.KeyboardModifier.ControlModifier or not self.down.maximum():
            second = max(self.canvas.locate(event.position().toPoint())[0], self.canvas.frame.first_second)
            self.zoom(ZOOM_STEP ** (turn.y() / 240), second)
        else:
            self.pan(0, -turn.y() * self.canvas.row_height // 40)

    def _tip(self, point: QPoint) -> str:
        if bar := self.bar_at(point):
            return f"{bar.package.full_name}\n{self._describe(bar)}"
        if self._timeline is None or point.y() < self.canvas.foot.y():
            return ""
        steps = self._timeline.concurrency.steps
        at = bisect_right(steps, self.canvas.locate(point)[0], key=lambda step: step[0])
        return (
            f"{count(steps[at - 1][1] if at else 0, 'package')} running here.\n{width_words(self._timeline)}"
        )

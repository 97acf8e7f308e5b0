"""The batches that are running, each with its progress and expected finish."""

from collections.abc import Sequence

from PySide6.QtWidgets import QFrame, QProgressBar, QWidget

from catalog_admin.domain.timing import words
from catalog_admin.domain.timing.progress import RunProgress
from catalog_admin.domain.wording import listing
from catalog_admin.gui.pages.today.detail import link_button
from catalog_admin.gui.theme import colour
from catalog_admin.gui.widgets.text import Label, row, stacked
from catalog_admin.gui.workspace import Focus, Workspace
from catalog_admin.service.columns.tones import Tone

_MOST_SHOWN = 3


class RunningLine(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._focus = Focus()
        self.bar = QProgressBar(textVisible=False)
        self.bar.setFixedHeight(4)
        self.bar.setStyleSheet(
            f"QProgressBar {{ border: none; background: {colour('line').name()}; }}"
            f"QProgressBar::chunk {{ background: {colour(Tone.INFO).name()}; }}"
        )
        self.summary, self.activity = Label(), Label(role="note")
        text = stacked(self.summary, self.bar, self.activity, spacing=3)
        self.link = link_button("Timeline", lambda: workspace.go("timeline", self._focus))
        self.setLayout(line := row(text, self.link))
        line.setContentsMargins(0, 0, 0, 0)
        line.setStretch(0, 1)

    def show_progress(self, progress: RunProgress) -> None:
        self._focus = Focus(progress.batch.id, progress.run.id)
        self.bar.setAccessibleName(f"Progress of {progress.batch.name}")
        self.link.setAccessibleName(f"Show {progress.batch.name} on the timeline")
        self.bar.setVisible(bool(progress.total))
        self.bar.setRange(0, progress.total or 1)
        self.bar.setValue(progress.done)
        self.summary.say(words.progress_words(progress), Tone.WARNING if progress.may_be_late else None)
        self.activity.say(words.activity_words(progress))


class RunningPanel(QFrame):
    """Hidden while nothing runs."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.setObjectName("card")
        self.setAccessibleName("Running now")
        self.lines = [RunningLine(workspace) for _ in range(_MOST_SHOWN)]
        self.others = Label(role="note")
        self.setLayout(stacked(*self.lines, self.others, margins=(12, 8, 8, 8)))
        self.hide()

    def show_running(self, found: Sequence[RunProgress]) -> None:
        ranked = sorted(found, key=lambda run: (not run.is_late, not run.may_be_late, -(run.total or 0)))
        for at, line in enumerate(self.lines):
            line.setVisible(at < len(ranked))
            if at < len(ranked):
                line.show_progress(ranked[at])
        others = [run.batch.name for run in ranked[_MOST_SHOWN:]]
        self.others.say(f"Also running: {listing(others, 5)}." if others else "")
        self.setVisible(bool(ranked))

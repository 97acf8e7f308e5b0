"""The story of one execution, reached from any page or by its ID."""

from collections.abc import Iterator
from functools import partial
from html import escape

from PySide6.QtCore import QUrl
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QLineEdit, QTextBrowser, QWidget

from catalog_admin.domain.explain import Basis, Line
from catalog_admin.domain.wording import count
from catalog_admin.errors import AdminError
from catalog_admin.gui.dialogs.monitor import MonitorLinkDialog, open_in_monitor
from catalog_admin.gui.theme import colour
from catalog_admin.gui.widgets.notice import Dialog, Notice
from catalog_admin.gui.widgets.text import Label, button, caption, row
from catalog_admin.gui.workspace import Focus, Workspace
from catalog_admin.service.columns.tones import RESULT_TONES, Tone
from catalog_admin.service.explain import Explanation, as_text, explain

_BASIS_TONES = {Basis.RECORDED: Tone.MUTED, Basis.INFERRED: Tone.SPECIAL, Basis.FORECAST: Tone.INFO}
_MOST_SHOWN = 50  # errors or row counts; Copy has them all
_LONGEST_ERROR = 2000
_MONITOR_LINKS = (
    '<a href="monitor:open">Open this run in Data Factory</a> · <a href="monitor:change">Set the factory…</a>'
)


def show_explanation(workspace: Workspace, parent: QWidget, execution_id: int | str) -> None:
    dialog = ExplainDialog(workspace, parent)
    dialog.open()
    dialog.look_up(str(execution_id))
    dialog.story.setFocus()


class ExplainDialog(Dialog):
    def __init__(self, workspace: Workspace, parent: QWidget) -> None:
        super().__init__(parent, "Explain a run")
        self._workspace = workspace
        self._trail: list[Explanation] = []
        self._unfolded = False  # whether the messages under the root cause are shown
        self.field = QLineEdit(placeholderText="Execution ID or Data Factory run ID")
        self.back = button("&Back", self._go_back)
        self.problem = Notice()
        self.subject = Label(role="note")
        self.headline = Label(role="headline")
        self.story = QTextBrowser(openLinks=False)
        self.story.setAccessibleName("Story")
        self.story.document().setDocumentMargin(8)
        self.story.setPlaceholderText("Type or paste an ID above, and press Enter.")
        self.story.anchorClicked.connect(self._follow)
        go = button("&Explain", lambda: self.look_up(self.field.text()))
        self.body.addLayout(row(caption("&Run", self.field), self.field, go, self.back))
        for part in (self.problem, self.subject, self.headline):
            self.body.addWidget(part)
        self.body.addWidget(self.story, 1)
        self._about_the_run = [
            button("Show the &package", lambda: self._go("packages")),
            button("Show on the &timeline", lambda: self._go("timeline")),
            button("&Copy", self._copy),
        ]
        self.add_close(*self._about_the_run)
        go.setDefault(True)
        self.resize(130 * self.fontMetrics().averageCharWidth(), 34 * self.fontMetrics().height())
        self._show()

    def look_up(self, text: str) -> None:
        job = partial(explain, self._workspace.session, text)
        self._workspace.run(self, "Reading the run's details", job, self._arrive, self._refuse, key="explain")

    def _refuse(self, error: AdminError) -> None:
        self.problem.say_error(error)
        self.field.selectAll()
        self.field.setFocus()

    def _arrive(self, explanation: Explanation) -> None:
        if self._trail and self._trail[-1].story.run.id == explanation.story.run.id:
            self._trail.pop()
        self._trail.append(explanation)
        if explanation.monitor_url and not self._workspace.analysis.preferences.monitor_link:
            self._workspace.reload_preferences()  # The run was named by a link, which is now saved.
        self._unfolded = False
        self._show()

    def _go_back(self) -> None:
        self._trail.pop()
        self._show()

    def _show(self) -> None:
        self.problem.hide()
        self.back.setEnabled(len(self._trail) > 1)
        for action in self._about_the_run:
            action.setEnabled(bool(self._trail))
        if not self._trail:
            self.subject.say("")
            self.headline.say("")
            return
        explanation = self._trail[-1]
        story = explanation.story
        self.field.setText(str(story.run.id))
        self.subject.say(explanation.subject)
        self.headline.say(
            story.headline, Tone.WARNING if story.is_false_success else RESULT_TONES[story.result]
        )
        rows = "".join(_rows(explanation, self._unfolded))
        self.story.setHtml(f'<table cellspacing="0" cellpadding="4">{rows}</table>')

    def _follow(self, link: QUrl) -> None:
        if link.scheme() == "fold":
            self._unfolded = not self._unfolded
            self._show()
        elif link.toString() == "monitor:open":
            open_in_monitor(self._workspace, self, self._trail[-1].story.run)
        elif link.toString() == "monitor:change":
            MonitorLinkDialog(self._workspace, self).open()
        else:
            self.look_up(link.path())

    def _go(self, page: str) -> None:
        run = self._trail[-1].story.run
        self.accept()
        self._workspace.go(page, Focus(run.package_id, run.id))

    def _copy(self) -> None:
        QGuiApplication.clipboard().setText("\n".join(as_text(self._trail[-1])))


def _rows(explanation: Explanation, unfolded: bool) -> Iterator[str]:
    errors = explanation.error_lines
    if explanation.cause_line:
        yield _row("Cause", Tone.BAD, f"<b>{escape(explanation.cause_line)}</b>")
    if explanation.root and errors:
        label = f"{'Hide' if unfolded else 'Show'} {count(len(errors), 'logged message')}"
        yield _row("", Tone.BAD, f'<a href="fold:messages">{label}</a>')
        yield from _listed("Error", Tone.BAD, errors if unfolded else [])
    for line in explanation.story.lines:
        yield _row(line.basis.capitalize(), _BASIS_TONES[line.basis], _linked(line))
    if explanation.where_to_look:
        yield _row("Recorded", Tone.MUTED, explanation.where_to_look)
    if explanation.story.run.external_id:
        yield _row("Monitor", Tone.MUTED, _MONITOR_LINKS)
    yield from _listed("Error", Tone.BAD, [] if explanation.root else errors)
    yield from _listed("Rows", Tone.MUTED, explanation.count_lines)


def _listed(title: str, tone: Tone, texts: list[str]) -> Iterator[str]:
    for text in texts[:_MOST_SHOWN]:
        yield _row(title, tone, escape(text if len(text) <= _LONGEST_ERROR else f"{text[:_LONGEST_ERROR]}…"))
    if len(texts) > _MOST_SHOWN:
        yield _row("", tone, f"and {len(texts) - _MOST_SHOWN:,} more, which Copy includes")


def _row(title: str, tone: Tone, html: str) -> str:
    label = f'<td style="color: {colour(tone).name()}; white-space: nowrap; padding-right: 10px">{title}</td>'
    return f'<tr>{label}<td style="white-space: pre-wrap">{html}</td></tr>'


def _linked(line: Line) -> str:
    return "".join(
        f'<a href="run:{part}">{part}</a>' if isinstance(part, int) else escape(part) for part in line.parts
    )

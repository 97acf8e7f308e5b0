"""The selected bar in words, with the ways onward."""

from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QFrame

from catalog_admin.domain.forecast.now import package_status
from catalog_admin.domain.forecast.words import reasons
from catalog_admin.domain.precedence import words
from catalog_admin.domain.precedence.stored import Agreement
from catalog_admin.domain.precedence.timeline import Bar
from catalog_admin.domain.runs.result import RunResult
from catalog_admin.gui.dialogs.explain import show_explanation
from catalog_admin.gui.dialogs.row_menu import add_common_actions
from catalog_admin.gui.widgets.text import Label, button, popup_menu, row, stacked
from catalog_admin.gui.workspace import Focus, Workspace
from catalog_admin.service.columns.tones import tone_of
from catalog_admin.service.timeline import RunView

_HINT = "Click a bar to light its chain."


def describe(view: RunView, bar: Bar) -> str:
    batch_runs, catalog = view.batch_runs, view.batch_runs.catalog
    lines = [
        *([view.causes[bar.id]] if bar.id in view.causes else []),
        f"{bar.result}, {words.times_words(bar)}",
        words.took_words(batch_runs, bar),
        words.link_words(catalog, bar),
    ]
    if bar.result == RunResult.STUCK:
        status = package_status(batch_runs.history, bar.package, catalog.now, catalog.settings.expiry_hours)
        lines += [" ".join(reasons(catalog, status))] if status.unfinished == bar.run else []
    stored = view.stored.links.get(bar.package.id)
    if stored and stored.verdict == Agreement.DIFFERS and view.stored.run == view.timeline.run:
        lines.append(f"The catalog stores {words.name_of(catalog, stored.stored, 'no predecessor')} instead.")
    return "\n".join(lines)


class Details(QFrame):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.setObjectName("card")
        self.setAccessibleName("Selected run")
        self._workspace = workspace
        self._bar: Bar | None = None
        self.title, self.text, self.hint = Label(role="heading"), Label(), Label(role="note")
        self._buttons = (button("Show the package", self._show_package), button("Explain", self.explain))
        labels = self.title, self.text, self.hint
        for label in labels:
            label.setMinimumWidth(1)  # One long name must not widen the panel.
        self.setLayout(stacked(*labels, row(*self._buttons, None), spacing=3))

    def show_bar(self, view: RunView, bar: Bar | None) -> None:
        self._bar = bar
        self.title.say(
            f"{bar.package.name}, run {bar.id}" if bar else "", tone_of(bar.result) if bar else None
        )
        self.text.say(describe(view, bar) if bar else "")
        self.hint.say("" if bar else " ".join(filter(None, (_HINT, words.CAVEAT, view.stored.brief))))
        for shown in self._buttons:
            shown.setVisible(bar is not None)

    def explain(self) -> None:
        if self._bar:
            show_explanation(self._workspace, self, self._bar.id)

    def show_menu(self, position: QPoint) -> None:
        menu = popup_menu(self)
        if self._bar:
            add_common_actions(menu, self._workspace, self, [self._bar.package.id], self._bar.id)
        menu.popup(position)

    def _show_package(self) -> None:
        if self._bar:
            self._workspace.go("packages", Focus(self._bar.package.id, self._bar.id))

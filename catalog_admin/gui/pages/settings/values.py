"""The settings, and the edits that wait for their confirmation."""

from PySide6.QtWidgets import QWidget

from catalog_admin.domain.catalog import known_settings
from catalog_admin.domain.catalog.known_settings import full_name, known_key, meaning_of
from catalog_admin.domain.catalog.settings import EXPIRY, PRESERVE_SKIPS, Setting
from catalog_admin.domain.changes.requests import SetSettings
from catalog_admin.domain.wording import count, listing
from catalog_admin.gui.dialogs.changes.dialog import propose
from catalog_admin.gui.pages.settings.editor import Editor
from catalog_admin.gui.widgets.table import DataTable
from catalog_admin.gui.widgets.text import Label, button, row, stacked
from catalog_admin.gui.workspace import Workspace
from catalog_admin.service.columns.column import Column, time_column
from catalog_admin.service.columns.tones import Tone


class ValuesPane(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace
        self.typed: dict[str, str] = {}  # by code and key
        self.table = DataTable[Setting](
            "Settings", self._columns(), full_name, "The catalog has no settings."
        )
        self.editor = Editor()
        self.missing = Label(role="note")
        self.waiting = Label()
        self.calculator = button("&Calculate the expiry", lambda: workspace.go("expiry"))
        self.discard_button = button("&Discard", self._discard)
        self.review_button = button("", self._review, primary=True)
        top = row(self.table.search_box(), None)
        foot = row(self.calculator, self.waiting, self.discard_button, self.review_button, grow=self.waiting)
        self.setLayout(stacked(top, self.table, self.missing, self.editor, foot, grow=self.table, margins=0))
        self.table.chosen.connect(self._show_editor)
        self.table.opened.connect(lambda: self.editor.field.setFocus())
        self.editor.edited.connect(self._keep)
        self.editor.entered.connect(self.review_button.click)

    def fill(self) -> None:
        settings = self.workspace.analysis.catalog.settings
        order = list(known_settings.KNOWN)

        def place(setting: Setting) -> tuple[int, int]:
            key = known_key(setting)
            topic = known_settings.TOPICS.index(meaning_of(setting).topic)
            return topic, order.index(key) if key else len(order)

        rows = sorted(settings.rows, key=place)
        self.typed = {full_name(s): typed for s in rows if (typed := self._edit_of(s)) is not None}
        absent = [key for key in known_settings.NEWER_KEYS if not settings.find(key)]
        upgrade = known_settings.missing_key(EXPIRY).remedy
        self.missing.say(f"This catalog has no {' and no '.join(absent)}. {upgrade}" if absent else "")
        self.table.set_rows(rows)
        if rows and not self.table.current() and not self.table.rows.search:
            self.table.reveal([full_name(rows[0])])
        self._show_editor()
        self._show_waiting()

    def reveal(self, key: str) -> None:
        if setting := self.workspace.analysis.catalog.settings.find(key):
            self.table.reveal([full_name(setting)])
            self.editor.field.setFocus()

    def _columns(self) -> list[Column[Setting]]:
        def edit_words(setting: Setting) -> str:
            typed = self._edit_of(setting)
            return "" if typed is None else known_settings.value_words(typed)

        def warn(setting: Setting) -> Tone | None:
            return Tone.WARNING if known_settings.mistake(setting) else None

        def is_private(setting: Setting) -> bool:
            return known_settings.is_private_setting(setting.key, setting.value or self._edit_of(setting))

        return [
            Column("Key", lambda setting: setting.key),
            Column("Code", lambda setting: setting.code, hidden=True),
            Column(
                "Value",
                lambda setting: known_settings.value_words(setting.value),
                tone=warn,
                private=is_private,
            ),
            Column(
                "New value",
                edit_words,
                tone=lambda s: Tone.BAD if self._is_invalid(s) else Tone.INFO,
                private=lambda s: is_private(s) and bool(edit_words(s)),
            ),
            Column("In effect", known_settings.effect_words, tone=warn),
            time_column("Last changed", lambda setting: setting.updated, minor=True),
            Column("Topic", lambda setting: meaning_of(setting).topic, hidden=True),
            Column("Meaning", self._explanation, minor=True),
        ]

    def _explanation(self, setting: Setting) -> str:
        if known_key(setting) != PRESERVE_SKIPS:
            return meaning_of(setting).text
        reached = sum(package.is_adf for package in self.workspace.analysis.catalog.packages.values())
        return f"{meaning_of(setting).text} It reaches {count(reached, 'Data Factory package')} here."

    def _edit_of(self, setting: Setting) -> str | None:
        typed = self.typed.get(full_name(setting))
        if typed is None or typed == (setting.value or ""):
            return None
        stored = meaning_of(setting).stored(typed)
        return None if stored is not None and stored == setting.value else typed

    def _is_invalid(self, setting: Setting) -> bool:
        typed = self._edit_of(setting)
        return typed is not None and meaning_of(setting).stored(typed) is None

    def _edits(self) -> dict[Setting, str]:
        return {s: typed for s in self.table.rows.values if (typed := self._edit_of(s)) is not None}

    def _show_editor(self) -> None:
        setting = self.table.current()
        self.editor.setVisible(setting is not None)
        self.calculator.setVisible(setting is not None and known_key(setting) == EXPIRY)
        if setting:
            self.editor.show_setting(setting, self._edit_of(setting), self._explanation(setting))

    def _keep(self, setting: Setting, typed: str) -> None:
        self.typed[full_name(setting)] = typed
        self.table.viewport().update()
        self._show_waiting()

    def _show_waiting(self) -> None:
        edits = self._edits()
        invalid = [setting.key for setting in edits if self._is_invalid(setting)]
        if invalid:
            self.waiting.say(f"Correct {listing(invalid)} first.", Tone.BAD)
        else:
            self.waiting.say("Nothing is written until you review and confirm.", Tone.MUTED)
        self.review_button.setText(f"&Review {count(len(edits), 'change') if edits else 'changes'}…")
        self.review_button.setEnabled(bool(edits) and not invalid)
        self.discard_button.setEnabled(bool(edits))

    def _discard(self) -> None:
        self.typed.clear()
        self.fill()

    def _review(self) -> None:
        values = {full_name(setting): typed for setting, typed in self._edits().items()}
        propose(self.workspace, self, SetSettings(values))

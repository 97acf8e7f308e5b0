"""Setting what counts as a finding in one catalog."""

from dataclasses import asdict, replace
from typing import Any

from PySide6.QtWidgets import QDoubleSpinBox, QFormLayout, QWidget

from catalog_admin.domain.preferences import Thresholds
from catalog_admin.gui.widgets.notice import Dialog
from catalog_admin.gui.widgets.text import Label, button, caption
from catalog_admin.gui.workspace import Workspace

# The caption, the unit, and what having no value means where that is allowed.
_FIELDS = {
    "days": ("Report a past loss, delay or slowdown for:", " days", ""),
    "flag_hours": ("Report a skip flag once it is this old:", " h", "As soon as it will cost a load"),
    "late_minutes": ("A scheduled start is missed after:", " min", ""),
    "load_hours": ("Every package must have loaded within:", " h", "Its own rhythm"),
    "slow_factor": ("A load is slow if it takes:", " times as long", ""),
    "retired_days": ("An unused package is retired after:", " days", ""),
}


class ThresholdsDialog(Dialog):
    def __init__(self, workspace: Workspace, parent: QWidget) -> None:
        super().__init__(parent, "Thresholds")
        self._workspace = workspace
        self.boxes: dict[str, QDoubleSpinBox] = {}
        form = QFormLayout()
        for name, (text, unit, unset) in _FIELDS.items():
            box = self.boxes[name] = QDoubleSpinBox(suffix=unit, decimals=1)
            box.setSpecialValueText(unset)
            box.setRange(0 if unset else 0.1, 100_000)
            form.addRow(caption(text, box), box)
        self.body.addWidget(Label(f"The window, check and watch all use these for {workspace.session.name}."))
        self.body.addLayout(form)
        self.add_save(self._save, button("&Defaults", lambda: self._show(Thresholds())))
        self._show(workspace.analysis.preferences.thresholds)
        self._first_shown = self._values()

    def _show(self, thresholds: Thresholds) -> None:
        for name, box in self.boxes.items():
            box.setValue(asdict(thresholds)[name] or 0)

    def _values(self) -> dict[str, Any]:
        return {name: box.value() or None for name, box in self.boxes.items()}

    def _save(self) -> None:
        changed = {name: value for name, value in self._values().items() if value != self._first_shown[name]}
        self._workspace.change_preferences(lambda p: replace(p, thresholds=replace(p.thresholds, **changed)))
        self.accept()

"""Choosing the days to load again. The plan itself is shown by the confirmation."""

from collections.abc import Collection, Iterable
from datetime import date, timedelta

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QHeaderView,
    QLineEdit,
    QTableWidget,
    QTableWidgetItem,
    QWidget,
)

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.changes.plan import members
from catalog_admin.domain.changes.reload import ValuesNeeded
from catalog_admin.domain.changes.requests import Reload
from catalog_admin.domain.schedule.plain import parse_date
from catalog_admin.domain.wording import listing, moment
from catalog_admin.errors import AdminError
from catalog_admin.gui.dialogs.changes.dialog import propose
from catalog_admin.gui.widgets.notice import Dialog, Notice
from catalog_admin.gui.widgets.text import Label, caption, holder, literal, row
from catalog_admin.gui.workspace import Workspace
from catalog_admin.service.reloading import planned_reload
from catalog_admin.work import Work

RELOAD_WORDS = "Re&load these days…"
_COLUMNS = ("Mark", "Holds now", "First bad load", "Value before it")


def days_of(analysis: Analysis, run_ids: Iterable[int | None]) -> set[date]:
    """Return the days of the cycles that these runs count for."""
    runs = (analysis.catalog.by_id.get(id) for id in run_ids if id is not None)
    return {cycle.start.date() for run in runs if run and (cycle := analysis.ledger.cycle_of(run))}


class ReloadDialog(Dialog):
    def __init__(
        self, workspace: Workspace, parent: QWidget, package_ids: Collection[int], days: Collection[date] = ()
    ) -> None:
        """A batch among `package_ids` stands for its packages. `days` default to the recent ones."""
        super().__init__(parent.window(), "Reload these days")
        analysis, self._workspace = workspace.analysis, workspace
        catalog, self._ids = analysis.catalog, set(package_ids)
        for id in self._ids & catalog.batch_ids:
            self._ids |= members(catalog, catalog.packages[id])
        batches = {catalog.batch_of(id) for id in package_ids}
        self._batch = batches.pop() if len(batches) == 1 and not self._ids & catalog.batch_ids else None
        self._asked: list[int] = []  # the marks in the table
        recent = catalog.now - timedelta(days=min(analysis.preferences.thresholds.days, 3650))
        self.first = QLineEdit(str(min(days, default=recent.date())))
        self.last = QLineEdit(str(max(days)) if days else "", placeholderText="Today")
        self.whole_batch = QCheckBox(f"The whole &batch {literal(self._batch.name if self._batch else '')}")
        self.every_load = QCheckBox("Take &every load of these days as bad, even if it looks whole")
        self.repeat_unsafe = QCheckBox("Include packages that are &unsafe to repeat")
        self.problem = Notice()
        self.values = QTableWidget(0, len(_COLUMNS))
        self.other_value = QLineEdit(placeholderText="Leave those packages out")
        self._asking = holder(row(caption("Value for the &rest", self.other_value), self.other_value))
        self._lay_out(listing(sorted(catalog.packages[id].name for id in set(package_ids))))
        self.whole_batch.setVisible(self._batch is not None)
        self.repeat_unsafe.setVisible(bool(analysis.preferences.unsafe_ids))
        for signal in (
            self.first.textEdited,
            self.last.textEdited,
            self.whole_batch.toggled,
            self.every_load.toggled,
        ):
            signal.connect(self._forget_values)
        self._forget_values()
        self.resize(100 * self.fontMetrics().averageCharWidth(), self.sizeHint().height())

    def _lay_out(self, names: str) -> None:
        self.values.setAccessibleName("Values of the marks")
        self.values.setHorizontalHeaderLabels(_COLUMNS)
        self.values.setTabKeyNavigation(False)
        self.values.verticalHeader().hide()
        self.values.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.values.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.body.addWidget(Label(f"Reload {names}", "heading"))
        self.body.addWidget(
            Label(
                "Each high-water mark is set back to its value before the first bad load of these days, so "
                "that the next load reads from there up to now. You see the plan first."
            )
        )
        self.body.addLayout(
            row(caption("&From", self.first), self.first, caption("Un&til", self.last), self.last, None)
        )
        for part in (
            self.whole_batch,
            self.every_load,
            self.repeat_unsafe,
            self.problem,
            self.values,
            self._asking,
        ):
            self.body.addWidget(part)
        self.body.addStretch()
        self.add_save(self.accept, text="&Preview…")

    def accept(self) -> None:
        """Go on to the confirmation, once nothing is left to ask."""
        session, is_live = self._workspace.session, self._workspace.is_live
        try:
            request = self._request()
        except AdminError as error:
            self._refuse(error)
            return

        def plan(work: Work) -> None:
            if is_live:
                session.refresh(work)
            planned_reload(session, request, work)

        def go_on(_: None) -> None:
            propose(self._workspace, self.parentWidget() or self, request)
            Dialog.accept(self)

        self._workspace.run(self, "Working out the reload", plan, go_on, self._refuse, key="reload")

    def _request(self) -> Reload:
        catalog = self._workspace.analysis.catalog
        typed = (self.values.item(at, len(_COLUMNS) - 1) for at in range(len(self._asked)))
        texts = (item.text().strip() if item else "" for item in typed)
        return Reload(
            members(catalog, self._batch) if self._batch and self.whole_batch.isChecked() else self._ids,
            parse_date(self.first.text()),
            parse_date(self.last.text()) if self.last.text().strip() else None,
            self.every_load.isChecked(),
            self.repeat_unsafe.isChecked(),
            {id: text for id, text in zip(self._asked, texts, strict=True) if text},
            self.other_value.text() if self._asked else None,
        )

    def _refuse(self, error: AdminError) -> None:
        if not isinstance(error, ValuesNeeded):
            self.problem.say_error(error)
            return
        self.problem.say(
            "Type what each held before its first bad load. Moves are logged while the setting "
            "AuditConfigVariable is Y.",
            title="The history does not show the earlier values of these marks.",
        )
        self._asked = [mark.id for mark in error.marks]
        self.values.setRowCount(len(error.marks))
        for at, (mark, time) in enumerate(error.marks.items()):
            for column, text in enumerate((mark.label, mark.value or "", moment(time))):
                self.values.setItem(at, column, item := QTableWidgetItem(text))
                item.setFlags(Qt.ItemFlag.ItemIsEnabled)
        self.values.show()
        self.resize(self.width(), max(self.height(), self.sizeHint().height()))
        self._asking.show()
        self.values.setCurrentCell(0, len(_COLUMNS) - 1)
        self.values.setFocus()

    def _forget_values(self) -> None:
        """Values that were typed for other days would be wrong for these."""
        self._asked = []
        self.values.setRowCount(0)
        self.other_value.clear()
        for part in (self.values, self._asking, self.problem):
            part.hide()

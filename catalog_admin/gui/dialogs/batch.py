"""A batch's own panel, where the user states its schedule, days off, deadline and retirement."""

from dataclasses import replace
from datetime import datetime
from itertools import islice

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QFormLayout, QLineEdit, QWidget

from catalog_admin.domain.preferences import Preferences
from catalog_admin.domain.schedule.days import DAY_NAMES
from catalog_admin.domain.schedule.plain import days_off_text, parse_days_off, parse_time
from catalog_admin.domain.schedule.stated import StatedBatch
from catalog_admin.domain.schedule.timetable import Timetable
from catalog_admin.domain.schedule.words import inferred_words, missed_words, retirement_words
from catalog_admin.domain.wording import moment
from catalog_admin.gui.dialogs.schedule_fields import FieldMessage, ScheduleFields
from catalog_admin.gui.widgets.notice import Dialog, Notice
from catalog_admin.gui.widgets.text import Label, caption, choice_box
from catalog_admin.gui.workspace import Workspace
from catalog_admin.service.columns.tones import Tone
from catalog_admin.work import Work

_STARTS_SHOWN = 5


def edit_batch(workspace: Workspace, parent: QWidget, batch_id: int) -> "BatchDialog":
    dialog = BatchDialog(workspace, parent, batch_id)
    dialog.open()
    return dialog


class BatchDialog(Dialog):
    def __init__(self, workspace: Workspace, parent: QWidget, batch_id: int) -> None:
        super().__init__(parent, "Batch")
        self._workspace, self._analysis, self._batch_id = workspace, workspace.analysis, batch_id
        catalog = self._analysis.catalog
        timetable = self._timetable = self._analysis.schedules.of(batch_id)
        stated = timetable.stated
        form = QFormLayout()
        self.inferred = Label(inferred_words(timetable))
        form.addRow("Its history shows:", self.inferred)
        self._add_job_field(form)
        self.schedule = ScheduleFields(form, stated, catalog.now.date())
        self.days_off = QLineEdit(days_off_text(stated.days_off))
        year = catalog.now.year
        self.days_off.setPlaceholderText(f"Such as {year}-05-01, {year}-12-24..{year}-12-26")
        form.addRow(caption("Days &off:", self.days_off), self.days_off)
        self.days_off_problem = FieldMessage(form)
        self.deadline = QLineEdit(f"{stated.deadline:%H:%M}" if stated.deadline else "")
        self.deadline.setPlaceholderText("When it must have finished, such as 06:30")
        form.addRow(caption("&Deadline:", self.deadline), self.deadline)
        self.deadline_problem = FieldMessage(form)
        self.retired = QCheckBox("&Retired: it will not start again")
        self.retired.setChecked(timetable.is_retired)
        form.addRow("", self.retired)
        if retirement_words(timetable):
            form.addRow("", Label(f"{retirement_words(timetable)}.", "note"))
        self.words, self.starts, self.missed = Label(), Label(), Label()
        self.starts.setMinimumHeight(_STARTS_SHOWN * self.fontMetrics().lineSpacing())
        self.starts.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.problem = Notice()
        self.body.addWidget(Label(catalog.packages[batch_id].full_name, "headline"))
        note = f"What you state changes no job and nothing in the catalog. Times are {catalog.clock}."
        self.body.addWidget(Label(note, "note"))
        self.body.addLayout(form)
        for part in Label("Next starts", "heading"), self.words, self.starts, self.missed, self.problem:
            self.body.addWidget(part)
        self.body.addStretch(1)
        self.save_button = self.add_save(self.accept)
        self.setMinimumWidth(84 * self.fontMetrics().averageCharWidth())
        for signal in (
            self.schedule.changed,
            self.days_off.textChanged,
            self.deadline.textChanged,
            self.retired.toggled,
            self.job.currentIndexChanged,
        ):
            signal.connect(self._check)
        self._show_preview(timetable)
        self._check()

    def _add_job_field(self, form: QFormLayout) -> None:
        """Add the choice of its Agent job, which is shown only if there is one to choose."""
        jobs, chosen = self._analysis.schedules.jobs, self._timetable.stated.job
        names = dict.fromkeys(
            filter(None, [*(link.job.name for link in jobs.candidates(self._batch_id)), chosen])
        )
        titles: dict[str | None, str] = {
            None: "Found by its steps and times",
            **{name: name for name in names},
            "": "None starts it",
        }
        self.job = choice_box(titles, chosen)
        self.job_words = Label(jobs.words(self._batch_id), "note")
        form.addRow(caption("Agent &job:", self.job), self.job)
        form.addRow("", self.job_words)
        for field in self.job, self.job_words:
            form.setRowVisible(field, bool(names) or chosen is not None)

    def accept(self) -> None:
        if (stated := self._read()) is None:
            return
        before = vars(self._timetable.stated)
        # Only what was edited, so that whatever a command has stated meanwhile is kept.
        edits = {name: value for name, value in vars(stated).items() if value != before[name]}
        if edits.keys() & stated.schedule_fields.keys():
            edits |= stated.schedule_fields

        def change(preferences: Preferences) -> Preferences:
            return preferences.with_stated(self._batch_id, **edits)

        # Saved here first, so that a failure leaves the panel open with what was typed.
        with self.problem.catching():
            self._workspace.session.change_preferences(change)
            self._workspace.change_preferences(change)
            super().accept()

    def _read(self) -> StatedBatch | None:
        """Return what the fields state, or None after saying at each field what is wrong with it."""
        timetable, typed = self._timetable, self.deadline.text().strip()
        schedule = self.schedule.read()
        days_off = self.days_off_problem.check(lambda: parse_days_off(self.days_off.text()))
        deadline = self.deadline_problem.check(lambda: parse_time(typed) if typed else None)
        if schedule is None or days_off is None or (typed and deadline is None):
            return None
        stated = timetable.stated.with_schedule_of(schedule, self._analysis.catalog.now)
        if not self.retired.isChecked():
            stated = replace(stated, retired_at=None)
        elif not timetable.is_retired:
            stated = replace(stated, retired_at=timetable.retiring_time)
        return replace(stated, days_off=days_off, deadline=deadline, job=self.job.currentData())

    def _check(self) -> None:
        stated, analysis, batch_id = self._read(), self._analysis, self._batch_id
        self.save_button.setEnabled(stated is not None)

        def suppose(_: Work) -> Timetable | None:
            batches = {**analysis.preferences.batches, batch_id: stated} if stated else None
            return analysis.preferring(batches=batches).schedules.of(batch_id) if batches else None

        self._workspace.run(self, "Working out the next starts", suppose, self._show_preview, key="preview")

    def _show_preview(self, timetable: Timetable | None) -> None:
        starts = islice(timetable.starts_after(datetime.min), _STARTS_SHOWN) if timetable else ()
        self.words.setText(timetable.words if timetable else "Shown when the fields above are complete.")
        lines = "\n".join(f"{moment(start)}   {DAY_NAMES[start.weekday()]}" for start in starts)
        self.starts.setText(lines or ("None is expected." if timetable else ""))
        missed = missed_words(timetable) if timetable else ""
        self.missed.say(missed and f"By this schedule it has missed {missed}.", Tone.WARNING)
        self.resize(self.width(), max(self.height(), self.heightForWidth(self.width())))

"""The tables of progress, finish times, growth and what-ifs."""

from collections.abc import Callable
from datetime import datetime
from typing import Any, TypeVar

from catalog_admin.domain.timing.deadline import PastFinish
from catalog_admin.domain.timing.progress import Pending
from catalog_admin.domain.timing.slowing import Growth
from catalog_admin.domain.timing.what_if import LengthRange
from catalog_admin.domain.wording import duration, rough
from catalog_admin.service.columns.column import Column, number_column, time_column
from catalog_admin.service.columns.tones import Tone
from catalog_admin.service.columns.volumes import rows_column

T = TypeVar("T")


def _seconds_column(title: str, value: Callable[[T], float | None], **more: Any) -> Column[T]:
    return Column(title, lambda row: "" if (v := value(row)) is None else rough(v), value, right=True, **more)


def _state(step: Pending) -> str:
    if step.run:
        return "Running"
    return "Will not load" if step.will_skip else "To come"


def pending_columns(now: datetime) -> list[Column[Pending]]:
    return [
        Column("Package", lambda step: step.package.name),
        Column("State", _state),
        _seconds_column(
            "So far", lambda s: max((now - s.start).total_seconds(), 0) if s.run and s.start else None
        ),
        _seconds_column("Usually", lambda step: step.usual_seconds),
        time_column("Start", lambda step: step.start),
        time_column("Expected end", lambda step: step.end),
    ]


def _against_deadline(finish: PastFinish) -> str:
    if finish.late_seconds is None:
        return ""
    return f"{rough(abs(finish.late_seconds))} {'late' if finish.is_late else 'early'}"


FINISH_COLUMNS: list[Column[PastFinish]] = [
    time_column("Finished", lambda finish: finish.end),
    Column(
        "Deadline",
        _against_deadline,
        lambda finish: finish.late_seconds,
        lambda finish: Tone.BAD if finish.is_late else None,
    ),
    Column(
        "Took",
        lambda finish: duration(finish.run.seconds or 0),
        lambda finish: finish.run.seconds,
        right=True,
        hidden=True,
    ),
    number_column("Run", lambda finish: finish.run.id, hidden=True),
    Column("In the trend", lambda finish: "Yes" if finish.is_regular else "No", hidden=True),
]

GROWTH_COLUMNS: list[Column[Growth]] = [
    Column("Package", lambda growth: growth.package.name, tip=lambda growth: growth.package.full_name),
    _seconds_column("Added to batch", lambda growth: growth.added_seconds),
    Column("Critical path", lambda growth: "On" if growth.on_critical_path else "Off", minor=True),
    _seconds_column("Took", lambda growth: None if growth.is_new else growth.seconds_before, minor=True),
    _seconds_column("Takes", lambda growth: growth.seconds_now),
    Column("Since", lambda growth: str(growth.since or ""), minor=True),
    rows_column("Rows before", lambda growth: growth.rows_before, minor=True),
    rows_column("Rows now", lambda growth: growth.rows_now, minor=True),
    Column("Likely cause", lambda growth: growth.cause),
]

LENGTH_COLUMNS: list[Column[LengthRange]] = [
    number_column("At once", lambda length: length.lanes),
    _seconds_column("Shortest", lambda length: length.shortest_seconds),
    _seconds_column("Longest", lambda length: length.longest_seconds),
]

"""The tables of volumes, of high-water marks and of their moves."""

from collections.abc import Callable
from typing import Any, TypeVar

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import MarkMove
from catalog_admin.domain.volumes.mark_values import is_private_mark
from catalog_admin.domain.volumes.marks import MarkState
from catalog_admin.domain.volumes.series import Volume
from catalog_admin.domain.volumes.words import about, state_words, verdict_words
from catalog_admin.service.columns.column import Column, number_column, time_column
from catalog_admin.service.columns.tones import Tone
from catalog_admin.service.volumes import MarkRow

T = TypeVar("T")

MARK_TONES = {MarkState.IN_FUTURE: Tone.BAD, MarkState.STOPPED: Tone.WARNING}


def rows_column(title: str, value: Callable[[T], float | None], **more: Any) -> Column[T]:
    return Column(
        title, lambda row: "" if (v := value(row)) is None else f"{v:,.0f}", value, right=True, **more
    )


def _band_words(volume: Volume) -> str:
    if (band := volume.band) is None:
        return ""
    return f"{about(band.low)} or more" if band.high is None else f"{about(band.low)} to {about(band.high)}"


VOLUME_COLUMNS: list[Column[Volume]] = [
    time_column("Started", lambda row: row.start),
    rows_column("Rows", lambda row: row.rows),
    Column(
        "Verdict",
        lambda row: verdict_words(row),
        tone=lambda row: Tone.WARNING if row.is_thin else None,
    ),
    Column(
        "Expected",
        lambda row: _band_words(row),
        lambda row: row.band and row.band.usual,
        right=True,
        minor=True,
    ),
    rows_column("Set aside", lambda row: row.set_aside or None, minor=True),
    number_column("Run", lambda row: row.run.id, hidden=True),
]


def _value_column(title: str, value: Callable[[T], str | None], **more: Any) -> Column[T]:
    def text(row: T) -> str:
        return value(row) or ""

    return Column(title, text, private=lambda row: is_private_mark(text(row)), **more)


MARK_COLUMNS: list[Column[MarkRow]] = [
    number_column("Mark", lambda row: row.status.mark.id, hidden=True),
    Column("Package", lambda row: row.status.package.name if row.status.package else "No package"),
    Column(
        "State",
        lambda row: row.status.state,
        tone=lambda row: MARK_TONES.get(row.status.state),
        tip=lambda row: state_words(row.status) or row.status.state,
    ),
    _value_column("Value", lambda row: row.status.mark.value),
    _value_column("Previous value", lambda row: row.status.mark.previous_value, hidden=True),
    time_column("Moved", lambda row: row.moved_at, minor=True),
    number_column("Run", lambda row: row.status.mark.execution_id, hidden=True),
    Column("System", lambda row: row.status.mark.system, hidden=True),
    Column("Name", lambda row: row.status.mark.name, hidden=True),
    Column("Object", lambda row: row.status.mark.object_name, minor=True),
]


def move_columns(catalog: Callable[[], Catalog]) -> list[Column[MarkMove]]:
    def package_name(move: MarkMove) -> str:
        package = None if move.package_id is None else catalog().packages.get(move.package_id)
        return package.name if package else ""

    return [
        time_column("Moved", lambda move: move.time),
        _value_column("To", lambda move: move.value),
        _value_column("From", lambda move: move.previous_value, minor=True),
        number_column("Run", lambda move: move.execution_id, minor=True),
        Column("Package", package_name, minor=True),
    ]

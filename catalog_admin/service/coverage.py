"""Reading coverage, keeping what the user says about dated loads, and saving the backfill list."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from io import BytesIO
from math import ceil
from pathlib import Path

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.backfill import Backfill, Tick
from catalog_admin.domain.catalog.rows import Package
from catalog_admin.domain.coverage.dated_loads import with_gaps_remembered
from catalog_admin.domain.coverage.dates import date_range
from catalog_admin.domain.coverage.gaps import Coverage, MissingLoad, as_owed_then
from catalog_admin.domain.preferences import Preferences
from catalog_admin.errors import AdminError, UsageError
from catalog_admin.service.columns.coverage import GAP_COLUMNS
from catalog_admin.service.csv_text import to_csv
from catalog_admin.service.session import LATEST_DAYS, Session
from catalog_admin.service.user_data.store import replacing
from catalog_admin.work import Work

_MARGIN_DAYS = 7
_SHEET_ROWS = 1_048_575  # below the titles


def read_coverage(
    session: Session,
    first: date | None,
    last: date | None,
    work: Work,
    package_ids: Collection[int] | None = None,
    batch: Package | None = None,
) -> Coverage:
    """Return the coverage of a range of dates, and remember the gaps of dated loads that were read."""
    dates = date_range(session.now(work), first, last)
    analysis = analysis_since(session, dates.first, work)
    return Coverage(as_owed_then(analysis, dates), dates, package_ids, batch)


def analysis_since(session: Session, first: date | None, work: Work) -> Analysis:
    """Return an analysis that reaches back to a day, or for None of the whole history."""
    days = None
    if first:
        days = (session.now(work) - datetime.combine(first, time.min)) / timedelta(days=1)
        # A longer read begins earlier, because the first day that it reaches does not count as whole.
        days = days if days <= LATEST_DAYS else ceil(days) + _MARGIN_DAYS
    analysis = session.over(days, work)
    work.step("Working out the coverage")
    remember_gaps(session, analysis)
    return analysis


def remember_gaps(session: Session, analysis: Analysis) -> None:
    """Save the dated loads' gaps, so that they stay findings once those days are no longer read."""
    backfill = analysis.preferences.backfill
    if with_gaps_remembered(backfill, analysis) != backfill:
        session.change_preferences(changing_backfill(lambda kept: with_gaps_remembered(kept, analysis)))


def changing_backfill(change: Callable[[Backfill], Backfill]) -> Callable[[Preferences], Preferences]:
    """Return a change of the backfill as one of the preferences."""
    return lambda kept: replace(kept, backfill=change(kept.backfill))


def ticking_off(gaps: Sequence[MissingLoad], note: str | None) -> Callable[[Preferences], Preferences]:
    """Return the change that ticks off these gaps with a note, or takes their ticks back for None."""
    old = [gap.tick for gap in gaps if gap.tick]
    new = [] if note is None else [Tick(g.cell.package.id, g.cell.cycle.start, note.strip()) for g in gaps]
    return changing_backfill(lambda kept: kept.with_ticks(new, old))


def check_list_path(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".xlsx"):
        raise UsageError(f'"{path.name}" is not a name for the list.', "End it with .csv or .xlsx.")


def save_gap_list(path: Path, gaps: Sequence[MissingLoad], about: Sequence[str]) -> None:
    """Write the list as CSV or as a workbook, by the file's ending. A workbook also gets `about`."""
    check_list_path(path)
    if path.suffix.lower() == ".xlsx":
        content = _workbook(gaps, about)
    else:
        rows = ([column.text(gap) for column in GAP_COLUMNS] for gap in gaps)
        content = to_csv([[column.title for column in GAP_COLUMNS], *rows]).encode("utf-8-sig")
    with replacing(path) as draft:
        draft.write_bytes(content)


def _workbook(gaps: Sequence[MissingLoad], about: Sequence[str]) -> bytes:
    import xlsxwriter

    if len(gaps) > _SHEET_ROWS:
        raise AdminError("The list is too long for a workbook.", "Save it as CSV, or choose fewer days.")
    content = BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        sheet, bold = book.add_worksheet("Backfill"), book.add_format({"bold": True})
        times = book.add_format({"num_format": "yyyy-mm-dd hh:mm", "align": "left"})
        for at, column in enumerate(GAP_COLUMNS):
            sheet.write_string(0, at, column.title, bold)
            texts = list(map(column.text, gaps))
            sheet.set_column(at, at, min(max(map(len, [column.title, *texts])) + 3, 60))
            for number, (gap, text) in enumerate(zip(gaps, texts, strict=True), 1):
                value = column.sort(gap) if column.sort else None
                if isinstance(value, datetime):
                    sheet.write_datetime(number, at, value, times)
                elif text:
                    sheet.write_string(number, at, text)  # never a formula or a link
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, len(gaps), len(GAP_COLUMNS) - 1)
        notes = book.add_worksheet("About")
        for number, line in enumerate(about):
            notes.write_string(number, 0, line)
    return content.getvalue()

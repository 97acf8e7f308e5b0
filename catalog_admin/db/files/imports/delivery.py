"""What a set of files holds, and importing the catalog from it."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from datetime import datetime

from sqlalchemy import select

from catalog_admin.db import tables
from catalog_admin.db.files.imports import json_rows, workbook
from catalog_admin.db.files.imports.capture import is_capture, load_capture
from catalog_admin.db.files.imports.choice import choose_exports, is_whole_catalog
from catalog_admin.db.files.imports.containers import check_size, is_document
from catalog_admin.db.files.imports.export import load_export
from catalog_admin.db.files.imports.faults import SEND_THE_SCRIPT
from catalog_admin.db.files.imports.header import find_header
from catalog_admin.db.files.imports.nesting import refuse_deep_nesting
from catalog_admin.db.files.imports.refusals import article_result
from catalog_admin.db.files.imports.results import QueryResult, results_in
from catalog_admin.db.files.imports.text import TextFile
from catalog_admin.db.files.local import CopyInfo, LocalSource, loading, sqlite_engine
from catalog_admin.domain.catalog.catalog import NowFrom
from catalog_admin.domain.wording import listing, moment
from catalog_admin.errors import AdminError, Cancelled
from catalog_admin.work import Work


@dataclass
class Delivery:
    """The exports and captures that were found in some files."""

    name: str
    work: Work
    opened: TextFile | None = None  # the file that the user named, if it was no folder or zip
    results: list[QueryResult] = field(default_factory=list)
    captures: list[TextFile] = field(default_factory=list)
    others: list[TextFile] = field(default_factory=list)  # readable, and neither of those
    failures: list[AdminError] = field(default_factory=list)  # of workbooks and JSON

    @property
    def is_whole(self) -> bool:
        return bool(self.captures) or is_whole_catalog(self.results)

    def holds(self, file: TextFile) -> bool:
        """Whether a file has an export or a capture in it."""
        return any(part.origin is file for part in [*self.captures, *(r.file for r in self.results)])

    def add(self, files: Sequence[TextFile]) -> None:
        """Look into the files. One that cannot be read matters only if a table is missing in the end."""
        check_size(self.name, sum(file.size for file in files if _starts_like_a_table(file)))
        for file in files:
            try:
                parts = _parts_of(file)
            except Cancelled:
                raise
            except AdminError as failure:
                if is_document(file.name) or file is self.opened:
                    self.failures.append(failure)
                else:
                    self.results += results_in(file)
                continue
            for part in parts:
                if is_capture(part):
                    self.captures.append(part)
                elif found := results_in(part):
                    self.results += found
                else:
                    self.others.append(part)

    def refusal(self) -> AdminError | None:
        """Return the real cause of there being no catalog, where one of the files shows it."""
        if self.is_whole:
            return None
        has_runs = any(result.table is tables.execution for result in self.results)
        articles = () if has_runs else map(article_result, [*self.others, *(r.file for r in self.results)])
        return next(filter(None, [*articles, *self.failures]), None)

    def load(self) -> LocalSource:
        """Import the exports or the capture. If there are both, the newer is used."""
        if refusal := self.refusal():
            raise refusal
        if not self.results:
            return self._load_only_capture()[0]
        if len(self.captures) != 1:
            names = listing([file.name for file in self.captures])
            notices = [f"The table exports were used, and not the captures {names}."] if names else []
            return _noting(self._load_exports(), notices)
        return self._load_newer(self.captures[0])

    def _load_newer(self, capture: TextFile) -> LocalSource:
        try:
            captured, now = self._load_only_capture()
        except Cancelled:
            raise
        except AdminError as failure:
            if not is_whole_catalog(self.results):
                raise
            return _noting(self._load_exports(), [f"The table exports were used. {failure.title}"])
        with ExitStack() as unless_used:
            unless_used.callback(captured.close)
            try:
                exported = self._load_exports()
            except Cancelled:
                raise
            except AdminError as failure:
                notice = f"The capture {capture.name} was used, and not the table exports. {failure.title}"
            else:
                last = _last_start(exported)
                if last and last > now:
                    notice = f"The table exports were used. They are newer than the capture {capture.name}"
                    return _noting(exported, [f"{notice}, of {moment(now)}."])
                exported.close()
                notice = f"The capture {capture.name}, of {moment(now)}, was used. "
                notice += "It is newer than the table exports."
            unless_used.pop_all()
        return _noting(captured, [notice])

    def _load_exports(self) -> LocalSource:
        chosen = choose_exports(self.name, self.results, self.opened)
        files = list(dict.fromkeys(result.file for result in chosen.results.values()))
        check_size(self.name, sum(file.size for file in files))
        engine = sqlite_engine(None)
        with loading(engine, self.work) as loader, ExitStack() as open_files:
            for file in files:
                open_files.enter_context(closing(file))
            doubts = load_export(loader, chosen.results)
            refuse_deep_nesting(loader, self.name)
            in_code_page = {file.origin.name: file.code_page for file in files if file.code_page}
        doubts += chosen.notices
        doubts += [f"{failure.title} It was passed over." for failure in self.failures]
        doubts += [
            _code_page_notice(page, in_code_page.items()) for page in sorted(set(in_code_page.values()))
        ]
        origin = CopyInfo(None, tuple(doubts), code_page=next(iter(in_code_page.values()), None))
        return LocalSource(engine, self.name, origin=origin)

    def _load_only_capture(self) -> tuple[LocalSource, datetime]:
        if len(self.captures) > 1:
            names = listing([file.name for file in self.captures])
            raise AdminError(f'"{self.name}" holds several captures: {names}.', "Open one of them by itself.")
        if not self.captures:
            raise AdminError(
                f'"{self.name}" holds no export of a BimlCatalog.',
                "It needs the tables Execution and Package or the view rpt.ExecutionDetails, with headers. "
                f"A snapshot is opened by itself, not in a folder or zip. {SEND_THE_SCRIPT}",
            )
        (file,) = self.captures
        check_size(file.name, file.size)
        engine = sqlite_engine(None)
        with loading(engine, self.work) as loader, closing(file):
            capture = load_capture(loader, file)
            refuse_deep_nesting(loader, file.name)
        source = LocalSource(engine, file.origin.name, lambda: (capture.now, NowFrom.CAPTURE), capture.origin)
        return source, capture.now


def _parts_of(file: TextFile) -> Sequence[TextFile]:
    """Return a workbook's sheets, the tables of JSON, or else the file itself."""
    if file.start.startswith(b"PK\3\4"):
        return workbook.sheets_of(file)
    return json_rows.tables_of(file) if json_rows.is_json(file) else [file]


def _starts_like_a_table(file: TextFile) -> bool:
    try:
        return not is_document(file.name) and find_header(file.head) is not None
    except AdminError:
        return False


def _last_start(source: LocalSource) -> datetime | None:
    c = tables.execution.c
    query = select(c.StartTime).where(c.StartTime.is_not(None)).order_by(c.ExecutionID.desc()).limit(1)
    with source.engine.connect() as connection:
        start: datetime | None = connection.scalar(query)
    return start


def _noting(source: LocalSource, notices: Iterable[str]) -> LocalSource:
    source.origin = replace(source.origin, doubts=(*notices, *source.origin.doubts))
    return source


def _code_page_notice(page: str, read_as: Iterable[tuple[str, str]]) -> str:
    names = listing([name for name, its_page in read_as if its_page == page])
    if page.startswith("utf"):
        return f"Some characters of {names} could not be read, so it may not be Unicode."
    words = f"code page {page[2:]}" if page.startswith("cp") else page
    if page.startswith("cp125"):
        words = f"Windows-{page[2:]}"
    return f"The text of {names} is not Unicode, and was read as {words}."

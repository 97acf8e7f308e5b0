"""The table of packages."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.flags import flag_source, flag_source_words
from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.forecast.now import START_WORDS, URGENCY, PackageStatus
from catalog_admin.domain.forecast.rerun import skip_would_lose
from catalog_admin.domain.forecast.scheduled import ExpectedStart
from catalog_admin.domain.history.words import duration_words, result_words
from catalog_admin.domain.start import StartAction
from catalog_admin.domain.wording import moment, next_load_words
from catalog_admin.service.columns.column import Column, hours_column, number_column, time_column
from catalog_admin.service.columns.tones import Tone, start_tone, tone_of


def run_tone(analysis: Analysis, run: Execution) -> Tone | None:
    return tone_of(analysis.history.overall_result(run))


@dataclass(slots=True)
class PackageRow:
    analysis: Analysis
    status: PackageStatus
    expected: ExpectedStart | None
    package_id: int = field(init=False)
    seconds: float | None = field(init=False)
    start: StartAction = field(init=False)
    loses: bool = field(init=False)  # a start now would skip, and miss a load
    batch_name: str = field(init=False)
    result: str = field(init=False)
    search_text: str = field(init=False)

    def __post_init__(self) -> None:
        """Work out what sorting and searching need, since rows are made off the GUI thread."""
        latest, batch = self.status.latest, self.status.batch
        self.start, self.batch_name = self.status.next_start, batch.full_name if batch else "In no batch"
        flag = self.status.flag if self.start == StartAction.SKIP else None
        self.loses = flag is not None and skip_would_lose(self.analysis.history, flag, self.status.at)
        self.package_id, self.seconds = self.status.package.id, latest.seconds if latest else None
        self.result = result_words(self.analysis.history, latest) if latest else "Never ran"
        self.search_text = f"{self.status.package.full_name} {batch.name if batch else ''} {self.next_start}"

    @property
    def next_start(self) -> str:
        return "Will skip silently" if self.loses else START_WORDS[self.start]

    @property
    def tone(self) -> Tone | None:
        """The tone of a start now. A package that is merely running is in no trouble."""
        return Tone.INFO if self.status.running else start_tone(self.start, self.loses)


def _of_run(
    words: Callable[[PackageRow, Execution], str], run: Callable[[PackageRow], Execution | None]
) -> Callable[[PackageRow], str]:
    return lambda line: words(line, found) if (found := run(line)) else ""


def _latest(line: PackageRow) -> Execution | None:
    return line.status.latest


def _flag(line: PackageRow) -> Execution | None:
    return line.status.flag


def _started(line: PackageRow) -> datetime | None:
    return line.status.latest.start if line.status.latest else None


def _expires(line: PackageRow) -> datetime | None:
    return line.status.flag_expires_at


def _expected(line: PackageRow) -> str:
    return f"{line.expected.words}, {moment(line.expected.at)}" if line.expected else ""


def _expected_tone(line: PackageRow) -> Tone | None:
    if line.expected is None:
        return None
    return Tone.WARNING if line.expected.held_by else start_tone(line.expected.then, line.expected.silent)


PACKAGE_COLUMNS: list[Column[PackageRow]] = [
    Column("Package", lambda line: line.status.package.name, tip=lambda line: line.status.package.full_name),
    Column("Project", lambda line: line.status.package.project, hidden=True),
    Column("Batch", lambda line: line.status.batch.name if line.status.batch else "", hidden=True),
    Column("Engine", lambda line: line.status.engine, hidden=True),
    Column(
        "If started now",
        lambda line: line.next_start,
        lambda line: URGENCY[line.start],
        lambda line: line.tone,
    ),
    Column(
        "At its next scheduled start",
        _expected,
        lambda line: line.expected and line.expected.at,
        _expected_tone,
        lambda line: line.expected.sentence if line.expected else "No schedule is known.",
    ),
    time_column("Last run", _started, minor=True),
    number_column("Run", lambda line: line.status.latest.id if line.status.latest else None, hidden=True),
    Column(
        "Status",
        lambda line: line.result,
        tone=lambda line: run_tone(line.analysis, line.status.latest) if line.status.latest else Tone.MUTED,
        result=lambda line: (
            line.analysis.history.overall_result(line.status.latest) if line.status.latest else None
        ),
    ),
    Column("Next load", _of_run(lambda _, run: next_load_words(run.next_load), _latest)),
    Column(
        "Duration",
        _of_run(lambda line, run: duration_words(line.analysis.history, run), _latest),
        lambda line: line.seconds,
        right=True,
        hidden=True,
    ),
    Column(
        "Flag from",
        _of_run(lambda line, flag: f"run {flag_source(line.analysis.catalog, flag).id}", _flag),
        full=_of_run(lambda line, flag: flag_source_words(line.analysis.catalog, flag), _flag),
        hidden=True,
    ),
    hours_column("Flag age", lambda line: line.status.flag_age_hours, hidden=True),
    Column("Expires", lambda line: line.status.expiry_words, _expires, minor=True),
    hours_column("Since real load", lambda line: line.status.hours_since_load, missing="none", minor=True),
]


def unused_titles(lines: list[PackageRow]) -> set[str]:
    unused = set() if any(line.expected for line in lines) else {"At its next scheduled start"}
    return unused if any(line.status.flag for line in lines) else unused | {"Expires"}

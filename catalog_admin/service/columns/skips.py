"""The table of starts that had a skip flag."""

from dataclasses import dataclass

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.flags import flag_source, flag_source_words
from catalog_admin.domain.catalog.rows import Execution, Package
from catalog_admin.domain.history.skips import Skip, SkipKind
from catalog_admin.domain.runs.result import RunResult
from catalog_admin.domain.start import StartAction
from catalog_admin.service.columns.column import Column, hours_column, number_column, time_column
from catalog_admin.service.columns.tones import RESULT_TONES, START_TONES, Tone

_TONES = {
    SkipKind.SILENT: RESULT_TONES[RunResult.SILENT],
    SkipKind.RESTART: RESULT_TONES[RunResult.SKIPPED],
    SkipKind.STUCK: RESULT_TONES[RunResult.STUCK],
    SkipKind.EXPIRED: START_TONES[StartAction.EXPIRED],
    SkipKind.POSSIBLE: Tone.WARNING,
    SkipKind.UNKNOWN: RESULT_TONES[RunResult.UNKNOWN],
    SkipKind.RAN: Tone.INFO,
}


@dataclass(frozen=True, slots=True)
class SkipRow:
    catalog: Catalog
    skip: Skip

    @property
    def run(self) -> Execution:
        return self.skip.start.run

    @property
    def package(self) -> Package:
        return self.catalog.packages[self.run.package_id]

    @property
    def tone(self) -> Tone:
        return _TONES[self.skip.kind]

    @property
    def flag_from(self) -> str:
        return flag_source_words(self.catalog, self.skip.start.flag)

    @property
    def evidence(self) -> str:
        logged = self.catalog.expiries.get(self.run.id)
        return f"Recorded: {logged.text}" if logged else self.skip.start.evidence_words


SKIP_COLUMNS: list[Column[SkipRow]] = [
    Column("Package", lambda row: row.package.name),
    Column("Project", lambda row: row.package.project, hidden=True),
    Column("Outcome", lambda row: row.skip.kind, tone=lambda row: row.tone, tip=lambda row: row.skip.reason),
    time_column("Started", lambda row: row.run.start),
    number_column("Run", lambda row: row.run.id),
    hours_column("Flag age", lambda row: row.skip.start.flag_age_hours),
    hours_column("Since real load", lambda row: row.skip.hours_since_load, missing="none"),
    Column(
        "Flag from",
        lambda row: f"run {flag_source(row.catalog, row.skip.start.flag).id}",
        full=lambda row: row.flag_from,
        minor=True,
    ),
    Column("Reason", lambda row: row.skip.reason, hidden=True),
    Column("Evidence", lambda row: row.evidence),
]

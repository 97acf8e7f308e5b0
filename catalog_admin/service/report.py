"""One self-contained HTML page for a ticket."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from catalog_admin import __version__
from catalog_admin.domain.changes.requests import Enable, Request
from catalog_admin.domain.expiry.limits import hours_words
from catalog_admin.domain.findings.model import SEVERITY_WORDS, Finding, Kind
from catalog_admin.domain.findings.ranking import tally_words
from catalog_admin.domain.flags import flag_source_words
from catalog_admin.domain.forecast.now import START_WORDS, by_urgency
from catalog_admin.domain.forecast.words import summary
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.history.skips import recent, skips_summary
from catalog_admin.domain.precedence import words as order_words
from catalog_admin.domain.precedence.evidence import Evidence
from catalog_admin.domain.precedence.layout import Row, lane_rows, package_rows
from catalog_admin.domain.precedence.timeline import Timeline, build_timeline
from catalog_admin.domain.wording import duration, moment, span
from catalog_admin.errors import AdminError
from catalog_admin.paths import APP_NAME, bundled
from catalog_admin.service.changes import script_for
from catalog_admin.service.check import Triage, triage
from catalog_admin.service.files import caveats
from catalog_admin.service.reading import Reading
from catalog_admin.service.session import Session, SourceKind
from catalog_admin.service.user_data.store import replacing
from catalog_admin.work import Work

SKIP_DAYS = 90
_MOST_TIMELINES = 2
_MOST_SCRIPTS = 10
_MOST_TIMELINE_ROWS = 150  # Above this, the bars are packed into lanes.
_MOST_TICKS = 7
_TICK_SECONDS = (1, 5, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21_600, 43_200, 86_400)
_ABOUT_A_RUN = (Kind.STALE_FLAG, Kind.STUCK_RUN, Kind.SILENT_SKIP, Kind.FAILED_BATCH, Kind.SLOW_PACKAGE)


@dataclass(frozen=True)
class ReportChart:
    timeline: Timeline
    summary: str
    rows: Sequence[Row]
    in_lanes: bool

    def percent(self, seconds: float) -> float:
        return round(100 * seconds / (self.timeline.seconds or 1), 2)

    @cached_property
    def row_numbers(self) -> dict[int, int]:
        return {bar.id: number for number, row in enumerate(self.rows, 1) for bar in row.bars}

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """Round times of day, each with its place."""
        origin, seconds = self.timeline.origin, self.timeline.seconds
        step = next((s for s in _TICK_SECONDS if seconds / s <= _MOST_TICKS), int(seconds / _MOST_TICKS))
        first = -(origin - datetime.combine(origin, datetime.min.time())).total_seconds() % step
        places = [first + n * step for n in range(_MOST_TICKS + 1) if first + n * step <= seconds]
        form = "%H:%M:%S" if step < 60 else "%H:%M" if step < 86_400 else "%m-%d"
        return [(self.percent(at), format(origin + timedelta(seconds=at), form)) for at in places]


def write_report(session: Session, reading: Reading, path: Path, work: Work) -> Triage:
    if reading.catalog.pending:
        raise AdminError("The catalog is still being read.", "Try again in a moment.")
    _refuse_the_source(session, path)
    work.step("Checking the catalog")
    found = triage(reading)
    work.step("Writing the report")
    page = _render(session, reading, found)
    work.check()
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace", newline="")
    return found


def _refuse_the_source(session: Session, path: Path) -> None:
    if not path.name or path.is_dir():
        raise AdminError(f'"{path}" is a folder.', "Name a file, such as report.html.")
    if session.kind not in (SourceKind.SERVER, SourceKind.DEMO):
        source, wanted = Path(session.server), path.resolve()
        is_export = wanted.parent == source and wanted.exists() and wanted.suffix.lower() != ".html"
        if wanted == source or is_export:
            raise AdminError("The report would overwrite the catalog's own file.", "Choose another name.")


def _render(session: Session, reading: Reading, found: Triage) -> str:
    catalog, fixes = reading.catalog, _fixes(found.findings)
    environment = Environment(
        loader=FileSystemLoader(bundled("resources", "report")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    for name, words in {"moment": moment, "span": span, "duration": duration, "hours": hours_words}.items():
        environment.filters[name] = lambda value, words=words: "" if value is None else words(value)
    skips = recent(reading.skips, catalog.now, SKIP_DAYS)[::-1]
    waiting = (s for s in reading.statuses if s.flag and not (s.flag.is_open and not s.stuck))
    return environment.get_template("report.html").render(
        program=f"{APP_NAME} {__version__}",
        session=session,
        reading=reading,
        catalog=catalog,
        caveats=caveats(session),
        found=found,
        tally=tally_words(found.findings),
        severity_words=SEVERITY_WORDS,
        forecast=summary(catalog, reading.statuses),
        flags=grouped(
            sorted(waiting, key=by_urgency), lambda s: s.flag and flag_source_words(catalog, s.flag)
        ),
        start_words=START_WORDS,
        silent=grouped((s for s in skips if s.silent), lambda s: catalog.top_run(s.start.run)),
        others=grouped(
            (s for s in skips if not s.silent), lambda s: (catalog.top_run(s.start.run), s.verdict)
        ),
        skips_summary=skips_summary(skips, SKIP_DAYS),
        charts=_charts(reading, found.findings),
        order_words=order_words,
        fixes=fixes,
        scripts={n: script_for(session, reading, fix, why) for n, fix, why in fixes[:_MOST_SCRIPTS]},
    )


def _charts(reading: Reading, findings: Sequence[Finding]) -> list[ReportChart]:
    """The batch runs behind the worst findings, or else the last good run of the largest batch."""
    catalog, evidence = reading.catalog, Evidence(reading.history, reading.skips)
    runs = [catalog.top_run(f.run) for f in findings if f.run and f.kind in _ABOUT_A_RUN]
    runs = [run for run in dict.fromkeys(runs) if catalog.is_whole(run) and catalog.children_of(run.id)]
    if not runs and (batch := evidence.main_batch()):
        runs = [run for run in [evidence.default_run(batch.id)] if catalog.is_whole(run)]
    charts = []
    for run in runs[:_MOST_TIMELINES]:
        timeline = build_timeline(evidence, run)
        rows = package_rows(timeline)
        in_lanes = len(rows) > _MOST_TIMELINE_ROWS
        rows = lane_rows(timeline) if in_lanes else rows
        charts.append(ReportChart(timeline, order_words.run_summary(evidence, timeline), rows, in_lanes))
    return charts


def _fixes(findings: Sequence[Finding]) -> list[tuple[int, Request, str]]:
    """Each with the number and summary of its finding. A package is disabled on purpose, so none enables."""
    return [
        (number, finding.fix.request, finding.summary)
        for number, finding in enumerate(findings, 1)
        if finding.fix and not isinstance(finding.fix.request, Enable)
    ]

"""One self-contained HTML page for a ticket."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property, partial
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from catalog_admin import __version__
from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.flags import flag_source_words
from catalog_admin.domain.changes.requests import Enable, Request
from catalog_admin.domain.expiry.limits import hours_words
from catalog_admin.domain.findings.model import SEVERITY_WORDS, Finding
from catalog_admin.domain.findings.ranking import tally_words
from catalog_admin.domain.findings.triage import Triage, triage
from catalog_admin.domain.forecast.now import START_WORDS, by_urgency
from catalog_admin.domain.forecast.words import summary
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.history.words import duration_words, skips_summary
from catalog_admin.domain.precedence import words as order_words
from catalog_admin.domain.precedence.layout import Row, lane_rows, package_rows
from catalog_admin.domain.precedence.timeline import Timeline
from catalog_admin.domain.wording import duration, moment, span
from catalog_admin.paths import APP_NAME, bundled
from catalog_admin.service.changes import script_for
from catalog_admin.service.files import caveats, refuse_to_overwrite_source
from catalog_admin.service.session import Session
from catalog_admin.service.timeline import open_run
from catalog_admin.service.user_data.store import replacing
from catalog_admin.work import Work

SKIP_DAYS = 90
_MOST_TIMELINES = 2
_MOST_SCRIPTS = 10
_MOST_TIMELINE_ROWS = 150  # Above this, the bars are packed into lanes.
_MOST_TICKS = 7
_TICK_SECONDS = (1, 5, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21_600, 43_200, 86_400)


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
        """The marks on the time axis: round times of day, each with its place in percent."""
        origin, seconds = self.timeline.origin, self.timeline.seconds
        step = next((s for s in _TICK_SECONDS if seconds / s <= _MOST_TICKS), int(seconds / _MOST_TICKS))
        first = -(origin - datetime.combine(origin, datetime.min.time())).total_seconds() % step
        places = [first + n * step for n in range(_MOST_TICKS + 1) if first + n * step <= seconds]
        form = "%H:%M:%S" if step < 60 else "%H:%M" if step < 86_400 else "%m-%d"
        return [(self.percent(at), format(origin + timedelta(seconds=at), form)) for at in places]


def write_report(session: Session, path: Path, work: Work) -> Triage:
    refuse_to_overwrite_source(session, path)
    reading = session.latest(work)
    work.step("Checking the catalog")
    found = triage(reading)
    work.step("Writing the report")
    page = _render(session, reading, found, _charts(session, found.findings, work))
    work.check()
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace", newline="")
    return found


def _render(session: Session, reading: Analysis, found: Triage, charts: Sequence[ReportChart]) -> str:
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
    skips = reading.history.recent_skips(SKIP_DAYS)[::-1]
    waiting = (s for s in reading.statuses if s.flag and not s.running)
    return environment.get_template("report.html").render(
        program=f"{APP_NAME} {__version__}",
        session=session,
        reading=reading,
        catalog=catalog,
        caveats=caveats(session),
        found=found,
        tally=tally_words(found.findings),
        severity_words=SEVERITY_WORDS,
        forecast=summary(catalog, reading.statuses, reading.outlook),
        flags=grouped(
            sorted(waiting, key=by_urgency), lambda s: s.flag and flag_source_words(catalog, s.flag)
        ),
        start_words=START_WORDS,
        silent=grouped((s for s in skips if s.silent), lambda s: catalog.top_run(s.start.run)),
        others=grouped((s for s in skips if not s.silent), lambda s: (catalog.top_run(s.start.run), s.kind)),
        skips_summary=skips_summary(skips, SKIP_DAYS),
        charts=charts,
        order_words=order_words,
        duration_words=partial(duration_words, reading.history),
        fixes=fixes,
        scripts={n: script_for(session, reading, fix, why) for n, fix, why in fixes[:_MOST_SCRIPTS]},
    )


def _charts(session: Session, findings: Sequence[Finding], work: Work) -> list[ReportChart]:
    """Draw the batch runs behind the worst findings, or else the last good run of the largest batch."""
    catalog = session.latest(work).catalog
    runs = dict.fromkeys(catalog.top_run(f.run) for f in findings if f.run and f.kind.charted)
    run_ids: list[int | None] = [run.id for run in runs if catalog.has_children(run)]
    charts = []
    for view in filter(
        None, (open_run(session, None, id, work) for id in run_ids[:_MOST_TIMELINES] or [None])
    ):
        timeline, batch_runs = view.timeline, view.batch_runs
        rows = package_rows(timeline)
        in_lanes = len(rows) > _MOST_TIMELINE_ROWS
        rows = lane_rows(timeline) if in_lanes else rows
        charts.append(ReportChart(timeline, order_words.run_summary(batch_runs, timeline), rows, in_lanes))
    return charts


def _fixes(findings: Sequence[Finding]) -> list[tuple[int, Request, str]]:
    """Return each fix with its finding's number and summary. None enables: disabling is done on purpose."""
    return [
        (number, finding.fix.request, finding.summary)
        for number, finding in enumerate(findings, 1)
        if finding.fix and not isinstance(finding.fix.request, Enable)
    ]

"""One self-contained HTML page for a ticket."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from functools import cached_property, partial
from pathlib import Path

from catalog_admin.db.files.protection import refuse_to_overwrite
from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.flags import flag_source_words
from catalog_admin.domain.catalog.rows import Status
from catalog_admin.domain.changes.requests import Enable, Request
from catalog_admin.domain.coverage import words as coverage_words
from catalog_admin.domain.coverage.dates import DEFAULT_DAYS, date_range, reach_of
from catalog_admin.domain.coverage.gaps import Coverage, MissingLoad
from catalog_admin.domain.coverage.rows import BatchCycles
from catalog_admin.domain.expiry.limits import INPUT_WORDS
from catalog_admin.domain.findings.kinds import Kind
from catalog_admin.domain.findings.model import SEVERITY_WORDS, Finding
from catalog_admin.domain.findings.triage import Triage, triage
from catalog_admin.domain.forecast.now import START_WORDS, by_urgency
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.history.words import duration_words, skips_summary
from catalog_admin.domain.ledger.cells import CycleOutcome
from catalog_admin.domain.period.words import coverage_summary, failure_words
from catalog_admin.domain.precedence import words as order_words
from catalog_admin.domain.precedence.layout import Row, lane_rows, package_rows
from catalog_admin.domain.precedence.timeline import Timeline
from catalog_admin.domain.preferences import Preferences
from catalog_admin.domain.wording import figure, listing, moment
from catalog_admin.service.changes import script_for
from catalog_admin.service.columns.comparison import stored_words
from catalog_admin.service.compare import compare_with, for_report
from catalog_admin.service.failures import root_causes
from catalog_admin.service.report_page import ReportOptions, check_request, save_page
from catalog_admin.service.session import Session
from catalog_admin.service.timeline import open_run
from catalog_admin.work import Work

_THRESHOLD_WORDS = {
    "days": "Days for which a skip or a slowdown is a finding",
    "flag_hours": "Hours before a flag is a finding",
    "late_minutes": "Minutes before a start is missed",
    "load_hours": "Hours within which every package must load",
    "slow_factor": "Times its usual length at which a load is slow",
    "retired_days": "Days without a start before a package is retired",
}
_MOST_TIMELINES = 2
_MOST_SCRIPTS = 10
_RECENT_CYCLES = 20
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
        """The ticks on the time axis: round times of day, each with its place in percent."""
        origin, seconds = self.timeline.origin, self.timeline.seconds
        step = next((s for s in _TICK_SECONDS if seconds / s <= _MOST_TICKS), int(seconds / _MOST_TICKS))
        first = -(origin - datetime.combine(origin, datetime.min.time())).total_seconds() % step
        places = [first + n * step for n in range(_MOST_TICKS + 1) if first + n * step <= seconds]
        form = "%H:%M:%S" if step < 60 else "%H:%M" if step < 86_400 else "%m-%d"
        return [(self.percent(at), format(origin + timedelta(seconds=at), form)) for at in places]


def write_report(session: Session, path: Path, work: Work, options: ReportOptions) -> Triage:
    check_request(session, path, options)
    compared = compare_with(session, options.before, work, options.at) if options.before else None
    if compared:
        refuse_to_overwrite(path, compared.earlier_files)
        reading, found = compared.states.after, compared.states.standing.found
    else:
        reading = for_report(session.over(session.preferences().thresholds.days, work), options.at)
        work.step("Checking the catalog")
        found = triage(reading)
    work.step("Writing the report")
    failed = [f.run for f in found.findings if f.run and f.kind == Kind.FAILED_BATCH]
    roots = root_causes(
        session, reading.catalog, (run for run in failed if run.status == Status.FAILED), work
    )
    save_page(
        "report.html",
        path,
        session,
        options,
        work,
        **_parts(session, reading, found),
        compared=compared,
        charts=_charts(session, found.findings, work),
        causes={id: failure_words(root, error_text=options.error_text) for id, root in roots.items()},
    )
    return found


def _missing_loads(coverage: Coverage) -> list[list[MissingLoad]]:
    """Return the missing loads, newest first, with those of one cycle, cause and state together."""
    groups = grouped(
        coverage.missing, lambda gap: (gap.cell.cycle.start, gap.cell.batch.id, gap.cell.state, gap.recovery)
    )
    return list(groups.values())[::-1]


def _outcome_words(cycles: BatchCycles) -> str:
    """Return a tally such as "17 complete, 3 incomplete"."""
    numbers = Counter(map(cycles.ledger.outcome, cycles.numbers[-_RECENT_CYCLES:]))
    return ", ".join(f"{numbers[outcome]} {outcome}" for outcome in CycleOutcome if numbers[outcome])


def _typed_words(reading: Analysis) -> list[str]:
    """Return what the answers take from the user and not from the catalog, apart from the expiry figures."""
    preferences, usual, packages = reading.preferences, Preferences(), reading.catalog.packages
    said = [
        f"{words}: {figure(value)}."
        for name, words in _THRESHOLD_WORDS.items()
        if (value := getattr(preferences.thresholds, name)) not in (None, getattr(usual.thresholds, name))
    ]
    if preferences.restart_window_hours != usual.restart_window_hours:
        said.append(
            f"Hours within which a start counts as a restart: {figure(preferences.restart_window_hours)}."
        )
    for id, stated in preferences.batches.items():
        parts = {
            "its schedule": stated.has_schedule,
            "its days off": stated.days_off,
            f"its deadline of {stated.deadline or time.min:%H:%M}": stated.deadline is not None,
            "that it is retired": stated.retired_at,
        }
        if id in packages and (given := [words for words, value in parts.items() if value]):
            said.append(f"For {packages[id].name}: {listing(given, len(given))}.")
    known = (each for each in preferences.expected if each.package_id in packages)
    for (at, by, note, has_stopped), own in grouped(
        known, lambda e: (e.at, e.by, e.note, e.has_stopped)
    ).items():
        names = listing(list(dict.fromkeys(packages[each.package_id].name for each in own)), 10)
        what = f"no loads of {names} until further notice" if has_stopped else f"the losses of {names} so far"
        said.append(f"As expected, {f'by {by} ' if by else ''}at {moment(at)}: {what}. {note}".strip())
    if left_out := sorted({id for _, id in preferences.expiry.left_out_runs}):
        said.append(f"Runs left out of the expiry's figures: {listing(list(map(str, left_out)), 10)}.")
    return said


def _parts(session: Session, reading: Analysis, found: Triage) -> dict[str, object]:
    """Return what the template shows of the catalog's present state."""
    catalog, fixes = reading.catalog, _fixes(found.findings)
    skips = reading.history.recent_skips(reach_of(DEFAULT_DAYS, catalog.now))[::-1]
    coverage = Coverage(reading, date_range(catalog.now))
    waiting = (s for s in reading.statuses if s.flag and not s.running)
    return {
        "reading": reading,
        "catalog": catalog,
        "found": found,
        "severity_words": SEVERITY_WORDS,
        "typed": _typed_words(reading),
        "input_words": INPUT_WORDS,
        "stored_words": stored_words,
        "flags": grouped(
            sorted(waiting, key=by_urgency), lambda s: s.flag and flag_source_words(catalog, s.flag)
        ),
        "coverage": coverage,
        "coverage_summary": coverage_summary(coverage),
        "coverage_words": coverage_words,
        "missing": _missing_loads(coverage),
        "outcomes": {each.batch.id: _outcome_words(each) for each in coverage.batches},
        "start_words": START_WORDS,
        "silent": grouped((s for s in skips if s.silent), lambda s: catalog.top_run(s.start.run)),
        "others": grouped(
            (s for s in skips if not s.silent), lambda s: (catalog.top_run(s.start.run), s.kind)
        ),
        "skips_summary": skips_summary(skips, DEFAULT_DAYS),
        "order_words": order_words,
        "duration_words": partial(duration_words, reading.history),
        "fixes": fixes,
        "scripts": {n: script_for(session, reading, fix, why) for n, fix, why in fixes[:_MOST_SCRIPTS]},
    }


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

"""Trouble with the catalog itself: its settings, its version and its clock."""

from collections.abc import Iterator

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.flags import never_finished
from catalog_admin.domain.catalog.known_settings import (
    SettingTopic,
    known_key,
    meaning_of,
    missing_key,
    mistake,
    value_words,
)
from catalog_admin.domain.catalog.rows import Execution, Package
from catalog_admin.domain.catalog.settings import EXPIRY, RETRY_LIMIT, USE_UTC, expiry_mistake
from catalog_admin.domain.catalog.times import hours_between
from catalog_admin.domain.changes.requests import SetSettings
from catalog_admin.domain.expiry.advice import Advice, Figure, Standing
from catalog_admin.domain.expiry.limits import FLOOR_INPUTS, INPUT_WORDS, Input, hours_words
from catalog_admin.domain.findings.kinds import Kind
from catalog_admin.domain.findings.model import Exhibit, Finding, Fix, Severity
from catalog_admin.domain.findings.skips import skip_exhibit
from catalog_admin.domain.findings.words import run_exhibit, sentences
from catalog_admin.domain.history.skips import Skip
from catalog_admin.domain.history.words import duration_words
from catalog_admin.domain.wording import count, moment, span

_AHEAD_HOURS = 5 / 60
_REPEATED_HOUR = 1


def invalid_settings(analysis: Analysis) -> Iterator[Finding]:
    """Yield a finding for each invalid setting that bears on a start or on the clock."""
    for setting in analysis.catalog.settings.rows:
        key, meaning, wrong = known_key(setting), meaning_of(setting), mistake(setting)
        if key and wrong and (meaning.topic == SettingTopic.RESTARTS or key == USE_UTC):
            advice = analysis.advice
            yield Finding(
                Kind.INVALID_SETTING,
                Severity.CRITICAL
                if key == RETRY_LIMIT and analysis.catalog.settings.retry_limit is None
                else Severity.WARNING,
                f"{key} is {value_words(setting.value)[:40]}, which is probably a mistake.",
                wrong,
                f"It does not do what was meant. {meaning.text}",
                sentences(
                    f"Set it to {meaning.allowed}.", advice.headline if _has_value(key, advice) else ""
                ),
                setting=key,
                fix=_set_expiry(advice) if key == EXPIRY else None,
            )


def _has_value(key: str, advice: Advice) -> bool:
    return key == EXPIRY and advice.limits.recommended is not None


def _set_expiry(advice: Advice) -> Fix | None:
    """Return the fix that sets the recommended expiry. There is none where nothing fits."""
    hours = advice.limits.recommended
    return Fix(f"Set the expiry to {hours:,} h", SetSettings({EXPIRY: str(hours)})) if hours else None


def expiry(analysis: Analysis) -> Iterator[Finding]:
    settings = analysis.catalog.settings
    if not settings.supports_expiry:
        if settings.rows:
            yield _old_catalog(analysis)
        return
    hours = settings.expiry_hours
    # 0 is the vendor's default, and no fault until it costs a load.
    if expiry_mistake(settings.value(EXPIRY)) or (hours == 0 and not _flags_cost_loads(analysis)):
        return
    advice, limits = analysis.advice, analysis.advice.limits
    if advice.accepts(hours) is not False:
        return
    too_long = advice.standing(hours) != Standing.TOO_SHORT
    limit = advice.ceiling_batch if too_long else advice.floor_batch
    inputs = [name for name in Input if (name in FLOOR_INPUTS) != too_long]
    if hours:
        summary = f"The expiry of {hours:,} h is too {'long' if too_long else 'short'} for {limit.name}."
    else:
        summary = "Flags never expire, and that is costing loads."
    yield Finding(
        Kind.EXPIRY_OUTSIDE_WINDOW,
        Severity.WARNING if hours and limits.recommended else Severity.INFO,
        summary,
        advice.objection(hours),
        f"The ceiling is {limit.ceiling_sum}" if too_long else f"The floor is {limit.floor_sum}",
        sentences(advice.headline, *advice.ways_out),
        [_figure(analysis, limit.package, name, limit.figures[name]) for name in inputs]
        if limit.package
        else [],
        setting=EXPIRY,
        fix=_set_expiry(advice),
    )


def _figure(analysis: Analysis, batch: Package, name: Input, figure: Figure) -> Exhibit:
    text = f"{INPUT_WORDS[name]}: {hours_words(figure.hours or 0)}, {figure.origin}"
    return run_exhibit(analysis, figure.run, text) if figure.run else Exhibit(batch, None, text)


def _preventable(analysis: Analysis) -> list[Skip]:
    """Return the silent skips on a flag that a failed batch left, newest first."""
    return [
        skip
        for skip in reversed(analysis.history.skips)
        if skip.silent and not never_finished(skip.start.flag)
    ]


def _flags_cost_loads(analysis: Analysis) -> bool:
    coming = any(deadline.silent_ids for deadline in analysis.outlook.deadlines)
    return coming or any(
        not analysis.ledger.retirement.is_long_ago(skip.start.run.start) for skip in _preventable(analysis)
    )


def _old_catalog(analysis: Analysis) -> Finding:
    missing, skips = missing_key(EXPIRY), _preventable(analysis)
    return Finding(
        Kind.OLD_CATALOG,
        Severity.INFO,
        "This catalog is too old to expire skip flags.",
        missing.title,
        sentences(
            "Whenever a failed batch is not rerun, its next run skips the packages that had finished.",
            f"That has caused {count(len(skips), 'silent skip')} here." if skips else "",
        ),
        f"{missing.remedy} Until then, check for stale flags before each scheduled start.",
        [skip_exhibit(analysis, skip) for skip in skips],
        setting=EXPIRY,
    )


def times_ahead(analysis: Analysis) -> Iterator[Finding]:
    catalog = analysis.catalog

    def lead(run: Execution) -> float:
        return hours_between(catalog.now, run.last_time) or 0

    ahead = [
        s.latest
        for s in analysis.statuses
        if s.latest and s.latest not in catalog.absurd and lead(s.latest) > _AHEAD_HOURS
    ]
    if not ahead or analysis.supposed or _has_two_clocks(analysis):
        return
    ahead.sort(key=lead, reverse=True)
    summer_time = lead(ahead[0]) <= _REPEATED_HOUR and not catalog.settings.is_on(USE_UTC)
    yield Finding(
        Kind.CLOCK_TROUBLE,
        Severity.INFO if summer_time else Severity.WARNING,
        f"The catalog holds times up to {span(lead(ahead[0]))} in the future.",
        f"The last run of {count(len(ahead), 'package')} is later than {catalog.now_from} ({catalog.clock}).",
        "Flags look younger than they are, and expire late. Every age shown here is out by as much.",
        f"It passes by itself if summer time has just ended or {USE_UTC} was changed. "
        "Otherwise check the server's clock and time zone.",
        [run_exhibit(analysis, run, f"{span(lead(run))} ahead") for run in ahead],
        setting=USE_UTC,
    )


def wrong_durations(analysis: Analysis) -> Iterator[Finding]:
    history = analysis.history
    if _has_two_clocks(analysis):
        yield Finding(
            Kind.CLOCK_TROUBLE,
            Severity.WARNING,
            "Start times and end times are on different clocks.",
            f"{USE_UTC} is Y, which a catalog of this age applies to start times only.",
            "Every duration and every flag's age is out by the server's offset from UTC.",
            f"Upgrade the catalog, or set {USE_UTC} to N.",
        )
        return
    catalog = analysis.catalog
    runs = catalog.executions
    suspect = (run for run in runs.where(history.pasts.suspect.among(runs)) if run not in catalog.absurd)
    if wrong := [run for run in suspect if analysis.is_news(run.start)][::-1]:
        yield Finding(
            Kind.CLOCK_TROUBLE,
            Severity.INFO,
            f"The clock distorted the duration of {count(len(wrong), 'recent run')}.",
            "A run ended before it started, or crossed a change to summer time.",
            "Such durations stay out of statistics. A flag from that time is an hour or so off its true age.",
            f"Nothing, around a change of summer time; {USE_UTC} = Y avoids it. "
            "Otherwise check the server's clock.",
            [run_exhibit(analysis, run, f"Took {duration_words(history, run)}") for run in wrong],
            wrong[0],
        )


def absurd_times(analysis: Analysis) -> Iterator[Finding]:
    """Yield one finding for the times that were set aside. It is a warning while one can still do harm."""
    catalog, absurd = analysis.catalog, analysis.catalog.absurd
    runs = [catalog.by_id[id] for id in sorted(absurd.starts | absurd.ends, reverse=True)]
    if not runs:
        return

    def exhibit(run: Execution) -> Exhibit:
        times = (("Starts", run.start, absurd.starts), ("Ends", run.end, absurd.ends))
        said = [f"{verb} at {moment(time)}" for verb, time, ids in times if time and run.id in ids]
        return run_exhibit(analysis, run, "; ".join(said))

    matters = any(
        run == catalog.latest(run.package_id) or analysis.is_news(absurd.last_time_of(run)) for run in runs
    )
    yield Finding(
        Kind.CLOCK_TROUBLE,
        Severity.WARNING if matters else Severity.INFO,
        f"{count(len(runs), 'run holds', 'runs hold')} a time that cannot be right.",
        "It is days away from the runs around it, so it is set aside: no answer here rests on it.",
        "The catalog itself still believes it. A flag on such a run expires at the wrong time.",
        "Check the server's clock, and whether the row was edited by hand.",
        list(map(exhibit, runs)),
        runs[0],
    )


def starts_lost_to_summer_time(analysis: Analysis) -> Iterator[Finding]:
    """Yield a note for each batch whose start fell in the hour that the clocks skipped, and may yet come."""
    for batch in analysis.catalog.top_batches:
        if lost := analysis.schedules.of(batch.id).lost_to_clock_change:
            yield Finding(
                Kind.CLOCK_TROUBLE,
                Severity.INFO,
                f"{batch.name} did not start at {moment(lost[-1])}, an hour that summer time skips.",
                "The clocks went forward over its scheduled time.",
                "Some schedulers start it an hour late, and others not at all.",
                "Wait: after two hours it counts as missed. Another start time avoids this next year.",
                subject_id=batch.id,
            )


def _has_two_clocks(analysis: Analysis) -> bool:
    return analysis.history.pasts.suspect.two_clocks_from_id is not None


CHECKS = (invalid_settings, expiry, wrong_durations, times_ahead, absurd_times, starts_lost_to_summer_time)

"""What follows from a change, found by putting the changed catalog through the start rule."""

import math
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.known_settings import (
    SettingTopic,
    effect_words,
    known_key,
    meaning_of,
    mistake,
)
from catalog_admin.domain.catalog.rows import Execution, Package, Status
from catalog_admin.domain.catalog.settings import (
    EXPIRY,
    PRESERVE_SKIPS,
    RETRY_LIMIT,
    USE_UTC,
    Setting,
    Settings,
    whole_number,
)
from catalog_admin.domain.catalog.ssisdb import MAY_HAVE_LOADED
from catalog_admin.domain.catalog.times import hours_between
from catalog_admin.domain.changes.marks import mark_consequences, mark_warnings
from catalog_admin.domain.changes.model import ENABLED, END, NEXT_LOAD, STATUS, VALUE, Change, Edit, Table
from catalog_admin.domain.changes.plan import can_close
from catalog_admin.domain.forecast.now import statuses
from catalog_admin.domain.forecast.outlook import Outlook
from catalog_admin.domain.forecast.rerun import would_load_again
from catalog_admin.domain.history.history import History
from catalog_admin.domain.start import StartAction, expires_at, has_expired
from catalog_admin.domain.wording import count, listing, moment, span

# What a start will do, and the same after "instead of".
_VERBS = {
    StartAction.RUN: ("load", "loading"),
    StartAction.SKIP: ("skip", "skipping"),
    StartAction.RETRY: ("retry", "retrying"),
    StartAction.FAIL: ("fail", "failing"),
    StartAction.ABORT: ("abort", "aborting"),
    StartAction.DISABLED: ("do nothing", "doing nothing"),
}
_MOST_NAMED = 8


@dataclass(frozen=True, slots=True)
class NextStart:
    package: Package
    at: datetime | None  # its next scheduled start; without one, the two below are for a start now
    before: StartAction
    after: StartAction
    flag_age_hours: float | None  # these two as they will be after the change
    flag_expires_at: datetime | None
    flag_expired: bool
    may_lose_before: bool  # by skipping
    may_lose_after: bool

    @property
    def flag_words(self) -> str:
        if self.flag_age_hours is None:
            return ""
        verb = "expired" if self.flag_expired else "expires"
        end = f"{verb} {moment(self.flag_expires_at)}" if self.flag_expires_at else "never expires"
        return f"{span(self.flag_age_hours)} old, {end}"


@dataclass(frozen=True)
class Effects:
    consequences: list[str]
    warnings: list[str]
    starts: list[NextStart]  # of the packages that the change reaches
    expiry_hours: int | None = None  # if the change alters what is in effect


def effects(
    history: History, change: Change, utc_offset_hours: float | None = None, unsafe: Collection[int] = ()
) -> Effects:
    """Return the consequences and warnings of a change, for its preview.

    `utc_offset_hours` is the server's, if known. `unsafe` holds the packages that must not load twice.
    """
    before = history.catalog
    after = _catalog_after(before, change, utc_offset_hours)
    changed = history.of(after)
    pairs = [(a, b) for a, b in zip(before.settings.rows, after.settings.rows, strict=True) if a != b]
    ages_matter = any(known_key(new) in (EXPIRY, USE_UTC) for _, new in pairs)
    starts = [
        start
        for start in _next_starts(history, changed)
        if start.before != start.after
        or start.package.id in change.latest
        or (ages_matter and start.flag_age_hours is not None)
    ]
    consequences = [_setting_words(before, after, old, new, starts) for old, new in pairs]
    marks = [] if change.reloads else change.of(Table.MARKS)  # A reload's plan speaks for its own.
    consequences += mark_consequences(before, marks)
    consequences += _start_words(starts, change)
    warnings = [warning for old, new in pairs for warning in _setting_warnings(old, new)]
    warnings += mark_warnings(before, marks, unsafe)
    warnings += _repeat_warnings(history, changed, change, unsafe)
    warnings += _package_warnings(before, change)
    warnings += _run_warnings(history, change.of(Table.RUNS))
    hours = after.settings.expiry_hours
    return Effects(consequences, warnings, starts, None if hours == before.settings.expiry_hours else hours)


def _catalog_after(catalog: Catalog, change: Change, utc_offset_hours: float | None) -> Catalog:
    new: dict[Table, dict[Any, Any]] = {t: {edit.key: edit.new for edit in change.of(t)} for t in Table}

    def setting(row: Setting) -> Setting:
        values = new[Table.SETTINGS].get((row.code, row.key))
        return replace(row, value=values[VALUE]) if values else row

    def package(row: Package) -> Package:
        values = new[Table.PACKAGES].get(row.id)
        return replace(row, enabled=values[ENABLED] is not False) if values else row

    def run(row: Execution) -> Execution:
        values = new[Table.RUNS][row.id]
        status, next_load = ((values[column] or "").upper() for column in (STATUS, NEXT_LOAD))
        return replace(row, status=status, next_load=next_load, end=values.get(END, row.end))

    edited = (catalog.by_id[id] for id in new[Table.RUNS] if isinstance(id, int) and id in catalog.by_id)
    settings = Settings(tuple(map(setting, catalog.settings.rows)))
    shift = timedelta()
    if settings.is_on(USE_UTC) != catalog.settings.is_on(USE_UTC):
        offset = timedelta(hours=utc_offset_hours or 0)
        shift = -offset if settings.is_on(USE_UTC) else offset
    return replace(
        catalog.with_rows(map(run, edited)),
        now=catalog.now + shift,
        settings=settings,
        packages={id: package(row) for id, row in catalog.packages.items()},
    )


def _next_starts(before: History, after: History) -> Iterator[NextStart]:
    was, will = (Outlook(each, each.catalog.settings.expiry_hours) for each in (before, after))
    for old, new in zip(statuses(before), statuses(after), strict=True):
        expected, expires = will.packages.get(new.package.id), new.flag_expires_at
        yield NextStart(
            new.package,
            expected.at if expected else None,
            was.coming_start(old),
            will.coming_start(new),
            new.flag_age_hours,
            expires,
            flag_expired=expires is not None and expires < new.at,
            may_lose_before=was.may_lose(new.package.id),
            may_lose_after=will.may_lose(new.package.id),
        )


def _action(start: StartAction) -> StartAction:
    """Return what a start does. One whose flag has expired simply runs."""
    return StartAction.RUN if start == StartAction.EXPIRED else start


def _start_words(starts: list[NextStart], change: Change) -> Iterator[str]:
    """Yield a sentence for each way in which next starts change, or still do not load."""
    moves = Counter((_action(start.before), _action(start.after)) for start in starts)
    said = False
    for (was, will), number in moves.most_common():
        when = f"at {'its' if number == 1 else 'their'} next start"
        if was != will:
            yield f"{count(number, 'package')} will {_VERBS[will][0]} {when} instead of {_VERBS[was][1]}."
        elif change.latest and will in (
            StartAction.SKIP,
            StartAction.ABORT,
            StartAction.FAIL,
            StartAction.DISABLED,
        ):
            yield f"{count(number, 'package')} will still {_VERBS[will][0]} {when}."
        else:
            continue
        said = True
    if change.latest and not said and not change.of(Table.MARKS):
        yield "No package's next start changes."


def _setting_words(
    before: Catalog, after: Catalog, old: Setting, new: Setting, starts: list[NextStart]
) -> str:
    key = known_key(new)
    if key == EXPIRY:
        return f"{effect_words(new)}, from the next start of each package. {_expiry_words(before, after)}"
    if key == USE_UTC and before.clock != after.clock:
        shift = _shift_words(before, after, starts)
        return f"New times will be recorded in {after.clock}, and old ones stay as they are. {shift}"
    if key == PRESERVE_SKIPS:
        reached = count(sum(p.is_adf for p in after.packages.values()), "Data Factory package")
        status = "Skipped" if after.settings.is_on(PRESERVE_SKIPS) else "Success"
        return f"It reaches {reached}, whose skips will be recorded as {status}. SSIS is unaffected."
    return f"{old.key}: {meaning_of(new).text}"


def _expiry_words(before: Catalog, after: Catalog) -> str:
    flags = [flag for flag in after.flags if after.package_of(flag).enabled and not flag.is_open]
    if not flags:
        return "No flag is waiting."
    was, hours, said = before.settings.expiry_hours, after.settings.expiry_hours, []
    expired = [flag for flag in flags if has_expired(flag, after.now, hours)]
    if now := [after.package_of(flag).name for flag in expired if not has_expired(flag, after.now, was)]:
        said.append(f"{count(len(now), 'waiting flag')} will expire at once: {listing(now)}.")
    holding = [flag for flag in flags if not has_expired(flag, after.now, hours)]
    if times := sorted(moment(end) for flag in holding if (end := expires_at(flag, hours))):
        when = f"at {times[0]}" if times[0] == times[-1] else f"between {times[0]} and {times[-1]}"
        said.append(f"{count(len(times), 'waiting flag')} will expire {when}.")
    elif holding:
        said.append(f"{count(len(holding), 'waiting flag')} will never expire.")
    return " ".join(said) or "No further flag expires."


def _shift_words(before: Catalog, after: Catalog, starts: list[NextStart]) -> str:
    flags = count(sum(start.flag_age_hours is not None for start in starts), "waiting flag")
    if hours := hours_between(before.now, after.now):
        return f"{flags} will seem {span(abs(hours))} {'older' if hours > 0 else 'younger'}."
    east, west = ("younger", "older") if after.settings.is_on(USE_UTC) else ("older", "younger")
    return (
        f"{flags} will shift in age by the server's offset from UTC, if it has one: "
        f"{east} east of Greenwich, {west} west of it."
    )


def _setting_warnings(old: Setting, new: Setting) -> Iterator[str]:
    key, was, will = known_key(new) or "", whole_number(old.value), whole_number(new.value)
    if problem := mistake(new):
        yield f"{new.key}: {problem}"
    elif key == USE_UTC:
        yield "A run that is open during the change will start and end on different clocks."
    elif key == RETRY_LIMIT and will is not None and will <= 1:
        yield f"With {key} at {will}, a start never aborts: two copies of one load can run at once."
    elif meaning_of(new).topic == SettingTopic.RETENTION and was and will and will < was:
        yield f"{key}: the next clean-up can delete what is older than {count(will, 'day')}, beyond any undo."


def _repeat_warnings(
    before: History, after: History, change: Change, unsafe: Collection[int]
) -> Iterator[str]:
    """Yield a warning only where the change lets a finished load run again."""
    catalog, closed = after.catalog, {edit.key for edit in change.of(Table.RUNS) if STATUS in edit.written}
    again: dict[int, Package] = {}
    batches = []
    for batch in catalog.top_batches:
        run = catalog.runs_of(batch.id)[-1]
        if run.status != Status.SUCCESS:
            already = [] if run.id in closed else would_load_again(before, batch)
            if freed := {
                package.id: package for package in would_load_again(after, batch) if package not in already
            }:
                again |= freed
                batches.append(batch.name)
    if again:
        names = sorted(package.name for package in again.values())
        yield (
            f"A rerun of {listing(batches)} will then load {count(len(again), 'finished package')} again: "
            f"{listing(names, _MOST_NAMED)}. A load with no duplicate check adds its rows twice."
        )
    was, hours = before.catalog.settings.expiry_hours, catalog.settings.expiry_hours
    if 0 < hours < min(was or math.inf, before.schedules.restart_window_hours):
        yield (
            f"A rerun over {hours:,} h after a package finished will load it again, and can add its rows "
            "twice."
        )
    if hours == was and (names := sorted(again[id].name for id in again.keys() & set(unsafe))):
        yield f"Unsafe to repeat: {listing(names, len(names))}."  # An expiry has its own list.


def _package_warnings(catalog: Catalog, change: Change) -> Iterator[str]:
    ids = [edit.package_id or 0 for edit in change.of(Table.PACKAGES) if edit.new[ENABLED] is False]
    runs = [run for run in map(catalog.latest, ids) if run]
    if failed := [catalog.packages[run.package_id].name for run in runs if run.asks_for_retry]:
        yield (
            f"The retry of {listing(failed)} will be lost: one disabled start buries the failure, "
            "and the package later runs without a rollback."
        )
    if running := [catalog.packages[run.package_id].name for run in runs if run.is_open]:
        yield f"Disabling does not stop the open run of {listing(running)}. If that fails, its retry is lost."
    if batches := [catalog.packages[id].name for id in ids if id in catalog.batch_ids]:
        yield f"A disabled batch starts none of its packages: {listing(batches)}."
    if ids:
        yield "A disabled package still reports success, so the scheduler will show nothing wrong."


def _run_warnings(history: History, edits: list[Edit]) -> Iterator[str]:
    catalog = history.catalog
    edited = {edit.key for edit in edits if isinstance(edit.key, int)}
    runs = [catalog.by_id[id] for id in sorted(edited) if id in catalog.by_id]
    yield from _closing_warnings(history, list(filter(can_close, runs)))
    cleared = [run for run in runs if run.carries_flag and not run.is_open]
    restarts = {catalog.latest(parent.package_id) for run in cleared for parent in catalog.ancestors(run)}
    if names := sorted(catalog.packages[run.package_id].name for run in restarts if run and run.is_open):
        yield f"A run of {listing(names)} is open now, and will load those that it has not reached yet."


def _closing_warnings(history: History, closed: list[Execution]) -> Iterator[str]:
    catalog = history.catalog
    for shown in dict.fromkeys(catalog.ssisdb[run.id] for run in closed if catalog.is_alive(run)):
        yield f"{shown.words} A start beside it can load the same rows twice. Stop it in SSISDB first."
    if any(catalog.ssisdb[run.id].has_ended_well for run in closed if catalog.is_dead(run)):
        yield MAY_HAVE_LOADED
    if not all(map(catalog.is_dead, closed)):
        yield (
            "Closing a run does not stop its process. Make sure that it is gone, "
            "or the next start will run beside it."
        )
    if alive := [f"run {run.id}" for run in closed if history.is_live(run) and not catalog.is_alive(run)]:
        yield f"Not open long enough to count as stuck, and so perhaps still working: {listing(alive)}."

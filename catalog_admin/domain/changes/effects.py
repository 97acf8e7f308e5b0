"""What follows from a change, found by putting the changed catalog through the start rule."""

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
from catalog_admin.domain.catalog.rows import Execution, NextLoad, Package
from catalog_admin.domain.catalog.settings import (
    EXPIRY,
    PRESERVE_SKIPS,
    USE_UTC,
    Setting,
    Settings,
    whole_number,
)
from catalog_admin.domain.catalog.times import hours_between
from catalog_admin.domain.changes.model import ENABLED, END, NEXT_LOAD, STATUS, VALUE, Change, Edit, Table
from catalog_admin.domain.changes.plan import can_close
from catalog_admin.domain.history.history import History
from catalog_admin.domain.start import Start, decide, expires_at
from catalog_admin.domain.wording import count, listing, moment, span

# What a start will do, and the same after "instead of".
_VERBS = {
    Start.RUN: ("load", "loading"),
    Start.SKIP: ("skip", "skipping"),
    Start.RETRY: ("retry", "retrying"),
    Start.ABORT: ("abort", "aborting"),
    Start.DISABLED: ("do nothing", "doing nothing"),
}


@dataclass(frozen=True, slots=True)
class NextStart:
    package: Package
    before: Start
    after: Start
    flag_age_hours: float | None  # these two as they will be after the change
    flag_expires_at: datetime | None

    @property
    def flag_words(self) -> str:
        if self.flag_age_hours is None:
            return ""
        verb = "expired" if self.after == Start.EXPIRED else "expires"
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
    pairs = [(a, b) for a, b in zip(before.settings.rows, after.settings.rows, strict=True) if a != b]
    ages_matter = any(known_key(new) in (EXPIRY, USE_UTC) for _, new in pairs)
    starts = [
        start
        for start in (_next_start(before, after, id) for id in sorted(before.packages))
        if start.before != start.after
        or start.package.id in change.latest
        or (ages_matter and start.flag_age_hours is not None)
    ]
    consequences = [_setting_words(before, after, old, new, starts) for old, new in pairs]
    consequences += _start_words(starts, change)
    warnings = [warning for old, new in pairs for warning in _setting_warnings(old, new)]
    warnings += _repeat_warnings(before, after, starts, unsafe)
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
        if not (values := new[Table.RUNS].get(row.id)):
            return row
        status, next_load = ((values[column] or "").upper() for column in (STATUS, NEXT_LOAD))
        return replace(row, status=status, next_load=next_load, end=values.get(END, row.end))

    settings = Settings(tuple(map(setting, catalog.settings.rows)))
    shift = timedelta()
    if settings.is_on(USE_UTC) != catalog.settings.is_on(USE_UTC):
        offset = timedelta(hours=utc_offset_hours or 0)
        shift = -offset if settings.is_on(USE_UTC) else offset
    return replace(
        catalog,
        now=catalog.now + shift,
        settings=settings,
        packages={id: package(row) for id, row in catalog.packages.items()},
        executions=list(map(run, catalog.executions)),
    )


def _next_start(before: Catalog, after: Catalog, id: int) -> NextStart:
    was, will = (
        decide(c.packages[id], c.runs_of(id), c.now, c.settings.expiry_hours, c.settings.retry_limit)
        for c in (before, after)
    )
    flag = after.latest(id)
    if not flag or not flag.carries_flag:
        return NextStart(after.packages[id], was, will, None, None)
    age = hours_between(flag.last_time, after.now)
    return NextStart(after.packages[id], was, will, age, expires_at(flag, after.settings.expiry_hours))


def _action(start: Start) -> Start:
    """Return what a start does. One whose flag has expired simply runs."""
    return Start.RUN if start == Start.EXPIRED else start


def _start_words(starts: list[NextStart], change: Change) -> Iterator[str]:
    """Yield a sentence for each way in which next starts change, or still do not load."""
    moves = Counter((_action(start.before), _action(start.after)) for start in starts)
    said = False
    for (was, will), number in moves.most_common():
        when = f"at {'its' if number == 1 else 'their'} next start"
        if was != will:
            yield f"{count(number, 'package')} will {_VERBS[will][0]} {when} instead of {_VERBS[was][1]}."
        elif change.latest and will in (Start.SKIP, Start.ABORT, Start.DISABLED):
            yield f"{count(number, 'package')} will still {_VERBS[will][0]} {when}."
        else:
            continue
        said = True
    if change.latest and not said:
        yield "No package's next start changes."


def _setting_words(
    before: Catalog, after: Catalog, old: Setting, new: Setting, starts: list[NextStart]
) -> str:
    key = known_key(new)
    if key == EXPIRY:
        return f"{effect_words(new)}, from the next start of each package. {_expiry_words(starts)}"
    if key == USE_UTC and before.clock != after.clock:
        shift = _shift_words(before, after, starts)
        return f"New times will be recorded in {after.clock}, and old ones stay as they are. {shift}"
    if key == PRESERVE_SKIPS:
        reached = count(sum(p.is_adf for p in after.packages.values()), "Data Factory package")
        status = "Skipped" if after.settings.is_on(PRESERVE_SKIPS) else "Success"
        return f"It reaches {reached}, whose skips will be recorded as {status}. SSIS is unaffected."
    return f"{old.key}: {meaning_of(new).text}"


def _expiry_words(starts: list[NextStart]) -> str:
    flags = [start for start in starts if start.flag_age_hours is not None]
    if not flags:
        return "No flag is waiting."
    said = []
    if now := [s.package.name for s in flags if s.after == Start.EXPIRED and s.before != Start.EXPIRED]:
        said.append(f"{count(len(now), 'waiting flag')} will expire at once: {listing(now)}.")
    holding = [start for start in flags if start.after == Start.SKIP]
    if times := sorted(moment(s.flag_expires_at) for s in holding if s.flag_expires_at):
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
    elif key.endswith("RetryLimit") and will is not None and will <= 1:
        yield f"With {key} at {will}, a start never aborts: two copies of one load can run at once."
    elif meaning_of(new).topic == SettingTopic.RETENTION and was and will and will < was:
        yield f"{key}: the next clean-up can delete what is older than {count(will, 'day')}, beyond any undo."


def _repeat_warnings(
    before: Catalog, after: Catalog, starts: list[NextStart], unsafe: Collection[int]
) -> Iterator[str]:
    freed = [s.package.id for s in starts if s.before == Start.SKIP and s.after in (Start.RUN, Start.EXPIRED)]
    hours = after.settings.expiry_hours
    new_expiry = hours not in (0, before.settings.expiry_hours)
    if freed or new_expiry:
        yield (
            "A package whose flag is gone loads again, even when a failed batch is only being restarted. "
            "A load with no duplicate check then adds its rows twice."
        )
    marked = set() if new_expiry else set(unsafe).intersection(freed)  # An expiry has its own list.
    if names := sorted(after.packages[id].name for id in marked):
        yield f"Marked as unsafe to repeat: {listing(names, len(names))}."


def _package_warnings(catalog: Catalog, change: Change) -> Iterator[str]:
    ids = [edit.package_id or 0 for edit in change.of(Table.PACKAGES) if edit.new[ENABLED] is False]
    runs = [run for run in map(catalog.latest, ids) if run]
    if failed := [catalog.packages[run.package_id].name for run in runs if run.next_load == NextLoad.RETRY]:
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
    edited = {edit.key for edit in edits}
    runs = [run for run in catalog.by_id.values() if run.id in edited]
    if closed := list(filter(can_close, runs)):
        yield (
            "Closing a run does not stop its process. Make sure that it is gone, "
            "or the next start will run beside it."
        )
    if alive := [f"run {run.id}" for run in closed if history.is_live(run)]:
        yield f"Not open long enough to count as stuck, and so perhaps still working: {listing(alive)}."
    cleared = [run for run in runs if run.carries_flag and not run.is_open]
    restarts = {catalog.latest(parent.package_id) for run in cleared for parent in catalog.ancestors(run)}
    if names := sorted(catalog.packages[run.package_id].name for run in restarts if run and run.is_open):
        yield f"A run of {listing(names)} is open now, and will load those that it has not reached yet."

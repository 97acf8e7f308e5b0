"""The `batch` command: what the user states about a batch."""

import re
from argparse import ArgumentTypeError, Namespace
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime, time
from itertools import islice
from typing import TypeVar

from catalog_admin.cli.options import AddCommand
from catalog_admin.cli.output import Answer, say
from catalog_admin.cli.source import heading, opened, progress, read
from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Package
from catalog_admin.domain.preferences import Preferences
from catalog_admin.domain.schedule.cron import cron_schedule
from catalog_admin.domain.schedule.days import DAY_NAMES, DayOfMonth
from catalog_admin.domain.schedule.job_links import JobLink
from catalog_admin.domain.schedule.plain import (
    EVERY_WEEKDAY,
    PlainSchedule,
    Repeat,
    days_off_text,
    parse_date,
    parse_day_of_month,
    parse_days_off,
    parse_minutes,
    parse_time,
    parse_times,
    parse_weekdays,
)
from catalog_admin.domain.schedule.recurrence import Recurrence, StepUnit
from catalog_admin.domain.schedule.stated import EVENTS, StatedBatch
from catalog_admin.domain.schedule.words import inferred_words, missed_words, retirement_words
from catalog_admin.domain.wording import listing, moment
from catalog_admin.errors import AdminError, UsageError

T = TypeVar("T")

_STARTS_SHOWN = 5
_MIDNIGHT = (time(),)
_NAMED = {
    "day": PlainSchedule(Repeat.WEEKLY, ()),
    "weekday": PlainSchedule(Repeat.WEEKLY, (), frozenset(range(5))),
    "hour": PlainSchedule(Repeat.MINUTES, _MIDNIGHT, step=60),
    "month": PlainSchedule(Repeat.MONTHLY, ()),
    "quarter": PlainSchedule(Repeat.QUARTERLY, ()),
}
_STEPPED = {"d": Repeat.DAYS, "w": Repeat.WEEKLY, "mo": Repeat.MONTHLY}
_KINDS = "day, weekday, days such as mon,thu, month, quarter, or a step such as 15m, 2h, 14d, 2w or 6mo"
_ONCE = "once"


def register(add: AddCommand) -> None:
    parser = add(
        "batch",
        batch,
        "state or show a batch's schedule, days off and deadline",
        "What is not given stays as it was.",
    )
    parser.add_argument("name", metavar="NAME", help="the batch")
    group = parser.add_argument_group("its schedule, on the catalog's clock")
    kind = group.add_mutually_exclusive_group()
    kind.add_argument(
        "--cron",
        type=_value(_cron),
        metavar="EXPR",
        help='five fields, such as "30 2 * * MON-FRI"; join several with a semicolon. '
        "If both day fields are set, either is enough",
    )
    kind.add_argument(
        "--every",
        type=_value(_every),
        metavar="WHAT",
        help=f"{_KINDS}; {_ONCE}; or the event {' or '.join(EVENTS)}, for which no start is due. "
        "Minutes and hours must divide a day, and count from --at or midnight",
    )
    kind.add_argument("--no-schedule", action="store_true", help="infer it from the history again")
    group.add_argument(
        "--at",
        type=_value(parse_times),
        metavar="HH:MM",
        help="with --every: the time, or several with commas",
    )
    group.add_argument(
        "--repeat",
        type=_value(parse_minutes),
        metavar="STEP",
        help="start again every 7m, 2h or the like; at most one start in 2m is owed",
    )
    group.add_argument(
        "--until",
        type=_value(parse_time),
        metavar="HH:MM",
        help="with --repeat: when it ends, by default at midnight; a time before --at is on the next day",
    )
    group.add_argument(
        "--on",
        type=_value(parse_weekdays),
        metavar="DAYS",
        help="with a step of weeks: days such as mon,thu, by default that of --from; weeks begin on Sunday",
    )
    group.add_argument(
        "--day",
        type=_value(parse_day_of_month),
        help="with months: 1 to 31, last, or one such as 2nd-tue, last-fri, 3rd-weekday, "
        "1st-weekend-day or 3rd-working-day; by default that of --from, or 1",
    )
    group.add_argument(
        "--from",
        dest="first_day",
        type=_value(parse_date),
        metavar="DATE",
        help="any date on which it starts; needed for once, and steps of days or more. "
        "Quarters count from 1 January by default",
    )
    for option, which in ("--starts", "first"), ("--ends", "last"):
        group.add_argument(
            option, type=_value(parse_date), metavar="DATE", help=f"the schedule's {which} day"
        )
    job = parser.add_argument_group("its job in SQL Server Agent").add_mutually_exclusive_group()
    job.add_argument("--job", metavar="NAME", help="the job that starts it, where that is not certain")
    job.add_argument("--no-job", dest="job", action="store_const", const="", help="none of them starts it")
    job.add_argument("--match-job", action="store_true", help="take back --job or --no-job")
    group = parser.add_argument_group("other statements")
    for option, name, help in (
        ("--except", "days_off", "a day off, or FIRST..LAST; repeatable"),
        ("--no-except", "days_on", "take back a day off, or FIRST..LAST; repeatable"),
    ):
        group.add_argument(
            option,
            dest=name,
            type=_value(parse_days_off),
            action="append",
            default=[],
            metavar="DATE",
            help=help,
        )
    group.add_argument("--no-days-off", action="store_true", help="take back every day off")
    deadline = group.add_mutually_exclusive_group()
    deadline.add_argument("--deadline", type=_value(parse_time), metavar="HH:MM", help="when it must be done")
    deadline.add_argument("--no-deadline", action="store_true", help="take back the deadline")
    retired = group.add_mutually_exclusive_group()
    retired.add_argument("--retired", action="store_true", help="it will not start again")
    retired.add_argument("--no-retired", action="store_true", help="take that back")
    for option, help in (
        ("--unsafe", "a package of it that must never load twice"),
        ("--no-unsafe", "take that back"),
    ):
        group.add_argument(option, action="append", default=[], metavar="PACKAGE", help=f"{help}; repeatable")
    group.add_argument("--forget", action="store_true", help="first take back everything stated about it")


def batch(args: Namespace) -> Answer:
    schedule = _schedule(args)
    with opened(args) as session:
        analysis = read(session)
        catalog = analysis.catalog
        package = catalog.find_package(args.name)
        timetable = analysis.schedules.of(package.id)
        if timetable.stated == StatedBatch():
            _refuse_a_child(catalog, package)
        if args.job:
            args.job = _known_job(args.job, package, analysis.schedules.jobs.candidates(package.id))

        members = analysis.ledger.batches[package.id].members if package.id in analysis.ledger.batches else ()
        own = [member.package for member in members]
        unsafe, safe = (
            [_own_id(catalog, own, name) for name in names] for names in (args.unsafe, args.no_unsafe)
        )

        def change(preferences: Preferences) -> Preferences:
            stated = preferences.batches.get(package.id, StatedBatch())
            changed = _changed(stated, args, schedule, catalog.now, timetable.retiring_time)
            return preferences.with_stated(package.id, **vars(changed)).with_unsafe(unsafe, safe)

        if change(analysis.preferences).batches[package.id] != timetable.stated or unsafe or safe:
            session.change_preferences(change)
            say("Saved on this computer. Nothing was written to the catalog.")
        with progress() as work:
            saved = session.with_saved_preferences(work)
        own = [each for each in own if each.id in saved.preferences.unsafe_ids]
        return _answer(heading(session, catalog), saved, package, own)


def _own_id(catalog: Catalog, own: Sequence[Package], name: str) -> int:
    if (package := catalog.find_package(name)) not in own:
        raise AdminError(
            f"{package.name} is not one of this batch's loads.", "The status command lists them."
        )
    return package.id


def _known_job(name: str, package: Package, candidates: Sequence[JobLink]) -> str:
    names = list(dict.fromkeys(link.job.name for link in candidates))
    if found := next((each for each in names if each.casefold() == name.strip().casefold()), None):
        return found
    raise AdminError(
        f'No job named "{name}" is seen to have a step that runs {package.name}.',
        f"These have one: {listing(names, 9)}."
        if names
        else "Test the connection, to see whether Agent is read.",
    )


def _refuse_a_child(catalog: Catalog, package: Package) -> None:
    parent = catalog.batch_of(package.id)
    if parent and parent.id != package.id and package.id not in catalog.top_runs:
        raise AdminError(
            f"{package.name} has no schedule of its own, since {parent.name} starts it.",
            f"Name the batch: {parent.full_name}.",
        )


def _changed(
    stated: StatedBatch, args: Namespace, schedule: StatedBatch | None, now: datetime, retiring_time: datetime
) -> StatedBatch:
    if args.forget:
        stated = StatedBatch()
    if schedule:
        stated = stated.with_schedule_of(schedule, now)
    days_off = frozenset() if args.no_days_off else stated.days_off
    stated = replace(stated, days_off=days_off.union(*args.days_off).difference(*args.days_on))
    if args.deadline or args.no_deadline:
        stated = replace(stated, deadline=args.deadline)
    if args.job is not None or args.match_job:
        stated = replace(stated, job=args.job)
    if args.retired or args.no_retired:
        stated = replace(stated, retired_at=retiring_time if args.retired else None)
    return stated


def _schedule(args: Namespace) -> StatedBatch | None:
    """Return a statement of the schedule that the options give, or None if they leave it as it is."""
    if (args.starts or args.ends) and not (args.cron or isinstance(args.every, PlainSchedule)):
        raise UsageError("--starts and --ends go with a schedule that recurs.", "Add --every or --cron.")
    if args.every == _ONCE:
        if not args.first_day:
            raise UsageError("A single start needs a date.", "Add one such as --from 2026-12-25.")
        day = {"every": _NAMED["day"], "first_day": None, "starts": args.first_day, "ends": args.first_day}
        return _schedule(Namespace(**vars(args) | day))
    if isinstance(args.every, str):
        _refuse_strays(args, None)
        return StatedBatch(on_event=args.every)
    try:
        stated = _recurring(args)
        return stated and stated.with_dates(args.starts, args.ends)
    except AdminError as error:
        raise UsageError(error.title, error.remedy) from error


def _recurring(args: Namespace) -> StatedBatch | None:
    plain: PlainSchedule | None = args.every
    _refuse_strays(args, plain.repeat if plain else None)
    if plain is None:
        return StatedBatch(cron=args.cron or "") if args.cron or args.no_schedule else None
    if not args.at and not plain.times:
        raise UsageError("The schedule has no time of day.", "Add one such as --at 01:00.")
    plain = replace(
        plain,
        times=args.at or plain.times,
        repeat_minutes=args.repeat or plain.repeat_minutes,
        until=args.until,
    )
    if first := args.first_day:
        plain = replace(plain, first_day=first, day=first.day, first_month=(first.month - 1) % 3 + 1)
    elif plain.needs_date:
        raise UsageError("That step needs a date.", "Add --from with any date on which the batch starts.")
    if not plain.weekdays:
        plain = replace(plain, weekdays=args.on or frozenset([first.weekday()] if first else []))
    if args.day:
        plain = replace(plain, day=args.day.place, counted=args.day.counted)
    return plain.as_stated()


def _refuse_strays(args: Namespace, repeat: Repeat | None) -> None:
    """Refuse an option that the kind of schedule would ignore."""
    is_weeks = repeat == Repeat.WEEKLY and not args.every.weekdays
    is_dated = repeat == Repeat.QUARTERLY or is_weeks or (repeat and args.every.needs_date)
    for option, given, fits, partner in (
        ("--at", args.at, repeat, "--every"),
        ("--day", args.day, repeat in (Repeat.MONTHLY, Repeat.QUARTERLY), "--every month, quarter or 6mo"),
        ("--from", args.first_day, is_dated, "--every quarter, or a step of days, weeks or months"),
        ("--on", args.on, is_weeks, "a step of weeks, such as --every 2w"),
        ("--repeat", args.repeat, repeat not in (None, Repeat.MINUTES), "days, such as --every weekday"),
        ("--until", args.until, args.repeat, "--repeat"),
    ):
        if given and not fits:
            raise UsageError(f"{option} goes with {partner}.", "Add that, or leave it out.")


def _answer(title: str, analysis: Analysis, package: Package, unsafe: Sequence[Package]) -> Answer:
    catalog, timetable, jobs = analysis.catalog, analysis.schedules.of(package.id), analysis.schedules.jobs
    link, unsure = jobs.main(package.id), jobs.to_ask(package.id)
    stated, schedule = timetable.stated, timetable.schedule
    starts = list(islice(timetable.starts_after(datetime.min), _STARTS_SHOWN))
    data = {
        "now": catalog.now,
        "package_id": package.id,
        "project": package.project,
        "batch": package.name,
        "schedule": schedule and schedule.words,
        "schedule_origin": timetable.origin,
        "job": link and link.job.name,
        "step": link and link.step.name,
        "step_id": link and link.step.id,
        "possible_jobs": list(dict.fromkeys(each.job.name for each in unsure)),
        "starts_on": stated.first_date and stated.first_date.isoformat(),
        "ends_on": stated.last_date and stated.last_date.isoformat(),
        "on_event": stated.on_event or None,
        "inferred_schedule": inferred_words(timetable),
        "follows": timetable.leader and timetable.leader.name,
        "cron": stated.cron or None,
        "every": stated.every and {"days": stated.every.days, "from": stated.every.start},
        "recurrence": stated.recurrence and _recurrence(stated.recurrence),
        "days_off": [day.isoformat() for day in sorted(stated.days_off)],
        "deadline": stated.deadline and f"{stated.deadline:%H:%M}",
        "retired": timetable.is_retired,
        "retired_at": stated.retired_at,
        "unsafe_package_ids": [each.id for each in unsafe],
        "next_start_at": timetable.next_start,
        "next_starts": starts,
        "missed_starts": timetable.missed,
    }
    facts = _facts(analysis, package, starts, unsafe)
    text = [title, *(f"{name + ':':<19}{value}" for name, value in facts.items() if value)]
    if stated == StatedBatch():
        text.append("Nothing is stated about this batch. To see what can be: catalog-admin batch --help")
    return Answer(data, text)


def _facts(
    analysis: Analysis, package: Package, starts: list[datetime], unsafe: Sequence[Package]
) -> dict[str, str]:
    """Return the lines of the text, by their labels."""
    timetable, jobs = analysis.schedules.of(package.id), analysis.schedules.jobs
    stated, unsure = timetable.stated, jobs.to_ask(package.id)
    return {
        "Batch": package.full_name,
        "Schedule": timetable.words,
        "Agent job": jobs.words(package.id) + (" Choose with --job or --no-job." if unsure else ""),
        "Cron": stated.cron,
        "Its history shows": inferred_words(timetable)
        if timetable.words != inferred_words(timetable)
        else "",
        "Days off": days_off_text(stated.days_off) or "None",
        "Deadline": f"{stated.deadline:%H:%M}" if stated.deadline else "None",
        "Retired": retirement_words(timetable),
        "Unsafe to repeat": ", ".join(each.name for each in unsafe),
        "Next starts": ", ".join(map(moment, starts)) or "None expected",
        "Missed": missed_words(timetable),
    }


def _recurrence(stated: Recurrence) -> dict[str, object]:
    return {
        "unit": stated.unit.value,
        "step": stated.step,
        "from": stated.first_day.isoformat(),
        "at": [f"{at:%H:%M}" for at in stated.times],
        "on": [DAY_NAMES[day] for day in sorted(stated.weekdays)],
        "day": DayOfMonth(stated.day, stated.counted).words if stated.unit == StepUnit.MONTHS else None,
        "repeat_minutes": stated.repeat_minutes or None,
        "until": stated.until and f"{stated.until:%H:%M}",
    }


def _value(parse: Callable[[str], T]) -> Callable[[str], T]:
    """Return the parser as the type of an option, so that bad text is refused before anything is read."""

    def parsed(text: str) -> T:
        if not text.strip():
            raise ArgumentTypeError("it is empty.")
        try:
            return parse(text)
        except AdminError as error:
            raise ArgumentTypeError(str(error)) from error

    return parsed


def _cron(text: str) -> str:
    cron_schedule(text)
    return " ".join(text.split())


def _every(text: str) -> PlainSchedule | str:
    word = text.strip().lower()
    if word in (_ONCE, *EVENTS):
        return word
    if re.fullmatch(r"[0-9]{1,4} ?s|1 ?m(in)?", word):  # Cron cannot say these.
        return replace(_NAMED["day"], times=_MIDNIGHT, repeat_minutes=parse_minutes(word))
    if word in _NAMED:
        return _NAMED[word]
    if found := re.fullmatch(r"([0-9]{1,4}) ?(m|min|h|d|w|mo)", word):
        number, unit = int(found[1]), found[2]
        if (number, unit) == (1, "d"):
            return _NAMED["day"]
        if unit in _STEPPED:  # --on or --from gives the days of the week.
            return PlainSchedule(_STEPPED[unit], (), frozenset(), number)
        return PlainSchedule(Repeat.MINUTES, _MIDNIGHT, EVERY_WEEKDAY, number * 60 if unit == "h" else number)
    try:
        return PlainSchedule(Repeat.WEEKLY, (), parse_weekdays(word))
    except AdminError:
        raise AdminError(f'"{text}" is not a kind of schedule.', f"Use {_KINDS}.") from None

"""The options that state a schedule, and the statement that they make."""

import re
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from datetime import time

from catalog_admin.cli.options import date_value, option_type
from catalog_admin.domain.schedule.cron import cron_schedule
from catalog_admin.domain.schedule.plain import (
    EVERY_WEEKDAY,
    PlainSchedule,
    Repeat,
    parse_day_of_month,
    parse_minutes,
    parse_time,
    parse_times,
    parse_weekdays,
)
from catalog_admin.domain.schedule.stated import EVENTS, StatedBatch
from catalog_admin.errors import AdminError, UsageError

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


def add_schedule_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("its schedule, on the catalog's clock")
    kind = group.add_mutually_exclusive_group()
    kind.add_argument(
        "--cron",
        type=option_type(_cron),
        metavar="EXPR",
        help='five fields, such as "30 2 * * MON-FRI"; join several with a semicolon. '
        "If both day fields are set, either is enough",
    )
    kind.add_argument(
        "--every",
        type=option_type(_every),
        metavar="WHAT",
        help=f"{_KINDS}; {_ONCE}; or the event {' or '.join(EVENTS)}, for which no start is due. "
        "Minutes and hours must divide a day, and count from --at or midnight",
    )
    kind.add_argument("--no-schedule", action="store_true", help="infer it from the history again")
    group.add_argument(
        "--at",
        type=option_type(parse_times),
        metavar="HH:MM",
        help="with --every: the time, or several with commas",
    )
    group.add_argument(
        "--repeat",
        type=option_type(parse_minutes),
        metavar="STEP",
        help="start again every 7m, 2h or the like; at most one start in 2m is owed",
    )
    group.add_argument(
        "--until",
        type=option_type(parse_time),
        metavar="HH:MM",
        help="with --repeat: when it ends, by default at midnight; a time before --at is on the next day",
    )
    group.add_argument(
        "--on",
        type=option_type(parse_weekdays),
        metavar="DAYS",
        help="with a step of weeks: days such as mon,thu, by default that of --from; weeks begin on Sunday",
    )
    group.add_argument(
        "--day",
        type=option_type(parse_day_of_month),
        help="with months: 1 to 31, last, or one such as 2nd-tue, last-fri, 3rd-weekday, "
        "1st-weekend-day or 3rd-working-day; by default that of --from, or 1",
    )
    group.add_argument(
        "--from",
        dest="first_day",
        type=date_value,
        metavar="DATE",
        help="any date on which it starts; needed for once, and steps of days or more. "
        "Quarters count from 1 January by default",
    )
    for option, which in ("--starts", "first"), ("--ends", "last"):
        group.add_argument(option, type=date_value, metavar="DATE", help=f"the schedule's {which} day")


def stated_schedule(args: Namespace) -> StatedBatch | None:
    """Return a statement of the schedule that the options give, or None if they leave it as it is."""
    if (args.starts or args.ends) and not (args.cron or isinstance(args.every, PlainSchedule)):
        raise UsageError("--starts and --ends go with a schedule that recurs.", "Add --every or --cron.")
    if args.every == _ONCE:
        if not args.first_day:
            raise UsageError("A single start needs a date.", "Add one such as --from 2026-12-25.")
        day = {"every": _NAMED["day"], "first_day": None, "starts": args.first_day, "ends": args.first_day}
        return stated_schedule(Namespace(**vars(args) | day))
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

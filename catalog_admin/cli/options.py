"""The options that follow any command, and the types of their values."""

import math
import re
from argparse import Action, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from dataclasses import fields
from datetime import datetime
from functools import partial
from typing import Any, Protocol, TypeVar

from catalog_admin.cli.output import Answer, say
from catalog_admin.cli.server_options import add_server_options
from catalog_admin.domain.catalog.settings import effective_expiry, whole_number
from catalog_admin.domain.catalog.times import wall_time
from catalog_admin.domain.findings.kinds import Kind
from catalog_admin.domain.preferences import Thresholds
from catalog_admin.domain.schedule.plain import parse_date
from catalog_admin.errors import AdminError

T = TypeVar("T")

# Returns None if it has printed all that it has to say.
Handler = Callable[[Namespace], Answer | None]


class AddCommand(Protocol):
    def __call__(self, name: str, handler: Handler, help: str, more: str = "") -> ArgumentParser: ...


_THRESHOLDS = {
    "days": ("N", "how long a past loss, slowdown or missed deadline is reported"),
    "flag_hours": ("H", "report a flag only at this age; with no schedule, this replaces the restart window"),
    "late_minutes": ("M", "a scheduled start this late is missed"),
    "load_hours": ("H", "a package that has not loaded within this is critical, whatever its own rhythm"),
    "slow_factor": ("X", "a load that takes this many times as long is slow"),
    "retired_days": ("N", "an unused package retires after this"),
}
_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


class _StoreEach(Action):
    """Stores an option's last value as usual, and every value in the list `given`."""

    def __call__(
        self, parser: ArgumentParser, args: Namespace, value: Any, option: str | None = None
    ) -> None:
        setattr(args, self.dest, value)
        args.given = [*args.given, (self.dest, value)]


class _NameSource(Action):
    """Lists each source in `sources`. A command that takes only one uses the last, and says so."""

    def __call__(
        self, parser: ArgumentParser, args: Namespace, value: Any, option: str | None = None
    ) -> None:
        if args.sources and not parser.get_default("takes_several"):
            if (earlier := args.sources[-1][0]) != self.dest:
                parser.error(f"argument --{self.dest}: not allowed with argument --{earlier}")
            if len(args.sources) == 1:
                say(f"--{self.dest} is given more than once. Only the last is used.")
        value = True if self.nargs == 0 else value
        setattr(args, self.dest, value)
        args.sources = [*args.sources, (self.dest, value)]


def add_common(parser: ArgumentParser) -> None:
    parser.register("action", None, _StoreEach)
    parser.set_defaults(sources=[], given=[])
    which = parser.add_argument_group("which catalog")
    source = partial(which.add_argument, action=_NameSource)
    source("--file", type=given_value, metavar="PATH", help="a snapshot, a capture or exports")
    source("--profile", metavar="NAME", help="a saved connection")
    source("--server", help=r"the server, as host, host\instance or host,port")
    source(
        "--odbc",
        type=given_value,
        metavar="STRING",
        help="a connection string; other users may see a password in it",
    )
    source("--demo", nargs=0, default=False, help="the built-in demo")
    which.add_argument(
        "--encoding",
        type=given_value,
        metavar="NAME",
        help="the code page of a file that is not Unicode, such as cp1250",
    )
    add_server_options(parser)
    parser.add_argument_group("output").add_argument(
        "--format", choices=["table", "json", "csv"], default="table", help="table by default"
    )


def add_period_options(parser: ArgumentParser, default_days: int) -> None:
    """Add `--days` and `--all`, of which one may be given."""
    period = parser.add_mutually_exclusive_group()
    period.add_argument(
        "--days",
        type=positive_value,
        default=default_days,
        metavar="N",
        help=f"how far back; {default_days} by default",
    )
    period.add_argument("--all", action="store_true", help="the whole history")


def add_check_options(parser: ArgumentParser) -> None:
    """Add what `check` and `watch` share, and let them take several sources."""
    parser.set_defaults(takes_several=True)
    group = parser.add_argument_group(
        "what to check",
        "Repeat or mix the sources for several catalogs. Give --database and --user once, or once for each "
        "server. The other server options apply to all.",
    )
    group.add_argument("--all-profiles", action="store_true", help="every saved connection")
    group.add_argument(
        "--ignore",
        action="append",
        default=[],
        choices=[str(kind) for kind in Kind],
        metavar="KIND",
        help="leave out a kind of finding, such as slow_package; repeatable",
    )
    add_threshold_options(parser)


def add_threshold_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group(
        "thresholds", "These replace the saved values. Only the thresholds command saves them."
    )
    for field in fields(Thresholds):
        unit, meaning = _THRESHOLDS[field.name]
        group.add_argument(
            f"--{field.name.replace('_', '-')}",
            type=positive_value,
            metavar=unit,
            help=meaning + (f"; {field.default:g} by default" if field.default else ""),
        )


def given_thresholds(args: Namespace) -> dict[str, float]:
    return {name: value for name in _THRESHOLDS if (value := getattr(args, name)) is not None}


def given_value(text: str) -> str:
    """A script's unset variable would otherwise open the current folder, or ODBC's default source."""
    if not text.strip():
        raise ArgumentTypeError("it is empty.")
    return text


def option_type(parse: Callable[[str], T]) -> Callable[[str], T]:
    """Return a parser of the window's fields as an option's type, which refuses bad text before any read."""

    def parsed(text: str) -> T:
        try:
            return parse(given_value(text))
        except AdminError as error:
            raise ArgumentTypeError(str(error)) from None
        except ValueError as error:
            raise ArgumentTypeError(f'"{text}" will not do. {error}') from None

    return parsed


date_value = option_type(parse_date)


def time_value(text: str) -> datetime:
    try:
        return wall_time(text)
    except ValueError:
        raise ArgumentTypeError(f'"{text}" is not a time. Write it as 2026-10-05T01:00.') from None


def expiry_value(text: str) -> int:
    if whole_number(text) is None:
        raise ArgumentTypeError(f'"{text}" is not a whole number of hours. Use 0 for never.')
    return effective_expiry(text)


def positive_value(text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not 0 < number < math.inf:
        raise ArgumentTypeError(f'"{text}" is not a number above zero.')
    return number


def seconds_value(text: str) -> float:
    match = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([smhd])", text.strip().lower())
    if not match or not 1 <= float(match[1]) * _UNIT_SECONDS[match[2]] <= 366 * 86400:
        raise ArgumentTypeError(
            f'"{text}" is not a span from a second to a year. Write it as 30s, 5m, 4h or 2d.'
        )
    return float(match[1]) * _UNIT_SECONDS[match[2]]

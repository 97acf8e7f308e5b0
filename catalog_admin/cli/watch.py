"""The `watch` command, and those that go with it."""

import gc
import math
import os
import sys
import time
from argparse import ArgumentTypeError, Namespace
from collections.abc import Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from datetime import time as time_of_day
from pathlib import Path

from catalog_admin.cli.check import CODES, COULD_NOT_CHECK, STATES, check_options, worst_code
from catalog_admin.cli.options import AddCommand, add_check_options, seconds_value
from catalog_admin.cli.output import Answer, say, show
from catalog_admin.cli.source import targets_of
from catalog_admin.domain.wording import moment
from catalog_admin.errors import AdminError, UsageError
from catalog_admin.paths import HOME_VARIABLE
from catalog_admin.service.alerts import sending
from catalog_admin.service.alerts.checking import Checked
from catalog_admin.service.alerts.sending import AlertDestination
from catalog_admin.service.alerts.targets import MissingProfile, Watchable, name_of
from catalog_admin.service.alerts.watcher import Watcher, send_test
from catalog_admin.service.diagnostics import as_error, start_log
from catalog_admin.service.user_data import alert_setup, team
from catalog_admin.service.user_data.alert_setup import AlertSetup

_NOBODY = f"Set up alerts in the window, or set {alert_setup.VARIABLE}."


def register(add: AddCommand) -> None:
    parser = add(
        "watch",
        watch,
        "keep checking, and send what is new, worse or resolved",
        "With no catalog named, it takes the watched connections.",
    )
    parser.set_defaults(failure_code=COULD_NOT_CHECK)
    parser.add_argument(
        "--every",
        type=seconds_value,
        metavar="SPAN",
        help="such as 30s or 1h; by default as set in the window, or 5m",
    )
    parser.add_argument("--once", action="store_true", help="one round, for a scheduled task")
    parser.add_argument(
        "--summary",
        type=_clock_value,
        metavar="HH:MM",
        help="send a daily summary then, by this computer's clock",
    )
    parser.add_argument(
        "--repeat",
        type=_repeat_value,
        metavar="SPAN",
        help="repeat a critical alert this often, or never; by default as set in the window, or 4h",
    )
    parser.add_argument("--error-text", action="store_true", help="include error messages")
    parser.add_argument("--test", action="store_true", help="send a test message, and check nothing")
    parser.add_argument("--data-folder", metavar="PATH", help=f"use this folder, as {HOME_VARIABLE} does")
    add_check_options(parser)


def _repeat_value(text: str) -> float:
    return 0 if text == "never" else seconds_value(text) / 3600


def _clock_value(text: str) -> time_of_day:
    try:
        return time_of_day(*time.strptime(text, "%H:%M")[3:5])
    except ValueError:
        raise ArgumentTypeError(f'"{text}" is not a time of day. Write it as 08:00.') from None


def watch(args: Namespace) -> Answer:
    if args.format != "table":
        raise UsageError(f"watch has no {args.format.upper()}.", "Use check for that.")
    if args.data_folder:
        if not Path(args.data_folder).is_dir():
            raise UsageError(
                f"There is no folder {args.data_folder}.", "Help > Diagnostics names the data folder."
            )
        os.environ[HOME_VARIABLE] = args.data_folder  # A scheduled task can set no variable.
    start_log()  # Nobody reads a scheduled task's output.
    try:
        return Answer({}, [], exit_code=_test() if args.test else _watch(args))
    except Exception as failure:  # Even a bug must not exit with 1, which means "warning".
        raise as_error(failure) from None


def _test() -> int:
    if not (destinations := sending.destinations()):
        raise AdminError("There is nowhere to send it.", _NOBODY)
    code = 0
    for destination in destinations:
        try:
            send_test(destination)
            show([f"Sent to {destination.name}."])
        except AdminError as error:
            say(str(error))
            code = COULD_NOT_CHECK
    return code


def _targets(args: Namespace, setup: AlertSetup) -> list[Watchable]:
    """Return the catalogs that are named, or else those that are watched."""
    if args.sources or args.all_profiles:
        return [
            MissingProfile(name) if isinstance(target, AdminError) else target
            for name, target in targets_of(args).items()
        ]
    if not (watched := alert_setup.watched_profiles(setup)):
        raise UsageError(
            "No catalog is named, and none is watched.",
            "Add --profile or --all-profiles, or choose Watch on the window's first screen.",
        )
    return list(watched)


def _setup(args: Namespace, saved: AlertSetup) -> AlertSetup:
    """Return what is saved, with the options on top."""
    return replace(
        saved,
        summary_at=args.summary or saved.summary_at,
        error_text=args.error_text or saved.error_text,
        repeat_hours=saved.repeat_hours if args.repeat is None else args.repeat,
    )


@dataclass(frozen=True)
class _Orders:
    """What one round is to do, and what went wrong in finding that out."""

    setup: AlertSetup
    targets: list[Watchable]
    destinations: list[AlertDestination]
    faults: list[AdminError]


def _read_orders(args: Namespace, before: _Orders | None) -> _Orders:
    """Read all that can be read. Raises only at the start, for a mistake or with nobody to tell of it."""
    saved, damage = alert_setup.load_or_last_good()
    if damage and before:
        saved = before.setup
    destinations, faults = sending.usable_destinations(saved)
    if faults and not destinations:  # The variable does not change, so this is the start.
        raise faults[0]
    faults += filter(None, [damage])
    try:
        targets = _targets(args, saved)
    except AdminError as error:
        if before is None and (not destinations or (isinstance(error, UsageError) and not damage)):
            raise damage or error from None
        targets = before.targets if before else []
        meanwhile = "Watching goes on as before." if targets else "No catalog is being checked."
        faults.append(AdminError(f"{error.title} {meanwhile}", error.remedy, error.details))
    return _Orders(_setup(args, saved), targets, destinations, list(map(as_error, faults)))


def _watch(args: Namespace) -> int:
    orders, printed = _read_orders(args, None), dict[Watchable, object]()
    ending: Future[list[AdminError]] | None = None
    of_team = ""
    if not orders.destinations:
        _print([f"Nobody will be told. {_NOBODY}"], stderr=True)
    with closing(Watcher(check_options(args))) as watcher:
        while True:
            setup, destinations, is_sound = orders.setup, orders.destinations, True
            next_round = (
                math.inf if args.once else time.monotonic() + (args.every or 60 * setup.every_minutes)
            )
            watcher.begin_round(orders.targets, destinations, setup.error_text, setup.repeat_hours)
            _await_checks(watcher, next_round, printed)
            ending = ending or watcher.end_round(destinations, setup, orders.faults)
            while not ending.done() and time.monotonic() < next_round:
                wait([ending], 0.5)
            if ending.done():
                unsent, ending = ending.result(), None
                _print(map(str, unsent), stderr=True)
                is_sound = not unsent
            if args.once:
                return _exit_code(watcher) if is_sound else COULD_NOT_CHECK
            if (said := str(team.problem() or "")) != of_team:
                of_team = said
                _print([said or "The team folder is in use again."], stderr=True)
            gc.collect()  # A command otherwise collects so seldom that old rounds would pile up.
            time.sleep(max(next_round - time.monotonic(), 0))
            orders = _read_orders(args, orders)


def _await_checks(watcher: Watcher, until: float, printed: dict[Watchable, object]) -> None:
    while watcher.under_way and time.monotonic() < until:
        wait(watcher.under_way.values(), 0.5, FIRST_COMPLETED)  # Windows sees Ctrl+C only in between.
        _print_changes(watcher.collect(), printed)


def _exit_code(watcher: Watcher) -> int:
    results = watcher.latest.values()
    return COULD_NOT_CHECK if any(checked.unsent for checked in results) else worst_code(map(_code, results))


def _print(lines: Iterable[str], *, stderr: bool = False) -> None:
    """Print, if that can be done. A closed output or a full disk must not end the watch."""
    if stream := sys.stderr if stderr else sys.stdout:
        with suppress(OSError, ValueError):
            show(lines, stderr=stderr)
            stream.flush()


def _code(checked: Checked) -> int:
    return CODES[checked.standing.severity] if checked.standing else COULD_NOT_CHECK


def _print_changes(results: Sequence[Checked], printed: dict[Watchable, object]) -> None:
    """Print a line for each catalog whose state is not the one last printed."""
    for checked in results:
        standing, name = checked.standing, name_of(checked.target)
        state = _code(checked), standing and set(standing.troubles), set(map(str, checked.unsent))
        if printed.get(checked.target) == state:
            continue
        printed[checked.target] = state
        at = moment(checked.at.replace(tzinfo=None))
        summary = standing.found.headline if standing else str(checked.error)
        _print([" ".join(f"{at} {name}: {STATES[_code(checked)]} - {summary}".split())])
        _print((f"{name}: {error} It will be tried again." for error in checked.unsent), stderr=True)

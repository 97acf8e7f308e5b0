"""Parsing the command line and running a command."""

import sys
from argparse import SUPPRESS, ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from catalog_admin import __version__
from catalog_admin.cli.jobs import MODULES, listed_by_job
from catalog_admin.cli.options import Handler, add_common
from catalog_admin.cli.output import Answer, details_of, emit, say
from catalog_admin.cli.source import target_of
from catalog_admin.cli.streams import discard_output, is_closed_pipe
from catalog_admin.errors import AdminError, UsageError
from catalog_admin.service.disk import disk_full_error, is_disk_full
from catalog_admin.service.opening import Target
from catalog_admin.service.user_data import team

_PURPOSE = "See which BimlFlex loads are missing, why, and how to fix them safely."

OpenWindow = Callable[[Target | None], None]


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        code = self.get_default("failure_code") or 2
        self.exit(code, f"{self.prog}: {message}\nSee: {self.prog} --help\n")


def build_parser(open_window: OpenWindow, wanted: str = "") -> ArgumentParser:
    """Return the parser of all commands, or of just enough of them to run the `wanted` one."""
    parser = _Parser(
        prog="catalog-admin",
        usage="%(prog)s [--version] COMMAND [OPTIONS]",
        formatter_class=RawDescriptionHelpFormatter,
        epilog="With no command, the window opens. Each command has its own --help.",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(prog=parser.prog, metavar="COMMAND", required=True, help=SUPPRESS)
    summaries: dict[str, str] = {}

    def add(name: str, handler: Handler, help: str, more: str = "") -> ArgumentParser:
        summaries[name] = help
        description = f"{help[0].upper()}{help[1:]}. {more}".strip()
        command = commands.add_parser(name, description=description, allow_abbrev=False)
        command.set_defaults(handler=handler, parser=command)
        add_common(command)
        return command

    def gui(args: Namespace) -> None:
        target = target_of(args)
        if args.path and target:
            raise UsageError("Two catalogs are named.", "Give a path or a source option, not both.")
        open_window(Path(args.path) if args.path else target)

    add("gui", gui, "open the window").add_argument("path", nargs="?", metavar="PATH", help="as for --file")
    for module in {MODULES[wanted]} if wanted in MODULES else dict.fromkeys(MODULES.values()):
        if module != "main":
            import_module(f"catalog_admin.cli.{module}").register(add)
    if wanted not in MODULES:
        parser.description = f"{_PURPOSE}\n\n{listed_by_job(summaries)}"
    return parser


def run(argv: Sequence[str], open_window: OpenWindow) -> int:
    """Return the exit code: 0 done, 1 refused or failed, 2 wrong usage, or the command's `failure_code`."""
    try:
        args = _parse(argv or ["gui"], open_window)
    except SystemExit as stop:
        return int(stop.code or 0)
    failure_code = getattr(args, "failure_code", None)
    try:
        with ExitStack() as args.until_answered:
            return _carry_out(args)
    except AdminError as error:
        say(error.title, error.remedy, *details_of(error))
        return failure_code or (2 if isinstance(error, UsageError) else 1)
    except KeyboardInterrupt:
        say("Interrupted.")
        return failure_code or 1
    finally:
        _tell_the_team()


def _parse(argv: Sequence[str], open_window: OpenWindow) -> Namespace:
    parser = build_parser(open_window, argv[0])
    if argv[0].startswith("-") and not _is_own_option(argv[0]):
        parser.error("the command comes before its options, as in: status --demo")
    args, unknown = parser.parse_known_args(argv)
    if unknown:
        # Only the first is named, without its value: what follows --password must not be echoed.
        first = unknown[0].split("=")[0]
        args.parser.error(f"unknown option {first}" if first.startswith("--") else "too many arguments")
    return args


def _tell_the_team() -> None:
    """Share what the command has saved, and say so if the team and this computer may not know the same."""
    team.share()
    if problem := team.problem():
        with suppress(OSError):
            say(problem.title, problem.remedy)


def _is_own_option(word: str) -> bool:
    return word == "-h" or any(option.startswith(word) for option in ("--help", "--version"))


def _carry_out(args: Namespace) -> int:
    try:
        answer = args.handler(args)
        if answer is None:
            sys.stdout.flush()
            return 0
    except OSError as failure:
        if not is_disk_full(failure):
            raise
        discard_output()
        raise disk_full_error(failure, "The output") from None
    return _deliver(answer, args.format)


def _deliver(answer: Answer, format: str) -> int:
    """Trouble with the output must not pass for a verdict of `check`."""
    try:
        emit(answer, format)
        sys.stdout.flush()
    except OSError as failure:
        discard_output()
        if is_disk_full(failure):
            raise AdminError(
                "The command ran, but its answer could not be written, because the disk is full.",
                "Free some space, or send the output to another disk.",
                str(failure),
            ) from None
        if not is_closed_pipe(failure):
            raise AdminError(
                "The command ran, but its answer could not be written.",
                "Check where the output goes.",
                str(failure),
            ) from None
    return answer.exit_code

"""The options that follow any command, and the types of their values."""

import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from datetime import datetime
from typing import Protocol

from catalog_admin.cli.output import Answer
from catalog_admin.cli.server_options import add_server_options
from catalog_admin.domain.catalog.settings import effective_expiry, whole_number
from catalog_admin.domain.catalog.times import wall_time

# Returns None if it has printed all that it has to say.
Handler = Callable[[Namespace], Answer | None]


class AddCommand(Protocol):
    def __call__(self, name: str, handler: Handler, help: str) -> ArgumentParser: ...


def add_common(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("which catalog")
    source = group.add_mutually_exclusive_group()
    source.add_argument(
        "--file", type=_given, metavar="PATH", help="a snapshot, or a folder or zip of CSV exports"
    )
    source.add_argument("--profile", metavar="NAME", help="a saved connection")
    source.add_argument("--server", help=r"SQL Server, as host, host\instance or host,port")
    source.add_argument("--odbc", type=_given, metavar="STRING", help="a full ODBC connection string")
    source.add_argument("--demo", action="store_true", help="the built-in practice catalog")
    add_server_options(parser)
    parser.add_argument(
        "--format", choices=["table", "json", "csv"], default="table", help="table by default"
    )


def _given(text: str) -> str:
    """A script's unset variable would otherwise open the current folder, or ODBC's default source."""
    if not text.strip():
        raise ArgumentTypeError("it is empty.")
    return text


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

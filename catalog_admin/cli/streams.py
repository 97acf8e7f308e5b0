"""Standard output and standard error: their encoding, what a terminal may get, and a reader that leaves."""

import errno
import io
import os
import re
import sys
from contextlib import suppress
from pathlib import Path

# All but the tab and the line feed, with the characters that break a line or reverse the text after them.
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


class _StandardOutput(io.TextIOWrapper):
    """Guards what is printed as it is, such as CSV and scripts."""

    def write(self, text: str) -> int:
        if self.isatty():
            super().write(CONTROL.sub("\N{REPLACEMENT CHARACTER}", text.replace("\r\n", "\n")))
        else:  # Windows would make CR CR LF of a line break in an error message.
            super().write(text.replace(os.linesep, "\n"))
        return len(text)


def prepare_streams() -> None:
    """Write UTF-8 to files and pipes, where Windows would use a code page that lacks most characters."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout = _StandardOutput(
            sys.stdout.buffer,
            sys.stdout.encoding,
            line_buffering=sys.stdout.line_buffering,
            write_through=sys.stdout.write_through,
        )
    # Read here, because Python ignores the variable in a frozen program.
    chosen = os.environ.get("PYTHONIOENCODING", "").partition(":")[0]
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
            if chosen and not stream.isatty():
                with suppress(LookupError):
                    stream.reconfigure(encoding=chosen, errors="backslashreplace")


def is_closed_pipe(failure: OSError) -> bool:
    """Return whether a write failed only because its reader, such as `head` or `more`, has seen enough."""
    as_windows_says_it = sys.platform == "win32" and failure.errno == errno.EINVAL and not failure.filename
    return as_windows_says_it or isinstance(failure, BrokenPipeError)


def discard_output() -> None:
    """After a failed write. Python would otherwise try again as it exits, and exit with 120."""
    with Path(os.devnull).open("wb") as nowhere:
        os.dup2(nowhere.fileno(), sys.stdout.fileno())

"""A file as lines of text: one on disk or in a zip, or a table from a workbook or JSON."""

import csv
import io
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import PurePosixPath
from typing import IO, cast

from catalog_admin.db.files.imports.faults import (
    NOT_FROM_A_CATALOG,
    UNREADABLE,
    Damage,
    Fault,
    printable,
    unreadable,
)
from catalog_admin.work import Work

MAX_RECORD_CHARACTERS = 10_000_000
MAX_BLANK_LINES = 1_100_000  # a little over an Excel sheet's rows, and not counting a few after each row
BLANK = ' \t\r\n,;|"\0\ufeff'

_BLANKS_PER_ROW = 3
_HEAD_CHARACTERS = 64 * 1024
_SAMPLE_BYTES = 4 * 1024**2
_RECOGNISED = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_USUAL_CODE_PAGE = "cp1252"


class TextFile:
    """A text file on disk or in a zip. It can be read repeatedly, and is never held in memory."""

    def __init__(
        self, name: str, size: int, opener: Callable[[], IO[bytes]], work: Work, code_page: str | None = None
    ) -> None:
        """`code_page` is the user's choice for text that is not Unicode."""
        self.name, self.size, self.work = printable(name, 300), size, work
        self.title = PurePosixPath(self.name).stem  # which may name its table
        self.origin = self  # the file that it is a part of
        self.last_line = ""  # known once `lines` has been read to its end
        self._opener, self._chosen_code_page = opener, code_page
        self._lost_characters = False  # beyond the sample
        self._readings: list[Generator[str]] = []

    @cached_property
    def start(self) -> bytes:
        with self.opened() as raw:
            return raw.read(256)

    @cached_property
    def head(self) -> list[str]:
        """The first lines: enough to tell what the file is."""
        with self.opened_as_text() as stream:
            text = stream.read(_HEAD_CHARACTERS).removeprefix("\ufeff")
        return io.StringIO(text, newline="").readlines()

    @property
    def code_page(self) -> str | None:
        """The code page that the text is read as, or None for sound Unicode."""
        return None if self._encoding.startswith("utf") and not self._lost_characters else self._encoding

    def damage(self, line: int, fault: Fault) -> Damage:
        return Damage(f'"{self.name}", line {line:,}', line, fault)

    def lines(self) -> Iterator[str]:
        """Iterate over the lines, each with its line ending."""
        self._readings.append(self._checked(self._lines()))
        return self._readings[-1]

    def close(self) -> None:
        """Close all unfinished reads. A traceback would keep them open, and the file locked on Windows."""
        while self._readings:
            self._readings.pop().close()

    @contextmanager
    def opened(self) -> Iterator[IO[bytes]]:
        try:
            with self._opener() as raw:
                yield raw
        except UNREADABLE as failure:
            raise unreadable(self.name, failure) from None

    @contextmanager
    def opened_as_text(self) -> Iterator[io.TextIOWrapper]:
        """Yield the decoded stream. A byte that means nothing in its encoding becomes U+FFFD."""
        encoding = self._encoding
        with self.opened() as raw, io.TextIOWrapper(raw, encoding, "replace", newline="") as text:
            yield text

    @cached_property
    def _encoding(self) -> str:
        from charset_normalizer import from_bytes

        with self.opened() as raw:
            sample = raw.read(_SAMPLE_BYTES)
            while not sample[-1:].isascii() and len(sample) < _SAMPLE_BYTES + 4096 and (more := raw.read(4)):
                sample += more  # It must not end inside a character.
        best = from_bytes(sample, cp_isolation=_RECOGNISED, preemptive_behaviour=False).best()
        if best and best.encoding == "ascii":
            return (self.size > len(sample) and self._chosen_code_page) or "utf-8"
        return best.encoding if best else self._chosen_code_page or _USUAL_CODE_PAGE

    def _lines(self) -> Generator[str]:
        with self.opened_as_text() as text:
            number = 0
            line = text.readline(MAX_RECORD_CHARACTERS + 1).removeprefix("\ufeff")
            while line:
                if number % 4096 == 0 or len(line) > 4096:
                    self._report("Reading", cast(IO[bytes], text.buffer).tell())
                if self.size > _SAMPLE_BYTES and "\ufffd" in line:
                    self._lost_characters = True
                number += 1
                yield line
                line = text.readline(MAX_RECORD_CHARACTERS + 1)

    def _checked(self, lines: Generator[str]) -> Generator[str]:
        """Pass the lines on, and raise at one that is beyond a limit."""
        blanks = 0
        try:
            for number, line in enumerate(lines, 1):
                if len(line) > MAX_RECORD_CHARACTERS:
                    cause = f"the line is over the limit of {MAX_RECORD_CHARACTERS:,} characters"
                    raise self.damage(number, Fault(cause, NOT_FROM_A_CATALOG))
                if len(line.lstrip(BLANK)) < 4:
                    blanks += 1
                    if blanks > MAX_BLANK_LINES + _BLANKS_PER_ROW * (number - blanks):
                        cause = f"the file is over the limit of {MAX_BLANK_LINES:,} blank lines"
                        raise self.damage(number, Fault(cause, "Delete the blank lines."))
                self.last_line = line
                yield line
        finally:
            lines.close()

    def _report(self, verb: str, position: int) -> None:
        self.work.step(f"{verb} {self.name}", min(position / max(self.size, 1), 1))


class RowsFile(TextFile):
    """A sheet or a JSON array as quoted CSV, so that it is read by the same rules. Each row is one "line"."""

    def __init__(self, origin: TextFile, part: str, rows: list[str], first_row: int) -> None:
        """`part` names the sheet or array, if it has a name. `first_row` numbers the first of `rows`."""
        name = f"{origin.name} [{part}]" if part else origin.name
        super().__init__(name, sum(map(len, rows)), io.BytesIO, origin.work)
        self.title, self.origin, self.head = part or origin.title, origin, rows[:100]
        self._rows, self._first_row = rows, first_row

    @property
    def code_page(self) -> str | None:
        return None if self.origin.start.startswith(b"PK") else self.origin.code_page

    def damage(self, line: int, fault: Fault) -> Damage:
        return Damage(f'"{self.name}", row {max(line + self._first_row - 1, 1):,}', line, fault)

    def _lines(self) -> Generator[str]:
        for number, row in enumerate(self._rows):
            if number % 4096 == 0:
                self.work.step(f"Reading {self.name}", number / len(self._rows))
            yield row


class _Echo:
    def write(self, line: str) -> str:
        return line


def quoted_lines(rows: Iterable[Iterable[str]]) -> Iterator[str]:
    """Yield each row as one record of quoted CSV."""
    return map(csv.writer(_Echo(), quoting=csv.QUOTE_ALL).writerow, rows)

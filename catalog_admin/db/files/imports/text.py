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
_HEAD_BYTES = 64 * 1024
_BLOCK_BYTES = 1024 * 1024
# By preference. The library's own ranking goes by language, which a few names are too little for.
_ENCODINGS = {"utf_8": 0, "utf_16": 0, "utf_32": 0, "cp1252": 1, "cp850": 2, "utf_16_le": 3, "utf_16_be": 3}
_GARBLED = 1.5  # the library's score for text that is full of control characters


def _encoding_of(sample: bytes) -> str:
    """Return the preferred encoding that fits some bytes. Code page 850 fits any, so there always is one."""
    from charset_normalizer import from_bytes

    fits = from_bytes(sample, 1, 64, threshold=100, cp_isolation=list(_ENCODINGS), preemptive_behaviour=False)
    return min(fits, key=lambda fit: (fit.chaos > _GARBLED, _ENCODINGS[fit.encoding], fit)).encoding


def _blocks(raw: IO[bytes], size: int) -> Iterator[bytes]:
    """Yield blocks of about this size that do not end inside a character."""
    while block := bytearray(raw.read(size)):
        while block[-1] > 127 and len(block) < 2 * size and (more := raw.read(4)):
            block += more
        yield bytes(block)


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
        self._readings: list[Generator[str]] = []

    @cached_property
    def start(self) -> bytes:
        with self.opened() as raw:
            return raw.read(256)

    @cached_property
    def head(self) -> list[str]:
        """The first lines: enough to tell what the file is."""
        with self.opened() as raw:
            block = next(_blocks(raw, _HEAD_BYTES), b"")
        text = block.decode(_encoding_of(block), "replace").removeprefix("\ufeff")
        return io.StringIO(text, newline="").readlines()

    @property
    def code_page(self) -> str | None:
        """The code page that the text is read as, or None for Unicode."""
        return None if self._encoding.startswith("utf") else self._chosen_code_page or self._encoding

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
        encoding = self.code_page or self._encoding
        with self.opened() as raw, io.TextIOWrapper(raw, encoding, "replace", newline="") as text:
            yield text

    @cached_property
    def _encoding(self) -> str:
        """The encoding of the first block with more than ASCII in it, which can come late in an export."""
        sample = b""
        with self.opened() as raw:
            for block in _blocks(raw, _BLOCK_BYTES):
                self._report("Checking", raw.tell())
                if not block.isascii():
                    return _encoding_of(block)
                sample = sample or block
        return _encoding_of(sample)

    def _lines(self) -> Generator[str]:
        with self.opened_as_text() as text:
            number = 0
            line = text.readline(MAX_RECORD_CHARACTERS + 1).removeprefix("\ufeff")
            while line:
                if number % 4096 == 0 or len(line) > 4096:
                    self._report("Reading", cast(IO[bytes], text.buffer).tell())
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

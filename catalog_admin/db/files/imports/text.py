"""A file as lines of text, whatever its encoding, and the errors that point into it."""

import codecs
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import IO

from catalog_admin.errors import AdminError
from catalog_admin.work import Work

MAX_RECORD_CHARACTERS = 10_000_000
EXPORT_AGAIN = "Export it again, and hand the file over without editing it."
EXTRACT = "Extract the archive, and open the folder."

_HEAD_BYTES = 64 * 1024
_BLOCK_BYTES = 1024 * 1024
_MARKS = (  # UTF-32's little-endian mark starts with UTF-16's
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
    ((codecs.BOM_UTF8,), "utf-8-sig"),
)
_CODE_PAGES = {"cp1252": "Windows-1252", "cp850": "code page 850"}
_ASCII = bytes(range(128))
# What code page 850 uses for accented letters, and Windows-1252 for nothing or for rare signs.
_DOS_LETTERS = re.compile(rb"[\x81-\x84\x86-\x89\x8b\x8d\x8f\x90\x9b\x9d]|[A-Za-z][\x8a\x94][a-z]")
# What a damaged archive, an encrypted one or an unknown compression raise.
UNREADABLE = (
    OSError,
    EOFError,
    ValueError,
    OverflowError,
    RuntimeError,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
)


class Fault(Exception):
    """A problem in a line. The caller that knows the line's number turns it into a `Damage`."""

    def __init__(self, cause: str, remedy: str = EXPORT_AGAIN) -> None:
        super().__init__(cause)
        self.cause, self.remedy = cause, remedy


class Damage(AdminError):
    def __init__(self, name: str, line: int, fault: Fault) -> None:
        super().__init__(f'"{name}", line {line:,}: {fault.cause}.', fault.remedy)
        self.line, self.fault = line, fault


def unreadable(name: str, failure: Exception) -> AdminError:
    if isinstance(failure, NotImplementedError):  # Explorer uses such a method for files over 2 GB.
        return AdminError(f'"{name}" is compressed in a way that cannot be read here.', EXTRACT, str(failure))
    return AdminError(
        f'"{name}" could not be read.',
        "Check that it was copied whole, that you may read it, and that no other program holds it.",
        str(failure),
    )


def shown(value: str) -> str:
    """Quote and shorten a value from a file, for a message."""
    text = "".join(letter if letter.isprintable() else "?" for letter in value[:60])
    return f'"{text}{"..." if len(value) > 60 else ""}"'


class TextFile:
    """A text file on disk or in a zip. It can be read repeatedly, and is never held in memory."""

    def __init__(self, name: str, size: int, opener: Callable[[], IO[bytes]], work: Work) -> None:
        self.name, self.size = name, size
        self.last_line = ""  # known once `lines` has been read to its end
        self._opener, self._work = opener, work
        self._readings: list[Generator[str]] = []

    @cached_property
    def start(self) -> bytes:
        return self._head_bytes()[:256]

    def head(self) -> list[str]:
        """The first lines, decoded roughly: enough to tell what the file is."""
        text = self._head_bytes().decode(self._unicode_form or "utf-8", "replace")
        return io.StringIO(text, newline="").readlines()

    @cached_property
    def encoding(self) -> str:
        return self._unicode_form or self._single_byte_form()

    @property
    def doubts(self) -> list[str]:
        if self.encoding not in _CODE_PAGES:
            return []
        read_as = f"{self.name} does not state its encoding, and was read as {_CODE_PAGES[self.encoding]}."
        return [f"{read_as} If names look wrong, save it as UTF-8."]

    def lines(self) -> Iterator[str]:
        """Iterate over the lines, each with its line ending."""
        self._readings.append(self._lines())
        return self._readings[-1]

    def close(self) -> None:
        """Close all unfinished reads. A traceback would keep them open, and the file locked on Windows."""
        while self._readings:
            self._readings.pop().close()

    def _lines(self) -> Generator[str]:
        encoding, number = self.encoding, 0
        with self._opened() as raw, io.TextIOWrapper(raw, encoding, newline="") as text:
            try:
                while line := text.readline(MAX_RECORD_CHARACTERS + 1):
                    if number % 4096 == 0 or len(line) > 4096:
                        self._report("Reading", raw)
                    number += 1
                    if len(line) > MAX_RECORD_CHARACTERS:
                        fault = Fault(f"the line is over the limit of {MAX_RECORD_CHARACTERS:,} characters")
                        raise Damage(self.name, number, fault)
                    self.last_line = line
                    yield line
            except UnicodeError:
                fault = Fault(f"the text is not valid {encoding.removesuffix('-sig').upper()}")
                raise Damage(self.name, self._first_undecodable_line(), fault) from None

    def _head_bytes(self) -> bytes:
        with self._opened() as raw:
            return raw.read(_HEAD_BYTES)

    @property
    def _unicode_form(self) -> str | None:
        if marked := next((form for marks, form in _MARKS if self.start.startswith(marks)), None):
            return marked
        for form, high_bytes in (("utf-16-le", self.start[1::2]), ("utf-16-be", self.start[::2])):
            if len(self.start) > 8 and high_bytes.count(0) > 0.8 * len(high_bytes):
                return form
        return None

    def _single_byte_form(self) -> str:
        """Choose UTF-8, or a Western code page if most bytes outside ASCII are invalid in UTF-8."""
        decoder = codecs.getincrementaldecoder("utf-8")("ignore")
        high = valid = dos_letters = 0
        with self._opened() as raw:
            while block := raw.read(_BLOCK_BYTES):
                self._report("Checking", raw)
                if not block.isascii():
                    high += len(block.translate(None, _ASCII))
                    valid += len(decoder.decode(block).encode().translate(None, _ASCII))
                    dos_letters += len(_DOS_LETTERS.findall(block)) if 2 * valid < high else 0
        if 2 * valid >= high:
            return "utf-8"
        return "cp850" if 4 * dos_letters >= high else "cp1252"

    def _first_undecodable_line(self) -> int:
        """Find the number of the first line that cannot be decoded, which the decoder does not report."""
        number = 1
        with self._opened() as raw, io.TextIOWrapper(raw, self.encoding, "replace") as text:
            while (block := text.read(_BLOCK_BYTES)) and "\ufffd" not in block:
                number += block.count("\n")
        return number + block.partition("\ufffd")[0].count("\n")

    def _report(self, verb: str, raw: IO[bytes]) -> None:
        self._work.step(f"{verb} {self.name}", min(raw.tell() / max(self.size, 1), 1))

    @contextmanager
    def _opened(self) -> Iterator[IO[bytes]]:
        try:
            with self._opener() as raw:
                yield raw
        except UNREADABLE as failure:
            raise unreadable(self.name, failure) from None

"""The errors that point into a file, and the remedies that several of them share."""

import lzma
import re
import zipfile
import zlib

from catalog_admin.errors import AdminError

EXPORT_AGAIN = "Export it again, and hand the file over without editing it."
EXTRACT = "Extract the archive, and open the folder."
SEND_THE_SCRIPT = (
    "Send the capture script to the DBA, and open its result: File > Save the capture script, "
    "or catalog-admin capture-script --out capture.sql."
)
NOT_FROM_A_CATALOG = "No catalog holds such data. Check where the file came from."
SERVER_ERROR = re.compile(r"Msg \d+, Level \d+")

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


class BadValue(Fault):
    """A field that its column cannot hold, in a row that is otherwise sound."""

    def __init__(self, column: str, field: str | None, fault: Fault) -> None:
        """`field` is None where it must not be quoted."""
        subject = column if field is None else f"{column} {shown(field)}"
        super().__init__(f"{subject} {fault.cause}", fault.remedy)
        self.column, self.problem = column, fault.cause


class Damage(AdminError):
    """A fault with its place, such as '"Execution.csv", line 3'."""

    def __init__(self, place: str, line: int, fault: Fault) -> None:
        super().__init__(f"{place}: {fault.cause}.", fault.remedy)
        self.place, self.line, self.fault = place, line, fault


def unreadable(name: str, failure: Exception) -> AdminError:
    if isinstance(failure, NotImplementedError):  # Explorer uses such a method for files over 2 GB.
        return AdminError(f'"{name}" is compressed in a way that cannot be read here.', EXTRACT, str(failure))
    return AdminError(
        f'"{name}" could not be read.',
        "Check that it was copied whole, that you may read it, and that no other program holds it.",
        str(failure),
    )


def too_large(name: str, what: str, limit: str) -> AdminError:
    return AdminError(
        f'"{name}" has {what}, over the limit of {limit}.',
        "Save the tables as CSV, or use the capture script.",
    )


def printable(text: str, length: int) -> str:
    """Return text from a file with no control characters, cut to a length."""
    kept = "".join(letter if letter.isprintable() else "?" for letter in text[:length])
    return f"{kept}..." if len(text) > length else kept


def shown(value: str) -> str:
    """Quote and shorten a value from a file, for a message."""
    return f'"{printable(value, 60)}"'

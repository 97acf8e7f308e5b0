"""What to say of a file that holds no catalog."""

import re
from itertools import pairwise

from catalog_admin.db.files.imports.faults import EXTRACT, SEND_THE_SCRIPT, SERVER_ERROR, shown
from catalog_admin.db.files.imports.header import plain_name
from catalog_admin.db.files.imports.table import ADD_HEADERS
from catalog_admin.db.files.imports.text import TextFile
from catalog_admin.db.files.imports.workbook import SAVE_AS_XLSX
from catalog_admin.errors import AdminError

WHAT_OPENS = (
    "Choose a snapshot, the saved result of the capture script, or table exports: a folder, a zip, "
    "a workbook or JSON."
)
# A missing name, a denied permission and a lock timeout. The words of other errors can quote a value.
_ERRORS_WITHOUT_DATA = tuple(f"Msg {number}," for number in (207, 208, 229, 230, 916, 1222))
# The queries in the vendor's articles, by the columns that tell their results.
_ARTICLE_QUERIES = {
    "a list of waiting flags": {"packagename", "flaggedat", "flagagehours"},
    "a list of starts that met a flag": {"packagename", "startedat", "flagagehours"},
    "a list of expired flags": {"packagename", "activitydate", "activity"},
    "a list of packages and their predecessors": {"packagename", "ranimmediatelybefore"},
}


def article_result(file: TextFile) -> AdminError | None:
    """Return the refusal of a file that is the result of a query from the vendor's articles."""
    for line in file.head[:30]:
        names = set(map(plain_name, re.split(r"[,;|\s]", line)))
        for words, columns in _ARTICLE_QUERIES.items():
            if columns <= names:
                return AdminError(
                    f'"{file.name}" is {words}, from a query in the vendor\'s articles. '
                    "It lacks the history of runs that a diagnosis needs.",
                    SEND_THE_SCRIPT,
                )
    return None


def not_a_catalog(file: TextFile) -> AdminError:
    lines = [line.strip() for line in file.head if line.strip()]
    if file.name.lower().endswith(".bimlsnap"):
        return AdminError(f'"{file.name}" is a damaged snapshot.', "It is left as it is. Copy it again.")
    if file.start.startswith(b"\xd0\xcf\x11\xe0"):
        return AdminError(
            f'"{file.name}" is an old or protected Office document, such as an Excel workbook.', SAVE_AS_XLSX
        )
    if file.start.startswith((b"7z\xbc\xaf", b"Rar!", b"\x1f\x8b")):
        return AdminError(f'"{file.name}" is an archive, but not a zip.', EXTRACT)
    if any("Catalog Admin capture script" in line for line in lines[:3]):
        return AdminError(
            f'"{file.name}" is the capture script itself.', "Run it on the server, and open its saved result."
        )
    for line, below in pairwise(lines):
        if error := SERVER_ERROR.match(line):
            said = shown(below) if error[0].startswith(_ERRORS_WITHOUT_DATA) else f"{error[0]}."
            return AdminError(
                f'"{file.name}" holds an error from the server, and no result: {said}',
                "Run the script again in the BimlCatalog database, with a login that may read its tables.",
            )
    if lines and lines[0].lstrip('"')[:1].isdigit():
        return AdminError(f'"{file.name}" has no header that tells which table it is.', ADD_HEADERS)
    return AdminError(f'"{file.name}" {"is not a catalog" if lines else "is empty"}.', WHAT_OPENS)

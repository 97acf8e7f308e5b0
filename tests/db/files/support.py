"""Reading a file back, and saving the capture script's result as each tool would."""

from contextlib import closing
from dataclasses import dataclass

import pytest

from catalog_admin.db.read.reader import read_catalog
from catalog_admin.domain.catalog.rows import Feature
from catalog_admin.errors import AdminError
from catalog_admin.service import files
from catalog_admin.work import Work


@dataclass
class Opened:
    catalog: object
    errors: list
    row_counts: list
    caveats: list
    database: str | None

    @property
    def state(self):
        """All that must not depend on how the catalog was saved."""
        c = self.catalog
        features = c.features - {Feature.MARKS, Feature.MARK_HISTORY, Feature.SET_ASIDE}  # if they are empty
        return list(c.executions), dict(c.packages), c.settings, c.counted, dict(c.expiries), features


def everything(session):
    catalog = read_catalog(session.source, Work())
    errors, counts = session.errors(catalog.by_id, Work()), session.row_counts(catalog.by_id, Work())
    return Opened(catalog, errors, counts, files.caveats(session), files.original_database(session))


def opened(path, encoding=None):
    with closing(files.open_file(path, Work(), encoding)) as session:
        return everything(session)


def refusal(path):
    with pytest.raises(AdminError) as raised:
        opened(path)
    assert raised.value.remedy
    return str(raised.value)


def capture(database, **options):
    """The lines of the script's one result."""
    result = database.run(files.capture_script(**options))
    assert result.errors == []
    (only,) = result.sets
    assert only.names == ["Capture"]
    return [line for (line,) in only.rows]


def crlf(*lines):
    return "".join(f"{line}\r\n" for line in lines)


def _as_text(lines, width=250):
    return crlf("Capture".ljust(width), "-" * width, *(line.ljust(width)[:256] for line in lines), "")


SAVED_BY = {
    "SSMS grid": lambda lines: crlf(*lines).encode("utf-8-sig"),
    "SSMS grid with headers, as Unicode": lambda lines: crlf("Capture", *lines).encode("utf-16"),
    "SSMS results to file": lambda lines: (
        _as_text(lines)
        + crlf(f"({len(lines)} rows affected)", "", "Completion time: 2026-10-07T20:00:01.1+02:00")
    ).encode("utf-8-sig"),
    "sqlcmd": lambda lines: (crlf("Changed database context to 'BimlCatalog'.") + _as_text(lines)).encode(
        "cp437"
    ),
    "sqlcmd -W -h -1 on Linux": lambda lines: "\n".join(lines).encode(),
    "Export-Csv": lambda lines: crlf(
        "#TYPE System.Data.DataRow", '"Capture"', *(f'"{line}"' for line in lines)
    ).encode("ascii"),
}

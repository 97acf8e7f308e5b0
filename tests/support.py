"""Small catalogs written by hand, and running commands."""

import csv
import json
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import pytest

from catalog_admin.cli.main import run as run_cli
from catalog_admin.db import tables
from catalog_admin.db.files.rows import table_rows
from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution, Package
from catalog_admin.domain.catalog.settings import Setting, Settings

SAMPLES = Path(__file__).parent / "samples"
MIDNIGHT = datetime(2026, 6, 1)  # a Monday


def at(hours=0.0, seconds=0.0):
    return MIDNIGHT + timedelta(hours=hours, seconds=seconds)


def row(id, package, codes="S/P", start=0.0, seconds=60.0, parent=None):
    """An execution that starts `start` hours after midnight. `seconds=None` leaves it without an end."""
    status, next_load = codes.split("/")
    return Execution(
        id, parent, package, status, next_load, at(start), None if seconds is None else at(start, seconds)
    )


def catalog_of(*rows, packages=(), now=None, settings=None, **more):
    """Packages that are not given are called P1, P2 and so on."""
    known = {r.package_id: Package(r.package_id, "Project", f"P{r.package_id}") for r in rows}
    known |= {package.id: package for package in packages}
    stored = tuple(Setting("BimlFlex", k, v, id) for id, (k, v) in enumerate((settings or {}).items(), 1))
    now = now or max((r.last_time for r in rows if r.last_time), default=MIDNIGHT)
    return Catalog(now, known, rows, Settings(stored), **more)


def write_export(folder, catalog, errors=(), row_counts=None, **more_rows):
    """The catalog as a folder of clean CSV exports."""
    folder.mkdir(exist_ok=True)
    for table, rows in table_rows(catalog, errors, row_counts, **more_rows).items():
        if not rows and table in (tables.mark, tables.mark_move, tables.set_aside):
            continue
        with (folder / f"{table.name}.csv").open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(table.c.keys())
            for values in rows:
                writer.writerow(
                    "NULL" if v is None else int(v) if isinstance(v, bool) else v for v in values.values()
                )
    return folder


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)


def run_command(capsys, words):
    code = run_cli([str(word) for word in words], lambda target: pytest.fail("The window was opened."))
    return Result(code, *capsys.readouterr())

"""Seeded damage gives a result or a clear refusal, and never another exception."""

import os
import random
import shutil
import zipfile
from pathlib import Path

import pytest

from catalog_admin.db.files.imports.export import NO_SETTINGS
from catalog_admin.domain.analysis import Analysis
from catalog_admin.errors import AdminError
from tests.db.files.forms import as_json, as_one_file, as_view, as_workbook
from tests.db.files.support import opened
from tests.db.files.test_exports import SAVED, resave, zipped
from tests.db.files.test_snapshots import SAMPLE, save

ROUNDS = int(os.environ.get("CATALOG_ADMIN_FUZZ_ROUNDS", "60"))
JUNK = [
    b",",
    b'"',
    b"\r\n",
    b"\0",
    b"NULL",
    b"-",
    b"|",
    b"\xff\xfe",
    b"9" * 30,
    b"\t",
    b" ",
    b"\xc2\xb2",
    b"0",
]


def damaged(data, chance, in_place=False):
    for _ in range(chance.choice([1, 1, 2, 5])):
        at, elsewhere = chance.randrange(len(data) + 1), chance.randrange(len(data) + 1)
        junk = chance.choice([*JUNK, b"", chance.randbytes(1), data[elsewhere : elsewhere + 40]])
        lost = len(junk) if in_place else chance.choice([0, 0, 1, 1, 3, 50, len(data)])
        data = data[:at] + junk + data[at + lost :]
    return data


def results(path, targets, in_place=False):
    """Yields what was read each time that the damage was not refused."""
    refused = 0
    for seed in range(ROUNDS):
        chance = random.Random(seed)
        target = chance.choice(targets)
        whole = target.read_bytes()
        target.write_bytes(damaged(whole, chance, in_place))
        try:
            found = opened(path)
        except AdminError as error:
            refused += bool(error.title and error.remedy)
        else:
            Analysis(found.catalog)
            yield found
        target.write_bytes(whole)
    assert refused


@pytest.mark.parametrize("tool", ["SSMS, unquoted, with its footer", "sqlcmd -s,", "PowerShell, American"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_table_exports(export, tool, encoding):
    for found in results(export, sorted(resave(export, SAVED[tool], encoding).iterdir())):
        assert all(len(run.status) <= 1 and run.id is not None for run in found.catalog.executions)


def test_a_zip_is_read_as_it_was_or_refused(export, clean, tmp_path):
    path = zipped(export, tmp_path / "export.zip")
    for found in results(path, [path], in_place=True):
        assert found.state[:2] == clean.state[:2]
        assert found.state[2] == clean.state[2] or NO_SETTINGS in found.caveats


@pytest.mark.parametrize("form", [as_json, as_one_file, as_view])
def test_the_other_forms_of_text(export, tmp_path, form):
    path = form(export, tmp_path / "saved")
    for found in results(path, [path]):
        assert all(len(run.status) <= 1 and run.id is not None for run in found.catalog.executions)


def test_a_workbook_is_read_as_it_was_or_refused(export, clean, tmp_path):
    path = as_workbook(export, tmp_path / "book.xlsx")
    for found in results(path, [path], in_place=True):
        assert found.state == clean.state


def test_damage_inside_a_workbook(export, tmp_path):
    with zipfile.ZipFile(as_workbook(export, tmp_path / "book.xlsx")) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    refused = 0
    for seed in range(ROUNDS):
        chance = random.Random(seed)
        target = chance.choice([name for name in parts if name.startswith("xl/")])
        with zipfile.ZipFile(tmp_path / "damaged.xlsx", "w") as archive:
            for name, content in parts.items():
                archive.writestr(name, damaged(content, chance) if name == target else content)
        try:
            Analysis(opened(tmp_path / "damaged.xlsx").catalog)
        except AdminError as error:
            refused += bool(error.remedy)
    assert 0 < refused < ROUNDS


def test_a_capture_never_loses_a_row(clean, tmp_path):
    path = Path(shutil.copyfile(SAMPLE.with_name("capture-1.txt"), tmp_path / "capture.txt"))
    for found in results(path, [path]):
        assert len(found.catalog.executions) == len(clean.catalog.executions)


def test_a_snapshot_is_read_as_it_was_or_refused(clean, tmp_path):
    path = Path(shutil.copyfile(SAMPLE, tmp_path / "copy"))
    for found in results(path, [path], in_place=True):
        assert found.state == clean.state


def test_a_practice_copy(export, tmp_path):
    path = save(export, tmp_path / "copy", practice=True)
    assert all(found.catalog.now for found in results(path, [path], in_place=True))

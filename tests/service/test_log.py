"""The log, which the window and the scheduled task share."""

import logging
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from catalog_admin.service import about, diagnostics


@pytest.fixture
def writers(monkeypatch):
    """Two that know nothing of each other, as in two processes."""
    monkeypatch.setattr(diagnostics.log, "handlers", [])
    monkeypatch.setattr(diagnostics, "_LOG_BYTES", 2000)
    for _ in range(2):
        diagnostics.start_log()
    return diagnostics.log.handlers


def write(handler, numbers):
    for number in numbers:
        handler.handle(logging.makeLogRecord({"msg": f"record {number}", "levelname": "INFO"}))


def logged():
    return sorted(int(line.split()[-1]) for line in about.describe("").splitlines() if " record " in line)


def test_two_writers_lose_no_record_when_the_file_is_rotated(writers):
    with ThreadPoolExecutor() as pool:
        list(pool.map(write, writers, (range(40), range(40, 80))))
    assert (logged(), diagnostics.log_path().stat().st_size < 2000) == (list(range(80)), True)


def test_a_file_that_cannot_be_renamed_grows(writers, monkeypatch):
    def held_open(*_):
        raise PermissionError

    monkeypatch.setattr(Path, "replace", held_open)
    write(writers[0], range(150))
    assert logged() == list(range(150))

"""What real processes write to pipes, terminals and a full disk."""

import errno
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from catalog_admin.cli.streams import is_closed_pipe
from catalog_admin.domain.catalog.rows import Package
from tests.support import catalog_of, row, write_export

PROGRAM = [sys.executable, "-m", "catalog_admin"]
# A code page on any system: Windows uses one for every pipe.
LEGACY = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0", "PYTHONIOENCODING": ""}
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full or a pseudo-terminal")


@pytest.fixture
def status(tmp_path):
    catalog = catalog_of(row(1, 1), packages=[Package(1, "Zoë\x1b[2J\x9b", "日本")])
    return [*PROGRAM, "status", "--file", write_export(tmp_path / "export", catalog)]


def piped(command, **variables):
    return subprocess.check_output(command, env={**os.environ, **LEGACY, **variables})


@pytest.mark.parametrize("format", ["table", "csv"])
def test_redirected_output_loses_no_character(status, format):
    text = piped([*status, "--format", format]).decode("utf-8")
    assert ("Zoë" in text, "日本" in text) == (True, True)


def test_an_encoding_that_is_asked_for_is_used_and_escapes_what_it_lacks(status):
    text = piped(status, PYTHONIOENCODING="cp850").decode("cp850")
    assert ("Zoë" in text, r"\u65e5\u672c" in text) == (True, True)


def test_a_line_break_from_windows_is_not_doubled():
    program = r"from catalog_admin.cli.streams import *; prepare_streams(); print('a\r\nb', end='')"
    assert piped([sys.executable, "-c", program]) == b"a\r\nb"


@on_linux
@pytest.mark.parametrize("format", ["table", "csv", "json"])
def test_a_terminal_gets_no_control_character(status, format):
    screen, terminal = os.openpty()
    shown = b""
    with subprocess.Popen([*status, "--format", format], stdout=terminal, stderr=subprocess.DEVNULL):
        os.close(terminal)
        with suppress(OSError):  # Linux ends a terminal's output with an error.
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    assert b"[2J" in shown
    assert shown.decode().replace("\r\n", "").isprintable()


@pytest.mark.parametrize(("command", "code"), [("status --demo", 0), ("capture-script", 1)])
def test_a_reader_that_leaves_is_not_reported(command, code):
    reading_end, writing_end = os.pipe()
    os.close(reading_end)
    with os.fdopen(writing_end, "wb") as unread:
        done = subprocess.run(
            [*PROGRAM, *command.split()], stdout=unread, stderr=subprocess.PIPE, check=False
        )
    assert (done.returncode, done.stderr) == (code, b"")


def test_windows_calls_a_closed_pipe_an_invalid_argument(monkeypatch):
    closed, bad_name = OSError(errno.EINVAL, "Invalid"), OSError(errno.EINVAL, "Invalid", "a?.csv")
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        assert (is_closed_pipe(closed), is_closed_pipe(bad_name)) == (True, False)


@on_linux
@pytest.mark.parametrize("command", ["profiles", "capture-script"])
def test_output_to_a_full_disk_says_so(command):
    with Path("/dev/full").open("wb") as full:
        done = subprocess.run(
            [*PROGRAM, command], stdout=full, stderr=subprocess.PIPE, text=True, check=False
        )
    assert done.returncode == 1
    assert "because the disk is full" in done.stderr
    assert "Traceback" not in done.stderr

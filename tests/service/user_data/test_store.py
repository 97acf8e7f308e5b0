import errno
import os
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest
from sqlalchemy import Engine, event

from catalog_admin.errors import AdminError
from catalog_admin.service.diagnostics import as_error
from catalog_admin.service.user_data import store
from catalog_admin.service.user_data.store import replacing


def write(path, text="new"):
    with replacing(path) as draft:
        draft.write_text(text, encoding="ascii")


def names(folder):
    return {file.name for file in folder.iterdir()}


def age(folder, hours):
    for file in folder.iterdir():
        then = file.stat().st_mtime - hours * 3600
        os.utime(file, (then, then))


@pytest.fixture
def hold(monkeypatch):
    """Refuses a step as Windows does for so many seconds, which pass without waiting."""
    waits = []
    monkeypatch.setattr(store, "time", SimpleNamespace(sleep=waits.append))

    def hold_(step, seconds):
        original = getattr(Path, step)

        def held(*arguments, **options):
            if sum(waits) < seconds:
                raise PermissionError(errno.EACCES, "The file is being used by another process")
            return original(*arguments, **options)

        monkeypatch.setattr(Path, step, held)

    return hold_


@pytest.mark.parametrize("step", ["open", "replace"])
def test_a_scanner_may_hold_a_new_file_for_seconds(tmp_path, hold, step):
    with replacing(tmp_path / "file") as draft:
        draft.write_bytes(b"new")
        hold(step, 10)
    assert (tmp_path / "file").read_bytes() == b"new"


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows refuses to rename an open file")
def test_a_file_that_is_really_held_is_waited_for(tmp_path):
    with replacing(tmp_path / "file") as draft:
        draft.write_bytes(b"new")
        threading.Timer(2, draft.open("rb").close).start()
    assert names(tmp_path) == {"file"}


def test_a_file_held_for_good_is_reported_and_the_old_one_kept(tmp_path, hold):
    write(tmp_path / "file", "old")
    hold("replace", 3600)
    with pytest.raises(AdminError, match="no other program has it open"):
        write(tmp_path / "file")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_a_later_write_removes_the_draft_of_a_killed_one(tmp_path):
    program = (
        "import os, sys, pathlib; from catalog_admin.service.user_data.store import replacing\n"
        "with replacing(pathlib.Path(sys.argv[1])) as draft: draft.write_text('half'); os._exit(9)"
    )
    assert subprocess.call([sys.executable, "-c", program, tmp_path / "monday"]) == 9
    write(tmp_path / "tuesday")
    assert len(names(tmp_path)) == 2, "A fresh draft may belong to a write that is still going on."
    age(tmp_path, 2)
    write(tmp_path / "tuesday")
    assert names(tmp_path) == {"tuesday"}


def test_only_this_programs_drafts_are_removed(tmp_path):
    theirs = {".other.0123abcd.tmp", ".a[1].txt.backup.tmp", "notes.tmp", ".a[1].txt.0123abcd.tmp"}
    for name in (*theirs, ".catalog-admin-0123abcd.tmp"):
        (tmp_path / name).touch()
    age(tmp_path, 100)
    write(tmp_path / "a[1].txt")
    assert names(tmp_path) == {*theirs, "a[1].txt"}


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk_is_named_and_the_old_file_kept(tmp_path):
    write(tmp_path / "file", "old")
    with pytest.raises(AdminError, match="the disk is full"), replacing(tmp_path / "file"):
        Path("/dev/full").write_bytes(b"new")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_a_snapshot_that_fills_the_disk_says_so(cli, tmp_path):
    def limit(connection, _record):
        if Path(connection.execute("PRAGMA database_list").fetchone()[2]).parent == tmp_path:
            connection.execute("PRAGMA max_page_count = 30")  # SQLite then fails as on a full disk.

    event.listen(Engine, "connect", limit)
    try:
        result = cli("snapshot", "--demo", "--out", tmp_path / "copy.bimlsnap")
    finally:
        event.remove(Engine, "connect", limit)
    assert (result.code, names(tmp_path)) == (1, set())
    assert "because the disk is full" in result.err


def test_a_full_disk_anywhere_else_is_not_called_a_bug():
    assert "the disk is full" in as_error(OSError(errno.ENOSPC, "No space left on device")).title

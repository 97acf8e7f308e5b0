"""Nothing is saved over a catalog's own files."""

import shutil
from contextlib import closing

import pytest

from catalog_admin.errors import AdminError
from catalog_admin.service import files
from catalog_admin.service.user_data.store import replacing
from catalog_admin.work import Work
from tests.support import SAMPLES, write_export


@pytest.mark.parametrize("command", ["report", "snapshot"])
@pytest.mark.parametrize("name", ["Execution.csv", "TaskExecution.csv"])
def test_exports_in_a_subfolder_are_kept_even_if_unused(cli, small, tmp_path, command, name):
    (outer := tmp_path / "outer").mkdir()
    inner = write_export(outer / "inner", *small)
    (inner / "TaskExecution.csv").write_text("TaskExecutionID,Name\n1,x\n")
    before = (inner / name).read_bytes()
    assert cli(command, "--file", outer, "--out", inner / name).code != 0
    assert (inner / name).read_bytes() == before
    assert cli(command, "--file", outer, "--out", inner / "new.html").code == 0


@pytest.mark.parametrize("kind", ["zip", "capture-1.txt", "snapshot-1.bimlsnap", "one export"])
def test_every_way_of_saving_refuses_a_source_while_it_is_open(export, tmp_path, kind):
    if kind == "zip":
        path = tmp_path / shutil.make_archive(tmp_path / "all", "zip", export)
    elif kind == "one export":
        path = export / "Package.csv"
    else:
        path = shutil.copyfile(SAMPLES / kind, tmp_path / kind)
    (link := tmp_path / "link").hardlink_to(path)
    with closing(files.open_file(path, Work())) as session:
        for name in (path, link, export / ".." / path.relative_to(tmp_path)):
            with pytest.raises(AdminError, match="was read from"):
                files.refuse_to_overwrite_source(session, name)
            with pytest.raises(AdminError, match="was read from"), replacing(name):
                pass
    with replacing(path) as draft:
        draft.write_text("closed")
    assert path.read_text() == "closed"


def test_an_export_that_is_a_link_protects_its_target(export, tmp_path):
    target = (export / "Execution.csv").rename(tmp_path / "elsewhere.csv")
    try:
        (export / "Execution.csv").symlink_to(target)
    except OSError:
        pytest.skip("This account may not make links.")
    with closing(files.open_file(export, Work())) as session, pytest.raises(AdminError):
        files.refuse_to_overwrite_source(session, target)

import json
import shutil
from contextlib import closing
from dataclasses import replace
from datetime import timedelta

import pytest

from catalog_admin.service import files
from catalog_admin.service.user_data import preferences
from catalog_admin.work import Work
from tests.fixing import Site
from tests.support import SAMPLES, write_export


def unsafe_ids(path, mark=None):
    with closing(files.open_file(path, Work())) as session:
        if mark:
            session.change_preferences(lambda kept: kept.with_unsafe([mark]))
        return session.preferences().unsafe_ids


def shifted(catalog, by, after_id=0):
    rows = [
        replace(run, start=run.start + by, end=run.end + by) if run.id > after_id else run
        for run in catalog.executions
    ]
    return replace(catalog, executions=rows)


def test_two_clients_under_one_name(shared, tmp_path):
    path = tmp_path / "capture.txt"
    for client, mark, expected in (("a", 2, {2}), ("b", None, set()), ("b", 3, {3}), ("a", None, {2})):
        shutil.copy(shared / f"cases/files/two-clients/client-{client}.txt", path)
        assert unsafe_ids(path, mark) == expected


@pytest.mark.parametrize("options", [[], ["--days", "3"], ["--redact"]])
def test_a_later_snapshot_keeps_what_was_typed(cli, tmp_path, options):
    site = Site()
    unsafe_ids(write_export(tmp_path / "first", site.at(19)), 2)
    later = write_export(tmp_path / "later", site.nights(20, 60).at(59))
    assert cli("snapshot", "--file", later, "--out", tmp_path / "s", *options).code == 0
    assert unsafe_ids(tmp_path / "s") == {2}


def test_files_with_no_run_in_common_inherit_nothing_until_they_are_linked(cli, tmp_path):
    site = Site()
    unsafe_ids(write_export(tmp_path / "first", site.at(19)), 2)
    later = site.nights(20, 60).at(59)
    later = replace(later, executions=later.executions[160:])
    renamed = {id: replace(package, name=f"Other{id}") for id, package in later.packages.items()}
    other = replace(shifted(later, timedelta(minutes=1)), packages=renamed)
    assert unsafe_ids(write_export(tmp_path / "other", other)) == set()
    assert unsafe_ids(write_export(tmp_path / "test", shifted(later, timedelta(days=-45)))) == set()
    assert "looks like" not in cli("status", "--file", tmp_path / "other").err
    path = write_export(tmp_path / "later", later)
    assert unsafe_ids(path) == set()
    assert f'looks like "{tmp_path / "first"}"' in cli("status", "--file", path).err
    likely = json.loads(cli("identity", "--file", path, "--format", "json").out)["likely"]
    assert "because you linked them" in cli("identity", "--file", path, "--same-as", likely).out
    assert unsafe_ids(path) == {2}
    assert cli("identity", "--file", path, "--separate").code == 0
    assert (unsafe_ids(path), unsafe_ids(tmp_path / "first")) == (set(), {2})
    assert "looks like" not in cli("status", "--file", path).err
    assert cli("identity", "--file", path, "--same-as", "nothing").code == 1


@pytest.mark.parametrize(("after_id", "copied"), [(0, set()), (60, {2})])
def test_the_same_packages_with_other_runs_are_another_catalog(tmp_path, after_id, copied):
    catalog = Site().at(19)
    unsafe_ids(write_export(tmp_path / "e", catalog), 2)
    other = shifted(catalog, timedelta(seconds=7), after_id)
    assert unsafe_ids(write_export(tmp_path / "e", other), 3) == {*copied, 3}
    assert unsafe_ids(write_export(tmp_path / "e", shifted(catalog, timedelta(seconds=0.4)))) == {2}


def test_what_the_first_release_stored_by_path_moves_to_the_catalog(cli, home, tmp_path):
    folder = write_export(tmp_path / "export", Site().at(19))
    stored = json.loads((SAMPLES / "catalogs-1.json").read_text())
    stored["catalogs"][f"file:{folder.resolve()}"] = stored["catalogs"]["sample"]
    (home / "catalogs.json").write_text(json.dumps(stored))
    assert "now belongs to this catalog" in cli("status", "--file", folder).err
    assert "now belongs" not in cli("status", "--file", folder).err
    with closing(files.open_file(shutil.copytree(folder, tmp_path / "moved"), Work())) as session:
        assert session.preferences() == preferences.load("sample")
        assert session.preferences().unsafe_ids == {101, 102}
    assert unsafe_ids(write_export(folder, shifted(Site().at(19), timedelta(hours=1)))) == set()


def test_a_move_loses_nothing(home):
    preferences.update("old", lambda kept: replace(kept, restart_window_hours=5).with_unsafe([1]))
    preferences.update("new", lambda kept: replace(kept, restart_window_hours=7).with_unsafe([2]))
    assert preferences.move("old", "new")
    assert (preferences.load("new").restart_window_hours, preferences.load("new").unsafe_ids) == (7, {1, 2})
    assert preferences.load("set aside:old").restart_window_hours == 5


def test_a_servers_snapshot_starts_with_its_figures_but_never_shares_its_journal(serve, tmp_path):
    server = serve(Site().at(19)).open()
    server.change_preferences(lambda kept: kept.with_unsafe([3]))
    identities = [server.journal_key]
    for name, practice in (("snapshot", False), ("practice", True), ("second practice", True)):
        files.save_snapshot(server, tmp_path / name, files.Contents(), Work(), practice)
        with closing(files.open_file(tmp_path / name, Work())) as session:
            identities.append(session.journal_key)
    assert unsafe_ids(tmp_path / "snapshot") == {3}
    assert len(set(identities)) == 4


def test_a_file_of_the_first_format_opens(home):
    shutil.copy(SAMPLES / "known-catalogs-1.json", home / "known-catalogs.json")
    with closing(files.open_file(SAMPLES / "capture-1.txt", Work())) as session:
        assert session.identity == "catalog:sample"


def test_a_file_with_places_and_links_opens(home):
    shutil.copy(SAMPLES / "known-catalogs-1-linked.json", home / "known-catalogs.json")
    with closing(files.open_file(SAMPLES / "capture-1.txt", Work())) as session:
        assert (session.key, session.identity) == ("catalog:sample", "server:sql01/bimlcatalog")


def test_upgrading_from_two_files_of_one_catalog_keeps_the_marks_of_both(tmp_path):
    paths = [write_export(tmp_path / name, Site().at(19)) for name in ("one", "two")]
    for id, path in enumerate(paths, 2):
        preferences.update(f"file:{path.resolve()}", lambda kept, id=id: kept.with_unsafe([id]))
    assert [unsafe_ids(path) for path in (*paths, paths[0])] == [{2}, {2, 3}, {2, 3}]

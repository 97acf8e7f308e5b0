import re
import tomllib
from pathlib import Path

import pytest

import dev


def names_in(requirements):
    found = (re.match(r"[\w.-]+", line) for line in requirements)
    return {re.sub(r"[_.]", "-", name[0].lower()) for name in found if name}


@pytest.mark.parametrize("file", ["requirements.txt", "packaging/requirements.txt"])
def test_pins_are_exact_and_cover_the_dependencies(file):
    project = tomllib.loads((dev.ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    lines = (dev.ROOT / file).read_text(encoding="utf-8").splitlines()
    pins = [line for line in lines if not line.startswith("#")]
    assert [pin for pin in pins if not re.fullmatch(r"[\w-]+==[\w.]+( ; .+)?", pin)] == []
    assert names_in(project["dependencies"]) <= names_in(pins), "Run: python dev.py pin"


@pytest.fixture
def commands(monkeypatch):
    """What dev.py would run with the project's Python."""
    seen = []
    monkeypatch.setattr(dev, "make_environment", lambda: None)
    monkeypatch.setattr(dev, "missing_packages", lambda wanted: [])
    monkeypatch.setattr(dev, "python", lambda *arguments, cwd=None: seen.append(" ".join(arguments)) or 0)
    return seen


def test_run_opens_the_demo(commands, monkeypatch):
    monkeypatch.setenv("DISPLAY", ":7")
    assert dev.main(["run"]) == 0
    assert commands == ["-m catalog_admin gui --demo"]


def test_run_without_a_display_says_so_and_prints_the_status(commands, monkeypatch, capsys):
    monkeypatch.setattr(dev, "has_display", lambda: False)
    assert dev.main(["run"]) == 0
    assert commands == ["-m catalog_admin status --demo"]
    assert "no display" in capsys.readouterr().err


def test_packages_that_cannot_be_installed_are_named_in_one_command(commands, monkeypatch, capsys):
    monkeypatch.setattr(dev, "missing_packages", lambda wanted: ["libegl1", "tdsodbc"])
    monkeypatch.setattr(dev, "install_packages", lambda packages: False)
    assert dev.main(["test", "-x"]) == 0
    assert "apt-get install libegl1 tdsodbc" in capsys.readouterr().err
    assert commands[0].endswith(" -x")


@pytest.mark.parametrize(
    ("room", "chosen", "is_used"), [(0, "", True), (2**80, "", False), (0, "own", False)]
)
def test_temporary_files_go_to_memory_if_it_has_room(commands, monkeypatch, tmp_path, room, chosen, is_used):
    seen = []
    monkeypatch.setattr(dev.os, "environ", {"TMPDIR": chosen} if chosen else {})
    monkeypatch.setattr(dev, "MEMORY", tmp_path)
    monkeypatch.setattr(dev, "ROOM", room)
    monkeypatch.setattr(dev, "python", lambda *_: seen.append(dev.os.environ.get("TMPDIR", "")) or 1)
    assert dev.main(["test"]) == 1
    assert Path(seen[0]).parent == tmp_path if is_used else seen == [chosen]
    assert (list(tmp_path.iterdir()), dev.os.environ.get("TMPDIR", "")) == ([], chosen)


def test_a_renamed_package_counts_as_installed_and_a_removed_one_does_not(monkeypatch):
    listing = "installed libglib2.0-0t64 libglib2.0-0 (= 2.84), other\nconfig-files tdsodbc \n"
    monkeypatch.setattr(dev.shutil, "which", lambda program: program)
    monkeypatch.setattr(dev.subprocess, "check_output", lambda *_, **__: listing)
    assert dev.missing_packages(["libglib2.0-0", "tdsodbc", "nsis"]) == ["tdsodbc", "nsis"]


@pytest.mark.parametrize("arguments", [[], ["nonsense"], ["bench", "no-such"]])
def test_wrong_usage_runs_nothing(commands, arguments):
    assert dev.main(arguments) == 2
    assert commands == []

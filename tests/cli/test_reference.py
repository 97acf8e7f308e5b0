import re
from pathlib import Path

import catalog_admin
from catalog_admin.cli.jobs import JOBS, MODULES
from catalog_admin.cli.main import build_parser
from tools import options


def test_the_option_reference_is_that_of_the_parser():
    assert options.PAGE.read_text(encoding="utf-8") == options.reference(), "Run: python -m tools.options"


def test_the_reference_names_every_command_and_option():
    named = set(re.findall(r"[\w-]+", " ".join(re.findall(r"`([^`\n]+)`", options.reference()))))
    for name, command in options.commands().items():
        assert {name, *re.findall(r"--[a-z-]+", command.format_usage())} - named == set()


def test_each_command_has_one_job_and_is_found_in_its_own_module():
    assert sorted(name for names in JOBS.values() for name in names) == sorted(options.commands())
    for name in MODULES:
        (commands,) = (action.choices for action in build_parser(print, name)._actions if action.choices)
        assert name in commands


def test_help_lists_the_commands_by_job_with_those_for_scripts_first(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    text = cli("--help").out
    listed = re.findall(r"^  ([a-z][a-z-]*)  ", text, re.MULTILINE)
    assert listed[:6] == ["check", "watch", "status", "gaps", "rerun-plan", "report"]
    assert listed == list(MODULES)
    assert [job for job in JOBS if f"\n{job}:\n" not in text] == []
    assert max(map(len, text.splitlines())) < 80


def test_the_manual_names_every_variable():
    source = "".join(file.read_text("utf-8") for file in Path(catalog_admin.__file__).parent.rglob("*.py"))
    manual = "".join(
        (options.PAGE.parent / name).read_text("utf-8") for name in ("commands.md", "development.md")
    )
    assert {name for name in re.findall(r"CATALOG_ADMIN_[A-Z_]+", source) if name not in manual} == set()

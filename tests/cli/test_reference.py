import re

from catalog_admin.cli.main import build_parser
from catalog_admin.paths import bundled


def test_the_manual_names_every_command_and_option():
    manual = bundled("docs", "commands.md").read_text(encoding="utf-8")
    named = {word for code in re.findall(r"`([^`\n]+)`", manual) for word in re.findall(r"[\w-]+", code)}
    (commands,) = (action.choices for action in build_parser(print)._actions if action.choices)
    for name, command in commands.items():
        assert {name, *re.findall(r"--[a-z-]+", command.format_usage())} - named == set()

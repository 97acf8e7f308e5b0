"""What the architecture promises, and import-linter cannot hold."""

import ast
from collections import Counter
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "catalog_admin"


def nodes(*folders):
    for path in (path for folder in folders for path in (SOURCE / folder).rglob("*.py")):
        yield from ast.walk(ast.parse(path.read_text(encoding="utf-8")))


def test_no_two_classes_share_a_name():
    names = Counter(node.name for node in nodes(".") if isinstance(node, ast.ClassDef))
    assert [name for name, uses in names.items() if uses > 1] == []


def test_no_page_or_command_asks_how_much_was_read():
    used = {node.attr for node in nodes("gui", "cli") if isinstance(node, ast.Attribute)}
    assert used.isdisjoint({"unread", "is_whole", "can_tell_story_of", "lacks_runs_between"})

"""Rewrites docs/options.md from the parser of the command line."""

from argparse import Action, ArgumentParser
from collections.abc import Iterator
from pathlib import Path

from catalog_admin.cli.jobs import JOBS
from catalog_admin.cli.main import build_parser
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.wording import listing

PAGE = Path(__file__).parents[1] / "docs" / "options.md"
_INTRODUCTION = """# Options

This page is generated from `--help`. See also [Commands](commands.md)."""


def commands() -> dict[str, ArgumentParser]:
    """Return each command's parser, by name."""
    (parsers,) = (action.choices for action in build_parser(print)._actions if action.choices)
    return parsers


def reference() -> str:
    """Return the page. A group of options that several commands share is given once."""
    groups = {name: list(_groups(parser)) for name, parser in commands().items()}
    users = grouped(
        [(text, name) for name in groups for title, text in groups[name] if title], lambda p: p[0]
    )
    shared = {text: [name for _, name in pairs] for text, pairs in users.items() if len(pairs) > 1}
    parts = [_INTRODUCTION, "## Shared options"]
    for text, names in shared.items():
        title = next(title for title, own in groups[names[0]] if own == text)
        who = "any command" if len(names) == len(groups) else listing([f"`{n}`" for n in names], len(names))
        parts += [f"**{title}**, for {who}:", text]
    parsers = commands()
    for job, names in JOBS.items():
        parts.append(f"## {job}")
        for name in names:
            parts += [f"### `{name}`", parsers[name].description]
            for title, text in groups[name]:
                if text not in shared:
                    parts += [f"{title}:", text] if title else [text]
    return "\n\n".join(parts) + "\n"


def _groups(parser: ArgumentParser) -> Iterator[tuple[str, str]]:
    """Yield the title and the list of each group of options. The command's own come first, with no title."""
    positional, own, *titled = parser._action_groups
    if actions := [a for a in positional._group_actions + own._group_actions if a.dest != "help"]:
        yield "", "\n".join(map(_line, actions))
    for group in titled:
        lines = "\n".join(map(_line, group._group_actions))
        title = group.title[0].upper() + group.title[1:]
        yield title, f"{group.description}\n\n{lines}" if group.description else lines


def _line(action: Action) -> str:
    value = action.metavar or ("|".join(action.choices) if action.choices else action.dest.upper())
    shape = {0: "", "?": f"[{value}]", "*": f"[{value}...]", "+": f"{value}..."}.get(action.nargs, value)
    meaning = action.help % {"default": action.default, "choices": ", ".join(action.choices or ())}
    needed = " (required)" if action.required and action.option_strings else ""
    words = " ".join([*action.option_strings, shape]).strip()
    return f"- `{words}`{needed}: " + meaning.replace("\\", "\\\\").replace("*", "\\*")


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8", newline="\n")

"""The commands by job, as `--help` and the option reference list them."""

import shutil
import textwrap
from collections.abc import Mapping

# Each command names the module of `cli` whose `register(add)` declares it.
JOBS: Mapping[str, Mapping[str, str]] = {
    "Most used in scripts": {
        "check": "check",
        "watch": "watch",
        "status": "status",
        "gaps": "gaps",
        "rerun-plan": "failures",
        "report": "report",
    },
    "Find out what happened": {
        "explain": "explain",
        "errors": "failures",
        "skips": "skips",
        "volumes": "marks",
        "marks": "marks",
        "settings": "changes",
        "journal": "changes",
    },
    "Study run times and the expiry": {
        "progress": "progress",
        "slower": "progress",
        "precedence": "precedence",
        "window": "window",
    },
    "Change the catalog, after a preview": dict.fromkeys(
        ("clear-flags", "close-run", "reload", "set-mark", "set", "enable", "disable", "undo"), "changes"
    ),
    "State what the catalog cannot know": {
        "batch": "batch",
        "acknowledge": "muting",
        "silence": "muting",
        "thresholds": "thresholds",
        "dated-snapshot": "gaps",
        "backfilled": "gaps",
    },
    "Work with files": {"snapshot": "files", "capture-script": "files", "compare": "compare"},
    "Set up": {"profiles": "profiles", "team": "team", "identity": "identity", "gui": "main"},
}
MODULES = {command: module for commands in JOBS.values() for command, module in commands.items()}


def listed_by_job(summaries: Mapping[str, str]) -> str:
    """Return the commands' summaries under the heading of each job, wrapped for the terminal."""
    width = max(shutil.get_terminal_size().columns - 2, 40)
    column = max(map(len, MODULES)) + 4
    lines = []
    for job, commands in JOBS.items():
        lines.append(f"{job}:")
        for name in commands:
            first = f"  {name}".ljust(column)
            lines += textwrap.wrap(
                summaries[name], width, initial_indent=first, subsequent_indent=" " * column
            )
        lines.append("")
    return "\n".join(lines)

"""A run's links as a Mermaid flowchart, for a wiki."""

import re
from collections.abc import Iterator

from catalog_admin.domain.precedence.timeline import Timeline
from catalog_admin.domain.precedence.words import CAVEAT, run_words

_NOT_PLAIN = re.compile(r"[^\w .,/-]")


def mermaid(timeline: Timeline) -> str:
    """Return the flowchart. The critical path has thick arrows, and a sub-batch is a box."""
    title = " ".join(f"{timeline.batch.name}, {run_words(timeline.run)}. {CAVEAT}".split())
    lines = ["flowchart LR", f"    %% {re.sub(r'[%{}`]', '_', title)}", *_nodes(timeline, timeline.run.id, 1)]
    for bar in timeline.bars.values():
        if bar.before:
            label = f"|{bar.steadiness.brief}|" if bar.steadiness.brief else ""
            lines.append(f"    r{bar.before.id} {'==>' if bar.on_spine else '-->'}{label} r{bar.id}")
    return "\n".join(lines) + "\n"


def _nodes(timeline: Timeline, parent_id: int, depth: int) -> Iterator[str]:
    indent = "    " * depth
    for bar in timeline.children_of(parent_id):
        name = _NOT_PLAIN.sub(lambda found: f"#{ord(found[0])};", bar.package.name) or " "
        if bar.is_batch:
            yield f'{indent}subgraph r{bar.id}["{name}"]'
            yield from _nodes(timeline, bar.id, depth + 1)
            yield f"{indent}end"
        else:
            yield f'{indent}r{bar.id}["{name}"]'

"""Sharing a table's width among its columns."""

from collections.abc import Mapping
from typing import NamedTuple


class WidthNeed(NamedTuple):
    whole: int  # for every cell to take one line
    fair: int  # for it to read well, though a long cell wraps
    least: int  # for its title
    is_minor: bool


def share_width(needs: Mapping[int, WidthNeed], room: int) -> dict[int, int]:
    """Return the width of each column that is shown.

    A minor column is shown if it and the others can have their fair widths. Then the widest give way.
    """
    shown = {at: need for at, need in needs.items() if not need.is_minor}
    for at, need in needs.items():
        if need.is_minor and need.fair + sum(each.fair for each in shown.values()) <= room:
            shown[at] = need

    def widths(limit: int) -> dict[int, int]:
        return {at: max(min(need.whole, limit), need.least) for at, need in shown.items()}

    limit = max((need.whole for need in shown.values()), default=0)
    while limit > 0 and sum(widths(limit).values()) > room:
        limit -= 2
    return widths(limit)

"""Sharing a table's width among its columns."""

from collections.abc import Mapping
from typing import NamedTuple


class WidthNeed(NamedTuple):
    whole: int  # for every cell to take one line
    usual: int  # for most cells to
    least: int  # for its title
    is_minor: bool


def share_width(needs: Mapping[int, WidthNeed], room: int, enough: int) -> dict[int, int]:
    """Return the width of each column that is shown.

    A minor column is shown if it and the others can each be whole, or else `enough` wide. Where room is
    short, the few longest cells of the widest columns wrap first, and then the usual ones.
    """
    shown = {at: need for at, need in needs.items() if not need.is_minor}
    for at, need in needs.items():
        if need.is_minor and sum(min(each.whole, enough) for each in (need, *shown.values())) <= room:
            shown[at] = need
    usual = {at: min(need.usual, enough) for at, need in shown.items()}
    if sum(usual.values()) <= room:
        return _narrowed({at: (usual[at], need.whole) for at, need in shown.items()}, room)
    return _narrowed({at: (need.least, usual[at]) for at, need in shown.items()}, room)


def _narrowed(ranges: Mapping[int, tuple[int, int]], room: int) -> dict[int, int]:
    """Narrow the widest columns, each within its range, until all fit."""
    for limit in range(max((most for _, most in ranges.values()), default=0), -2, -2):
        widths = {at: max(min(most, limit), least) for at, (least, most) in ranges.items()}
        if sum(widths.values()) <= room:
            break
    return widths

"""Where the user has been in a catalog, for Back and Forward."""

from dataclasses import dataclass

from catalog_admin.gui.workspace import Focus


@dataclass(frozen=True)
class Visit:
    page: str
    focus: Focus | None = None  # what the last link to the page asked for


class Trail:
    def __init__(self) -> None:
        self._visits: list[Visit] = []
        self._at = -1

    def add(self, visit: Visit) -> None:
        """Record a visit. What lay ahead is forgotten, as in a browser."""
        if visit != self.peek(0):
            self._visits[self._at + 1 :] = [visit]
            self._at += 1

    def peek(self, steps: int) -> Visit | None:
        """Return the visit that lies this many steps ahead, or behind for a negative number."""
        return self._visits[self._at + steps] if 0 <= self._at + steps < len(self._visits) else None

    def move(self, steps: int) -> Visit | None:
        """Go to the visit that `peek` returns, if there is one, and return it."""
        if visit := self.peek(steps):
            self._at += steps
        return visit

"""The arithmetic from five figures to the floor and ceiling of `RestartFlagExpiryHours`."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from catalog_admin.domain.catalog.settings import EXPIRY_CAP_HOURS
from catalog_admin.domain.wording import figure


class Input(StrEnum):
    BATCH_RUNTIME = "batch_runtime"
    RERUN_DELAY = "rerun_delay"
    INTERVAL = "interval"
    PACKAGE_RUNTIME = "package_runtime"
    DRIFT = "drift"


INPUT_WORDS = {
    Input.BATCH_RUNTIME: "Longest batch runtime",
    Input.RERUN_DELAY: "Longest wait before a rerun",
    Input.INTERVAL: "Schedule interval",
    Input.PACKAGE_RUNTIME: "Longest package",
    Input.DRIFT: "Drift in start times",
}
FLOOR_INPUTS = (Input.BATCH_RUNTIME, Input.RERUN_DELAY)

Hours = Mapping[Input, float]

_NUMBER = r"(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)"
_UNITS = re.compile(
    rf"(?:({_NUMBER}) *d(?:ays?)?)? *(?:({_NUMBER}) *h(?:rs?|ours?)?)? *"
    rf"(?:({_NUMBER}) *m(?:ins?|inutes?)?)? *(?:({_NUMBER}) *s(?:ecs?|econds?)?)?"
)
_CLOCK = re.compile(r"([0-9]+):([0-5][0-9])(?::([0-5][0-9]))?")
_LONGEST_TEXT = 40


@dataclass(frozen=True, slots=True)
class Limits:
    """The floor and ceiling of the expiry, in hours. Each is None while a figure that it needs is unknown."""

    floor: float | None
    ceiling: float | None

    @property
    def values(self) -> range:
        """Return the whole numbers of hours that fit."""
        if self.floor is None or self.ceiling is None:
            return range(0)
        return range(max(1, math.ceil(self.floor)), min(math.ceil(self.ceiling), EXPIRY_CAP_HOURS + 1))

    def fits(self, hours: int) -> bool:
        return hours in self.values

    @property
    def recommended(self) -> int | None:
        """Return the middle of the range: 0 if nothing fits, and None if a limit is unknown."""
        if self.floor is None or self.ceiling is None:
            return None
        return self._value_at(0.5) if self.values else 0

    @property
    def comfortable(self) -> tuple[int, int] | None:
        """Return the ends of the middle half of the range, or None if nothing fits."""
        return (self._value_at(0.25), self._value_at(0.75)) if self.values else None

    def _value_at(self, share: float) -> int:
        assert self.floor is not None
        assert self.ceiling is not None
        hours = math.floor(_rounded(self.floor + share * (self.ceiling - self.floor)))
        return min(max(hours, self.values[0]), self.values[-1])


def limits_of(hours: Hours) -> Limits:
    def total(*terms: tuple[int, Input]) -> float | None:
        known = all(name in hours for _, name in terms)
        return _rounded(sum(sign * hours[name] for sign, name in terms)) if known else None

    return Limits(
        total((1, Input.BATCH_RUNTIME), (1, Input.RERUN_DELAY)),
        total((1, Input.INTERVAL), (-1, Input.PACKAGE_RUNTIME), (-1, Input.DRIFT)),
    )


def _rounded(hours: float) -> float:
    """Round away floating-point error: 4.2 - 0.1 - 0.1 is a little over 4, which would let 4 fit."""
    return round(hours, 9) + 0.0


def parse_hours(text: str) -> float:
    """Return the hours in `4`, `90m`, `1:30`, `1,5`, `1h 30m` or `7d`.

    Raises ValueError with words for the user.
    """
    text = text.strip().lower()
    if text.startswith(("-", "\N{MINUS SIGN}")):
        raise ValueError("It cannot be negative.")
    if re.match(r"[1-9][0-9]{0,2},[0-9]00\b", text):
        raise ValueError("Write it without a thousands separator.")
    hours = _hours_in(text.removeprefix("+")) if len(text) <= _LONGEST_TEXT else None
    if hours is None:
        raise ValueError("Write hours, such as 4, 1.5, 1:30 or 90m.")
    if hours > EXPIRY_CAP_HOURS:
        raise ValueError(f"It cannot be over {EXPIRY_CAP_HOURS} h, which is ten years.")
    return hours


def _hours_in(text: str) -> float | None:
    if clock := _CLOCK.fullmatch(text):
        return int(clock[1]) + int(clock[2]) / 60 + int(clock[3] or 0) / 3600
    match = _UNITS.fullmatch(text) or _UNITS.fullmatch(text + ("m" if "h" in text else "h"))
    if not match or not any(match.groups()):
        return None
    days, hours, minutes, seconds = (float((part or "0").replace(",", ".")) for part in match.groups())
    return days * 24 + hours + minutes / 60 + seconds / 3600


def hours_words(hours: float) -> str:
    """Return hours as text that `parse_hours` reads back, exact enough to check a sum by."""
    if 0 < abs(hours) < 1 / 60:
        return f"{figure(hours * 3600)} s"
    if 0 < abs(hours) < 1:
        return f"{figure(hours * 60)} min"
    return f"{figure(hours, 2).replace(',', '')} h"


def mistakes(hours: Hours) -> dict[Input, str]:
    """Return an error message for each figure that is impossible."""
    found = {}
    if hours.get(Input.INTERVAL) == 0:
        found[Input.INTERVAL] = "The interval must be above zero."
    if hours.get(Input.PACKAGE_RUNTIME, 0) > hours.get(Input.BATCH_RUNTIME, math.inf):
        batch = hours_words(hours[Input.BATCH_RUNTIME])
        found[Input.PACKAGE_RUNTIME] = f"A package cannot run longer than its batch ({batch})."
    return found

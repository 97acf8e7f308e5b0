"""The rows of `admin.Configurations`, and how the catalog reads them."""

import math
import re
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

EXPIRY = "RestartFlagExpiryHours"
PRESERVE_SKIPS = "PreserveSkippedExecutionStatus"
RETRY_LIMIT = "PackageRetryLimit"
USE_UTC = "UseGETUTCDATE"

EXPIRY_CAP_HOURS = 87_600
EXPIRY_SINCE = "v26.2.206"
LARGEST_INT = 2**31 - 1

_WHOLE_NUMBER = re.compile(r" *([+-]?)0*([0-9]+) *")


def whole_number(text: str | None) -> int | None:
    """Parse ASCII digits with an optional sign and spaces, or return None. `int` alone accepts more."""
    match = _WHOLE_NUMBER.fullmatch(text or "")
    return int(match[1] + match[2][:40]) if match else None


def effective_expiry(value: str | None) -> int:
    """Return the hours that a stored value stands for. 0 is never."""
    return min(max(whole_number(value) or 0, 0), EXPIRY_CAP_HOURS)


def expiry_mistake(value: str | None) -> str | None:
    """Return why a stored expiry probably does not do what was meant, or None."""
    number = whole_number(value)
    if number is None and value and value.strip():
        return f'"{value}" is not a whole number of hours, so flags never expire.'
    if number is not None and number > EXPIRY_CAP_HOURS:
        hours = number / 3_600_000
        meant = f" If milliseconds were meant, that is {hours:g} h." if 1 <= hours <= EXPIRY_CAP_HOURS else ""
        return f"{number} counts as {EXPIRY_CAP_HOURS} h, which is ten years.{meant}"
    return None


def expiry_words(hours: int) -> str:
    return f"flags expire after {hours:,} h" if hours else "flags never expire"


@dataclass(frozen=True, slots=True)
class Setting:
    code: str
    key: str
    value: str | None
    id: int | None = None
    updated: datetime | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Settings:
    rows: tuple[Setting, ...] = ()

    def find(self, key: str, code: str = "BimlFlex") -> Setting | None:
        """Return a setting, ignoring case and trailing spaces as a default SQL Server does."""
        return self._by_name.get((code.lower(), key.lower()))

    @cached_property
    def _by_name(self) -> dict[tuple[str, str], Setting]:
        return {(row.code.rstrip().lower(), row.key.rstrip().lower()): row for row in reversed(self.rows)}

    def value(self, key: str) -> str | None:
        setting = self.find(key)
        return setting.value if setting else None

    def is_on(self, key: str) -> bool:
        return (self.value(key) or "").rstrip().upper() == "Y"

    @cached_property
    def supports_expiry(self) -> bool:
        return self.find(EXPIRY) is not None

    @cached_property
    def expiry_hours(self) -> int:
        return effective_expiry(self.value(EXPIRY))

    @property
    def expiry_sentence(self) -> str:
        if not self.rows:
            return "The settings are not in this source, so flags are taken never to expire."
        if not self.supports_expiry:
            return f"Flags never expire: this catalog predates {EXPIRY}, which needs {EXPIRY_SINCE}."
        return expiry_mistake(self.value(EXPIRY)) or f"{expiry_words(self.expiry_hours).capitalize()}."

    @cached_property
    def retry_limit(self) -> float | None:
        """The limit as a start reads it: never reached if missing, 0 if empty, and None if that fails."""
        text = self.value(RETRY_LIMIT)
        if text is None:
            return math.inf
        limit = whole_number(text) if text.strip(" ") else 0
        return limit if limit is not None and -LARGEST_INT - 1 <= limit <= LARGEST_INT else None

    @cached_property
    def expiry_set_at(self) -> datetime | None:
        """The expiry's `UpdatedDate`, if the source has it."""
        setting = self.find(EXPIRY)
        return setting.updated if setting else None

    def expiry_held_at(self, time: datetime | None) -> bool:
        """Whether today's expiry already applied then, as far as its `UpdatedDate` tells."""
        return not (self.expiry_set_at and time and time < self.expiry_set_at)

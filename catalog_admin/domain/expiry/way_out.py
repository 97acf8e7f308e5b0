"""What would make an expiry value fit, where none does."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from catalog_admin.domain.expiry.limits import hours_words
from catalog_admin.domain.wording import listing


@dataclass(frozen=True)
class WayOut:
    hours: int  # the value that would then fit
    rerun_within: float  # hours
    left_out: Mapping[int, str] = field(default_factory=dict)  # batches too frequent for any value, by ID

    @property
    def names(self) -> str:
        return listing(list(self.left_out.values()))

    @property
    def headline(self) -> str:
        wait = hours_words(self.rerun_within)
        if self.left_out:
            return f"Leave {self.names} out and use {self.hours:,} h. Rerun other failures within {wait}."
        return f"Rerun every failure within {wait}, and use {self.hours:,} h."

    @property
    def action(self) -> str:
        """Return the words for the button that takes it."""
        if self.left_out:
            return f"Leave {self.names if len(self.left_out) == 1 else 'these batches'} out"
        return f"Plan for reruns within {hours_words(self.rerun_within)}"

    @property
    def alternative(self) -> str:
        if self.left_out:
            why = f"No value fits {self.names}, whose next run is in effect the restart and can still skip."
        else:
            why = "No value fits reruns as late as those seen or typed."
        return f"{why} The other choice is 0, so that flags never expire, with an alert on stale flags."

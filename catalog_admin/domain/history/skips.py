"""Telling a silent skip from a restart that did its job."""

from dataclasses import dataclass
from datetime import datetime
from enum import Enum, StrEnum, auto

from catalog_admin.domain.catalog.flags import never_finished
from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.catalog.times import hours_between
from catalog_admin.domain.runs.flagged import FlaggedStart, Outcome
from catalog_admin.domain.wording import moment, span

RESTART_WINDOW_HOURS = 12.0


class Loss(Enum):
    """Why a skip is silent."""

    UNFINISHED_FLAG = auto()
    NEVER_LOADED = auto()
    CYCLE_MISSED = auto()
    LOAD_TOO_OLD = auto()


class SkipKind(StrEnum):
    """What became of a start that met a flag."""

    SILENT = "Silent skip"
    POSSIBLE = "Possible skip"
    RESTART = "Restart skip"
    STUCK = "Stuck"
    EXPIRED = "Flag expired"
    RAN = "Ran anyway"
    UNKNOWN = "Unknown"


def loss_by_skipping(
    flag: Execution,
    at: datetime | None,
    loaded: datetime | None,
    cycle_start: datetime | None,
    restart_window_hours: float,
) -> Loss | None:
    """Return why skipping at `at` is silent, or None if it is a restart doing its job.

    `loaded` is the end of the last real load. `cycle_start` is the batch's latest scheduled start, where its
    schedule is known and slow enough to have cycles.
    """
    if never_finished(flag):
        return Loss.UNFINISHED_FLAG
    if loaded is None:
        return Loss.NEVER_LOADED
    if cycle_start is not None:
        return Loss.CYCLE_MISSED if loaded < cycle_start else None
    return Loss.LOAD_TOO_OLD if (hours_between(loaded, at) or 0) > restart_window_hours else None


@dataclass(frozen=True, slots=True)
class Skip:
    """A flagged start, and what it cost."""

    start: FlaggedStart
    last_load: Execution | None
    hours_since_load: float | None
    cycle_start: datetime | None
    restart_window_hours: float
    stuck: bool  # it never ended, or was closed since
    loss: Loss | None  # if it skipped or may have
    certain: bool  # it skipped, and no start since its last load may have loaded in time

    @property
    def skipped(self) -> bool:
        return self.start.outcome == Outcome.SKIPPED

    @property
    def silent(self) -> bool:
        return self.loss is not None and self.certain

    @property
    def possible(self) -> bool:
        """Whether it may be a silent skip, and the catalog cannot tell."""
        return self.loss is not None and not self.certain

    @property
    def kind(self) -> SkipKind:
        if self.skipped and self.stuck:
            return SkipKind.STUCK
        if self.loss is not None:
            return SkipKind.SILENT if self.certain else SkipKind.POSSIBLE
        return _HARMLESS[self.start.outcome]

    @property
    def reason(self) -> str:
        if self.possible:
            if self.skipped:
                return "The start before it may have skipped too, which would leave this cycle without a load"
            return "If it skipped, this cycle has no load"
        match self.loss:
            case Loss.UNFINISHED_FLAG:
                return "The flag came from a run that never finished"
            case Loss.NEVER_LOADED:
                return "No earlier real load is recorded"
            case Loss.CYCLE_MISSED if self.cycle_start:
                return f"No real load since the scheduled start of {moment(self.cycle_start)}"
            case Loss.LOAD_TOO_OLD:
                return f"The last real load was over {span(self.restart_window_hours)} earlier"
        return _REASONS[self.kind]


_HARMLESS = {
    Outcome.SKIPPED: SkipKind.RESTART,
    Outcome.EXPIRED: SkipKind.EXPIRED,
    Outcome.RAN: SkipKind.RAN,
    Outcome.UNKNOWN: SkipKind.UNKNOWN,
}


_REASONS = {
    SkipKind.RESTART: "It had already loaded for this cycle",
    SkipKind.STUCK: "It had already loaded for this cycle, but the skip never ended",
    SkipKind.EXPIRED: "The flag was too old, so the package ran",
    SkipKind.RAN: "It ran in spite of the flag",
    SkipKind.UNKNOWN: "It had already loaded for this cycle, so nothing is missing either way",
}

"""Telling a silent skip from a restart that did its job."""

from dataclasses import dataclass
from enum import StrEnum

from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.ledger.ledger import WhySilent
from catalog_admin.domain.runs.flagged import FlaggedStart, FlagOutcome
from catalog_admin.domain.schedule.cycles import Cycle
from catalog_admin.domain.wording import moment, span


class SkipKind(StrEnum):
    """What became of a start that met a flag."""

    SILENT = "Silent skip"
    POSSIBLE = "Possible skip"
    RESTART = "Restart skip"
    STUCK = "Stuck"
    EXPIRED = "Flag expired"
    RAN = "Ran anyway"
    UNKNOWN = "Unknown"


@dataclass(frozen=True, slots=True)
class Skip:
    """A flagged start, and what it cost."""

    start: FlaggedStart
    last_load: Execution | None
    hours_since_load: float | None
    cycle: Cycle | None
    restart_window_hours: float
    stuck: bool  # it never ended, or was closed since
    loss: WhySilent | None  # if it skipped or may have
    certain: bool  # it skipped, and no start since its last load may have loaded in time

    @property
    def skipped(self) -> bool:
        return self.start.outcome == FlagOutcome.SKIPPED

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
        if self.loss == WhySilent.MAY_BE_NEXT_CYCLE and self.cycle:
            return f"It may have been a late rerun, or the start that is due at {moment(self.cycle.end)}"
        if self.possible:
            if self.skipped:
                return "The start before it may have skipped too, which would leave this cycle without a load"
            return "If it skipped, this cycle has no load"
        match self.loss:
            case WhySilent.UNFINISHED_FLAG:
                return "The flag came from a run that never finished"
            case WhySilent.NEVER_LOADED:
                return "No earlier real load is recorded"
            case WhySilent.CYCLE_MISSED if self.cycle:
                return f"No real load in the cycle of {moment(self.cycle.start)}"
            case WhySilent.LOAD_TOO_OLD:
                return f"The last real load was over {span(self.restart_window_hours)} earlier"
        return _REASONS[self.kind]


_HARMLESS = {
    FlagOutcome.SKIPPED: SkipKind.RESTART,
    FlagOutcome.EXPIRED: SkipKind.EXPIRED,
    FlagOutcome.RAN: SkipKind.RAN,
    FlagOutcome.UNKNOWN: SkipKind.UNKNOWN,
}


_REASONS = {
    SkipKind.RESTART: "It had already loaded for this cycle",
    SkipKind.STUCK: "It had already loaded for this cycle, but the skip never ended",
    SkipKind.EXPIRED: "The flag was too old, so the package ran",
    SkipKind.RAN: "It ran in spite of the flag",
    SkipKind.UNKNOWN: "It had already loaded for this cycle, so nothing is missing either way",
}

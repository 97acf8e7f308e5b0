"""The kinds of finding. To add one, declare it here and list its check in the `CHECKS` of its module."""

from dataclasses import dataclass
from enum import StrEnum


@dataclass(frozen=True)
class ReadOn:
    """Where to read on about a finding."""

    words: str  # they follow "Show"
    page: str
    topic: str = ""  # the page's own word for a filter


_TIMELINE = ReadOn("on the timeline", "timeline")
_SKIPS = ReadOn("the skips", "history", "skips")
_GAPS = ReadOn("the gaps", "history", "package")
_SETTING = ReadOn("the setting", "settings")
_PACKAGE = ReadOn("the package", "packages")


class Kind(StrEnum):
    """The most harmful first, as `Finding.rank` takes them. The values are the `kind` of `check`."""

    words: str
    link: ReadOn
    charted: bool  # the report draws the batch run that it is about

    def __new__(cls, key: str, words: str = "", link: ReadOn = _PACKAGE, charted: bool = False) -> "Kind":
        kind = str.__new__(cls, key)
        kind._value_, kind.words, kind.link, kind.charted = key, words, link, charted
        return kind

    STALE_FLAG = "stale_flag", "Stale flags", ReadOn("the packages", "packages", "flagged"), True
    FAILED_BATCH = "failed_batch", "Failures not rerun", ReadOn("the failure", "history", "causes"), True
    STUCK_RUN = "stuck_run", "Stuck runs", _TIMELINE, True
    SILENT_SKIP = "silent_skip", "Silent skips", _SKIPS, True
    MISSED_SCHEDULE = "missed_schedule", "Missed schedules", _PACKAGE
    LOST_LOAD = "lost_load", "Lost loads", _TIMELINE, True
    STALE_INPUT = "stale_input", "Stale input", ReadOn("the night", "history")
    POSSIBLE_SKIP = "possible_skip", "Possible skips", _SKIPS, True
    UNFILLED_GAP = "unfilled_gap", "Days to backfill", _GAPS
    RELOAD = "reload", "Reloads", _GAPS
    REPEATED_LOAD = "repeated_load", "Repeated loads", ReadOn("the night", "history", "repeated")
    INCOMPLETE_SOURCE = "incomplete_source", "Incomplete source", _PACKAGE
    UNREAD_LOADS = "unread_loads", "Unchecked loads", _PACKAGE
    NO_RECENT_LOAD = "no_recent_load", "Overdue loads", _PACKAGE
    JOB_DISABLED = "job_disabled", "Agent jobs", _PACKAGE
    LATE_FINISH = "late_finish", "Deadlines", ReadOn("the finish times", "timeline", "finish")
    LOW_VOLUME = "low_volume", "Low volumes", ReadOn("the volumes", "packages", "volumes")
    HIGH_VOLUME = "high_volume", "High volumes", ReadOn("the volumes", "packages", "volumes")
    STUCK_MARK = "stuck_mark", "High-water marks", ReadOn("the marks", "packages", "marks")
    OLD_GAP = "old_gap", "Earlier gaps", _GAPS
    INVALID_SETTING = "invalid_setting", "Invalid settings", _SETTING
    EXPIRY_OUTSIDE_WINDOW = "expiry_outside_window", "Expiry window", ReadOn("the window", "expiry")
    CLOCK_TROUBLE = "clock_trouble", "Clock", _SETTING
    SLOW_PACKAGE = "slow_package", "Slow packages", _TIMELINE, True
    SLOWING_PACKAGE = "slowing_package", "Slowing packages", ReadOn("what got slower", "timeline", "slower")
    DISABLED_PACKAGE = "disabled_package", "Disabled packages", ReadOn("the packages", "packages", "disabled")
    AS_EXPECTED = "as_expected", "Stated as expected", _PACKAGE
    RETIRED_BATCH = "retired_batch", "Retired batches", _PACKAGE
    OLD_CATALOG = "old_catalog", "Catalog version", _SETTING

"""What colours mean, and the one tone and sign of each result."""

from enum import StrEnum

from catalog_admin.domain.runs.result import Result
from catalog_admin.domain.start import Start


class Tone(StrEnum):
    """What a colour means. It never stands alone: words say the same."""

    GOOD = "good"
    WARNING = "warning"
    BAD = "bad"
    INFO = "info"
    SPECIAL = "special"
    MUTED = "muted"


RESULT_TONES = {
    Result.SUCCESS: Tone.GOOD,
    Result.FAILED: Tone.BAD,
    Result.RUNNING: Tone.INFO,
    Result.STUCK: Tone.SPECIAL,
    Result.ABORTED: Tone.SPECIAL,
    Result.SKIPPED: Tone.MUTED,
    Result.SILENT: Tone.WARNING,
    Result.IDLE: Tone.MUTED,
    Result.UNKNOWN: Tone.MUTED,
}
RESULT_SIGNS = {
    Result.SUCCESS: "●",  # Tables and the Timeline leave it out, so that the others stand out.
    Result.FAILED: "✖",
    Result.RUNNING: "…",
    Result.STUCK: "◆",
    Result.ABORTED: "■",
    Result.SKIPPED: "▲",
    Result.SILENT: "▼",
    Result.IDLE: "○",
    Result.UNKNOWN: "?",
}
START_TONES = {
    Start.SKIP: Tone.BAD,
    Start.ABORT: Tone.BAD,
    Start.FAIL: Tone.BAD,
    Start.RETRY: Tone.WARNING,
    Start.EXPIRED: Tone.GOOD,
    Start.DISABLED: Tone.MUTED,
}


def tone_of(result: Result) -> Tone | None:
    """Return the tone of a result in text, where a success is left plain."""
    return None if result == Result.SUCCESS else RESULT_TONES[result]


def start_tone(start: Start, loses: bool) -> Tone | None:
    """Return the tone of a coming start. A skip has none unless it loses a load."""
    return None if start == Start.SKIP and not loses else START_TONES.get(start)

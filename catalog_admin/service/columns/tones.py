"""What colours mean, and the one tone and sign of each result."""

from enum import StrEnum

from catalog_admin.domain.runs.result import RunResult
from catalog_admin.domain.start import StartAction


class Tone(StrEnum):
    """What a colour means. It never stands alone: words say the same."""

    GOOD = "good"
    WARNING = "warning"
    BAD = "bad"
    INFO = "info"
    SPECIAL = "special"
    MUTED = "muted"


RESULT_TONES = {
    RunResult.SUCCESS: Tone.GOOD,
    RunResult.FAILED: Tone.BAD,
    RunResult.RUNNING: Tone.INFO,
    RunResult.STUCK: Tone.SPECIAL,
    RunResult.ABORTED: Tone.SPECIAL,
    RunResult.SKIPPED: Tone.MUTED,
    RunResult.SILENT: Tone.WARNING,
    RunResult.IDLE: Tone.MUTED,
    RunResult.UNKNOWN: Tone.MUTED,
}
RESULT_SIGNS = {
    RunResult.SUCCESS: "●",  # Tables and the Timeline leave it out, so that the others stand out.
    RunResult.FAILED: "✖",
    RunResult.RUNNING: "…",
    RunResult.STUCK: "◆",
    RunResult.ABORTED: "■",
    RunResult.SKIPPED: "▲",
    RunResult.SILENT: "▼",
    RunResult.IDLE: "○",
    RunResult.UNKNOWN: "?",
}
START_TONES = {
    StartAction.SKIP: Tone.BAD,
    StartAction.ABORT: Tone.BAD,
    StartAction.FAIL: Tone.BAD,
    StartAction.RETRY: Tone.WARNING,
    StartAction.EXPIRED: Tone.GOOD,
    StartAction.DISABLED: Tone.MUTED,
}


def tone_of(result: RunResult) -> Tone | None:
    """Return the tone of a result in text, where a success is left plain."""
    return None if result == RunResult.SUCCESS else RESULT_TONES[result]


def start_tone(start: StartAction, loses: bool) -> Tone | None:
    """Return the tone of a coming start. A skip has none unless it loses a load."""
    return None if start == StartAction.SKIP and not loses else START_TONES.get(start)

"""Numbers, times and codes in words, the same in the window, the commands and the reports."""

from collections.abc import Sequence
from datetime import datetime

_STATUS = {
    "E": "Executing",
    "S": "Success",
    "F": "Failed",
    "C": "Skipped",
    "A": "Aborted",
    "R": "Retrying",
    "D": "Restarting",
}
_NEXT_LOAD = {"P": "Process", "C": "Skip", "R": "Retry", "D": "Restart"}

TEXT_LEFT_OUT = "(text left out)"


def status_words(code: str) -> str:
    return _in_words(code, _STATUS)


def next_load_words(code: str) -> str:
    return _in_words(code, _NEXT_LOAD)


def _in_words(code: str, words: dict[str, str]) -> str:
    return f"{words[code]} ({code})" if code in words else code


def count(number: int, noun: str, plural: str = "") -> str:
    """Return a number with its noun: "1 package", "1,200 packages"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listing(names: Sequence[str], most: int = 3) -> str:
    """Return "a, b and c", or "a, b, c and 4 more" if there are more than `most` names."""
    shown = [*names[:most], f"{len(names) - most:,} more"] if len(names) > most else list(names)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def figure(number: float, decimals: int = 1) -> str:
    """Return a rounded number without trailing zeros."""
    return f"{round(number, decimals) + 0.0:,.12g}"


def rough(seconds: float) -> str:
    """Return an estimated length, without the seconds once it is ten minutes or more."""
    minutes = round(seconds / 60)
    if minutes < 10:
        return duration(round(seconds))
    return f"{minutes} min" if minutes < 60 else duration(max(seconds, 3600))


def span(hours: float) -> str:
    """Return an age or a wait in minutes, hours or days, whichever reads best."""
    if abs(hours) < 1:
        return f"{round(hours * 60)} min"
    return f"{figure(hours)} h" if abs(hours) < 72 else f"{figure(hours / 24)} days"


def ago(hours: float) -> str:
    return f"{span(hours)} ago" if hours * 60 >= 1 else "just now"


def duration(seconds: float) -> str:
    """Return a run's length, such as "4.2 s" or "1 h 05 min"."""
    if seconds < 0:
        return "-" + duration(-seconds)
    if seconds < 10:
        return f"{figure(seconds, 2 if seconds < 1 else 1)} s"
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60:,} h {minutes % 60:02} min"
    return f"{minutes} min {rest:02} s" if minutes else f"{rest} s"


def moment(time: datetime, *, seconds: bool = False) -> str:
    return time.isoformat(" ", "seconds" if seconds else "minutes")


def day_and_time(time: datetime, now: datetime, *, absolute: bool = False) -> str:
    """Return "01:00 today", "01:00 tomorrow", or the full date and time."""
    if absolute:
        return moment(time)
    days = (time.date() - now.date()).days
    return {0: f"{time:%H:%M} today", 1: f"{time:%H:%M} tomorrow"}.get(days) or moment(time)

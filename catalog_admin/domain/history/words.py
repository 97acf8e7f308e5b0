"""What the past shows, in words."""

from collections import Counter
from collections.abc import Sequence

from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.history.history import History
from catalog_admin.domain.history.skips import Skip, SkipKind
from catalog_admin.domain.runs.flagged import closed_by
from catalog_admin.domain.runs.result import RunResult
from catalog_admin.domain.wording import count, duration, figure, listing

SUCCESSFUL_RERUN = "Successful rerun"
_OTHER_STARTS = {
    SkipKind.POSSIBLE: "may have skipped silently",
    SkipKind.RESTART: "skipped in a restart",
    SkipKind.STUCK: "never ended",
    SkipKind.EXPIRED: "ran because the flag had expired",
    SkipKind.RAN: "ran in spite of the flag",
    SkipKind.UNKNOWN: "had already loaded, and may have run again",
}


def result_name(history: History, run: Execution) -> str:
    """Return the verdict on a run. A batch run whose skips were all right is a successful rerun."""
    result = history.overall_result(run)
    is_rerun = result == RunResult.SKIPPED and history.result(run) == RunResult.SUCCESS
    return SUCCESSFUL_RERUN if is_rerun else str(result)


def result_words(history: History, run: Execution) -> str:
    """Return the verdict on a run with its status code, such as "Silent skip (S)"."""
    result = result_name(history, run)
    words = f"{result} ({run.status})" if run.status else result
    if result == RunResult.UNKNOWN and (skip := history.skip(run)) and skip.kind == SkipKind.POSSIBLE:
        return f"{words}, {skip.kind.lower()}"
    return words


def duration_words(history: History, run: Execution) -> str:
    if run.seconds is None or closed_by(history.catalog, run):
        return ""
    return duration(run.seconds) + (" (suspect)" if history.durations.is_suspect(run) else "")


def period_words(days: float | None) -> str:
    if days is None:
        return "the whole history"
    return "the last day" if days == 1 else f"the last {figure(days)} days"


def skips_summary(skips: Sequence[Skip], days: float | None) -> str:
    period = period_words(days)
    if not skips:
        return f"No start had a skip flag in {period}."
    silent = sum(skip.silent for skip in skips)
    others = Counter(skip.kind for skip in skips if not skip.silent)
    parts = [f"{others[kind]:,} {words}" for kind, words in _OTHER_STARTS.items() if others[kind]]
    if not silent:
        none = "No certain silent skips" if others[SkipKind.POSSIBLE] else "No silent skips"
        return f"{none} in {period}. Of the flagged starts, {listing(parts, 6)}."
    rest = f" Of the other flagged starts, {listing(parts, 6)}." if parts else ""
    return f"{count(silent, 'silent skip')} reported success without loading in {period}.{rest}"

"""A period's review in words."""

from collections.abc import Sequence

from catalog_admin.domain.catalog.rows import Feature
from catalog_admin.domain.coverage.gaps import GapState
from catalog_admin.domain.coverage.words import coverage_notes
from catalog_admin.domain.failures.causes import FailureCause
from catalog_admin.domain.failures.words import NO_ERROR_TABLE, cure_words, names
from catalog_admin.domain.ledger.cells import LoadState
from catalog_admin.domain.period import words
from catalog_admin.domain.period.days import DayOutcome
from catalog_admin.domain.period.incidents import PeriodIncident
from catalog_admin.domain.period.review import Review
from catalog_admin.domain.wording import count

_MOST_INCIDENTS = 3


def review_headline(review: Review) -> str:
    """Return the report's figure, and what the period cost."""
    if not review.nights:
        return "No load is on record in this period."
    said = words.headline(review.record) if review.record.days.judged else "No whole day is on record"
    if loads := review.whole.loads:
        thin = " or thin" * any(each.cell.state == LoadState.THIN for each in loads)
        missing = review.whole.still_missing
        said += f". {count(len(loads), 'load')} lost{thin}" + f", {missing:,} still missing" * bool(missing)
    return f"{said}."


def limits_words(review: Review) -> str:
    """Return what the catalog cannot show of a period."""
    features, notes = review.analysis.catalog.features, coverage_notes(review.record.days.coverage)
    if unproved := sum(each.recovery == GapState.LOADED_SINCE for each in review.whole.loads):
        notes.insert(
            0, f"For {count(unproved, 'lost load')}, nothing proves that a later one filled the gap."
        )
    if unknown := review.record.days.tally[DayOutcome.UNKNOWN]:
        notes.insert(0, f"The catalog cannot tell whether {count(unknown, 'day')} had every load.")
    if review.whole.runs and Feature.ERRORS not in features:
        notes.append(NO_ERROR_TABLE)
    if review.whole.skips and Feature.ACTIVITY not in features:
        notes.append("There is no ExecutionActivity table, so no expiry is on record.")
    if Feature.ROW_COUNTS not in features:
        notes.append("There is no RowCount table, so outcomes rest on durations alone.")
    return " ".join(notes)


def incidents_story(review: Review, incidents: Sequence[PeriodIncident]) -> str:
    """Return a line on what went wrong in each of the first few incidents."""
    lines = [
        f"{words.when_words(each)}: {words.cause_words(review.analysis, each, error_text=True)}"
        for each in incidents[:_MOST_INCIDENTS]
    ]
    more = len(incidents) - _MOST_INCIDENTS
    return "\n".join([*lines, *([f"And {count(more, 'more incident')}."] if more > 0 else [])])


def error_story(cause: FailureCause) -> str:
    """Return where an error struck, and whether running again has cured it."""
    message, said = (
        cause.latest.root.message,
        [f"{count(len(cause.failures), 'failure')} in {names(cause.packages)}."],
    )
    if message and message.code_words:
        said.append(f"Code {message.code_words}.")
    if not cause.is_cost_known:
        said.append("Some lie in no cycle, so what they cost is not known.")
    if not cause.has_text and len(cause.failures) > 1:
        said.append("With no text to compare, these may be different faults.")
    return " ".join([*said, cure_words(cause)])

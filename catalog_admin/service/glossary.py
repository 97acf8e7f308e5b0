"""The product's terms and outcomes, each explained once. Hovering over one in the window shows this."""

import re

from catalog_admin.domain.coverage.gaps import GapState
from catalog_admin.domain.coverage.words import RECOVERY_WORDS, STATE_WORDS
from catalog_admin.domain.forecast.now import START_WORDS
from catalog_admin.domain.history.skips import SkipKind
from catalog_admin.domain.history.words import SUCCESSFUL_RERUN
from catalog_admin.domain.ledger.cells import CycleOutcome, LoadState
from catalog_admin.domain.runs.result import RunResult
from catalog_admin.domain.start import StartAction
from catalog_admin.domain.wording import next_load_words, status_words

_FLAG = "a skip flag (NextLoadStatus C, which the vendor calls Cancel)"

_OUTCOMES: dict[str, str] = {
    RunResult.SUCCESS: "It ran, did its work and ended without an error.",
    RunResult.FAILED: "It ended with an error.",
    RunResult.RUNNING: "It has started and not ended, and is not yet far over its usual time.",
    RunResult.STUCK: "It is recorded as running, but for far longer than usual, or SSISDB shows it as ended.",
    RunResult.ABORTED: "A start found an earlier run still executing. It was refused, and that run closed "
    "(ExecutionStatus A).",
    RunResult.SKIPPED: "It skipped in a rerun of a failed batch, having already loaded. Nothing was lost.",
    SUCCESSFUL_RERUN: "The batch ended well. Packages that had already loaded skipped, as they should.",
    RunResult.SILENT: f"It reported success without loading, because it had {_FLAG}. A load was missed.",
    RunResult.IDLE: "It ended at once, with no flag or trace of work. It was disabled, or had nothing to do.",
    RunResult.UNKNOWN: "The catalog does not hold enough to tell.",
    SkipKind.POSSIBLE: "It had a skip flag, and the catalog does not show whether it skipped. If so, a load "
    "was missed.",
    SkipKind.EXPIRED: "Its skip flag was older than RestartFlagExpiryHours, so it ran.",
    SkipKind.RAN: "It had a skip flag, but did its work regardless.",
    "Repeated load": "A flag expires before the rerun, so a package that had finished loads again.",
    START_WORDS[StartAction.RUN]: "Nothing holds it back.",
    START_WORDS[StartAction.SKIP]: f"It has {_FLAG}, so it will report success without loading.",
    START_WORDS[
        StartAction.ABORT
    ]: "An earlier run is still recorded as executing, so the start will be refused.",
    "Will skip silently": f"It has {_FLAG}, so it will report success and miss a load that is due.",
    START_WORDS[
        StartAction.FAIL
    ]: "An earlier run is still recorded as executing, and PackageRetryLimit is no number.",
    START_WORDS[StartAction.RETRY]: "Its last run failed (NextLoadStatus R, the vendor's Rollback, or D).",
    START_WORDS[
        StartAction.EXPIRED
    ]: "It has a skip flag, but one that is older than RestartFlagExpiryHours.",
    START_WORDS[StartAction.DISABLED]: "IsEnabled is off. A start does nothing, and reports success.",
}
_LOADS = {
    STATE_WORDS[LoadState.ABORTED]: "Its run was refused, or was killed and never ended.",
    STATE_WORDS[LoadState.DROPPED]: "Its batch used to start it, and ran to the end without doing so.",
    STATE_WORDS[LoadState.NOT_REACHED]: "Its batch ran, but did not get as far as starting it.",
    STATE_WORDS[LoadState.NOT_STARTED]: "Its batch was due, and did not start.",
    STATE_WORDS[LoadState.STALE]: "It loaded before the batch that it follows had completed its loads, and "
    "not since. What it built lacks that cycle's data.",
    STATE_WORDS[LoadState.THIN]: "It reported success, but far fewer rows arrived than are expected of it.",
    STATE_WORDS[LoadState.REPEATED]: "It had loaded in this cycle, and a rerun loaded it again.",
    STATE_WORDS[LoadState.PENDING]: "Its batch is running or about to start, and it has yet to load.",
    STATE_WORDS[LoadState.LOADED]: "It did its work in this cycle.",
    RECOVERY_WORDS[GapState.EXPECTED]: "You have said that this is how it is now, so no check reports it.",
}
_CYCLES = {
    f"{outcome.capitalize()} cycle": text
    for outcome, text in {
        CycleOutcome.COMPLETE: "Every package that the cycle owed has loaded, at first or in a rerun.",
        CycleOutcome.LATE: "Every package that the cycle owed has loaded, but after its deadline.",
        CycleOutcome.INCOMPLETE: "An owed load is missing or thin, even if the batch reported success.",
        CycleOutcome.MISSED: "The batch was due, and did not start.",
        CycleOutcome.OPEN: "The batch is running or about to start, so the cycle has no outcome yet.",
    }.items()
}
_CODES = {
    next_load_words("P"): "NextLoadStatus P: the next start loads as usual.",
    next_load_words(
        "C"
    ): "NextLoadStatus C, the skip flag. The vendor calls it Cancel. The next start skips.",
    next_load_words("R"): "NextLoadStatus R. The vendor calls it Rollback. The next start retries the load.",
    next_load_words("D"): "NextLoadStatus D, a Databricks restart. The next start resumes the failed run.",
    status_words("E"): "ExecutionStatus E: it has started, and has logged no end.",
    status_words("S"): "ExecutionStatus S: it reported success, as a start that skips also can.",
    status_words("F"): "ExecutionStatus F: it ended with an error.",
    status_words(
        "C"
    ): "ExecutionStatus C: it did no work, because of a skip flag (Cancel) or being disabled.",
    status_words("A"): "ExecutionStatus A: it was refused, or was closed by a later start.",
    status_words("R"): "ExecutionStatus R: it is retrying after a failure (the vendor's Rollback).",
    status_words("D"): "ExecutionStatus D: it is resuming a failed run on Databricks.",
}
_TERMS = {
    "Added to batch": "How much longer the batch takes because this package has slowed.",
    "At its next scheduled start": "When its batch is next due, and what the package will do then.",
    "Batch": "A package that starts other packages.",
    "Ceiling": "From this expiry up, a flag can last until the next scheduled run, which then skips.",
    "Critical path": "The chain of packages, each waiting for the one before, that set when the batch ended.",
    "Cycle": "A start of a batch that was due, with any reruns of it. It owes one load of each package.",
    "Deadline": "The time of day by which you have said that the batch must finish.",
    "Engine": "What runs it: SSIS or Azure Data Factory.",
    "Evidence": "What this rests on. Recorded facts are in the catalog, and the rest is inferred.",
    "Expires": "When the skip flag stops counting, under RestartFlagExpiryHours.",
    "Flag age": "The time since the end of the run that holds the skip flag.",
    "Flag from": "The run that left the skip flag.",
    "Flagged": f"Its latest run has {_FLAG}. A failed batch flags the packages that had finished.",
    "Floor": "Below this expiry, a flag can expire before the rerun, which then repeats finished loads.",
    "High-water mark": "The stored value, such as a date, from which the next incremental load reads.",
    "If started now": "What the catalog would tell the package to do if it started at this moment.",
    "In the trend": "Whether the run counts towards the trend of finish times.",
    "At once": "How many packages run at the same time.",
    "Logged expiries": "Starts that ran because their skip flag had expired.",
    "Next load": "NextLoadStatus: Process (P), Skip (C), Retry (R) or, on Databricks, Restart (D). "
    "The vendor says Cancel for C and Rollback for R.",
    "Next real load": "When the package next did its work, after the load that is missing.",
    "Over usual": "How much longer it took than its usual time.",
    "Predecessor after": "The package that it appears to wait for since, judged from start and end times.",
    "Predecessor before": "The package that it appeared to wait for until then.",
    "Run": "One execution of a package. Its number is the ExecutionID.",
    "Running or stuck": "The catalog has a run of it that has not ended.",
    "Same predecessor": "In how many of the runs compared it followed the same package.",
    "Share": "Its part of the batch's duration.",
    "Since real load": "The time since it last did its work. Skips and idle runs do not count.",
    "Success rate": "The share of ended cycles in which every package that was owed loaded.",
    "Unsafe to repeat": "You have stated that a second load would harm this package.",
    "Usually": "Its usual time: the median of its recent real loads before that run, or of "
    "similar days if those are always heavy or light.",
}
GLOSSARY = _OUTCOMES | _LOADS | _CYCLES | _CODES | _TERMS

_BY_FOLDED_TERM = {term.casefold(): text for term, text in GLOSSARY.items()}
_WITH_CODE = re.compile(r"(?P<words>.*) \((?P<code>\w)\)(, .*)?")  # as in "Silent skip (S)"


def meaning(term: str) -> str:
    """Return what a term means, in the singular or the plural, or "" if it is not in the glossary."""
    if (coded := _WITH_CODE.fullmatch(term)) and coded["words"] in (*RunResult, SUCCESSFUL_RERUN):
        return f"{GLOSSARY[coded['words']]}\n{_CODES.get(status_words(coded['code']), '')}".strip()
    folded = term.casefold()
    return _BY_FOLDED_TERM.get(folded) or _BY_FOLDED_TERM.get(folded.removesuffix("s"), "")

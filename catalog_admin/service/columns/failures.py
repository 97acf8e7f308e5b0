"""The tables of causes, failed runs, batches' records and rerun plans."""

from catalog_admin.domain.failures.causes import FailedRun, FailureCause
from catalog_admin.domain.failures.choices import RerunChoice
from catalog_admin.domain.failures.reliability import BatchRecord
from catalog_admin.domain.failures.words import WILL_WORDS, choice_title, cure_words, names, reason_words
from catalog_admin.domain.forecast.rerun import PlannedStart, RerunAction
from catalog_admin.domain.wording import count
from catalog_admin.service.columns.column import Column, hours_column, number_column, time_column
from catalog_admin.service.columns.tones import Tone

NEXT_ATTEMPT = {True: "Loaded", False: "Failed again", None: "None yet"}
_WILL_TONES = {RerunAction.REPEAT: Tone.BAD, RerunAction.RETRY: Tone.WARNING, RerunAction.LOAD: Tone.GOOD}


def _code(failure: FailedRun) -> str:
    return failure.root.message.code_words if failure.root.message else ""


def _cost(cause: FailureCause) -> str:
    if cause.is_cost_known:
        return str(cause.loads_lost)
    return f"{cause.loads_lost} or more" if cause.loads_lost else "Unknown"


CAUSE_COLUMNS: list[Column[FailureCause]] = [
    number_column("Failures", lambda cause: len(cause.failures)),
    Column(
        "Cause",
        lambda cause: cause.summary,
        tone=lambda cause: None if cause.has_text else Tone.MUTED,
        private=lambda cause: cause.has_text,
    ),
    time_column("Last", lambda cause: cause.last_seen),
    time_column("First", lambda cause: cause.first_seen, hidden=True),
    Column("Loads lost", _cost, lambda cause: cause.loads_lost, right=True),
    Column(
        "Rerun worked",
        lambda cause: f"{cause.cured} of {cause.retried}" if cause.retried else "Not tried",
        lambda cause: cause.cured / cause.retried if cause.retried else None,
        tip=cure_words,
    ),
    Column(
        "Packages",
        lambda cause: found[0].name if len(found := cause.packages) == 1 else count(len(found), "package"),
        full=lambda cause: names(cause.packages),
    ),
    Column("Code", lambda cause: _code(cause.latest), hidden=True),
]
FAILED_RUN_COLUMNS: list[Column[FailedRun]] = [
    number_column("Run", lambda failure: failure.run.id),
    time_column("Failed", lambda failure: failure.time),
    Column("Package", lambda failure: failure.root.package.name),
    Column("Next attempt", lambda failure: NEXT_ATTEMPT[failure.cured]),
    Column("Batch", lambda failure: failure.batch.name, hidden=True),
    number_column("Loads lost", lambda failure: failure.loads_lost, hidden=True),
    Column("Code", _code, hidden=True),
    Column(
        "Error", lambda failure: failure.root.sentence, hidden=True, private=lambda f: bool(f.root.sentence)
    ),
]
BATCH_RECORD_COLUMNS: list[Column[BatchRecord]] = [
    Column("Batch", lambda record: record.batch.name),
    Column("Project", lambda record: record.batch.project, hidden=True),
    number_column("Runs", lambda record: record.runs, minor=True),
    number_column("Failed", lambda record: record.failed),
    Column("Complete cycles", lambda r: f"{r.complete:,} of {r.cycles:,}", lambda r: r.complete, right=True),
    Column(
        "Success rate",
        lambda record: f"{100 * record.complete // record.cycles}%" if record.cycles else "",
        lambda record: record.success_rate,
        right=True,
    ),
    hours_column("Usual recovery", lambda record: record.usual_recovery_hours, minor=True),
    hours_column("Longest recovery", lambda record: record.longest_recovery_hours, minor=True),
    Column(
        "Last failure", lambda record: "Not recovered" if record.is_failing else "", tone=lambda _: Tone.BAD
    ),
]
PLANNED_START_COLUMNS: list[Column[PlannedStart]] = [
    Column("Package", lambda start: start.package.name),
    Column(
        "Will",
        lambda start: WILL_WORDS[start.will],
        lambda start: list(RerunAction).index(start.will),
        tone=lambda start: Tone.BAD if start.stays_missing else _WILL_TONES.get(start.will, Tone.MUTED),
    ),
    Column("Last run", lambda start: "Reached" if start.reached else "Not reached"),
    Column("Why", reason_words),
]
CHOICE_COLUMNS: list[Column[RerunChoice]] = [
    Column("Choice", choice_title),
    time_column("Loading starts", lambda choice: choice.starts_at),
    number_column(
        "Miss this cycle", lambda choice: len(choice.delayed), tip=lambda choice: names(choice.delayed)
    ),
    number_column("Load twice", lambda choice: len(choice.twice), tip=lambda choice: names(choice.twice)),
    number_column(
        "Stay missing", lambda choice: len(choice.missing), tip=lambda choice: names(choice.missing)
    ),
]


def by_harm(start: PlannedStart) -> tuple[bool, int]:
    return not start.stays_missing, list(RerunAction).index(start.will)

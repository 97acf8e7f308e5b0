"""The `errors` and `rerun-plan` commands."""

from argparse import Namespace
from typing import Any

from catalog_admin.cli.options import AddCommand, add_period_options, time_value
from catalog_admin.cli.output import Answer, TextTable, rounded, say, table_of
from catalog_admin.cli.source import heading, opened, progress, read, warn_if_past
from catalog_admin.domain.failures import words
from catalog_admin.domain.failures.attempts import RerunResult
from catalog_admin.domain.failures.causes import FailedRun, FailureCause
from catalog_admin.domain.failures.choices import RerunChoice
from catalog_admin.domain.failures.reliability import BatchRecord
from catalog_admin.domain.failures.starting import way_to_start_words
from catalog_admin.domain.forecast.rerun import PlannedStart
from catalog_admin.domain.preferences import Preferences
from catalog_admin.errors import AdminError
from catalog_admin.service.columns import failures as columns
from catalog_admin.service.failures import failure_report, rerun_advice
from catalog_admin.service.start_script import hand_out_start, start_script

_CAUSES_PRINTED = ("Failures", "First", "Last", "Loads lost", "Rerun worked", "Packages", "Code", "Cause")
_FAILURE_KEYS = "execution_id cause_id text batch package_id package failed_at code hex_code loads_lost"


def register(add: AddCommand) -> None:
    parser = add("errors", errors, "list the failures by root cause")
    add_period_options(parser, default_days=90)
    parser.add_argument(
        "--search",
        default="",
        metavar="TEXT",
        help="text in any message, a decimal or hexadecimal code, or a package",
    )

    parser = add("rerun-plan", rerun_plan, "say what a rerun of a batch would load, skip or load twice")
    parser.add_argument("--batch", required=True, metavar="NAME", help="the batch")
    parser.add_argument("--at", type=time_value, metavar="TIME", help="when it would start; now by default")
    parser.add_argument(
        "--script", action="store_true", help="print only the T-SQL that starts its job, and journal that"
    )


def errors(args: Namespace) -> Answer:
    with opened(args) as session, progress() as work:
        report = failure_report(session, None if args.all else args.days, args.search, work)
        preferences = session.preferences()
    text: list[str | TextTable] = [heading(session, report.catalog), report.summary]
    if report.causes:
        text.append(table_of(columns.CAUSE_COLUMNS, report.causes, _CAUSES_PRINTED))
    if report.search and report.failures:
        text.append(
            table_of(columns.FAILED_RUN_COLUMNS, report.failures, ("Run", "Failed", "Batch", "Package"))
        )
    elif report.batches and not report.search:
        text.append(table_of(columns.BATCH_RECORD_COLUMNS, report.batches))
    data = {
        "now": report.catalog.now,
        "summary": report.summary,
        "failures": [_failure_json(failure, preferences) for failure in report.failures],
        "causes": list(map(_cause_json, report.causes)),
        "batches": list(map(_batch_json, report.batches)),
    }
    return Answer(data, text, "failures", _FAILURE_KEYS.split())


def rerun_plan(args: Namespace) -> Answer | None:
    with opened(args) as session:
        batch = read(session).catalog.find_package(args.batch)
        with progress() as work:
            advice = rerun_advice(session, batch.id, args.at, work)
        script, way = start_script(session, advice), way_to_start_words(advice)
        if args.script:
            if script is None:
                why = way or f"The advice is: {words.recommendation_words(advice)}"
                raise AdminError("A script is given only for a recommended start of a known Agent job.", why)
            say(hand_out_start(session, advice, script))
            if args.format != "json":
                print(script.text, end="")
                return None
    warn_if_past(advice.analysis, args.at)
    plan, catalog, cautions = advice.plan, advice.analysis.catalog, words.caution_words(advice)
    url = advice.analysis.preferences.monitor_url(plan.latest)
    data = {
        "now": catalog.now,
        "batch_id": batch.id,
        "batch": batch.name,
        "at": plan.at,
        "execution_id": plan.latest.id,
        "monitor_url": url,
        "packages": list(map(_start_json, plan.starts)),
        "deadline": advice.deadline.rerun_by if advice.deadline else None,
        "expected_seconds": None if plan.expected_seconds is None else round(plan.expected_seconds, 1),
        "choices": list(map(_choice_json, advice.choices)),
        "recommended": advice.recommended,
        "advice": words.recommendation_words(advice),
        "cautions": cautions,
        "start_script": script and script.text,
        "last_rerun": _result_json(advice.result) if advice.result else None,
    }
    text: list[str | TextTable] = [
        heading(session, catalog),
        *([words.result_words(advice.result)] if advice.result else []),
        words.plan_words(advice),
        table_of(columns.PLANNED_START_COLUMNS, sorted(plan.starts, key=columns.by_harm)),
        table_of(columns.CHOICE_COLUMNS, advice.choices),
        *cautions,
        *([f"Run {plan.latest.id} in Data Factory's monitor: {url}"] if url else []),
        f"Recommended: {words.recommendation_words(advice)}",
        *filter(None, [way]),
        # Without its remarks, which a narrow terminal would wrap into code.
        *(line for line in (script.text.splitlines() if script else ()) if not line.startswith("--")),
    ]
    return Answer(data, text, "packages")


def _failure_json(failure: FailedRun, preferences: Preferences) -> dict[str, Any]:
    root, message = failure.root, failure.root.message
    return {
        "execution_id": failure.run.id,
        "cause_id": root.cause_id,
        "text": root.sentence or (message.text if message else ""),
        "batch": failure.batch.name,
        "package_id": root.package.id,
        "package": root.package.name,
        "failed_at": failure.time,
        "code": (message and message.code) or None,
        "hex_code": (message and message.hex_code) or None,
        "loads_lost": failure.loads_lost,
        "monitor_url": preferences.monitor_url(failure.root.run),
    }


def _cause_json(cause: FailureCause) -> dict[str, Any]:
    return {
        "cause_id": cause.id,
        "summary": cause.summary,
        "execution_ids": [failure.run.id for failure in cause.failures],
        "package_ids": sorted(package.id for package in cause.packages),
        "first_seen": cause.first_seen,
        "last_seen": cause.last_seen,
        "loads_lost": cause.loads_lost,
        "retried": cause.retried,
        "cured": cause.cured,
    }


def _batch_json(record: BatchRecord) -> dict[str, Any]:
    return {
        "batch_id": record.batch.id,
        "batch": record.batch.name,
        "runs": record.runs,
        "failed": record.failed,
        "cycles": record.cycles,
        "complete": record.complete,
        "success_rate": round(record.success_rate, 4) if record.cycles else None,
        "usual_recovery_hours": rounded(record.usual_recovery_hours),
        "longest_recovery_hours": rounded(record.longest_recovery_hours),
        "recovered": not record.is_failing,
    }


def _start_json(start: PlannedStart) -> dict[str, Any]:
    return {
        "package_id": start.package.id,
        "package": start.package.name,
        "will": start.will,
        "reached": start.reached,
        "stays_missing": start.stays_missing,
        "close_call": start.close_call,
        "reason": words.reason_words(start),
    }


def _choice_json(choice: RerunChoice) -> dict[str, Any]:
    return {
        "choice": choice.remedy,
        "starts_at": choice.starts_at,
        "repeated_ids": [package.id for package in choice.twice],
        "missing_ids": [package.id for package in choice.missing],
        "delayed_ids": [package.id for package in choice.delayed],
        "cleared_ids": list(choice.clears),
    }


def _result_json(result: RerunResult) -> dict[str, Any]:
    return {
        "execution_id": result.rerun.id,
        "exactly_once": result.exactly_once,
        "repeated_ids": [package.id for package in result.repeated],
        "missing_ids": [package.id for package in result.missing],
        "unknown_ids": [package.id for package in result.unknown],
        "thin_ids": [package.id for package in result.thin],
    }

"""The `window` command."""

from argparse import ArgumentTypeError, Namespace
from dataclasses import replace
from typing import Any

from catalog_admin.cli.options import AddCommand, expiry_value, positive_value
from catalog_admin.cli.output import Answer, TextTable, rounded
from catalog_admin.cli.source import heading, opened, read, target_of
from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.expiry.advice import Advice, BatchLimits, Choices, Origin, calculate
from catalog_admin.domain.expiry.limits import INPUT_WORDS, Hours, Input, hours_words, mistakes, parse_hours
from catalog_admin.domain.expiry.replay import RECORDED_TIMES, Replayed
from catalog_admin.domain.expiry.unsafe import Risk, risk_words
from catalog_admin.domain.runs.flagged import FlaggedStart
from catalog_admin.domain.wording import listing
from catalog_admin.errors import AdminError, UsageError

_HEADERS = ("Batch", "Schedule", "Runtime", "Rerun wait", "Interval", "Package", "Drift", "Floor", "Ceiling")


def register(add: AddCommand) -> None:
    parser = add(
        "window",
        window,
        "recommend a RestartFlagExpiryHours",
        "It starts from the figures saved in the window, and saves nothing.",
    )
    figures = parser.add_argument_group(
        "figures",
        "Each holds for every batch. With all five, no catalog is needed. H is 4, 1.5, 1:30 or 90m.",
    )
    for name, words in INPUT_WORDS.items():
        figures.add_argument(_option(name), type=_hours_value, metavar="H", help=words.lower())
    history = parser.add_argument_group("with a catalog")
    history.add_argument(
        "--replay", type=expiry_value, metavar="N", help="what an expiry of N would have done"
    )
    history.add_argument(
        "--leave-out", action="append", metavar="BATCH", help="a batch that sets no limit; repeatable"
    )
    period = history.add_mutually_exclusive_group()
    period.add_argument("--days", type=positive_value, metavar="N", help="how far back; 90 by default")
    period.add_argument("--all", action="store_true", help="the whole history")


def window(args: Namespace) -> Answer:
    typed = {name: hours for name in Input if (hours := getattr(args, name)) is not None}
    for name, mistake in mistakes(typed).items():
        raise UsageError(f"{_option(name)}: {mistake}", "Check the figures and their units.")
    return _calculator(args, typed) if target_of(args) is None else _from_history(args, typed)


def _calculator(args: Namespace, typed: Hours) -> Answer:
    sources = "--demo, --file, --profile, --server or --odbc"
    if args.replay is not None or args.leave_out or args.days or args.all:
        raise UsageError("--replay, --leave-out, --days and --all need a catalog.", f"Add one of {sources}.")
    if missing := [_option(name) for name in Input if name not in typed]:
        raise UsageError(
            "Without a catalog, all five figures are needed.",
            f"Add {listing(missing, 5)}, or name a catalog with {sources}.",
        )
    advice = calculate(typed)
    return Answer(_limits(advice) | {"advice": _sentences(advice)}, _sentences(advice))


def _from_history(args: Namespace, typed: Hours) -> Answer:
    with opened(args) as session:
        days = None if args.all else args.days or session.preferences().expiry.days
        analysis = read(session, days)
    choices = replace(_choices(args, analysis, typed), days=days)
    analysis = analysis.preferring(expiry=choices)
    advice, settings = analysis.advice, analysis.catalog.settings
    notes = list(filter(None, [advice.objection(settings.expiry_hours), *advice.doubts(None).values()]))
    data = _limits(advice) | {
        "advice": _sentences(advice),
        "now": analysis.catalog.now,
        "days": choices.days,
        "expiry_hours": settings.expiry_hours,
        "expiry_fits": advice.accepts(settings.expiry_hours),
        "limiting_batch": None if advice.limits.ceiling is None else _name(advice.ceiling_batch),
        "floor_batch": None if advice.limits.floor is None else _name(advice.floor_batch),
        "batches": [_batch_json(batch) for batch in advice.batches],
        "notes": notes,
    }
    text: list[str | TextTable] = [heading(session, analysis.catalog), settings.expiry_sentence]
    text += [TextTable(_HEADERS, map(_batch_row, advice.batches))] if advice.batches else []
    text += [*_sentences(advice), *notes]
    if missing := [_option(name) for name in advice.missing]:
        text.append(f"Add {listing(missing, 5)}.")
    hours = advice.limits.recommended if args.replay is None else args.replay
    if hours is not None:
        replayed = analysis.replay.at(hours)
        at_risk = analysis.risks_at(hours)
        text += filter(None, ["", replayed.words, risk_words(at_risk), RECORDED_TIMES])
        if args.replay is not None:
            data["replay"] = _replay_json(replayed, at_risk)
    return Answer(data, text)


def _choices(args: Namespace, analysis: Analysis, typed: Hours) -> Choices:
    """Those kept from the window, with the options on top. Nothing is saved."""
    kept = analysis.preferences.expiry
    overrides = {id: {**hours, **typed} for id, hours in {None: {}, **kept.typed}.items()}
    left_out = {_batch_id(analysis, name) for name in args.leave_out or ()}
    return replace(kept, typed=overrides, left_out_batches=kept.left_out_batches | left_out)


def _batch_id(analysis: Analysis, name: str) -> int:
    package = analysis.catalog.find_package(name)
    if package not in analysis.catalog.top_batches:
        raise AdminError(f"{package.name} is not a top-level batch.", "The window command lists them.")
    return package.id


def _option(name: Input) -> str:
    return "--" + name.replace("_", "-")


def _hours_value(text: str) -> float:
    try:
        return parse_hours(text)
    except ValueError as mistake:
        raise ArgumentTypeError(f'"{text}" will not do. {mistake}') from None


def _sentences(advice: Advice) -> list[str]:
    return [advice.headline, *advice.explanation]


def _name(batch: BatchLimits) -> str | None:
    return batch.name if batch.package else None


def _limits(advice: Advice) -> dict[str, Any]:
    deadline = advice.rerun_deadline
    return {
        "floor_hours": rounded(advice.limits.floor),
        "ceiling_hours": rounded(advice.limits.ceiling),
        "recommended": advice.limits.recommended,
        "comfortable": advice.limits.comfortable,
        "rerun_deadline": deadline and {"expiry_hours": deadline[0], "within_hours": rounded(deadline[1])},
    }


def _batch_json(batch: BatchLimits) -> dict[str, Any]:
    timetable = batch.timetable
    return {
        "batch": batch.name,
        "project": batch.package and batch.package.project,
        "package_id": batch.id,
        "counted": batch.counts,
        "schedule": timetable and timetable.schedule and timetable.schedule.words,
        "next_start_at": timetable and timetable.next_start,
        **{f"{name}_hours": rounded(figure.hours) for name, figure in batch.figures.items()},
        "floor_hours": rounded(batch.limits.floor),
        "ceiling_hours": rounded(batch.limits.ceiling),
        "origins": {name: figure.origin for name, figure in batch.figures.items()},
        "execution_ids": {name: figure.run and figure.run.id for name, figure in batch.figures.items()},
    }


def _batch_row(batch: BatchLimits) -> list[str]:
    def cell(hours: float | None, origin: Origin = Origin.MEASURED) -> str:
        if hours is None:
            return "unknown"
        return hours_words(hours) + ("" if origin == Origin.MEASURED else f" ({origin})")

    return [
        batch.name + ("" if batch.counts else " (left out)"),
        batch.schedule_words,
        *(cell(figure.hours, figure.origin) for figure in batch.figures.values()),
        cell(batch.limits.floor),
        cell(batch.limits.ceiling),
    ]


def _replay_json(replayed: Replayed, at_risk: list[Risk]) -> dict[str, Any]:
    def run_id(start: FlaggedStart) -> int:
        return start.run.id

    return {
        "expiry_hours": replayed.hours,
        "silent_skips": len(replayed.silent_skips),
        "repeated_loads": len(replayed.repeated_loads),
        "recorded_silent_skips": len(replayed.recorded),
        "silent_skip_ids": list(map(run_id, replayed.silent_skips)),
        "repeated_load_ids": list(map(run_id, replayed.repeated_loads)),
        "unsafe_package_ids": [risk.package.id for risk in at_risk],
        "summary": replayed.words,
    }

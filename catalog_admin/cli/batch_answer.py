"""The answer of the `batch` command: a batch's schedule, and what is stated about it."""

from collections.abc import Sequence
from datetime import datetime
from itertools import islice

from catalog_admin.cli.output import Answer
from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.rows import Package
from catalog_admin.domain.schedule.days import DAY_NAMES, DayOfMonth
from catalog_admin.domain.schedule.plain import (
    days_off_text,
)
from catalog_admin.domain.schedule.recurrence import Recurrence, StepUnit
from catalog_admin.domain.schedule.stated import StatedBatch
from catalog_admin.domain.schedule.words import inferred_words, missed_words, retirement_words
from catalog_admin.domain.wording import moment

_STARTS_SHOWN = 5


def batch_answer(title: str, analysis: Analysis, package: Package, unsafe: Sequence[Package]) -> Answer:
    catalog, timetable, jobs = analysis.catalog, analysis.schedules.of(package.id), analysis.schedules.jobs
    link, unsure = jobs.main(package.id), jobs.to_ask(package.id)
    stated, schedule = timetable.stated, timetable.schedule
    starts = list(islice(timetable.starts_after(datetime.min), _STARTS_SHOWN))
    data = {
        "now": catalog.now,
        "package_id": package.id,
        "project": package.project,
        "batch": package.name,
        "schedule": schedule and schedule.words,
        "schedule_origin": timetable.origin,
        "job": link and link.job.name,
        "step": link and link.step.name,
        "step_id": link and link.step.id,
        "possible_jobs": list(dict.fromkeys(each.job.name for each in unsure)),
        "starts_on": stated.first_date and stated.first_date.isoformat(),
        "ends_on": stated.last_date and stated.last_date.isoformat(),
        "on_event": stated.on_event or None,
        "inferred_schedule": inferred_words(timetable),
        "follows": timetable.leader and timetable.leader.name,
        "cron": stated.cron or None,
        "every": stated.every and {"days": stated.every.days, "from": stated.every.start},
        "recurrence": stated.recurrence and _recurrence(stated.recurrence),
        "days_off": [day.isoformat() for day in sorted(stated.days_off)],
        "deadline": stated.deadline and f"{stated.deadline:%H:%M}",
        "retired": timetable.is_retired,
        "retired_at": stated.retired_at,
        "unsafe_package_ids": [each.id for each in unsafe],
        "next_start_at": timetable.next_start,
        "next_starts": starts,
        "missed_starts": timetable.missed,
    }
    facts = _facts(analysis, package, starts, unsafe)
    text = [title, *(f"{name + ':':<19}{value}" for name, value in facts.items() if value)]
    if stated == StatedBatch():
        text.append("Nothing is stated about this batch. To see what can be: catalog-admin batch --help")
    return Answer(data, text)


def _facts(
    analysis: Analysis, package: Package, starts: list[datetime], unsafe: Sequence[Package]
) -> dict[str, str]:
    """Return the lines of the text, by their labels."""
    timetable, jobs = analysis.schedules.of(package.id), analysis.schedules.jobs
    stated, unsure = timetable.stated, jobs.to_ask(package.id)
    return {
        "Batch": package.full_name,
        "Schedule": timetable.words,
        "Agent job": jobs.words(package.id) + (" Choose with --job or --no-job." if unsure else ""),
        "Cron": stated.cron,
        "Its history shows": inferred_words(timetable)
        if timetable.words != inferred_words(timetable)
        else "",
        "Days off": days_off_text(stated.days_off) or "None",
        "Deadline": f"{stated.deadline:%H:%M}" if stated.deadline else "None",
        "Retired": retirement_words(timetable),
        "Unsafe to repeat": ", ".join(each.name for each in unsafe),
        "Next starts": ", ".join(map(moment, starts)) or "None expected",
        "Missed": missed_words(timetable),
    }


def _recurrence(stated: Recurrence) -> dict[str, object]:
    return {
        "unit": stated.unit.value,
        "step": stated.step,
        "from": stated.first_day.isoformat(),
        "at": [f"{at:%H:%M}" for at in stated.times],
        "on": [DAY_NAMES[day] for day in sorted(stated.weekdays)],
        "day": DayOfMonth(stated.day, stated.counted).words if stated.unit == StepUnit.MONTHS else None,
        "repeat_minutes": stated.repeat_minutes or None,
        "until": stated.until and f"{stated.until:%H:%M}",
    }

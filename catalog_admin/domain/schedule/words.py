"""A batch's timetable in words."""

from datetime import timedelta
from typing import TYPE_CHECKING

from catalog_admin.domain.schedule.stated import EVENTS, StatedBatch
from catalog_admin.domain.wording import count, moment

if TYPE_CHECKING:
    from catalog_admin.domain.schedule.timetable import Timetable

MOST_MISSED = 100  # starts that are counted
_ENOUGH_STARTS = 8


def schedule_words(timetable: "Timetable") -> str:
    """Return the schedule, labelled if the user or Agent gave it."""
    stated, schedule = timetable.stated, timetable.schedule
    if timetable.is_retired:
        return "Retired (stated)"
    if timetable.is_stated:
        words = schedule.words if schedule else EVENTS.get(stated.on_event, "On an event")
        return f"{stated.dated_words(words)} (stated)"
    if timetable.leader:
        return f"After {timetable.leader.name}" + " (Agent)" * timetable.is_agents
    if timetable.is_agents and (plan := timetable.agent_plan):
        label = "Agent, on its own clock" if any(plan.schedule.shifts.ahead) else "Agent"
        first = None if plan.recurs else timetable.eras[-1].since.date()
        last = plan.until and (plan.until - timedelta(minutes=1)).date()
        return f"{StatedBatch(first_date=first, last_date=last).dated_words(plan.schedule.words)} ({label})"
    words = schedule.words if schedule and not timetable.inferred else inferred_words(timetable)
    return words + " (the stated schedule is not valid)" * timetable.is_damaged


def inferred_words(timetable: "Timetable") -> str:
    """Return what the history alone shows."""
    eras, starts = timetable.inferred, timetable.starts
    if not eras:
        if len(starts) < _ENOUGH_STARTS:
            return "Too few starts for a schedule"
        return f"No pattern in its {count(len(starts), 'start')}"
    if timetable.stopped:
        return f"{eras[-1].schedule.words}, until {starts[-1].time.date()}"
    return eras[-1].schedule.words + f", since {eras[-1].since.date()}" * (len(eras) > 1)


def missed_words(timetable: "Timetable") -> str:
    """Return how many starts were missed and since when, or nothing."""
    if not (missed := timetable.missed):
        return ""
    return (
        f"{count(len(missed), 'start')}{' or more' * (len(missed) == MOST_MISSED)}, from {moment(missed[0])}"
    )


def retirement_words(timetable: "Timetable") -> str:
    """Return what became of the statement that it is retired, or nothing if there is none."""
    if (since := timetable.stated.retired_at) is None:
        return ""
    return f"Stated on {since.date()}" + ", but it has started since and is checked again" * (
        not timetable.is_retired
    )

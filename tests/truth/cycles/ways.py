"""The ways of scheduling. Each gives the times at which a job is due, far into the future."""

from dataclasses import dataclass
from datetime import timedelta

from tests.truth.story import DAY, HOUR

MINUTE = timedelta(minutes=1)
FUTURE = 200 * DAY


@dataclass(frozen=True)
class Calendar:
    words: str
    dues: list  # on the scheduler's clock
    past: int  # how many of them come before any harm


def _on_days(random, first, days, words, is_due=lambda day: True, hours=None, minute=None):
    hours = hours or [random.choice([0, 1, 1, 2, 3, 5, 19, 22, 23])]
    minute = random.choice([0, 0, 15, 30]) if minute is None else minute
    dates = (first + n * DAY for n in range(days + FUTURE.days))
    dues = [day.replace(hour=hour, minute=minute) for day in dates if is_due(day) for hour in hours]
    times = ", ".join(f"{hour:02}:{minute:02}" for hour in hours)
    return Calendar(f"{words} at {times}", dues, sum(due < first + days * DAY for due in dues))


def _is_working_day(day):
    return day.weekday() < 5


def fixed(random, first):
    kind = random.choice(["daily", "daily", "daily", "every 12 h", "every second day"])
    if kind == "every 12 h":
        return _on_days(random, first, random.randint(22, 28), kind, hours=[6, 18])
    if kind == "every second day":
        return _on_days(random, first, random.randint(40, 60), kind, lambda day: day.toordinal() % 2)
    return _on_days(random, first, random.randint(28, 45), kind)


def weekdays(random, first):
    return _on_days(random, first, random.randint(35, 50), "on weekdays", _is_working_day)


def chain(random, first):
    return _on_days(random, first, random.randint(24, 32), "daily")


def twice_a_day(random, first):
    hours = random.choice([[7, 13], [5, 12], [6, 20], [1, 18]])
    return _on_days(random, first, random.randint(22, 28), "daily", hours=hours)


def weekly(random, first):
    weekday = random.randrange(7)
    return _on_days(random, first, 7 * random.randint(14, 22), "weekly", lambda day: day.weekday() == weekday)


def working_day(random, first):
    nth = random.randint(1, 5)

    def is_due(day):
        if day.day > 9 or not _is_working_day(day):
            return False
        return sum(_is_working_day(day - back * DAY) for back in range(day.day)) == nth

    return _on_days(random, first, random.randint(520, 700), f"on working day {nth}", is_due)


def office_hours(random, first):
    hours = random.choice([range(8, 17, 2), range(8, 17, 2), range(9, 16)])
    calendar = _on_days(random, first, random.randint(24, 28), "on weekdays", _is_working_day, hours, 0)
    # Harm begins with the day's last start, since any other is made good within hours.
    return Calendar(calendar.words, calendar.dues, calendar.past - 1)


def on_events(random, first):
    shortest, longest, past = random.choice([(3, 12, 70), (18, 72, 30)])
    dues = [first + random.random() * DAY]
    while len(dues) <= past or dues[-1] < dues[past] + FUTURE:
        # A long rest follows the first harm, so that the next event cannot pass for a rerun.
        hours = longest if len(dues) == past + 1 else random.uniform(shortest, longest)
        dues.append(dues[-1] + hours * HOUR)
    return Calendar(f"on events, {shortest} to {longest} h apart", dues, past)


def young(random, first):
    return _on_days(random, first, random.randint(5, 8), "daily, and new,")


WAYS = {
    way.__name__: way
    for way in (fixed, weekdays, chain, twice_a_day, weekly, working_day, office_hours, on_events, young)
}

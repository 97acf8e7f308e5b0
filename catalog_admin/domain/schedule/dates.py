"""On which day a cycle was due, where its due time is inferred or guessed."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime, timedelta
from itertools import chain, groupby, pairwise, takewhile
from math import remainder

from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.schedule.cycles import Cycle, broke_off
from catalog_admin.domain.schedule.dues import DueFrom
from catalog_admin.domain.schedule.pattern import DAY, Shifts, to_minutes
from catalog_admin.domain.schedule.rhythm import UsualGap

_MINUTE = timedelta(minutes=1)
_MONTHLY = timedelta(weeks=3)
_GUESSED = (DueFrom.SILENCE, DueFrom.USUAL_GAP)


def move_to_their_days(cycles: Sequence[Cycle], now: datetime) -> None:
    """Make cycles due when their scheduler started them, where the inferred time is on another day.

    That is so beside a move across midnight. It shows only if the starts are otherwise punctual.
    """
    scheduled = {at: cycle for at, cycle in enumerate(cycles) if cycle.origin == DueFrom.SCHEDULE}
    if all(cycle.started.date() == cycle.start.date() for cycle in scheduled.values() if cycle.started):
        return
    for at, moved in _moves(scheduled):
        cycle, due = cycles[at], cycles[at].start + _MINUTE * moved
        is_settled = cycle.attempts or max(cycle.late_at, due) < now
        if abs(moved) > 1 and due.date() != cycle.start.date() and is_settled:
            cycle.start = cycle.expected = due
            cycle.begins = min(due, (cycle.started or datetime.max) - timedelta(milliseconds=1))
            for before in cycles[at - 1 : at]:
                before.end = due


def _moves(scheduled: Mapping[int, Cycle]) -> Iterator[tuple[int, float]]:
    """Yield each cycle's place with the minutes by which its scheduler was off, if most delays recur."""
    delays = {at: (each.started - each.start) // _MINUTE for at, each in scheduled.items() if each.started}
    # A monthly start may go by working days, so only its time of day recurs.
    turn = DAY if all(cycle.end - cycle.start > _MONTHLY for cycle in scheduled.values()) else 365 * DAY
    alike = [(a, b) for a, b in pairwise(delays) if abs(remainder(delays[a] - delays[b], turn)) <= 1]
    recurring, moved = set(chain(*alike)), 0.0
    for at in scheduled if 2 * len(alike) >= len(delays) else ():
        moved = delays[at] if at in recurring or delays.get(at) == 0 else remainder(moved, turn)
        yield at, moved


class Doubts:
    """What a batch's past cycles cannot tell of the days on which it was due."""

    def __init__(self, cycles: Sequence[Cycle], now: datetime, clocks: Sequence[Shifts]) -> None:
        """`clocks` are the moves that summer time may have made since the last start."""
        self.days = set[date]()  # on which a start may have been missed, or none been due
        self.dues = set[datetime]()  # of missed cycles, where it may have been more or fewer
        self.events = list[tuple[Cycle, Execution]]()  # attempts that may have been due themselves
        loose = [(a, b) for a, b in pairwise(cycles) if a.origin.is_a_start and b.origin.is_a_start]
        usual = UsualGap([(a.start, b.start - a.start) for a, b in loose])
        self.is_on_events = not usual.is_exact and 2 * len(loose) > sum(bool(c.attempts) for c in cycles)
        if not self.is_on_events:
            self._add_clock_changes(cycles, clocks)
        if not usual.is_exact:
            # The first start may be a go-live load.
            self._add_silences(
                cycles, now, all((b.start.date() - a.start.date()).days <= 1 for a, b in loose[1:])
            )
            self._add_events(cycles, usual.shortest / 2 or usual.typical * 2 / 3)

    def _add_clock_changes(self, cycles: Sequence[Cycle], clocks: Sequence[Shifts]) -> None:
        missed = list(takewhile(lambda cycle: not cycle.attempts, reversed(cycles)))
        for shifts in clocks if 0 < len(missed) < len(cycles) else ():
            then = shifts.at(to_minutes(cycles[-len(missed) - 1].start))
            days = {}
            for cycle in missed:  # `expected` has the time of day, also of a start that was lately moved.
                shifted = cycle.expected + _MINUTE * (shifts.at(to_minutes(cycle.start)) - then)
                days[cycle.start] = cycle.start.date() + (shifted.date() - cycle.expected.date())
            self.days |= set(days.values()) ^ {due.date() for due in days}
            self.dues |= {due for due, day in days.items() if day != due.date()}

    def _add_silences(self, cycles: Sequence[Cycle], now: datetime, is_daily: bool) -> None:
        """Add the long silences. A batch that started on every day has surely lost each whole one."""
        spells = groupby(
            range(1, len(cycles)), lambda at: cycles[at].origin in _GUESSED and not cycles[at].attempts
        )
        for own in (list(spell) for is_silent, spell in spells if is_silent):
            until = cycles[own[-1] + 1].start if own[-1] + 1 < len(cycles) else now
            days = range(cycles[own[0] - 1].start.toordinal(), until.toordinal() + 1)
            self.days.update(map(date.fromordinal, (days[0], days[-1]) if is_daily else days))
            self.dues.update(cycles[at].start for at in own)

    def _add_events(self, cycles: Sequence[Cycle], soonest: timedelta) -> None:
        self.events += ((c, run) for c in cycles if c.origin in _GUESSED for run in c.attempts[:1])
        for cycle in (cycle for cycle in cycles if cycle.origin.is_a_start):
            for before, run in pairwise(cycle.attempts):
                if run.start and before.start and run.start - before.start > soonest:
                    self.events.append((cycle, run))
                    if broke_off(before):  # If that was no rerun, the earlier event's loads are lost.
                        self.days.add(before.start.date())
